"""From a workload, and what is known of the cluster, to its Footprint."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, get_args

from msgspec.structs import replace

from footprint.api import API_VERSION
from footprint.api.common import Live, Metadata, OwnerReference
from footprint.api.reasons import Problem, Reason
from footprint.api.workload import (
    AutoscalingReport,
    Condition,
    Footprint,
    FootprintSpec,
    FootprintStatus,
    PodSetReport,
    ResizeReport,
    ResizeState,
    RolloutReport,
    WorkloadRef,
)
from footprint.checks import (
    budgets,
    device_counts,
    downward,
    fit,
    live,
    misspelt,
    object_quota,
    prerequisites,
    queued_fit,
    queueing,
    quota,
    recorded,
    replica_autoscaling,
    rollout,
    single_node_volumes,
    template,
)
from footprint.model import Owner, Pod, Version
from footprint.queueing.standing import Standing, as_admitted, standing_of
from footprint.report import findings, kueue, pod_set
from footprint.report.pod import MAX_DOWNWARD, resize_of
from footprint.resources import NOTHING, Resources, gpus, total
from footprint.rules import resize
from footprint.simulate import objects
from footprint.state.catalog import QUOTA
from footprint.state.changes import Topic
from footprint.state.cluster import Cluster
from footprint.state.view import Group, View

MAX_POD_SETS = 32
MAX_CONTAINERS = 256
MAX_RESIZES = 16


class Totals(NamedTuple):
    requests: Resources
    reserved: Resources
    limits: Resources


class Evaluation(NamedTuple):
    report: Footprint
    totals: Totals
    queued: Totals | None  # the part that has no quota from Kueue yet; None where that is nothing
    claimed: device_counts.Claimed
    topics: frozenset[Topic] = frozenset()  # what else it depends on


class _QuotaOutcome(NamedTuple):
    allows: list[int | None]
    problems: list[Problem]


def evaluate(
    cluster: Cluster, view: View, ledger: quota.Ledger | None = None, foreseen: Sequence[Problem] = ()
) -> Evaluation:
    """`foreseen` is the stall of a rollout, where the cluster has lost the old pods that showed it."""
    settings, groups = cluster.settings, view.groups
    standing = standing_of(cluster, view)
    admitted = as_admitted(cluster, view, standing)
    judged = _with_runs(view)
    admission = view.problems + [view.about(group, found) for group in groups for found in _admission_problems(group)]
    admission += (
        judged.about(run, found) for run in view.runs for found in _admission_problems(run) if found.verdict != "Ok"
    )
    unmet = [[view.about(group, found) for found in prerequisites.check(cluster, view, group)] for group in groups]
    admission += (found for problems in unmet for found in problems)
    admission += (found for group in groups for found in prerequisites.unchecked(cluster, group))
    admission += (judged.about(run, found) for run in view.runs for found in prerequisites.refusals(cluster, run))
    within_quota = _check_quota(cluster, judged, ledger, foreseen)
    if standing:
        within_quota = _check_queue(cluster, judged, standing, within_quota)
    placement = _check_placement(cluster, admitted, standing, foreseen)
    refusals = recorded.create_failures(view, [*admission, *within_quota.problems])
    admission += (found for found in refusals if found.verdict == "Rejected")
    within_quota.problems.extend(found for found in refusals if found.verdict == "OverQuota")
    devices = device_counts.count(cluster, admitted)
    pod_sets = [
        _pod_set(cluster, *parts)
        for parts in zip(
            groups, admitted.groups, within_quota.allows, placement.placeable, devices.per_pod, strict=False
        )
    ]
    pod_sets = [replace(item, admitted=False) if found else item for item, found in zip(pod_sets, unmet, strict=True)]
    others = [*live.resizes(view.pods, settings, cluster.allocatable), *live.booking_mismatches(view, settings)]
    if not any(problem.verdict in ("NoNodeFits", "Rejected") for problem in (*admission, *placement.problems)):
        others += single_node_volumes.check(cluster, admitted)
    if standing:
        others += queued_fit.idle_quota(standing, [*admission, *within_quota.problems, *placement.problems])
    others += (*downward.stale(cluster, view), *budgets.check(cluster, view), *misspelt.check(cluster, view))
    scaling = replica_autoscaling.check(
        cluster, admitted, ledger, [*admission, *within_quota.problems, *placement.problems]
    )
    others += scaling.problems if scaling else ()
    others += devices.problems
    for group, reported in zip(groups, pod_sets, strict=True):
        others += (view.about(group, found) for found in (*live.drift(group), *downward.fallbacks(reported.downward)))

    checked = [admission, within_quota.problems, placement.problems]
    if any(group.doubted for group in groups):  # the pod that was checked may not be the real one
        checked = [[_unsure(problem) for problem in problems] for problems in checked]
    problems = findings.worst_first(problem for problems in (*checked, others) for problem in problems)
    verdict = problems[0].verdict if problems else "Ok"
    totals = Totals(
        total(group.shape.charge * group.count for group in groups),
        total(group.shape.held.reserved * group.count for group in groups),
        total(group.shape.held.limits * group.count for group in groups),
    )
    shown, truncated = _bounded(pod_sets)
    resizes = _resizes(view.pods, settings.version, truncated)
    status = FootprintStatus(
        verdict=verdict,
        message="" if verdict == "Ok" else findings.one_line(_headline(problems)),
        count=sum(group.count for group in groups) if groups or not view.problems else None,
        requests=totals.requests.to_text(),
        reserved=totals.reserved.to_text(),
        limits=totals.limits.to_text(),
        gpu=_gpu_column(totals.reserved, devices.claimed),
        devices=dict(sorted(devices.claimed.total.by_class.items())) or None,
        pod_sets=shown,
        live=_live(view.pods, settings.version),
        rollout=_rollout(view, any(problem.reason is Reason.RolloutBlocked for problem in problems)),
        autoscaling=scaling and _autoscaling(scaling),
        resize=resizes,
        kueue=kueue.of_workload(view, standing),
        findings=findings.to_findings(problems),
        conditions=_conditions(view, checked, _why_not_placed(cluster, standing)),
        truncated=tuple(truncated),
    )
    key = view.key
    metadata = Metadata(cluster.names.of(key), key.namespace, owned_by(view.subject))
    spec = FootprintSpec(WorkloadRef(view.subject.api_version, key.kind, key.name))
    report = Footprint(API_VERSION, "Footprint", metadata, spec, status)
    return Evaluation(report, totals, _queued(totals, standing), devices.claimed)


def _headline(problems: list[Problem]) -> str:
    """The worst problem. Waiting in a queue does not hide an error that waiting will not cure."""
    worst = problems[0]
    errors = (found for found in problems if found.reason.value.severity == "error" and found.verdict != "Ok")
    error = next(errors, None) if worst.reason is Reason.WaitingInQueue else None
    return f"it waits in its queue, and would not run if admitted: {error.message}" if error else worst.message


def _with_runs(view: View) -> View:
    return dataclasses.replace(view, groups=view.groups + view.runs) if view.runs else view


def _queued(totals: Totals, standing: Standing | None) -> Totals | None:
    """A workload that Kueue admits in parts has parts of one size."""
    if standing is None or not standing.without_quota:
        return None
    share, parts = standing.without_quota, max(standing.expected, standing.without_quota)
    return Totals(*(Resources({name: value * share // parts for name, value in each.items()}) for each in totals))


def _check_queue(cluster: Cluster, view: View, standing: Standing, within: _QuotaOutcome) -> _QuotaOutcome:
    allows, problems = within
    if standing.outlook == "Later" and not view.pods:  # those that it waits for will give back their ResourceQuota too
        alone = quota.allowance(cluster, view, dict.fromkeys(cluster.namespace(view.key.namespace).quotas, NOTHING))
        problems = [*alone.problems, *(found for found in problems if found.verdict == "Unknown")]
        allows = allows if standing.near_the_front else [None] * len(allows)
    return _QuotaOutcome(allows, [*problems, *queueing.check(cluster, view, standing)])


def owned_by(owner: Owner) -> tuple[OwnerReference, ...]:
    """Neither controlling nor blocking: the report goes with its subject, and never holds it up."""
    return (OwnerReference(owner.api_version, owner.key.kind, owner.key.name, owner.uid),) if owner.uid else ()


def _admission_problems(group: Group) -> list[Problem]:
    problems = template.problems(group.shape)
    return [found for found in problems if not (group.doubted and found.reason is Reason.RuntimeClassMismatch)]


def _unsure(problem: Problem) -> Problem:
    return problem if problem.verdict == "Ok" else problem._replace(verdict="Unknown")


def _check_quota(
    cluster: Cluster, view: View, ledger: quota.Ledger | None, foreseen: Sequence[Problem]
) -> _QuotaOutcome:
    namespace = view.key.namespace
    wants_more = any(group.missing for group in view.groups)
    if view.subject.uid and not (
        wants_more or view.rollout or (view.replacement and objects.makes_replica_sets(view.key))
    ):
        # What is in use has no bearing, and need not be followed.
        allowed = quota.allowance(cluster, view, dict.fromkeys(cluster.namespace(namespace).quotas, NOTHING))
        later = object_quota.later_refusals(cluster, view, allowed.usage)
        return _QuotaOutcome(list(allowed.allows), [*allowed.problems, *later])
    ledger = ledger or quota.ledger_of(cluster, namespace)
    allowed = quota.allowance(cluster, view, ledger.before(view.key))
    blocked = [found for found in foreseen if found.verdict in ("Ok", "OverQuota")]
    if not foreseen:
        blocked = quota.blocked_rollout(view, ledger.after(allowed), sum(allowed.allows[:1]))
    blocked += object_quota.refused_dependencies(view, ledger.objects.refused)
    if not allowed.problems:
        blocked += object_quota.later_refusals(cluster, view, ledger.after(allowed))
    doubts = cluster.doubts(QUOTA, namespace) if wants_more else []
    allows = [None if doubts and group.missing else n for group, n in zip(view.groups, allowed.allows, strict=True)]
    return _QuotaOutcome(allows, [*allowed.problems, *doubts, *blocked])


def _check_placement(cluster: Cluster, view: View, standing: Standing | None, foreseen: Sequence[Problem]) -> fit.Fit:
    judged = _with_runs(view)
    now = queued_fit.check(cluster, judged, standing) if standing else fit.check(cluster, judged)
    placeable, problems = now if foreseen else rollout.check(cluster, view, now)
    stalls = (found for found in foreseen if found.verdict in ("NoRoom", "NoNodeFits"))
    return fit.Fit(placeable, [*problems, *stalls, *recorded.scheduling_failures(view, now.problems)])


def _pod_set(
    cluster: Cluster, group: Group, admitted: Group, allows: int | None, placeable: int | None, devices: Resources
) -> PodSetReport:
    base = pod_set.of_shape(group.shape)
    stored_class = group.pods[0].qos_class if group.shape.template is None else ""
    return replace(
        base,
        name=group.name,
        count=group.count,
        admitted=None if group.doubted else base.admitted,
        qos_class=stored_class or base.qos_class,
        devices=dict(sorted(devices.items())) or None,
        quota_allows=None if group.remote else allows,
        placeable=None if group.remote else placeable,
        downward=downward.of_group(cluster, admitted),
    )


def _bounded(pod_sets: list[PodSetReport]) -> tuple[tuple[PodSetReport, ...], list[str]]:
    """The limits on containers and Downward API entries are shared by the whole report."""
    shown, truncated = [], dict.fromkeys(["podSets"] if len(pod_sets) > MAX_POD_SETS else [])
    allowances = {"containers": MAX_CONTAINERS, "downward": MAX_DOWNWARD}
    for item in pod_sets[:MAX_POD_SETS]:
        for name, budget in allowances.items():
            entries = getattr(item, name)
            allowances[name] = max(budget - len(entries), 0)
            if len(entries) > budget:
                item = replace(item, **{name: entries[:budget]})
                truncated[f"podSets.{name}"] = None
        shown.append(item)
    return tuple(shown), list(truncated)


def _gpu_column(reserved: Resources, claimed: device_counts.Claimed) -> str:
    counted = str(gpus(reserved) + claimed.total.gpus or "")
    if claimed.is_complete:
        return counted
    return f"{counted}+DRA" if counted else "DRA"


def _live(pods: list[Pod], version: Version) -> Live:
    specs = Counter(resize.scheduler_view(pod, version) for pod in pods)
    return Live(len(pods), total(resize.held_by_spec(spec).reserved * n for spec, n in specs.items()).to_text())


def _rollout(view: View, blocked: bool) -> RolloutReport | None:
    if view.rollout is None:
        return None
    peak = view.rollout.peak(view.groups[0].count)
    return RolloutReport(peak, (view.groups[0].shape.held.reserved * peak).to_text(), blocked)


def _autoscaling(scaling: replica_autoscaling.Range) -> AutoscalingReport:
    autoscaler = scaling.autoscaler
    return AutoscalingReport(
        kind=autoscaler.key.kind,
        name=autoscaler.key.name,
        min_replicas=autoscaler.minimum,
        max_replicas=autoscaler.maximum,
        reserved_at_min=(scaling.per_replica * autoscaler.minimum).to_text(),
        reserved_at_max=(scaling.per_replica * autoscaler.maximum).to_text(),
        reachable_replicas=scaling.reachable,
    )


def _resizes(pods: list[Pod], version: Version, truncated: list[str]) -> ResizeReport | None:
    entries = [replace(entry, pod=pod.key.name) for pod in pods if pod.resize and (entry := resize_of(pod, version))]
    if not entries:
        return None
    entries.sort(key=lambda entry: (get_args(ResizeState).index(entry.state), entry.pod))
    if len(entries) > MAX_RESIZES:
        truncated.append("resize.pods")
    stuck = any(progress.stuck for progress in map(resize.progress, pods) if progress)
    return ResizeReport(entries[0].state, stuck, tuple(entries[:MAX_RESIZES]))


def _why_not_placed(cluster: Cluster, standing: Standing | None) -> str:
    """Why its pods were not tried on the nodes, as the reason of a condition."""
    if not cluster.nodes:
        return "NoNodesKnown"
    if standing and standing.awaits_nodes:
        return Reason.AdmissionUndecided.name
    return Reason.WaitingInQueue.name if standing and not standing.near_the_front else ""


def _conditions(view: View, checked: list[list[Problem]], not_placed: str) -> tuple[Condition, ...]:
    names = ("Admissible", "WithinQuota", "Schedulable")
    if view.problems and not view.groups:
        unknown = [findings.condition(name, view.problems) for name in names]
        return replace(unknown[0], type="Ready", status="False"), *unknown
    conditions = [findings.condition(name, problems) for name, problems in zip(names, checked, strict=True)]
    if not_placed and not checked[-1]:
        conditions[-1] = Condition("Schedulable", "Unknown", not_placed)
    # Neither holds for sure of pods that are made elsewhere, or that may differ from those which were checked.
    is_unsure = any(group.remote or (group.doubted and group.missing) for group in view.groups)
    for index in (1, 2) if is_unsure else ():
        if conditions[index].status == "True":
            conditions[index] = findings.condition(names[index], [_unsure(found) for found in view.problems])
    return Condition("Ready", "True", "Computed"), *conditions
