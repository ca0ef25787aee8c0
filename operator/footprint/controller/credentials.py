"""Where the API server is and who we are, from KUBECONFIG or from the pod."""

import os
import re
import ssl
from pathlib import Path
from typing import NamedTuple

from kubernetes import config
from kubernetes.client import Configuration

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class CredentialsError(Exception):
    pass


class Credentials(NamedTuple):
    server: str
    namespace: str
    authorization: str
    tls: ssl.SSLContext
    tls_identity: tuple[bytes, ...]  # connections can be kept for as long as this stays the same
    server_name: str | None
    proxy: str | None


def load() -> Credentials:
    """Reads files and may run an exec plugin, so call it in a thread. Calling it again picks up a rotated token."""
    try:
        return _load()
    except Exception as error:  # the library lets through whatever a bad file causes
        raise CredentialsError(f"cannot load credentials: {' '.join(str(error).split())}") from error


def _load() -> Credentials:
    found = Configuration()
    found.host = ""  # or a kubeconfig with no server would mean localhost
    # Never ~/.kube/config: something that writes to every pod must not start on whichever cluster is current.
    if kubeconfig := os.environ.get("KUBECONFIG"):
        config.load_kube_config(kubeconfig, client_configuration=found, persist_config=False)
        namespace = config.list_kube_config_contexts(kubeconfig)[1]["context"].get("namespace") or "default"
    elif os.environ.get("KUBERNETES_SERVICE_HOST"):
        config.load_incluster_config(found)
        namespace = _POD_NAMESPACE.read_text().strip()
    else:
        raise CredentialsError("set KUBECONFIG, or run in a pod")

    if not re.fullmatch(r"https?://[^/\s]+\S*", found.host):
        raise CredentialsError(f"the server must be a URL like https://10.0.0.1:6443, not {found.host!r}")
    tls = ssl.create_default_context(cafile=found.ssl_ca_cert)
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many cluster CAs lack extensions that Go does not ask for
    if not found.verify_ssl:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if found.cert_file:
        tls.load_cert_chain(found.cert_file, found.key_file)
    bearer = found.auth_settings().get("BearerToken")
    authorization = (bearer["value"] or "").strip() if bearer else ""
    # The library carries on anonymously after an empty token file or a failed exec plugin. Plain HTTP is kubectl proxy.
    if not (authorization or found.cert_file or found.host.startswith("http://")):
        raise CredentialsError("there is no token or client certificate")
    if not authorization.isprintable():
        raise CredentialsError("the token must be one line of text")
    return Credentials(
        server=found.host.rstrip("/"),
        namespace=namespace,
        authorization=authorization,
        tls=tls,
        tls_identity=tuple(Path(path).read_bytes() for path in (found.ssl_ca_cert, found.cert_file) if path),
        server_name=found.tls_server_name,
        proxy=found.proxy,
    )
