"""The findings that only a change on paper has: of a drain, an outage, new nodes, or files that are judged together."""

from collections.abc import Iterator

from footprint.api.reasons import Problem, Reason
from footprint.autoscaling.nodes.findings import unsuitable
from footprint.autoscaling.nodes.growth import Growth
from footprint.core.model import Key, Object, Pod, Workload
from footprint.disruption.records import Budget
from footprint.kinds.apps import POD
from footprint.scheduling.placer import MAX_STEPS

BARE_POD = Problem(Reason.BarePodLost, "it has no controller, so nothing makes it again", "Rejected")
NO_NODE_LEFT = Problem(Reason.NoNodeFits, "no node is left", "NoNodeFits")
TOO_MANY_PLACEMENTS = Problem(Reason.UnmodelledConstraint, f"not judged: more than {MAX_STEPS:,} placements", "Unknown")
COMPETES_FOR_ROOM = Problem(
    Reason.PlacementOrderMatters,
    "its pods get a node only if the scheduler places them and the other displaced pods in a lucky order",
)
HELD_BY_DEAD_NODES = Problem(
    Reason.SpreadCountsLostNodes, "its topology spread keeps new pods pending until the lost Node objects are deleted"
)
DRAINED_FROM_QUEUE = Problem(
    Reason.EvictedByKueue, "its queue's stopPolicy is HoldAndDrain, so Kueue stops all its pods"
)
REQUEUED = Problem(
    Reason.EvictedByKueue, "Kueue cannot replace its lost nodes, so it stops all its pods and queues it again"
)


def blocked_drain(budget: Budget, allowed: int, evicted: int, staying_away: int, *, by_spread: bool) -> Problem | None:
    """Whether a budget that allows so many disruptions holds up a drain, after which some of its pods find no node."""
    name = f"PodDisruptionBudget {budget.key.name}"
    if allowed <= 0:
        return Problem(Reason.DrainBlocked, f"{name} allows no eviction now, so the drain would hang")
    if staying_away <= allowed:
        return None
    lost = f"{staying_away} of the {evicted} to evict would not come back"
    lost += " while its topology spread counts the cordoned nodes" if by_spread else ""
    return Problem(
        Reason.DrainBlocked, f"{name} lets {allowed} of its pods be down, and {lost}, so the drain would hang"
    )


def eviction_problems(pod: Pod, workload: Key, budgets: list[str]) -> Iterator[Problem]:
    """What stops one pod's eviction, or is lost by it. `budgets` are those that select the pod."""
    if len(budgets) > 1:
        message = f"PodDisruptionBudgets {' and '.join(budgets[:2])} both select its pods, so none can be evicted"
        yield Problem(Reason.DrainBlocked, message)
    if workload[:2] == POD.id and pod.key == workload:
        yield Problem(Reason.BarePodLost, f"it has no controller, so it would be lost with node {pod.node}")
    if pod.local_volumes:
        volumes = f"{'volume' if len(pod.local_volumes) == 1 else 'volumes'} {', '.join(pod.local_volumes)}"
        yield Problem(Reason.LocalDataLost, f"the local data in {volumes} would be lost")


def failed_job(workload: Object | None, lost_pods: int) -> Problem | None:
    """Whether a Job fails for good when it loses so many pods, each of which counts as a failure."""
    retries = workload.plan.retries_left if isinstance(workload, Workload) else None
    if retries is None or lost_pods <= retries:
        return None
    losses = f"{lost_pods} {'pod' if lost_pods == 1 else 'pods'}"
    left = f"{retries} {'retry' if retries == 1 else 'retries'} left"
    message = f"losing {losses} would fail the Job for good, as it has {left}"
    return Problem(Reason.JobWouldFail, message, "Rejected")


def unhelped_by_nodes(result: Growth) -> Problem:
    """Why pods found no node, though there was no limit on new ones."""
    stall = result.refusals[0].stall
    assert stall is not None
    if result.demand.one_on_each:
        return Problem(Reason.NoRoom, "it needs room on nodes that exist", "NoRoom")
    return Problem(Reason.NoNodeFits, f"a new node would not take it: {unsuitable(stall)}", "NoNodeFits")


def only_alone(reason: Reason, why_not_together: str) -> Problem:
    return Problem(reason, f"it fits alone, but not with the other workloads in the files: {why_not_together}")
