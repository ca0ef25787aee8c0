"""What the commands do with findings."""

import re
from collections.abc import Iterable

from footprint.api.common import Finding
from footprint.api.reasons import Reason
from footprint.cli import terminal
from footprint.cli.errors import FINDINGS
from footprint.workloads.rejections import OTHER_NAMESPACES

_FORBIDDEN = re.compile(r"listing \S+ is forbidden")
_FAILING = {"error": {"error"}, "warning": {"error", "warning"}, "never": set()}


def exit_status(findings: Iterable[Finding], fail_on: str) -> int:
    return FINDINGS if any(finding.severity in _FAILING[fail_on] for finding in findings) else 0


def without(findings: Iterable[Finding], reasons: frozenset[str]) -> tuple[Finding, ...]:
    return tuple(finding for finding in findings if finding.reason not in reasons)


def is_notable(finding: Finding) -> bool:
    return finding.severity != "info"


def is_about_access(finding: Finding) -> bool:
    """Whether a finding only says that something may not be listed."""
    is_access = _FORBIDDEN.search(finding.message) or finding.message.endswith(OTHER_NAMESPACES.message)
    return bool(is_access) and finding.reason == Reason.IncompleteData.name


def show(finding: Finding, *, place: str = "", subject: str = "", indent: int = 0) -> None:
    """Prints a finding in the form that compilers use, which editors turn into a link."""
    parts = filter(None, (place, finding.severity, subject, f"{finding.message} [{finding.reason}]"))
    terminal.line(": ".join(parts), indent=indent, hang=2, label=terminal.coloured(finding.severity))
