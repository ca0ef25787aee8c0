"""The operator's command line."""

import math
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import click

from footprint.controller.logs import log
from footprint.core.model.kind import ApiResource
from footprint.settings import Settings
from footprint.settings_flags import BadSetting, load_settings, settings_flags

PROGRAM = "footprint-operator"


@dataclass(frozen=True, kw_only=True)
class Options:
    settings: Settings
    listen: tuple[str, int] | None
    annotate: bool
    qps: float
    leader_elect: bool
    namespaces: tuple[str, ...]  # empty for all
    excluded_namespaces: frozenset[str]
    max_reports: int
    log_level: str
    clean_up: bool

    def scopes(self, resource: ApiResource) -> tuple[str, ...]:
        """Returns the namespaces to list a kind in. The empty one is the whole cluster."""
        return self.namespaces if resource.namespaced and self.namespaces else ("",)


def _address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"\[?(.*?)\]?:([0-9]{1,5})", text)
    if match is None or int(match[2]) > 65535:
        raise click.BadParameter(f"{text!r} is not like 127.0.0.1:8080 or :8080")
    return match[1], int(match[2])


def _rate(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or not 0 < float(text) < math.inf:
        raise click.BadParameter(f"{text!r} is not a number above zero")
    return float(text)


def _namespace(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text):
        raise click.BadParameter(f"{text!r} is not a namespace's name; repeat the flag to give several")
    return text


_NAMESPACES: dict[str, Any] = {"metavar": "NAME", "type": _namespace, "multiple": True}


@click.command(PROGRAM, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="kube-footprint", message="%(version)s", help="Print the version, then exit.")
@click.option("--listen", metavar="HOST:PORT", type=_address, help="Serve /healthz, /readyz and /metrics here.")
@click.option("--no-annotate", is_flag=True, help="Write reports only, and never patch a pod.")
@click.option("--qps", metavar="N", type=_rate, default="50", help="The most writes a second.")
@click.option("--leader-elect", is_flag=True, help="Write only while holding the Lease kube-footprint.")
@settings_flags
@click.option("--namespace", **_NAMESPACES, help="Watch only this namespace; node figures are partial. Repeatable.")
@click.option("--exclude-namespace", **_NAMESPACES, help="Count its pods, but write nothing there. Repeatable.")
@click.option("--max-reports", metavar="N", type=click.IntRange(0), default=50_000, help="The most Footprints to keep.")
@click.option(
    "--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info", help="How much to log."
)
@click.option("--clean-up", is_flag=True, help="Remove every report and pod annotation, then exit.")
def command(no_annotate: bool, namespace: tuple[str, ...], exclude_namespace: tuple[str, ...], **flags: Any) -> Options:
    """Publish what each workload really costs, and whether it will run.

    Credentials come from KUBECONFIG, or else from the pod that it runs in.
    """
    for_settings = {name: flags.pop(name) for name in ("kueue_version", "kueue_defaulting", "kueue_config", "config")}
    try:
        settings = load_settings(log.debug, **for_settings)
    except BadSetting as error:
        raise click.BadParameter(str(error), param_hint=repr(error.flag)) from None
    return Options(
        settings=settings,
        annotate=not no_annotate,
        namespaces=tuple(dict.fromkeys(namespace)),
        excluded_namespaces=frozenset(exclude_namespace),
        **flags,
    )


def parse(argv: Sequence[str] | None = None) -> Options:
    """Returns the options, or exits: with 0 after --help or --version, and with 2 after a bad flag."""
    try:
        result = command.main(argv, PROGRAM, standalone_mode=False)
    except click.UsageError as error:  # one line, without the usage, which would bury it in a pod's log
        print(f"{PROGRAM}: {error.format_message()}", file=sys.stderr)
        sys.exit(2)
    return result if isinstance(result, Options) else sys.exit(result)
