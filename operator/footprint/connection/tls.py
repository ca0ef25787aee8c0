"""Builds TLS contexts that accept and refuse the certificates that kubectl does."""

import base64
import os
import ssl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from footprint.connection.files import read_bytes
from footprint.connection.flags import ConfigError


class _Context(ssl.SSLContext):
    """Applies `tls-server-name` to every connection. The SOCKS connector has no other way to take it."""

    server_name = ""

    def wrap_bio(  # type: ignore[override]
        self, incoming: Any, outgoing: Any, server_side: bool = False, server_hostname: str | None = None
    ) -> ssl.SSLObject:
        return super().wrap_bio(incoming, outgoing, server_side, self.server_name or server_hostname)


def read_pem(path: str, encoded: str, field: str) -> bytes:
    """Returns what a kubeconfig gives as a file in `field`, or as base64 in `field`-data. It is empty for neither."""
    if not encoded:
        return read_bytes(path) if path else b""
    try:
        return base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise ConfigError(f"{field}-data is not base64") from None


@lru_cache(maxsize=4)  # connections are pooled by context, so they last for as long as the certificates stay the same
def tls_context(
    *, authority: bytes, verify: bool = True, server_name: str = "", certificate: bytes = b"", key: bytes = b""
) -> ssl.SSLContext:
    """Returns a context that trusts `authority`, or without one the system's certificates."""
    context = _Context(ssl.PROTOCOL_TLS_CLIENT)
    context.server_name = server_name
    # Go trusts an intermediate without its root, and asks for none of the extensions that many cluster CAs lack.
    context.verify_flags = (context.verify_flags | ssl.VERIFY_X509_PARTIAL_CHAIN) & ~ssl.VERIFY_X509_STRICT
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif not authority:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
        except (ssl.SSLError, ValueError):
            raise ConfigError("the certificate authority is not a PEM certificate") from None
    if certificate:
        _load_client_certificate(context, certificate, key)
    return context


def _load_client_certificate(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    try:
        with _private_file() as path:  # Python takes a key only from a file
            path.write_bytes(certificate + b"\n" + key)
            context.load_cert_chain(path, password="")  # or OpenSSL would prompt for an encrypted key
    except ssl.SSLError:
        raise ConfigError("the client certificate and key are not a matching, unencrypted PEM pair") from None


@contextmanager
def _private_file() -> Iterator[Path]:
    """Yields a file that goes at once. On Linux it is in memory, since a pod may have no writable folder."""
    if sys.platform == "linux":
        with open(os.memfd_create("client.pem")) as file:
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder) / "client.pem"
