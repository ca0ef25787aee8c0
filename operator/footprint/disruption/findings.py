"""The findings that only a change on paper has: of a drain, an outage or new nodes."""

from collections.abc import Sequence

from footprint.api.reasons import Problem, Reason
from footprint.autoscaling.nodes.findings import unsuitable
from footprint.autoscaling.nodes.growth import Growth
from footprint.core.model import Key
from footprint.disruption.records import Budget

BARE_POD = Problem(Reason.BarePodLost, "it has no controller, so nothing makes it again", "Rejected")
NO_NODE_LEFT = Problem(Reason.NoNodeFits, "no node is left", "NoNodeFits")
HELD_BY_DEAD_NODES = Problem(
    Reason.SpreadCountsLostNodes, "its topology spread keeps new pods pending until the lost Node objects are deleted"
)
DRAINED_FROM_QUEUE = Problem(
    Reason.EvictedByKueue, "its queue's stopPolicy is HoldAndDrain, so Kueue stops all its pods"
)
REQUEUED = Problem(
    Reason.EvictedByKueue, "Kueue cannot replace its lost nodes, so it stops all its pods and queues it again"
)


def blocked_drain(budgets: Sequence[Budget], allowed: int, *, by_spread: bool) -> Problem:
    """Why a pod's budgets hold up a drain for good. The first `allowed` so many evictions when the drain began."""
    names = " and ".join(budget.key.name for budget in budgets[:2])
    if len(budgets) > 1:
        return Problem(
            Reason.DrainBlocked, f"PodDisruptionBudgets {names} both select its pods, so none can be evicted"
        )
    if allowed <= 0:
        return Problem(
            Reason.DrainBlocked, f"PodDisruptionBudget {names} allows no eviction now, so the drain would hang"
        )
    lost = "those that are evicted would not come back"
    lost += " while its topology spread counts the cordoned nodes" if by_spread else ""
    message = f"PodDisruptionBudget {names} lets {allowed} of its pods be down, and {lost}, so the drain would hang"
    return Problem(Reason.DrainBlocked, message)


def unhelped_by_nodes(result: Growth) -> Problem:
    """Why pods found no node, though there was no limit on new ones."""
    stall = result.refusals[0].stall
    assert stall is not None
    if result.demand.one_on_each:
        return Problem(Reason.NoRoom, "it needs room on nodes that exist", "NoRoom")
    return Problem(Reason.NoNodeFits, f"a new node would not take it: {unsuitable(stall)}", "NoNodeFits")


def preempted_by(workload: Key) -> Problem:
    return Problem(Reason.Preempted, f"{workload} preempts some of its pods")
