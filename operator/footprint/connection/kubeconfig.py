"""Chooses the server and the user from the kubeconfig files, the flags or the pod, as kubectl does."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from footprint.connection.files import Kubeconfig, merge, read_bytes
from footprint.connection.flags import ConfigError, ConnectionFlags
from footprint.connection.schema import ClusterInfo, ContextInfo, UserInfo

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@dataclass(frozen=True, kw_only=True)
class ClientConfig:
    """One server and one user, with the flags applied."""

    cluster: ClusterInfo
    user: UserInfo
    namespace: str
    context_name: str = ""
    user_name: str = ""
    user_file: Path | None = None

    @property
    def server(self) -> str:
        return self.cluster.server.rstrip("/")

    @property
    def uses_tls(self) -> bool:
        return self.server.startswith("https://")


def load(flags: ConnectionFlags, *, use_home: bool) -> ClientConfig:
    """Reads `--kubeconfig`, else KUBECONFIG, else `~/.kube/config` if `use_home`, else the pod's service account."""
    paths = _paths(flags, use_home)
    kubeconfig = merge(paths)
    context_name = flags.context or kubeconfig.current_context
    if context_name and context_name not in kubeconfig.contexts:
        raise ConfigError(f"there is no context {context_name!r} in {_listed(paths)}")
    context = kubeconfig.contexts.get(context_name, ContextInfo())
    user_name = flags.user or context.user
    if flags.user and flags.user not in kubeconfig.users:
        raise ConfigError(f"there is no user {flags.user!r} in {_listed(paths)}")

    cluster = kubeconfig.clusters.get(context.cluster, ClusterInfo())
    user = kubeconfig.users.get(user_name, UserInfo())
    namespace = context.namespace
    if not (cluster.server or flags.server):
        # kubectl would turn to the pod's own cluster, or to localhost, even when it was told to use another.
        if context_name or flags.user or _named_paths(flags) or not os.environ.get("KUBERNETES_SERVICE_HOST"):
            raise ConfigError(_why_no_server(kubeconfig, context_name, paths))
        cluster, user = _in_cluster()
    config = ClientConfig(
        cluster=_cluster_with_flags(cluster, flags),
        user=_user_with_flags(user, flags),
        namespace=namespace or _default_namespace(),
        context_name=context_name,
        user_name=user_name,
        user_file=kubeconfig.user_files.get(user_name),
    )
    _validate(config, flags)
    return config


def cluster_names(flags: ConnectionFlags) -> set[str]:
    """The names that kubectl's own `--cluster NAME` would take."""
    return set(merge(_paths(flags, use_home=True)).clusters)


def _named_paths(flags: ConnectionFlags) -> list[Path]:
    if flags.kubeconfig:
        return [Path(flags.kubeconfig).expanduser()]
    return [Path(name).expanduser() for name in os.environ.get("KUBECONFIG", "").split(os.pathsep) if name]


def _paths(flags: ConnectionFlags, use_home: bool) -> list[Path]:
    paths = _named_paths(flags)
    if flags.kubeconfig and not paths[0].exists():
        raise ConfigError(f"there is no kubeconfig at {flags.kubeconfig}")
    return paths or ([Path.home() / ".kube" / "config"] if use_home else [])


def _listed(paths: list[Path]) -> str:
    return ", ".join(map(str, paths))


def _why_no_server(kubeconfig: Kubeconfig, context_name: str, paths: list[Path]) -> str:
    if not paths:
        return "set KUBECONFIG, or run in a pod"
    if not any(path.exists() for path in paths):
        return f"there is no kubeconfig at {_listed(paths)}"
    if not context_name:
        return f"no current-context is set in {_listed(paths)}"
    return f"context {context_name!r} names cluster {kubeconfig.contexts[context_name].cluster!r}, which has no server"


def _in_cluster() -> tuple[ClusterInfo, UserInfo]:
    # Imported only here, since it would add a quarter of a second to each of the plugin's commands.
    from kubernetes.client import Configuration
    from kubernetes.config import ConfigException
    from kubernetes.config.incluster_config import InClusterConfigLoader

    found, token_file = Configuration(), str(_SERVICE_ACCOUNT / "token")
    try:
        InClusterConfigLoader(token_file, str(_SERVICE_ACCOUNT / "ca.crt")).load_and_set(found)
    except (ConfigException, OSError) as error:
        raise ConfigError(f"cannot use the pod's service account: {error}") from None
    return ClusterInfo(server=found.host, certificate_authority=found.ssl_ca_cert or ""), UserInfo(
        token_file=token_file
    )


def _default_namespace() -> str:
    """The namespace to use when the context names none: the pod's own, if there is one."""
    if not (os.environ.get("KUBERNETES_SERVICE_HOST") and (_SERVICE_ACCOUNT / "namespace").exists()):
        return "default"
    return os.environ.get("POD_NAMESPACE") or read_bytes(_SERVICE_ACCOUNT / "namespace").decode().strip()


def _cluster_with_flags(cluster: ClusterInfo, flags: ConnectionFlags) -> ClusterInfo:
    if flags.server or flags.tls_server_name:  # the old name was for the old server
        cluster = replace(cluster, server=flags.server or cluster.server, tls_server_name=flags.tls_server_name)
    if flags.certificate_authority or flags.insecure_skip_tls_verify:
        cluster = replace(
            cluster,
            certificate_authority=flags.certificate_authority,
            certificate_authority_data="",
            insecure_skip_tls_verify=flags.insecure_skip_tls_verify,
        )
    return cluster


def _user_with_flags(user: UserInfo, flags: ConnectionFlags) -> UserInfo:
    changes: dict[str, Any] = {
        "as_user": flags.as_user or user.as_user,
        "as_uid": flags.as_uid or user.as_uid,
        "as_groups": flags.as_groups or user.as_groups,
    }
    if flags.token:
        changes |= {"token": flags.token, "token_file": ""}
    if flags.client_certificate:
        changes |= {"client_certificate": flags.client_certificate, "client_certificate_data": ""}
    if flags.client_key:
        changes |= {"client_key": flags.client_key, "client_key_data": ""}
    return replace(user, **changes)


def _validate(config: ClientConfig, flags: ConnectionFlags) -> None:
    cluster, user = config.cluster, config.user
    if not re.fullmatch(r"https?://[^/\s]+\S*", cluster.server):
        raise ConfigError(f"the server must be a URL like https://10.0.0.1:6443, not {cluster.server!r}")
    if not user.as_user and (user.as_uid or user.as_groups or user.as_user_extra):
        raise ConfigError("as-uid, as-groups and as-user-extra need a user to impersonate; give one with `as` or --as")
    if not config.uses_tls and (flags.token or flags.client_certificate or flags.client_key):
        raise ConfigError(f"--token and client certificates are never sent to {cluster.server}, which is not https")
    has_authority = cluster.certificate_authority or cluster.certificate_authority_data
    conflicts = {
        "certificate-authority and its -data": cluster.certificate_authority and cluster.certificate_authority_data,
        "client-certificate and its -data": user.client_certificate and user.client_certificate_data,
        "client-key and its -data": user.client_key and user.client_key_data,
        "a token and a username or password": (user.token or user.token_file) and (user.username or user.password),
        "exec and auth-provider": user.exec and user.auth_provider,
        "a certificate authority and insecure-skip-tls-verify": (
            config.uses_tls and has_authority and cluster.insecure_skip_tls_verify
        ),
    }
    for pair, are_both_set in conflicts.items():
        if are_both_set:
            raise ConfigError(f"{pair} are both set; keep one")
    if (user.client_certificate or user.client_certificate_data) and not (user.client_key or user.client_key_data):
        raise ConfigError("a client certificate needs its client-key")
