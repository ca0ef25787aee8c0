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

# A pod may lack a node for causes that no smaller request or other node cures. These are the words of their messages.
_ADVICE_BY_CAUSE = {
    "StorageClass": "Create or correct the StorageClass. A stored claim cannot change its class, so make it again.",
    "ResourceClaim|DeviceClass|a pod claims": "Create or correct the claim or its class, or free or add such devices.",
    "PersistentVolume|volume|claim ": "Create or correct the claim or its volume, or add a node that can use them.",
    "affinity|topology spread": "Relax the rule that the message names, or add a node where it allows a pod.",
    "host port": "Use another host port or a Service, or add a node.",
    "no node lists": "Correct the resource's name, or add a node that has it. Check that its device plugin runs.",
    "no node accepts": "Correct the node selector or the tolerations, or label, untaint or uncordon a node.",
}


def advice(finding: Finding) -> str:
    """Returns the general advice for a finding."""
    causes = _ADVICE_BY_CAUSE if Reason[finding.reason] in (Reason.NoNodeFits, Reason.NoRoom) else {}
    suited = (text for words, text in causes.items() if re.search(words, finding.message))
    return next(suited, Reason[finding.reason].value.fix)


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
