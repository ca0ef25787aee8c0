"""The API server that kubectl would talk to. There is no way here to change anything on it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from logging.handlers import BufferingHandler
from typing import Any
from urllib.parse import urlencode

import msgspec
import urllib3
from kubernetes import client, config

from footprint.cli.errors import Failure

_TIMEOUT = urllib3.Timeout(connect=10, read=120)
_RETRIES = urllib3.Retry(3, connect=1, redirect=False, status_forcelist=(429, 503), raise_on_status=False)


class Refusal(Failure):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"the API server says: {message}")
        self.status, self.message = status, message


class Api:
    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        self._config = client.Configuration()
        with _credential_errors():
            self.namespace = _load(self._config, kubeconfig or os.environ.get("KUBECONFIG"), context)
        self._http = client.ApiClient(self._config).rest_client.pool_manager
        if not self._config.verify_ssl:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)

    def get(self, path: str, **query: str) -> Any:
        return self._request("GET", path, query)

    def dry_run(self, method: str, path: str, body: Any) -> Any:
        return self._request(method, path, {"dryRun": "All"}, msgspec.json.encode(body))

    def _request(self, method: str, path: str, query: dict[str, str], body: bytes | None = None) -> Any:
        headers = {
            "Accept-Encoding": "gzip",
            "Content-Type": "application/json",
            "User-Agent": f"kubectl-footprint/{version('kube-footprint')}",
        }
        with _credential_errors():
            if bearer := self._config.auth_settings().get("BearerToken"):
                headers["Authorization"] = (bearer["value"] or "").strip()
        url = f"{self._config.host.rstrip('/')}{path}?{urlencode(query)}"
        try:
            response = self._http.request(method, url, body=body, headers=headers, timeout=_TIMEOUT, retries=_RETRIES)
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = getattr(error, "reason", error)
            raise Failure(f"cannot reach {self._config.host}: {cause.__cause__ or cause}") from None
        try:
            answer = msgspec.json.decode(response.data, type=dict[str, Any])
        except msgspec.DecodeError:
            raise Refusal(response.status, f"{response.status} {response.reason}, in no form that we know") from None
        if response.status == 401:
            raise Failure(f"{self._config.host} does not accept these credentials; log in again")
        if response.status >= 300:
            raise Refusal(response.status, str(answer.get("message", response.reason)))
        return answer


def _load(into: client.Configuration, kubeconfig: str | None, context: str | None) -> str:
    """Returns the default namespace."""
    paths = (kubeconfig or "~/.kube/config").split(os.pathsep)
    if any(os.path.exists(os.path.expanduser(path)) for path in paths):
        merged = config.kube_config.KubeConfigMerger(os.pathsep.join(paths)).config
        loader = config.kube_config.KubeConfigLoader(merged, active_context=context, config_base_path=None)
        loader.load_and_set(into)
        return str(loader.current_context["context"].get("namespace") or "default")
    if kubeconfig or context or not os.environ.get("KUBERNETES_SERVICE_HOST"):
        raise Failure(f"there is no kubeconfig at {', '.join(paths)}; to work on files alone, see --help")
    config.load_incluster_config(into)
    with open("/var/run/secrets/kubernetes.io/serviceaccount/namespace") as namespace:
        return namespace.read().strip()


@contextmanager
def _credential_errors() -> Iterator[None]:
    """The library lets through whatever a bad file causes, and only logs an exec plugin's failure."""
    logged = BufferingHandler(capacity=1000)
    logged.setLevel(logging.ERROR)
    logging.root.addHandler(logged)
    try:
        yield
    except Failure:
        raise
    except Exception as error:
        raise Failure(f"cannot use the kubeconfig: {' '.join(str(error).split())}") from None
    finally:
        logging.root.removeHandler(logged)
    if logged.buffer:
        raise Failure(f"cannot get credentials: {' '.join(logged.buffer[0].getMessage().split())}")
