"""Evicting pods one at a time on paper, to learn whether each comes back wherever those before it have landed."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from footprint.api.common import Type
from footprint.core.model import Node, Pod
from footprint.core.model.context import CORDON
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.scheduling.placer import Demand, Packing, Placed, Placer
from footprint.workloads.fit import stall_problems
from footprint.workloads.rejections import doubt_problems

_MOST_REHEARSALS, _FEWEST_REHEARSALS, _EVICTIONS_IN_ALL = 32, 3, 1000


class Eviction(Type, frozen=True):
    namespace: str
    name: str
    node: str

    @classmethod
    def of(cls, pod: Pod) -> "Eviction":
        return cls(pod.key.namespace, pod.key.name, pod.node)


class Staying(Type, frozen=True):
    """A node that a plan cannot clear."""

    node: str
    message: str


class Stranded(NamedTuple):
    """A pod that may not come back."""

    pod: Pod
    why: str

    def __str__(self) -> str:
        return f"{pod_name(self.pod)} may not come back: {self.why}"


def pod_name(pod: Pod) -> str:
    if pod.owner and pod.key.name.startswith("#"):  # it is simulated
        return f"a new pod of {pod.owner.key}"
    return f"pod {pod.key.namespace}/{pod.key.name}"


class Rehearsal:
    """One way in which the scheduler may place evicted pods. Use it in a fork.

    The first few go by the default scores. After those, every other one takes any feasible node, since images and
    scheduler profiles sway the choice.
    """

    def __init__(self, cluster: Cluster, number: int) -> None:
        self._cluster, self.chance = cluster, Random(number)
        self._packing = Packing.ANY if number >= _FEWEST_REHEARSALS and number % 2 else Packing.BY_SCORE
        self._placer: Placer | None = None
        self._cordoned: dict[str, Node] = {}  # as they were
        self._closed: NodeSet = 0
        self.moved = 0

    @property
    def placer(self) -> Placer:
        if self._placer is None:
            self._placer = Placer(self._cluster, packing=self._packing, chance=self.chance)
            self._closed = self._cluster.nodes.set_of(self._cordoned)
        return self._placer

    def put(self, node: Node) -> None:
        self._cluster.put(node)
        self._placer = None

    def delete(self, node: Node) -> None:
        self._cluster.remove(node.key)
        self._placer = None

    def cordon(self, names: Iterable[str]) -> None:
        for node in map(self._cluster.nodes.known, names):
            self._cordoned[node.key.name] = node
            self.put(node if CORDON in node.taints else replace(node, taints=(*node.taints, CORDON)))

    def uncordon(self, names: Iterable[str]) -> None:
        for name in names:
            self.put(self._cordoned.pop(name))

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undoes the moves of the block, and what it has put or deleted."""
        with self._cluster.fork():
            yield
        self._placer = None

    def move(self, pod: Pod) -> Stranded | None:
        """Evicts a pod and places its replacement, or else leaves it where it is."""
        placer, demand = self.placer, replacement(pod)
        placer.remove(pod)
        feasible = placer.feasible(demand)
        # A long plan is rehearsed only a few times, so a close call counts as a failure.
        spare = min(self.moved // 100, placer.prepare(demand).allowed.bit_count() // 30)
        if feasible & self._closed:
            why = "it tolerates a cordon, so it may land on a node that is being cleared"
        elif feasible.bit_count() > spare:
            self.moved += placer.place(demand).count
            return None
        elif feasible:
            why = "so few nodes would have room for it that it depends on where the others land"
        else:
            why = why_not(self._cluster, placer.place(demand))
        placer.add(pod)
        return Stranded(pod, why)


def why_not(cluster: Cluster, placed: Placed) -> str:
    """Says why a pod found no node that is sure to take it."""
    assert placed.stall
    namespace = placed.demand.pod.key.namespace
    doubts = [problem for doubt in placed.doubts for problem in doubt_problems(doubt, cluster, namespace)]
    if not doubts and not placed.stall.allowed:
        return "no other node suits it"
    return (doubts or stall_problems(cluster, placed.demand, placed.stall, 1, with_amounts=False))[0].message


def rehearsals(evictions: int) -> int:
    """How many rehearsals a plan must pass."""
    return max(min(_EVICTIONS_IN_ALL // max(evictions, 1), _MOST_REHEARSALS), _FEWEST_REHEARSALS) if evictions else 1


def replacement(pod: Pod) -> Demand:
    """The pod that takes an evicted one's place. It must come back without preempting another."""
    key = pod.key._replace(name="")
    return Demand(replace(pod, key=key, node="", accepted=False, resize=None, placed_claims=()), 1, may_preempt=False)


class Scarcity:
    """Weighs pods by the resources that are in shortest supply."""

    def __init__(self, cluster: Cluster) -> None:
        nodes = cluster.nodes
        offered = {name: nodes.allocatable(name).total(nodes.all) for name in nodes.resources()}
        used = {name: 1 - cluster.loads.free(name).total(nodes.all) / whole for name, whole in offered.items() if whole}
        self._weights = {name: share**2 / offered[name] for name, share in used.items()}

    def weight(self, amounts: Mapping[str, int]) -> float:
        return sum(self._weights.get(name, 0) * amount for name, amount in amounts.items())

    def largest_first(self, pods: Iterable[Pod]) -> list[Pod]:
        """The order of evictions. Large pods go while there is still much room, and small ones fill the gaps."""
        return sorted(pods, key=lambda pod: (-self.weight(scheduler.need_of(pod.spec)), pod.key))
