"""What is bound to each node, and so what each has free."""

from collections.abc import Callable, Collection, Hashable, Iterable

from footprint.core.model import Key, Node, Pod, PodSpec
from footprint.core.model.spec import claim_key
from footprint.core.resources import CPU, MEMORY, Sum
from footprint.core.rules.resize import Held
from footprint.core.rules.scheduler import ONE_POD
from footprint.core.state.changes import ROOM, room_on
from footprint.core.state.column import Column
from footprint.core.state.nodes import NodeIndex
from footprint.core.state.tracker import Tracker

# A pod's priority, or the name of its class where the API server has not filled the number in.
Rank = int | str


def rank_of(spec: PodSpec) -> Rank:
    return spec.priority_class or 0 if spec.priority is None else spec.priority


class Load:
    """The unfinished pods bound to one node. `reserved` counts them too, as `pods`."""

    __slots__ = ("assumed", "by_rank", "claims", "limits", "pods", "reserved")

    def __init__(self) -> None:
        self.pods: dict[Key, Pod] = {}
        self.reserved = Sum()
        self.limits = Sum()
        self.assumed = Sum()  # as in `Held`
        self.by_rank: dict[Rank, Sum] = {}  # `reserved`, split by the pods' priority
        self.claims: dict[Key, int] = {}  # how many of the pods use each claim


_EMPTY = Load()


def count_claims(claims: dict[Key, int], pod: Pod, sign: int) -> None:
    for volume in pod.volumes:
        key = claim_key(pod.key.namespace, volume.claim)
        if users := claims.pop(key, 0) + sign:
            claims[key] = users


class Loads:
    def __init__(self, tracker: Tracker, nodes: NodeIndex) -> None:
        self._tracker, self._nodes = tracker, nodes
        self._loads: dict[str, Load] = {}
        self._ranks: dict[Rank, int] = {}  # how many nodes have a pod of each
        self._nominated: dict[str, dict[Key, Pod]] = {}
        self._unreadable: dict[str, set[Key]] = {}

    def on(self, node: str) -> Load:
        self._tracker.read(ROOM)
        return self._loads.get(node, _EMPTY)

    def count(self, pod: Pod, held: Held, sign: int) -> None:
        """Adds a bound pod to its node, or with a sign of -1 takes it off."""
        load = self._loads.get(pod.node) or self._loads.setdefault(pod.node, Load())
        times, rank = sign * pod.copies, rank_of(pod.spec)
        if rank not in load.by_rank:
            load.by_rank[rank], self._ranks[rank] = Sum(), self._ranks.get(rank, 0) + 1
        reserved = held.reserved | ONE_POD
        load.reserved.add(reserved, times)
        load.by_rank[rank].add(reserved, times)
        load.limits.add(held.limits, times)
        if held.assumed:
            load.assumed.add(held.assumed, times)
        if pod.volumes:
            count_claims(load.claims, pod, sign)
        if sign > 0:
            load.pods[pod.key] = pod
        else:
            del load.pods[pod.key]
            self._drop_empty(pod.node, load, rank)
        self.changed(pod.node, sign)

    def _drop_empty(self, node: str, load: Load, rank: Rank) -> None:
        if not load.by_rank[rank]:
            del load.by_rank[rank]
            if others := self._ranks.pop(rank) - 1:
                self._ranks[rank] = others
        if not load.pods:
            del self._loads[node]

    def count_nominated(self, pod: Pod, sign: int) -> None:
        pods = self._nominated.setdefault(pod.nominated, {})
        if sign > 0:
            pods[pod.key] = pod
        elif pods.pop(pod.key) and not pods:
            del self._nominated[pod.nominated]
        self.changed(pod.nominated, sign)

    def count_unreadable(self, key: Key, node: str, sign: int) -> None:
        keys = self._unreadable.setdefault(node, set())
        (keys.add if sign > 0 else keys.discard)(key)
        if not keys:
            del self._unreadable[node]
        self.changed(node, sign)

    def changed(self, node: str, sign: int) -> None:
        """Records that a node has less room, or with a sign of -1 more."""
        self._nodes.outdate(node)
        self._tracker.changes.nodes.add(node)
        self._tracker.changed(room_on(node))
        self._tracker.room_changed(is_less=sign > 0)

    def nominated(self) -> Iterable[Pod]:
        """The waiting pods that have preempted others."""
        self._tracker.read(ROOM)
        return (pod for pods in self._nominated.values() for pod in pods.values())

    def with_unreadable_pods(self) -> Collection[str]:
        """The nodes that hold more than is counted."""
        self._tracker.read(ROOM)
        return self._unreadable.keys()

    def ranks(self) -> Collection[Rank]:
        """The priorities of all bound pods."""
        self._tracker.read(ROOM)
        return self._ranks.keys()

    def free(self, resource: str, without: frozenset[Rank] = frozenset()) -> Column:
        """What each node has free, or would have `without` the pods of some priorities."""

        def amount(node: Node) -> int:
            load = self._loads.get(node.key.name, _EMPTY)
            freed = (
                sum(held.get(resource, 0) for rank, held in load.by_rank.items() if rank in without) if without else 0
            )
            return max(node.allocatable.get(resource, 0) - load.reserved.get(resource, 0) + freed, 0)

        self._tracker.read(ROOM)
        return self._nodes.amounts(("free", without), resource, amount)

    def emptiness(self) -> Column:
        """The mean percentage of cpu and memory that is free."""

        def score(node: Node) -> int:
            reserved = self._loads.get(node.key.name, _EMPTY).reserved
            sizes = ((node.allocatable.get(name, 0), reserved.get(name, 0)) for name in (CPU, MEMORY))
            return sum(max(offered - used, 0) * 100 // offered for offered, used in sizes if offered > 0) // 2

        return self.column("emptiness", score)

    def column(self, name: Hashable, value_of: Callable[[Node], int]) -> Column:
        """A number for each node that depends on what is bound to it."""
        self._tracker.read(ROOM)
        return self._nodes.column(name, value_of)
