"""Runs a kubeconfig's exec credential plugin, such as `aws eks get-token` or `kubelogin`."""

import base64
import os
import subprocess
from datetime import datetime
from typing import Any, Literal

import msgspec

from footprint.connection.flags import ConfigError
from footprint.connection.schema import ClusterInfo, ExecConfig

_EXTENSION = "client.authentication.k8s.io/exec"


class ExecStatus(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _ExecCredential(msgspec.Struct, rename="camel"):
    api_version: str
    status: ExecStatus
    kind: Literal["ExecCredential"] = "ExecCredential"


def run(plugin: ExecConfig, cluster: ClusterInfo, authority: bytes) -> ExecStatus:
    """Returns the plugin's answer. It runs in our working folder, and its standard error is ours."""
    interactive = _is_interactive(plugin)
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster, authority)
    request = msgspec.json.encode({"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec})
    environment = os.environ | {item.name: item.value for item in plugin.env}
    try:
        finished = subprocess.run(
            [plugin.command, *plugin.args],
            env=environment | {"KUBERNETES_EXEC_INFO": request.decode()},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise ConfigError(f"cannot run the exec plugin {plugin.command}: {reason}. {plugin.install_hint}") from None
    if finished.returncode:
        raise ConfigError(f"the exec plugin {plugin.command} failed with exit status {finished.returncode}")
    return _read_answer(plugin, finished.stdout)


def _is_interactive(plugin: ExecConfig) -> bool:
    if not plugin.interactive_mode and plugin.api_version.endswith("/v1"):
        raise ConfigError(f"the exec plugin {plugin.command} needs an interactiveMode: Never, IfAvailable or Always")
    if plugin.interactive_mode == "Always" and not os.isatty(0):
        raise ConfigError(f"the exec plugin {plugin.command} needs a terminal, and standard input is not one")
    return plugin.interactive_mode != "Never" and os.isatty(0)


def _cluster_info(cluster: ClusterInfo, authority: bytes) -> dict[str, Any]:
    fields = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(authority).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    config = next((item.extension for item in cluster.extensions if item.name == _EXTENSION), None)
    return {name: value for name, value in fields.items() if value} | {"config": config}


def _read_answer(plugin: ExecConfig, output: bytes) -> ExecStatus:
    who = f"the exec plugin {plugin.command}"
    try:
        answer = msgspec.json.decode(output, type=_ExecCredential)
    except msgspec.DecodeError as error:
        raise ConfigError(f"{who} did not print an ExecCredential: {error}") from None
    status = answer.status
    if answer.api_version != plugin.api_version:
        raise ConfigError(f"{who} answered in {answer.api_version}, but the kubeconfig says {plugin.api_version}")
    if bool(status.client_certificate_data) != bool(status.client_key_data):
        raise ConfigError(f"{who} gave only one of a client certificate and its key")
    if not (status.token or status.client_certificate_data):
        raise ConfigError(f"{who} gave no token or client certificate")
    return status
