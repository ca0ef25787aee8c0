"""Whether a workload can grow as far as its HorizontalPodAutoscaler or ScaledObject may take it."""

import dataclasses
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from footprint.api.reasons import Culprit, Problem, Reason
from footprint.autoscaling.nodes import findings as node_findings
from footprint.autoscaling.replicas.records import Autoscaler, UtilizationTarget
from footprint.autoscaling.replicas.rules import scaling_of
from footprint.core.effort import TooMuchWork
from footprint.core.model import PodSpec, Workload
from footprint.core.resources import Resources, total
from footprint.core.rules import totals
from footprint.core.state.cluster import Cluster
from footprint.quota import findings as quota_findings
from footprint.quota.index import quotas_in
from footprint.simulate import rollout_findings
from footprint.workloads import fit
from footprint.workloads.gaps import TOO_MUCH_WORK
from footprint.workloads.naming import label
from footprint.workloads.view import View


class Range(NamedTuple):
    autoscaler: Autoscaler
    per_replica: Resources  # what one replica reserves
    reachable: int | None  # the replicas at which quota or nodes run out, if they do below the maximum
    problems: list[Problem]


def check(cluster: Cluster, view: View, present: Sequence[Problem]) -> Range | None:
    """Checks whether a workload can grow to its autoscaler's maximum.

    `present` are the problems at its present size. What is wrong already gets no second warning for the maximum.
    """
    autoscaler, workload = view.autoscaler, view.groups[0].workload if view.groups else None
    if autoscaler is None or workload is None:
        return None
    sizes = workload.plan.pods_per_replica
    per_replica = total(group.shape.held.reserved * size for group, size in zip(view.groups, sizes, strict=True))
    problems = list(_unmeasurable(autoscaler, view))
    grows = any(size * autoscaler.maximum > group.count for group, size in zip(view.groups, sizes, strict=True))
    runs_now = all(found.verdict in ("Ok", "Unknown") for found in present)
    if not (grows and runs_now) or any(group.doubted for group in view.groups):
        return Range(autoscaler, per_replica, None, problems)
    if not any(group.count for group in view.groups) and (never := _never_starts(cluster, view, sizes)):
        return Range(autoscaler, per_replica, 0, [*problems, *never])
    grown = _at_maximum(view, sizes, autoscaler.maximum)
    lead = f"{autoscaler.title} may scale it to {autoscaler.maximum} replicas"
    try:
        by_quota, by_nodes = _quota_outcome(cluster, grown, sizes), _node_outcome(cluster, grown, sizes)
    except TooMuchWork:
        unjudged = TOO_MUCH_WORK._replace(message=f"{lead}, and that size is {TOO_MUCH_WORK.message}")
        return Range(autoscaler, per_replica, None, [*problems, unjudged])
    limits = [outcome.limit for outcome in (by_quota, by_nodes) if outcome.limit]
    for replicas, what, why in limits:
        problems.append(Problem(Reason.ScaleUpBlocked, f"{lead}, but {what} out at {replicas}: {why}"))
    if not (limits or any(found.reason is Reason.RolloutBlocked for found in present)):
        stalls = (*by_quota.stalls, *by_nodes.stalls)
        problems += (Problem(Reason.ScaleUpBlocked, f"{lead}, and there {stall.message}") for stall in stalls)
    return Range(autoscaler, per_replica, min((limit.replicas for limit in limits), default=None), problems)


def _never_starts(cluster: Cluster, view: View, sizes: Sequence[int]) -> list[Problem]:
    """Finds the pods of a workload at zero that no node can take, once a trigger asks for its first replica."""
    placed = fit.check(cluster, _at_maximum(view, sizes, 1))
    return [found for found in placed.problems if found.verdict == "NoNodeFits"]


class _Limit(NamedTuple):
    replicas: int
    what: str
    why: str


class _ScaleUp(NamedTuple):
    limit: _Limit | None = None
    stalls: Sequence[Problem] = ()  # of a rolling update at the maximum


def _at_maximum(view: View, sizes: Sequence[int], replicas: int) -> View:
    groups = [
        dataclasses.replace(group, count=size * replicas, spared=0)
        for group, size in zip(view.groups, sizes, strict=True)
    ]
    update = groups[0].workload.plan.rollout if groups[0].workload else None
    next_update = update.at_replicas(replicas) if update and not update.under_way else None
    return dataclasses.replace(view, groups=groups, runs=[], rollout=next_update, replacement=None)


def _quota_outcome(cluster: Cluster, grown: View, sizes: Sequence[int]) -> _ScaleUp:
    if not quotas_in(cluster, grown.key.namespace):
        return _ScaleUp()
    ledger = quota_findings.ledger_of(cluster, grown.key.namespace)
    allowed = quota_findings.allowance(cluster, grown, ledger.beside(grown.key))
    if limit := allowed.limit:
        what = f"ResourceQuota {limit.quota.key.name} runs"
        return _ScaleUp(_Limit(_replicas(allowed.allows, sizes), what, limit.describe()))
    return _ScaleUp(stalls=quota_findings.blocked_rollout(cluster, grown, allowed.usage))


def _node_outcome(cluster: Cluster, grown: View, sizes: Sequence[int]) -> _ScaleUp:
    placed = fit.check(cluster, grown)
    shortage = next((found for found in placed.problems if found.reason in (Reason.NoRoom, Reason.NoNodeFits)), None)
    if shortage and None not in placed.placeable:
        placeable = node_findings.placeable_with_new_nodes(cluster, grown) or placed.placeable
        return _ScaleUp(_Limit(_replicas(placeable, sizes), "the nodes run", shortage.message))
    problems = rollout_findings.check(cluster, grown, placed).problems
    return _ScaleUp(stalls=[found for found in problems if found.reason is Reason.RolloutBlocked])


def _replicas(pods: Sequence[int | None], sizes: Sequence[int]) -> int:
    return min(count // size for count, size in zip(pods, sizes, strict=True) if size and count is not None)


def _unmeasurable(autoscaler: Autoscaler, view: View) -> Iterator[Problem]:
    # Where there are several kinds of pod, the first is the one that the scale subresource selects.
    group = view.groups[0]
    for target in () if group.doubted else autoscaler.utilization:
        for lack, container in islice(_lacks(target, group.shape.spec), 1):
            message = f"{autoscaler.title} cannot work out {target.resource} utilization, since {lack}"
            yield Problem(Reason.UtilizationNeedsRequest, message, culprit=Culprit(container))


def _lacks(target: UtilizationTarget, spec: PodSpec) -> Iterator[tuple[str, str]]:
    """Says which requests a utilization target lacks, each with its container's name.

    Every container that keeps running needs the request, unless the pod has any request of its own. Then its total
    is used.
    """
    if not target.container and spec.pod_level and spec.pod_level.requests:
        if target.resource not in totals.requests(spec):
            yield f"the pod has no {target.resource} request", ""
        return
    measured = [
        item for item in spec.containers if item.type != "InitContainer" and target.container in ("", item.name)
    ]
    if not measured:
        yield f"the pod has no container {target.container}", ""
    for container in measured:
        if target.resource not in container.requests:
            yield f"{label(container)} has no {target.resource} request", container.name


def inactive_autoscalers(cluster: Cluster, view: View) -> tuple[Problem, ...]:
    workload = cluster.ownership.members.get(view.key)
    return scaling_of(cluster, workload).problems if isinstance(workload, Workload) else ()
