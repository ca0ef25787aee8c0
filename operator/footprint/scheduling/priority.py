"""A pod's priority."""

from typing import NamedTuple

from footprint.core.model import Key, Object, PodSpec
from footprint.core.state.cluster import Cluster
from footprint.core.state.index import Index
from footprint.core.state.loads import Rank, rank_of
from footprint.scheduling.records import PRIORITY_CLASS, PriorityClass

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


class DefaultPriorityClass(Index):
    """The class that pods get if they name none. Of several, the lowest wins."""

    kinds = (PRIORITY_CLASS,)
    name = ""

    def swap(self, key: Key, old: Object | None, new: Object | None) -> None:
        defaults = (obj for obj in self.cluster.objects(PriorityClass, PRIORITY_CLASS) if obj.global_default)
        _, default = min(((obj.value, obj.key.name) for obj in defaults), default=(0, ""))
        if default != self.name:
            self.name = default
            self.cluster.outdate_all()
