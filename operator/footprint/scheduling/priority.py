"""A pod's priority."""

from typing import NamedTuple

from footprint.model import PodSpec, PriorityClass
from footprint.state.catalog import PRIORITY_CLASS
from footprint.state.cluster import Cluster
from footprint.state.loads import Rank, rank_of

SYSTEM_CLASSES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}  # in every cluster
HIGHEST_USER_PRIORITY = 1_000_000_000


class Priority(NamedTuple):
    value: int | None  # None where its class is not known
    may_preempt: bool = True


def priority_of(cluster: Cluster, spec: PodSpec) -> Priority:
    value, may_preempt = _of_rank(cluster, rank_of(spec))
    return Priority(value, may_preempt and not spec.never_preempts)


def ranks_below(cluster: Cluster, priority: int) -> frozenset[Rank]:
    """The priorities of bound pods that a pod of this priority may preempt."""
    return frozenset(rank for rank in cluster.loads.ranks() if (_of_rank(cluster, rank).value or 0) < priority)


def _of_rank(cluster: Cluster, rank: Rank) -> Priority:
    if isinstance(rank, int):
        return Priority(rank)
    if found := cluster.find(PriorityClass, PRIORITY_CLASS, rank):
        return Priority(found.value, not found.never_preempts)
    return Priority(SYSTEM_CLASSES.get(rank))
