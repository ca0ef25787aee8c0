"""From a workload, and what is known of the cluster, to its Footprint."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, get_args

from msgspec.structs import replace

from footprint.admission import downward_findings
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
from footprint.autoscaling.replicas import findings as replica_findings
from footprint.core.model import Owner, Pod, Version
from footprint.core.resources import Resources, gpus, total
from footprint.core.rules import resize
from footprint.core.state.changes import Topic
from footprint.core.state.cluster import Cluster
from footprint.devices import workload_counts
from footprint.kueue.status import QueueStatus
from footprint.report import findings, kueue, pod_set
from footprint.report.judgement import Judgement, judge, unsure
from footprint.report.pod import MAX_DOWNWARD, resize_of
from footprint.simulate.findings import Foreseen
from footprint.simulate.play import Scope
from footprint.workloads.names import Names
from footprint.workloads.naming import about
from footprint.workloads.stages import stages_of
from footprint.workloads.view import Group, View

MAX_POD_SETS = 32
MAX_CONTAINERS = 256
MAX_RESIZES = 16


class WorkloadTotals(NamedTuple):
    requests: Resources
    reserved: Resources
    limits: Resources


class Evaluation(NamedTuple):
    report: Footprint
    totals: WorkloadTotals
    queued: WorkloadTotals | None  # the part that has no quota from Kueue yet; None where that is nothing
    claimed: workload_counts.Claimed
    problems: list[Problem]  # those behind the report's findings
    topics: frozenset[Topic] = frozenset()  # what else it depends on


def evaluate(
    cluster: Cluster,
    view: View,
    budget: int,
    known: Sequence[Problem],
    foreseen: Foreseen | None,
    scope: Scope,
) -> Evaluation:
    """Judges a workload within a work budget, and makes its report. The last three arguments are those of `judge`."""
    settings, groups = cluster.settings, view.groups
    with cluster.effort.limited(budget):
        judgement = judge(cluster, view, known, foreseen, scope)
    with cluster.effort.limited(budget // 4):  # for the figures that depend on the nodes, whatever judging took
        queue_status, devices = judgement.queue_status, workload_counts.count(cluster, judgement.admitted)
        pod_sets = [
            _pod_set(cluster, group, index, judgement, devices.per_pod[index]) for index, group in enumerate(groups)
        ]
    fallbacks = (
        about(view, group, found)
        for group, reported in zip(groups, pod_sets, strict=True)
        for found in downward_findings.fallbacks(reported.downward)
    )
    problems = findings.worst_first([*judgement.gates.problems, *judgement.others, *devices.problems, *fallbacks])
    verdict = problems[0].verdict if problems else "Ok"
    stages = [stage.view.groups for stage in stages_of(view)]  # Kueue charges them all, and nodes hold one at a time
    totals = WorkloadTotals(
        total(group.shape.charge * group.count for group in groups),
        reduce(Resources.at_least, (total(item.shape.held.reserved * item.count for item in each) for each in stages)),
        reduce(Resources.at_least, (total(item.shape.held.limits * item.count for item in each) for each in stages)),
    )
    shown, truncated = _bounded(pod_sets)
    resizes = _resizes(view.pods, settings.version, truncated)
    status = FootprintStatus(
        verdict=verdict,
        message=findings.one_line(_headline(problems)),
        count=max(sum(group.count for group in each) for each in stages) if groups or not judgement.given else None,
        requests=totals.requests.to_text(),
        reserved=totals.reserved.to_text(),
        limits=totals.limits.to_text(),
        gpu=_gpu_column(totals.reserved, devices.claimed),
        devices=dict(sorted(devices.claimed.total.by_class.items())) or None,
        pod_sets=shown,
        live=_live(view.pods, settings.version),
        rollout=_rollout(view, any(problem.reason is Reason.RolloutBlocked for problem in problems)),
        autoscaling=judgement.scaling and _autoscaling(judgement.scaling),
        resize=resizes,
        kueue=kueue.of_workload(view, queue_status),
        findings=findings.to_findings(problems),
        conditions=_conditions(view, judgement, _why_not_placed(cluster, queue_status)),
        truncated=tuple(truncated),
    )
    key = view.key
    metadata = Metadata(cluster.index(Names).of(key), key.namespace, owned_by(view.subject))
    spec = FootprintSpec(WorkloadRef(view.subject.api_version, key.kind, key.name))
    report = Footprint(API_VERSION, "Footprint", metadata, spec, status)
    return Evaluation(report, totals, _queued(totals, queue_status), devices.claimed, problems)


def _headline(problems: list[Problem]) -> str:
    """Returns a report's message, which is that of its worst problem.

    Waiting in a queue does not hide an error that waiting will not cure.
    """
    if not problems or (problems[0].verdict, problems[0].reason.value.severity) == ("Ok", "info"):
        return ""
    worst = problems[0]
    errors = (found for found in problems if found.reason.value.severity == "error" and found.verdict != "Ok")
    error = next(errors, None) if worst.reason is Reason.WaitingInQueue else None
    return f"it waits in its queue, and would not run if admitted: {error.message}" if error else worst.message


def _queued(totals: WorkloadTotals, queue_status: QueueStatus | None) -> WorkloadTotals | None:
    """Returns the part of a workload's totals that has no quota from Kueue yet.

    Where Kueue admits it in parts, they are all of one size.
    """
    if queue_status is None or not queue_status.without_quota:
        return None
    share, parts = queue_status.without_quota, max(queue_status.expected, queue_status.without_quota)
    return WorkloadTotals(
        *(Resources({name: value * share // parts for name, value in each.items()}) for each in totals)
    )


def owned_by(owner: Owner) -> tuple[OwnerReference, ...]:
    """Returns a report's owner references.

    They are neither controlling nor blocking, so the report is deleted with its subject, and never holds that up.
    """
    return (OwnerReference(owner.api_version, owner.key.kind, owner.key.name, owner.uid),) if owner.uid else ()


def _pod_set(cluster: Cluster, group: Group, index: int, judgement: Judgement, devices: Resources) -> PodSetReport:
    base = pod_set.of_shape(group.shape)
    admitted = None if group.doubted else base.admitted
    stored_class = group.pods[0].qos_class if group.shape.template is None else ""
    return replace(
        base,
        name=group.name,
        count=group.count,
        admitted=False if judgement.lacks_prerequisite[index] else admitted,
        qos_class=stored_class or base.qos_class,
        devices=dict(sorted(devices.items())) or None,
        quota_allows=None if group.remote else judgement.quota_allows[index],
        placeable=None if group.remote else judgement.placeable[index],
        downward=downward_findings.of_group(cluster, judgement.admitted.groups[index]),
    )


def _bounded(pod_sets: list[PodSetReport]) -> tuple[tuple[PodSetReport, ...], list[str]]:
    """Cuts the pod sets to the report's limits, and also returns the fields that were cut.

    The limits on containers and Downward API entries are shared by the whole report.
    """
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


def _gpu_column(reserved: Resources, claimed: workload_counts.Claimed) -> str:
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


def _autoscaling(scaling: replica_findings.Range) -> AutoscalingReport:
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


def _why_not_placed(cluster: Cluster, queue_status: QueueStatus | None) -> str:
    """Why its pods were not tried on the nodes, as the reason of a condition."""
    if not cluster.nodes:
        return "NoNodesKnown"
    if queue_status and queue_status.awaits_nodes:
        return Reason.AdmissionUndecided.name
    return Reason.WaitingInQueue.name if queue_status and not queue_status.near_the_front else ""


def _conditions(view: View, judgement: Judgement, not_placed: str) -> tuple[Condition, ...]:
    names = ("Admissible", "WithinQuota", "Schedulable")
    gates, given = judgement.gates, judgement.given
    if given and not view.groups:
        unknown = [findings.condition(name, given) for name in names]
        return replace(unknown[0], type="Ready", status="False"), *unknown
    conditions = [findings.condition(name, problems) for name, problems in zip(names, gates, strict=True)]
    if not_placed and not gates.placement:
        conditions[-1] = Condition("Schedulable", "Unknown", not_placed)
    # Neither holds for sure of pods that are made elsewhere, or that may differ from those which were checked.
    is_unsure = any(group.remote or (group.doubted and group.missing) for group in view.groups)
    for index in (1, 2) if is_unsure else ():
        if conditions[index].status == "True":
            conditions[index] = findings.condition(names[index], [unsure(found) for found in given])
    return Condition("Ready", "True", "Computed"), *conditions
