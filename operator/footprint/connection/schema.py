"""The parts of a kubeconfig that say how to connect. Other fields are ignored, as kubectl ignores them."""

from typing import Any, Literal

from msgspec import Struct, field


class _Section(Struct, frozen=True, kw_only=True, rename="kebab"):
    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"  # the fields hold secrets


class Extension(_Section, frozen=True):
    name: str = ""
    extension: Any = None


class ClusterInfo(_Section, frozen=True):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: tuple[Extension, ...] = ()


class EnvVar(_Section, frozen=True):
    name: str
    value: str = ""


class ExecConfig(_Section, frozen=True, rename="camel"):
    api_version: Literal["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"]
    command: str
    args: tuple[str, ...] = ()
    env: tuple[EnvVar, ...] = ()
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["", "Never", "IfAvailable", "Always"] = ""


class AuthProvider(_Section, frozen=True):
    name: str = ""
    config: dict[str, str] = {}


class UserInfo(_Section, frozen=True):
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    username: str = ""
    password: str = ""
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = {}
    auth_provider: AuthProvider | None = None
    exec: ExecConfig | None = None


class ContextInfo(_Section, frozen=True):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class NamedCluster(_Section, frozen=True):
    name: str = ""
    cluster: ClusterInfo = ClusterInfo()


class NamedUser(_Section, frozen=True):
    name: str = ""
    user: UserInfo = UserInfo()


class NamedContext(_Section, frozen=True):
    name: str = ""
    context: ContextInfo = ContextInfo()


class KubeconfigFile(_Section, frozen=True):
    current_context: str = ""
    clusters: tuple[NamedCluster, ...] = ()
    users: tuple[NamedUser, ...] = ()
    contexts: tuple[NamedContext, ...] = ()
