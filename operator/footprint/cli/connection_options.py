"""kubectl's connection flags. Each one takes effect, or the command is refused."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from itertools import pairwise
from typing import Any

import click

from footprint.cli.errors import Failure
from footprint.connection.flags import ConfigError, ConnectionFlags

_NAMES = [field.name for field in fields(ConnectionFlags)]
_CHOOSE_A_CLUSTER = ("kubeconfig", "context", "server")
_NOT_OUR_CLUSTER_FLAG = "--cluster takes no name here, unlike kubectl's; choose a cluster with --context or --server"
_INSECURE = "--insecure-skip-tls-verify"

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = re.compile(r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h)")


def _duration(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if re.fullmatch(r"[0-9]{1,9}", text):
        return float(text)
    if not text or len(text) > 40 or _DURATION_PART.sub("", text):
        raise click.BadParameter(f"{text!r} is not a duration such as 30s or 2m.")
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(text))


_FILE: dict[str, Any] = {"type": click.Path(readable=False), "metavar": "FILE"}
_OPTIONS = (
    click.option("--kubeconfig", **_FILE, help="The kubeconfig file to use."),
    click.option(
        "--context",
        metavar="NAME",
        help="The kubeconfig context to use. kubectl's other connection flags, such as --as and --server, work too.",
    ),
    click.option("--user", hidden=True),
    click.option("-s", "--server", hidden=True),
    click.option("--certificate-authority", **_FILE, hidden=True),
    click.option(_INSECURE, is_flag=True, hidden=True),
    click.option("--tls-server-name", hidden=True),
    click.option("--token", hidden=True),
    click.option("--client-certificate", **_FILE, hidden=True),
    click.option("--client-key", **_FILE, hidden=True),
    click.option("--as", "as_user", hidden=True),
    click.option("--as-uid", hidden=True),
    click.option("--as-group", "as_groups", multiple=True, hidden=True),
    click.option("--request-timeout", callback=_duration, hidden=True),
)


def with_connection_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the flags to a command, which gets them as one argument, `connection`."""

    @functools.wraps(command)
    def run(**parameters: Any) -> Any:
        flags, given = connection_flags(parameters), _given(parameters)
        if given and parameters.get("against"):
            raise Failure(f"{_flag_of(given)} would have no effect, since --against stands in for the cluster")
        if parameters.get("cluster"):
            _refuse_cluster_name(flags)
        if "cluster" in parameters and any(name in given for name in _CHOOSE_A_CLUSTER):
            parameters["cluster"] = True
        if given and parameters.get("files") and not (parameters.get("cluster") or parameters.get("dry_run")):
            fix = "add --cluster, or leave it out" if "cluster" in parameters else "leave out the flag or the files"
            raise Failure(f"{_flag_of(given)} would have no effect, since only files are read; {fix}")
        return command(connection=flags, **{name: value for name, value in parameters.items() if name not in _NAMES})

    decorated: Callable[..., Any] = run
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def _flag_of(given: Mapping[str, Any]) -> str:
    return next(option.opts[-1] for option in click.get_current_context().command.params if option.name in given)


def connection_flags(parameters: Mapping[str, Any]) -> ConnectionFlags:
    """Picks the connection flags out of a command's parameters."""
    return ConnectionFlags(**_given(parameters))


def in_clicks_form(words: Sequence[str]) -> list[str]:
    """Rewrites kubectl's `--insecure-skip-tls-verify=true`, and refuses its `--cluster=NAME`."""
    if any(word.startswith("--cluster=") for word in words):
        raise Failure(_NOT_OUR_CLUSTER_FLAG)
    return [_INSECURE if word == f"{_INSECURE}=true" else word for word in words if word != f"{_INSECURE}=false"]


def _given(parameters: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: parameters.get(name) for name in _NAMES}
    return {name: value for name, value in values.items() if value or isinstance(value, float)}


def _refuse_cluster_name(flags: ConnectionFlags) -> None:
    """Refuses kubectl's `--cluster NAME`, which would otherwise look for a workload NAME in the current cluster."""
    from footprint.connection.kubeconfig import cluster_names

    words: Sequence[str] = click.get_current_context().obj or ()
    following = {word for previous, word in pairwise(words) if previous == "--cluster" and not word.startswith("-")}
    with suppress(ConfigError):  # connecting reports it
        if following and following & cluster_names(flags):
            raise Failure(_NOT_OUR_CLUSTER_FLAG)
