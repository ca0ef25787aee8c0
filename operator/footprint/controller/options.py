"""The operator's command line."""

import argparse
import math
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn, get_args

from footprint.core.documents.document import DocumentError
from footprint.core.documents.parsing import parse_bytes
from footprint.core.manifest.field import InputError
from footprint.core.model.kind import ApiResource
from footprint.kueue.charges import Defaulting
from footprint.settings import Settings
from footprint.settings.documents import read_settings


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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")  # without the usage, which would bury it in a pod's log


def parser() -> argparse.ArgumentParser:
    result = _Parser(
        prog="footprint-operator",
        description="Publish what each workload really costs, and whether it will run. "
        "Credentials come from KUBECONFIG, or else from the pod that it runs in.",
        allow_abbrev=False,
    )
    add = result.add_argument
    add("--version", action="version", version=version("kube-footprint"), help="print the version, then exit")
    add("--listen", metavar="HOST:PORT", type=_address, help="serve /healthz, /readyz and /metrics here")
    add("--no-annotate", action="store_true", help="write reports only, and never patch a pod")
    add("--qps", metavar="N", type=_rate, default=50, help="the most writes a second (default: %(default)s)")
    add("--leader-elect", action="store_true", help="write only while holding the Lease kube-footprint")
    add("--kueue-config", metavar="FILE", type=_document, help="Kueue's Configuration, or the ConfigMap that holds it")
    add("--kueue-version", metavar="X.Y.Z", type=_kueue_version, help="the Kueue whose charges apply")
    add(
        "--kueue-defaulting",
        metavar="ORDER",
        choices=get_args(Defaulting),
        help="how Kueue fills in requests, whatever its version: limits-first, or limitrange-first as through 0.19.2",
    )
    add("--config", metavar="FILE", type=_document, help="a kube-footprint Config: more kinds, ignored resources")
    repeated: dict[str, Any] = {"metavar": "NAME", "type": _namespace, "action": "append", "default": []}
    add("--namespace", **repeated, help="watch only this namespace, which makes node figures partial; repeatable")
    add("--exclude-namespace", **repeated, help="count this namespace's pods, but do not report on it; repeatable")
    add(
        "--max-reports",
        metavar="N",
        type=_count,
        default=50_000,
        help="the most Footprints to store (default: %(default)s)",
    )
    add(
        "--log-level",
        metavar="LEVEL",
        choices=("debug", "info", "warning", "error"),
        default="info",
        help="how much to log: debug, info (the default), warning or error",
    )
    add("--clean-up", action="store_true", help="remove every report and pod annotation, then exit")
    return result


def parse(argv: list[str] | None = None) -> Options:
    command = parser()
    args = command.parse_args(argv)
    documents: dict[str, Any] = {}
    for name in ("kueue_config", "config"):  # one at a time, so that an error names its flag
        documents[name] = getattr(args, name)
        try:
            settings = read_settings(
                kueue_version=args.kueue_version, kueue_defaulting=args.kueue_defaulting, **documents
            )
        except InputError as error:
            command.error(f"argument --{name.replace('_', '-')}: {error}")
    return Options(
        settings=settings,
        listen=args.listen,
        annotate=not args.no_annotate,
        qps=args.qps,
        leader_elect=args.leader_elect,
        namespaces=tuple(dict.fromkeys(args.namespace)),
        excluded_namespaces=frozenset(args.exclude_namespace),
        max_reports=args.max_reports,
        log_level=args.log_level,
        clean_up=args.clean_up,
    )


def _kueue_version(text: str) -> str:
    try:
        read_settings(kueue_version=text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


def _address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"\[?(.*?)\]?:([0-9]{1,5})", text)
    if match is None or int(match[2]) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 127.0.0.1:8080 or :8080")
    return match[1], int(match[2])


def _rate(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above zero")
    return float(text)


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _namespace(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a namespace's name; repeat the flag to give several")
    return text


def _document(path: str) -> Any:
    try:
        documents = parse_bytes(Path(path).read_bytes(), path)
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot read {path}: {error.strerror}") from None
    except DocumentError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if len(documents) != 1:
        raise argparse.ArgumentTypeError(f"{path} must hold one document, not {len(documents)}")
    return documents[0].value
