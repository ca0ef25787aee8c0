"""kubectl's connection flags, and the error that a bad flag or kubeconfig gives."""

from dataclasses import dataclass


class ConfigError(Exception):
    """A kubeconfig, flag or credential that cannot be used. The message is one line, and holds no secret."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.split()))


@dataclass(frozen=True, kw_only=True)
class ConnectionFlags:
    """kubectl's connection flags. Each flag that is given replaces what the kubeconfig says."""

    kubeconfig: str = ""
    context: str = ""
    user: str = ""
    server: str = ""
    certificate_authority: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    token: str = ""
    client_certificate: str = ""
    client_key: str = ""
    as_user: str = ""
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    request_timeout: float | None = None  # in seconds; 0 waits for ever
