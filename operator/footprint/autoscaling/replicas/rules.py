"""A workload's number of replicas, where an autoscaler decides it."""

from typing import NamedTuple

from msgspec.structs import replace

from footprint.api.reasons import Problem, Reason
from footprint.autoscaling.replicas import conflicts, handover
from footprint.autoscaling.replicas.records import SCALED_TO_ZERO, Autoscaler
from footprint.core.model import Plan, Workload
from footprint.core.state.cluster import Cluster

_SCALES_TO_ZERO_SINCE = (1, 37)


class Scaling(NamedTuple):
    plan: Plan  # with the replicas that the workload has once its autoscalers have acted
    autoscaler: Autoscaler | None = None  # the one that follows its metrics, with the range that it can use
    problems: tuple[Problem, ...] = ()  # why others do not


def scaling_of(cluster: Cluster, workload: Workload) -> Scaling:
    """Applies a workload's autoscalers to it. Each brings the count into its range before it looks at any metric."""
    key, plan = workload.key, workload.plan
    if plan.own_scaling:  # each replica is a workload under it
        fewest, most = plan.own_scaling
        children = cluster.ownership.children(key)
        running = sum(isinstance(job, Workload) and not (job.plan.finished or job.terminating) for job in children)
        return Scaling(
            scaled(plan, max(running, fewest)), Autoscaler(key=key, target=key, minimum=fewest, maximum=most)
        )
    if handover.is_scaled_away(cluster, workload):
        return Scaling(scaled(plan, 0))
    if not (plan.pods_per_replica and (naming := conflicts.naming(cluster, key))):
        return Scaling(plan)
    acting, problems = conflicts.accepted(cluster, workload, naming)
    written = plan.replicas
    ranges = [_usable_range(cluster, autoscaler, written) for autoscaler in acting]
    replicas = written
    for autoscaler in sorted(ranges, key=lambda each: each.minimum):
        replicas = _clamped(autoscaler, replicas)
    plan = plan if replicas == written else scaled(plan, replicas)
    if any(_clamped(_usable_range(cluster, each, replicas), replicas) != replicas for each in acting):
        plan = replace(plan, incomplete="its autoscalers have no count in common, so its replicas keep changing")
    problems += (_needs_gate(each) for each in acting if _is_gated(cluster, each))
    if replicas and (rival := conflicts.ambiguity(cluster, acting)):
        return Scaling(plan, None, (*problems, rival))
    return Scaling(plan, _with_idle(ranges[0]) if ranges else None, tuple(problems))


def _usable_range(cluster: Cluster, autoscaler: Autoscaler, replicas: int) -> Autoscaler:
    """Narrows the range of an autoscaler that is paused, switched off or may not scale up."""
    if autoscaler.mode == "Paused" or not (replicas or _scales_from_zero(cluster, autoscaler)):
        return replace(autoscaler, minimum=replicas, maximum=replicas, idle=None, utilization=())
    if autoscaler.mode == "ScalesDown":
        return replace(autoscaler, maximum=_clamped(autoscaler, replicas))
    return autoscaler


def _scales_from_zero(cluster: Cluster, autoscaler: Autoscaler) -> bool:
    if autoscaler.is_keda:
        return True
    if cluster.settings.version < _SCALES_TO_ZERO_SINCE:
        return not autoscaler.minimum
    return SCALED_TO_ZERO in autoscaler.conditions


def _clamped(autoscaler: Autoscaler, replicas: int) -> int:
    if replicas == autoscaler.idle or (not replicas and autoscaler.owner and autoscaler.is_keda):
        return replicas  # KEDA holds it there until a trigger is active
    return min(max(replicas, autoscaler.minimum), autoscaler.maximum)


def _with_idle(autoscaler: Autoscaler) -> Autoscaler:
    return autoscaler if autoscaler.idle is None else replace(autoscaler, minimum=autoscaler.idle)


def _is_gated(cluster: Cluster, autoscaler: Autoscaler) -> bool:
    is_new_at_zero = not (autoscaler.stored or autoscaler.minimum or autoscaler.is_keda)
    return is_new_at_zero and cluster.settings.version < _SCALES_TO_ZERO_SINCE


def _needs_gate(autoscaler: Autoscaler) -> Problem:
    why = "before Kubernetes 1.37 that is refused, unless the feature gate HPAScaleToZero is on"
    return Problem(Reason.AutoscalerInactive, f"{autoscaler.title} has minReplicas 0; {why}")


def scaled(plan: Plan, replicas: int) -> Plan:
    """The plan of a workload that can be scaled, with so many replicas."""
    counts = (pods * replicas for pods in plan.pods_per_replica)
    return replace(
        plan,
        pod_sets=tuple(replace(pod_set, count=count) for pod_set, count in zip(plan.pod_sets, counts, strict=False)),
        template_from=plan.template_from and replace(plan.template_from, count=replicas),
        rollout=plan.rollout and plan.rollout.at_replicas(max(replicas, 1)),
        replacement=plan.replacement and plan.replacement.at_replicas(max(replicas, 1)),
    )
