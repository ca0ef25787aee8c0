"""The workloads that a proposed change would affect."""

from collections.abc import Iterable

from footprint.api.common import Finding, Quantities, Type, Verdict
from footprint.api.workload import Footprint, WorkloadRef
from footprint.model import Key
from footprint.preview.forecast import Forecast
from footprint.report.namespace import BLOCKED


class Outcome(Type, frozen=True, kw_only=True):
    verdict: Verdict
    message: str
    count: int | None = None
    requests: Quantities
    reserved: Quantities
    limits: Quantities


class Change(Type, frozen=True, kw_only=True):
    namespace: str
    workload_ref: WorkloadRef
    live_pods: int
    before: Outcome | None = None  # None for a workload that is new
    after: Outcome | None = None  # None for one that would be gone
    at_restart: Outcome | None = None  # where pods that exist would stay, but could not be made again
    new_findings: tuple[Finding, ...]


def changes(present: Forecast, proposed: Forecast, keys: Iterable[Key]) -> list[Change]:
    keys = sorted(keys, key=lambda key: (key.namespace, key.kind, key.name))
    before, after = present.footprints(keys), proposed.footprints(keys)
    found = []
    for key in keys:
        old, new = before.get(key), after.get(key)
        if (either := new or old) is None:
            continue
        new_findings, at_restart = _new_findings(old, new), None
        restarted = proposed.after_restart(key)
        if restarted and restarted.status.verdict in BLOCKED:
            restarted_today = present.after_restart(key)
            if restarted_today is None or _standing(restarted)[1] < _standing(restarted_today)[1]:
                at_restart = _outcome(restarted)
                new_findings |= _new_findings(restarted_today, restarted)
        if (
            at_restart
            or _figures(old) != _figures(new)
            or any(item.severity != "info" for item in new_findings.values())
        ):
            change = Change(
                namespace=key.namespace,
                workload_ref=either.spec.workload_ref,
                live_pods=old.status.live.pods if old else 0,
                before=_outcome(old),
                after=_outcome(new),
                at_restart=at_restart,
                new_findings=tuple(new_findings.values()),
            )
            found.append(change)
    return found


def _new_findings(old: Footprint | None, new: Footprint | None) -> dict[str, Finding]:
    """By reason. A workload that loses still more pods to an old reason counts as having found it anew."""
    same_standing = old is not None and new is not None and _standing(new)[1] >= _standing(old)[1]
    decisive = {condition.reason for condition in new.status.conditions} if new and not same_standing else set()
    known = {finding.reason for finding in old.status.findings} - decisive if old else set()
    findings = reversed(new.status.findings) if new else ()
    return {finding.reason: finding for finding in findings if finding.reason not in known}


def _standing(report: Footprint) -> tuple[Verdict, int]:
    """The verdict, and how many of its pods could run."""
    counts = (
        min(count for count in (item.count, item.quota_allows, item.placeable) if count is not None)
        for item in report.status.pod_sets
        if item.admitted is not False
    )
    return report.status.verdict, sum(counts)


def _figures(report: Footprint | None) -> object:
    return report and (_standing(report), report.status.requests, report.status.reserved, report.status.limits)


def _outcome(report: Footprint | None) -> Outcome | None:
    if report is None:
        return None
    status = report.status
    return Outcome(
        verdict=status.verdict,
        message=status.message,
        count=status.count,
        requests=status.requests,
        reserved=status.reserved,
        limits=status.limits,
    )
