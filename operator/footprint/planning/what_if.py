"""The workloads that a proposed change would affect."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from footprint.api.common import Finding, Quantities, Type, Verdict
from footprint.api.reasons import Problem
from footprint.api.workload import Footprint, WorkloadRef
from footprint.core.model import Key
from footprint.core.model.kind import NAMESPACE
from footprint.core.state.cluster import Cluster
from footprint.planning.prediction import Known, Prediction, forget_explained_failures, predict
from footprint.quota.findings import ledger_of
from footprint.quota.object_findings import refused_objects
from footprint.quota.records import QUOTA
from footprint.report.findings import to_findings
from footprint.report.namespace import BLOCKED
from footprint.simulate.changes import Change, Drain, updates_in
from footprint.simulate.findings import foreseen_of
from footprint.simulate.play import Scope


class Summary(Type, frozen=True, kw_only=True):
    """What a comparison shows of one report."""

    verdict: Verdict
    message: str
    count: int | None = None
    requests: Quantities
    reserved: Quantities
    limits: Quantities
    outlook: str | None = None  # where it is queued with Kueue
    gpu: str = ""  # as in the Footprint
    max_replicas: int | None = None  # where it has an autoscaler


class Effect(Type, frozen=True, kw_only=True):
    namespace: str
    workload_ref: WorkloadRef
    live_pods: int
    before: Summary | None = None  # None for a workload that is new
    after: Summary | None = None  # None for one that would be gone
    at_restart: Summary | None = None  # where pods that exist would stay, but could not be made again
    new_findings: tuple[Finding, ...]


class Question(NamedTuple):
    propose: Callable[[], list[Change]]  # stores the proposed objects, and returns what follows
    is_in_question: Callable[[Key], bool]  # workloads that lose pods are listed even if they are not
    objects: Collection[Key]  # those that it adds, changes or deletes


def effects(cluster: Cluster, present: Sequence[Change], question: Question, known: Known) -> list[Effect]:
    """The workloads that would differ after a proposal. `present` are the changes that happen in any case."""
    ownership = cluster.ownership

    def in_question() -> set[Key]:
        return {ownership.top(key) for key in ownership.members if question.is_in_question(key)}

    keys, rules = in_question(), [key for key in question.objects if key[:2] not in cluster.catalog.kinds]
    namespaces = {key.name if key[:2] == NAMESPACE.id else key.namespace for key in rules}
    with cluster.fork():
        forget_explained_failures(cluster)
        proposed = question.propose()
        keys |= in_question()
        with predict(cluster, [*present, *proposed], known) as future:
            # New rules can change any figure. Otherwise, a workload that keeps its pods can only get a warning.
            ruled = {key for key in keys if "" in namespaces or key.namespace in namespaces}
            keys -= {key for key, fate in future.fates.items() if fate.only_waits}
            touched = {
                *ruled,
                *future.harmed,
                *keys.intersection((*future.fates, *future.resumed, *updates_in(proposed))),
            }
            touched |= {key for key in keys if not ownership.is_top(key) or key in question.objects}
            is_room_taken = any(isinstance(change, Drain) for change in proposed) or future.settlement.play.pods_made
            after = future.footprints(sorted(touched | keys if is_room_taken else touched))
            touched |= {
                key for key, report in after.items() if any(each.severity != "info" for each in report.status.findings)
            }
            restarts = {key: blocked for key in sorted(ruled) if (blocked := _blocked_restart(future, key, rules))}
            lost = {key: each.others for key in touched - after.keys() if (each := foreseen_of(future.settlement, key))}
    with predict(cluster, present) as today:
        before = today.footprints(sorted(touched))
        worse = {key: _if_worse(today.after_restart(key, scope), report) for key, (report, scope) in restarts.items()}
    found = (
        _effect(key, before.get(key), after.get(key), lost.get(key, []), worse.get(key))
        for key in sorted(touched, key=lambda key: (key.namespace, key.kind, key.name))
    )
    return list(filter(None, found))


class _Restart(NamedTuple):
    """A restart that would leave a workload with fewer pods than one today."""

    summary: Summary | None
    new_findings: list[Finding]


def _blocked_restart(future: Prediction, key: Key, rules: list[Key]) -> tuple[Footprint, Scope] | None:
    """A workload's report after a restart, if it is blocked then, with the scope that showed it."""
    report = future.after_restart(key, scope := Scope.WITHOUT_NODES)
    if report and report.status.verdict not in BLOCKED and any(rule[:2] != QUOTA.id for rule in rules):
        report = future.after_restart(key, scope := Scope.CLUSTER)
    return (report, scope) if report and report.status.verdict in BLOCKED else None


def _if_worse(today: Footprint | None, afterwards: Footprint) -> _Restart | None:
    if today and _runnable_pods(afterwards) >= _runnable_pods(today):
        return None
    return _Restart(summary_of(afterwards), findings_added(today, afterwards))


def _effect(
    key: Key, old: Footprint | None, new: Footprint | None, losses: list[Problem], restart: _Restart | None
) -> Effect | None:
    """`losses` are of a workload that is gone."""
    if (either := new or old) is None:
        return None
    new_findings, at_restart = [*findings_added(old, new), *to_findings(losses)], None
    if restart:
        at_restart, added = restart
        new_findings = [item for item in new_findings if all(item.reason != each.reason for each in added)] + added
    if not (at_restart or figures_of(old) != figures_of(new) or any(item.severity != "info" for item in new_findings)):
        return None
    return Effect(
        namespace=key.namespace,
        workload_ref=either.spec.workload_ref,
        live_pods=old.status.live.pods if old else 0,
        before=summary_of(old),
        after=summary_of(new),
        at_restart=at_restart,
        new_findings=tuple(new_findings),
    )


def refused_among(cluster: Cluster, proposed: Collection[Key]) -> Iterator[Problem]:
    """Finds the proposed objects, such as Services and claims, that a quota has no room for."""
    for namespace in sorted({key.namespace for key in proposed} - {""}):
        refused = ledger_of(cluster, namespace).objects.refused
        yield from refused_objects({key: limit for key, limit in refused.items() if key in proposed})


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


def summary_of(report: Footprint | None) -> Summary | None:
    if report is None:
        return None
    status = report.status
    return Summary(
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
