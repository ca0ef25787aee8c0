"""The workloads that a proposed change would affect."""

from collections.abc import Callable, Collection, Iterator, Sequence

from footprint.api.common import Finding, Quantities, Type, Verdict
from footprint.api.reasons import Problem, Reason
from footprint.api.workload import Footprint, WorkloadRef
from footprint.core.model import Key
from footprint.core.state.cluster import Cluster
from footprint.planning.drain import Afterwards, Drain
from footprint.planning.forecast import Forecast
from footprint.quota.findings import ledger_of
from footprint.quota.object_findings import refused_objects
from footprint.report.findings import to_findings
from footprint.report.namespace import BLOCKED


class Outcome(Type, frozen=True, kw_only=True):
    verdict: Verdict
    message: str
    count: int | None = None
    requests: Quantities
    reserved: Quantities
    limits: Quantities
    outlook: str | None = None  # where it is queued with Kueue
    gpu: str = ""  # as in the Footprint
    max_replicas: int | None = None  # where it has an autoscaler


class Change(Type, frozen=True, kw_only=True):
    namespace: str
    workload_ref: WorkloadRef
    live_pods: int
    before: Outcome | None = None  # None for a workload that is new
    after: Outcome | None = None  # None for one that would be gone
    at_restart: Outcome | None = None  # where pods that exist would stay, but could not be made again
    new_findings: tuple[Finding, ...]


def changes(
    present: Forecast,
    propose: Callable[[Forecast], None],
    is_in_question: Callable[[Key], bool],
    drained: Sequence[str] = (),
) -> list[Change]:
    """The workloads that would differ once `propose` has made its changes, of those that are in question.

    `drained` are the nodes that it removes.
    """
    ownership = present.cluster.ownership

    def in_question() -> set[Key]:
        return {ownership.top(key) for key in ownership.members if is_in_question(key)}

    keys, drain = in_question(), Drain(present.cluster, drained)
    with present.branch() as future:
        propose(future)
        keys |= in_question()
        drain.observe()
        future.settle()
        after = future.footprints(keys)
        restarts = {key: report for key in after if (report := future.after_restart(key))}
        restarts = {key: report for key, report in restarts.items() if report.status.verdict in BLOCKED}
    with present.branch() as today:
        today.settle()
        before, restarts_today = today.footprints(keys), {key: today.after_restart(key) for key in restarts}
    obstacles = drain.problems({key: _afterwards(before.get(key), after.get(key)) for key in keys})
    found = []
    for key in sorted(keys, key=lambda key: (key.namespace, key.kind, key.name)):
        old, new = before.get(key), after.get(key)
        if (either := new or old) is None:
            continue
        new_findings, at_restart = findings_added(old, new), None
        new_findings += to_findings(obstacles.get(key, ()))
        if restarted := restarts.get(key):
            restarted_today = restarts_today[key]
            if restarted_today is None or _runnable_pods(restarted) < _runnable_pods(restarted_today):
                at_restart = outcome_of(restarted)
                added = findings_added(restarted_today, restarted)
                new_findings = [item for item in new_findings if all(item.reason != each.reason for each in added)]
                new_findings += added
        if at_restart or figures_of(old) != figures_of(new) or any(item.severity != "info" for item in new_findings):
            change = Change(
                namespace=key.namespace,
                workload_ref=either.spec.workload_ref,
                live_pods=old.status.live.pods if old else 0,
                before=outcome_of(old),
                after=outcome_of(new),
                at_restart=at_restart,
                new_findings=tuple(new_findings),
            )
            found.append(change)
    return found


def refused_among(cluster: Cluster, proposed: Collection[Key]) -> Iterator[Problem]:
    """Finds the proposed objects, such as Services and claims, that a quota has no room for."""
    for namespace in sorted({key.namespace for key in proposed} - {""}):
        refused = ledger_of(cluster, namespace).objects.refused
        yield from refused_objects({key: limit for key, limit in refused.items() if key in proposed})


def _afterwards(old: Footprint | None, new: Footprint | None) -> Afterwards:
    """How many of a workload's pods could run, and how many fewer that is, even once an autoscaler has added nodes."""
    count = (new.status.count or 0) if new else 0
    gets_nodes = new and any(finding.reason == Reason.WaitsForNewNode.name for finding in new.status.findings)
    runnable = count if gets_nodes else _runnable_pods(new) if new else 0
    before = _runnable_pods(old) if old else 0
    return Afterwards(count, runnable, max((min(before, count) if new else before) - runnable, 0))


def findings_added(old: Footprint | None, new: Footprint | None) -> list[Finding]:
    """Returns the findings that the new report adds, worst first. One whose reason the old report has is not new.

    A workload that loses still more pods to an old reason counts as having found it anew.
    """
    loses_none = old is not None and new is not None and _runnable_pods(new) >= _runnable_pods(old)
    decisive = {condition.reason for condition in new.status.conditions} if new and not loses_none else set()
    known = {finding.reason for finding in old.status.findings} - decisive if old else set()
    return [finding for finding in new.status.findings if finding.reason not in known] if new else []


def _runnable_pods(report: Footprint) -> int:
    """How many of a workload's pods could run."""
    if _outlook(report) in ("Later", "Never"):
        return 0
    counts = (
        min(count for count in (item.count, item.quota_allows, item.placeable) if count is not None)
        for item in report.status.pod_sets
        if item.admitted is not False
    )
    return sum(counts)


def _outlook(report: Footprint) -> str | None:
    return report.status.kueue.outlook if report.status.kueue else None


def _max_replicas(report: Footprint) -> int | None:
    return report.status.autoscaling.max_replicas if report.status.autoscaling else None


def figures_of(report: Footprint | None) -> object:
    return report and (
        report.status.verdict,
        _runnable_pods(report),
        _outlook(report),
        report.status.requests,
        report.status.reserved,
        report.status.limits,
        report.status.devices,
        _max_replicas(report),
    )


def outcome_of(report: Footprint | None) -> Outcome | None:
    if report is None:
        return None
    status = report.status
    return Outcome(
        verdict=status.verdict,
        message="" if status.verdict == "Ok" else status.message,
        count=status.count,
        requests=status.requests,
        reserved=status.reserved,
        limits=status.limits,
        outlook=_outlook(report),
        gpu=status.gpu,
        max_replicas=_max_replicas(report),
    )
