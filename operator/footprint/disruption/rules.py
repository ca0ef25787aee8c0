"""PodDisruptionBudget: how many pods the disruption controller lets go."""

from footprint.core.quantity import divide_up
from footprint.disruption.records import Budget

# The controller cannot ask these how many pods there should be. A budget that needs to know then allows nothing.
WITHOUT_SCALE = {("batch", "Job"), ("batch", "CronJob"), ("apps", "DaemonSet")}


def disruptions_allowed(budget: Budget, expected: int, healthy: int) -> int:
    """Returns how many pods a budget lets be evicted.

    `expected` is the sum of the replicas of the workloads whose pods the budget selects.
    """
    desired = desired_healthy(budget, expected)
    return 0 if desired is None else max(healthy - desired, 0)


def desired_healthy(budget: Budget, expected: int) -> int | None:
    """How many pods a budget keeps ready. None for one with no bound, which the controller lets allow nothing."""
    if budget.max_unavailable is not None:
        return max(expected - _pods(budget.max_unavailable, expected), 0)
    return None if budget.min_available is None else _pods(budget.min_available, expected)


def needs_replica_counts(budget: Budget) -> bool:
    return budget.max_unavailable is not None or isinstance(budget.min_available, str)


def _pods(bound: int | str, expected: int) -> int:
    """Turns a budget's bound into a number of pods. A percentage is rounded up, whichever bound it is."""
    return bound if isinstance(bound, int) else divide_up(int(bound.removesuffix("%")) * expected, 100)
