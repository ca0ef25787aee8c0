"""Turns a kubeconfig's user into request headers and a TLS context, and renews them when they expire."""

import base64
import math
import ssl
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from urllib.parse import quote

from footprint.connection import exec_plugin, kubeconfig, oidc
from footprint.connection.files import read_bytes
from footprint.connection.flags import ConfigError, ConnectionFlags
from footprint.connection.kubeconfig import ClientConfig
from footprint.connection.proxies import proxy_for
from footprint.connection.schema import UserInfo
from footprint.connection.tls import read_pem, tls_context

REREAD_SECONDS = 60  # for tokens and certificates in files, which are rotated without notice
_RETRY_SECONDS = 1  # between renewals that fail, or whose result the server refuses


@dataclass(frozen=True)
class Credentials:
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    tls: ssl.SSLContext | None  # None for an http:// server
    expires_at: float
    is_anonymous: bool


class _Secrets(NamedTuple):
    authorization: str
    certificate: bytes
    key: bytes
    expires_at: float


class Connection:
    """The server to talk to, and the current credentials for it.

    Creating one and renewing it read files and may run an exec plugin, so both block. `now` gives Unix time.
    """

    def __init__(self, flags: ConnectionFlags, *, use_home: bool, now: Callable[[], float] = time.time) -> None:
        config = kubeconfig.load(flags, use_home=use_home)
        self.server, self.namespace = config.server, config.namespace
        self.compresses = not config.cluster.disable_compression
        try:
            self.proxy = proxy_for(config.server, config.cluster.proxy_url)
        except ValueError as error:
            raise ConfigError(f"the server {config.server} is not a valid URL: {error}") from None
        self.credentials = _log_in(config, now())
        # Switching the current context under a running process must not change who it is.
        self._flags = replace(flags, context=config.context_name)
        self._use_home, self._now = use_home, now
        self._renew_at = self.credentials.expires_at
        self._renewed_at = -math.inf

    @property
    def needs_renewal(self) -> bool:
        return self._now() >= self._renew_at

    def note_rejection(self, used: Credentials) -> None:
        """Takes note of a 401, so that the credentials are renewed unless they have been since."""
        if used is self.credentials:
            self._renew_at = min(self._renew_at, self._renewed_at + _RETRY_SECONDS)

    def renew(self) -> None:
        """Reads the kubeconfig and logs in again. If that raises ConfigError, the current credentials stay."""
        try:
            config = kubeconfig.load(self._flags, use_home=self._use_home)
            if config.server != self.server:  # what we have read so far belongs to the first cluster
                raise ConfigError(f"the kubeconfig now names {config.server}, and not {self.server}")
            self.credentials = _log_in(config, self._now())
        except ConfigError:
            self._renew_at = self._now() + REREAD_SECONDS  # or sooner, after a 401
            raise
        else:
            self._renew_at = self.credentials.expires_at
        finally:
            self._renewed_at = self._now()


def _log_in(config: ClientConfig, now: float) -> Credentials:
    cluster, headers = config.cluster, list(_impersonation_headers(config.user))
    if not all(value.isprintable() for _, value in headers):
        raise ConfigError("the user, uid and groups to impersonate must each be one line of text")
    if not config.uses_tls:  # anyone on the way could read a credential
        return Credentials(tuple(headers), None, math.inf, is_anonymous=True)
    authority = read_pem(cluster.certificate_authority, cluster.certificate_authority_data, "certificate-authority")
    secrets = _secrets(config, authority, now)
    if not secrets.authorization.isprintable():
        raise ConfigError("the token must be one line of text")
    if secrets.authorization:
        headers.append(("Authorization", secrets.authorization))
    tls = tls_context(
        authority=authority,
        verify=not cluster.insecure_skip_tls_verify,
        server_name=cluster.tls_server_name,
        certificate=secrets.certificate,
        key=secrets.key,
    )
    return Credentials(tuple(headers), tls, secrets.expires_at, not (secrets.authorization or secrets.certificate))


def _secrets(config: ClientConfig, authority: bytes, now: float) -> _Secrets:
    """Gets the token and certificate. Those that the kubeconfig or a flag gives come before a plugin's."""
    user = config.user
    static = _Secrets(
        _static_authorization(user),
        read_pem(user.client_certificate, user.client_certificate_data, "client-certificate"),
        read_pem(user.client_key, user.client_key_data, "client-key"),
        now + REREAD_SECONDS,
    )
    if user.exec and not (static.authorization or static.certificate):
        status = exec_plugin.run(user.exec, config.cluster, authority)
        return _Secrets(
            f"Bearer {status.token.strip()}" if status.token else "",
            (status.client_certificate_data or "").encode(),
            (status.client_key_data or "").encode(),
            status.expiration_timestamp.timestamp() if status.expiration_timestamp else math.inf,
        )
    if user.auth_provider and config.user_file and not static.authorization:
        if user.auth_provider.name != "oidc":
            raise ConfigError(f"kubectl has no auth-provider {user.auth_provider.name!r}; use an exec plugin instead")
        token = oidc.id_token(user.auth_provider.config, config.user_file, config.user_name, now)
        expires_at = min(token.expires_at, static.expires_at)
        return static._replace(authorization=f"Bearer {token.value}", expires_at=expires_at)
    return static


def _static_authorization(user: UserInfo) -> str:
    if user.username:
        return "Basic " + base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
    token = user.token.strip()
    if user.token_file:
        try:
            token = _read_token(user.token_file)
        except ConfigError:
            if not token:
                raise
    return f"Bearer {token}" if token else ""


def _read_token(path: str) -> str:
    if token := read_bytes(path).decode(errors="replace").strip():
        return token
    raise ConfigError(f"the token file {path} is empty")


def _impersonation_headers(user: UserInfo) -> Iterator[tuple[str, str]]:
    if user.as_user:
        yield "Impersonate-User", user.as_user
    if user.as_uid:
        yield "Impersonate-Uid", user.as_uid
    for group in user.as_groups:
        yield "Impersonate-Group", group
    for key, values in user.as_user_extra.items():
        for value in values:
            yield f"Impersonate-Extra-{quote(key, safe='')}", value
