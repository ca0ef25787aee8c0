"""The plugin's commands that the page offers to copy."""

import shlex

from footprint.cli.files.reading import ToBuild
from footprint.cli.options import Request
from footprint.cli.selectors import short_name
from footprint.core.model import Key


def command_for(verb: str, key: Key, request: Request) -> str:
    """Returns a command about one workload that reads what the page was made from. It never holds a credential."""
    flags = [
        ("-n", key.namespace),
        *(("-k" if isinstance(name, ToBuild) else "-f", name) for name in request.files),
        *(("--against", name) for name in request.against),
        *(("--exclude", pattern) for pattern in request.exclude),
        ("--kubeconfig", request.connection.kubeconfig),
        ("--context", request.connection.context),
        ("--kube-version", request.kube_version),
        ("--kueue-config", request.kueue_config),
        ("--config", request.config),
    ]
    switches = ["-R"] * request.recursive + ["--cluster"] * bool(request.files and request.is_live)
    given = (str(word) for flag in flags if flag[1] for word in flag)
    return shlex.join(["kubectl", "footprint", verb, short_name(key), *given, *switches])


def kubectl_for(request: Request) -> str:
    """Returns the start of a kubectl command for the cluster that the page was made from."""
    flags = [("--kubeconfig", request.connection.kubeconfig), ("--context", request.connection.context)]
    return shlex.join(["kubectl", *(str(word) for flag in flags if flag[1] for word in flag)])
