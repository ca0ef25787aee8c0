"""All filters, prepared for one pod."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from footprint.core.model import Key, Pod
from footprint.core.state.changes import ROOM
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import union
from footprint.scheduling.filter import UNLIMITED, Component, Doubt, Filter, Rejection
from footprint.scheduling.priority import priority_of


class Cycle:
    """A scheduling cycle that lasts for all pods of a shape. It takes over the filters of the last that still apply."""

    def __init__(self, cluster: Cluster, pod: Pod, last: "Cycle | None", settled: set[Key]) -> None:
        """Prepares the filters.

        `settled` are the nominated pods that no longer hold room, as they are placed or being placed.
        """
        self.cluster, self.pod = cluster, pod
        placement = pod.spec.placement
        rules = len(placement.pod_affinity) + len(placement.anti_affinity) + len(placement.spread)
        self._work_per_pod = 10 + 5 * rules + len(pod.volumes)
        cluster.effort.spend(50 + 20 * rules + 50 * len(pod.volumes))
        self._prepared: dict[type[Filter], tuple[Hashable, Filter]] = {}
        component = Component.KUBELET if pod.spec.placement.node_name else Component.SCHEDULER
        for kind in cluster.filters:
            if component in kind.run_by and (subject := kind.subject(pod)):
                kept = last._prepared.get(kind) if last else None
                is_good = kept is not None and kept[0] == subject and not kept[1].is_stale
                self._prepared[kind] = kept if kept and is_good else (subject, kind(cluster, pod))
        self.filters = [each for _, each in self._prepared.values()]
        rejections = [rejection for _, each in self._prepared.values() for rejection in each.rejections]
        self.lasting = [rejection for rejection in rejections if rejection.lasting]
        self.doubts = [rejection for rejection in rejections if isinstance(rejection, Doubt)]
        self.passing = [item for item in rejections if not item.lasting and not isinstance(item, Doubt)]
        self.allowed = cluster.nodes.all & ~nodes_of(self.lasting)  # could take the pod if other pods were elsewhere
        self.is_local = all(each.is_local for each in self.filters)
        self._nominated = {} if pod.spec.placement.node_name else self._holding_room(settled)

    def _holding_room(self, settled: set[Key]) -> dict[str, list[Pod]]:
        """By node, the nominated pods that this one may not pass: those of its own priority or higher."""
        holding: dict[str, list[Pod]] = {}
        for other in self.cluster.loads.nominated():
            if other.key not in settled and self._priority_of(other) >= self._priority_of(self.pod):
                holding.setdefault(other.nominated, []).append(replace(other, node=other.nominated))
        return holding

    def _priority_of(self, pod: Pod) -> int:
        return priority_of(self.cluster, pod.spec).value or 0

    @property
    def is_stale(self) -> bool:
        return any(each.is_stale for each in self.filters)

    @property
    def nominated_nodes(self) -> NodeSet:
        return self.cluster.nodes.set_of(self._nominated)

    def feasible(self, among: NodeSet) -> NodeSet:
        """The nodes that can take the pod now, doubts aside."""
        nodes = among & self.allowed & ~nodes_of(self.passing)
        for node in self._nominated:
            bit = self.cluster.nodes.bit(node)
            if nodes & bit and not self.passes(node):
                nodes ^= bit
        return nodes

    def passes(self, node: str) -> bool:
        """Whether an allowed node can take the pod now, both with the pods that are nominated for it and without."""
        bit = self.cluster.nodes.bit(node)
        if nodes_of(self.passing) & bit:
            return False
        if node not in self._nominated:
            return True
        with self._with_nominated(node):
            return not nodes_of(self.passing) & bit

    def room(self, node: str) -> int:
        """How many of the pod a feasible node can take at once."""
        if not self.is_local or node in self._nominated:
            return 1
        return min((each.room(node) for each in self.filters), default=UNLIMITED)

    def count(self, other: Pod, sign: int) -> None:
        self.cluster.effort.spend(self._work_per_pod + len(other.spec.placement.anti_affinity))
        for each in self.filters:
            each.count(other, sign)

    @contextmanager
    def _with_nominated(self, node: str) -> Iterator[None]:
        for other in self._nominated[node]:
            self.count(other, 1)
        yield
        for other in self._nominated[node]:
            self.count(other, -1)


def could_ever_take(cluster: Cluster, pod: Pod) -> NodeSet:
    """The nodes that could take a pod if other pods were elsewhere."""
    with cluster.tracker.recording() as topics:
        allowed = Cycle(cluster, pod, None, set()).allowed
        topics.discard(ROOM)
    return allowed


def nodes_of(rejections: list[Rejection] | list[Doubt]) -> NodeSet:
    return union([rejection.nodes for rejection in rejections])
