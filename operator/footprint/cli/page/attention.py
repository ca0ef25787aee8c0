"""Findings, grouped by cause and ordered by impact."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

from footprint.api.common import Finding, Severity
from footprint.api.reasons import Reason
from footprint.cli import findings
from footprint.cli.page.workloads import Scopes, WorkloadRow
from footprint.core.model import Key

# Faults of the cluster itself, which often explain the workloads below them.
_OUTAGES = (Reason.NodeNotReady.name, Reason.NeverAdmitted.name)
_FIGURE = re.compile(r"\d[\d.,]*[A-Za-z]{0,2}\b")


class Case(NamedTuple):
    """A finding, with what it is about."""

    finding: Finding
    subject: Key | None = None  # None for the cluster as a whole
    scopes: Scopes | None = None  # None where it bears on everyone
    workload: WorkloadRow | None = None
    also: tuple[Finding, ...] = ()  # the workload's lesser errors and warnings

    @property
    def is_note(self) -> bool:
        return self.finding.severity == "info" and not self.workload


class Cause(NamedTuple):
    """Findings that differ only in their figures, the worst first."""

    cases: list[Case]

    @property
    def finding(self) -> Finding:
        return self.cases[0].finding

    @property
    def advice(self) -> str:
        return findings.advice(self.finding)


def cases_of(row: WorkloadRow) -> Iterator[Case]:
    """Yields one case for a workload's errors and warnings, and one for each note. A wait in a queue is neither."""
    found = [finding for finding in row.status.findings if finding.reason != Reason.WaitingInQueue.name]
    blocking = found[:1] if row.is_blocked and not row.is_queued else []  # even a note, such as WaitsForNewNode
    if serious := [finding for finding in found if finding.severity != "info" or finding in blocking]:
        yield Case(serious[0], row.key, row.scopes, row, tuple(serious[1:]))
    yield from (Case(finding, row.key, row.scopes) for finding in found if finding not in serious)


def by_cause(cases: Iterable[Case]) -> list[Cause]:
    """Groups like findings. Each group takes its place from its worst case."""
    groups: defaultdict[tuple[str, str], list[Case]] = defaultdict(list)
    for case in sorted(cases, key=_impact):
        groups[case.finding.reason, _pattern(case)].append(case)
    return list(map(Cause, groups.values()))


def _pattern(case: Case) -> str:
    """Returns a case's message without its figures and the names of its subject."""
    message = case.finding.message
    own = {case.subject.namespace, case.subject.name} if case.subject else set()
    return _FIGURE.sub("", " ".join(word for word in message.split() if word.rstrip(":,;") not in own))


def _impact(case: Case) -> tuple[float, ...]:
    """Sorts services that are mostly down first, then outages, other workloads that lack pods, and the rest."""
    row, severity = case.workload, get_args(Severity).index(case.finding.severity)
    if row and not row.is_queued and row.running < row.wanted and (row.is_blocked or row.status.live.pods):
        share = row.running / row.wanted
        return 0 if row.is_service and share <= 0.5 else 2, -row.priority, share, row.running - row.wanted, severity
    if not row and case.finding.reason in _OUTAGES:
        return 1, severity
    return 3, severity, -row.priority if row else 0
