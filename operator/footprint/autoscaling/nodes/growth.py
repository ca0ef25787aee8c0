"""Adding nodes until some pods fit, as a node autoscaler does."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from footprint.autoscaling.nodes.new_nodes import NodeMaker, NodeTemplate
from footprint.core.model import Node, Pod
from footprint.core.quantity import divide_up
from footprint.core.resources import Resources
from footprint.core.state.cluster import Cluster
from footprint.scheduling import Demand, Placed, Placer, Stall
from footprint.scheduling.cycle import could_ever_take
from footprint.scheduling.placer import DoubtfulNodes, Packing

_FULL_PASSES = 2  # a pod may have an affinity to one that comes later in the order


class Supply(Protocol):
    """Where new nodes come from."""

    def offers(self, pod: Pod) -> Iterable[Sequence[NodeTemplate]]:
        """The nodes to try for a pod, best first. Those in one sequence differ only in their zone."""

    def room_for(self, template: NodeTemplate) -> int:
        """How many more such nodes there may be."""

    def take(self, template: NodeTemplate, count: int) -> None: ...


class Refusal(NamedTuple):
    """Why a new node would not help. With no `stall` it would, but its supply has run out."""

    template: NodeTemplate
    stall: Stall | None


@dataclass
class Growth:
    """What came of one demand."""

    demand: Demand
    count: int = 0  # pods placed, on old nodes and new
    added: list[tuple[NodeTemplate, int]] = field(default_factory=list)  # the nodes made for it, with how many of each
    refusals: list[Refusal] = field(default_factory=list)  # where pods are missing, one for each node that was tried

    @property
    def missing(self) -> int:
        return self.demand.count - self.count


def grow(cluster: Cluster, demands: Sequence[Demand], supply: Supply, *, simulated: int) -> list[Growth]:
    """Places the demands in their order, tightly and without preemption, adding a node whenever a pod has none.

    Use it in a fork. Once so many nodes are `simulated` for a demand, the rest are taken to hold as many pods as the
    last, and are only counted.
    """
    grower = _Grower(cluster, supply, simulated)
    results = [Growth(dataclasses.replace(demand, may_preempt=False)) for demand in demands]
    for _ in range(_FULL_PASSES if len(results) > 1 else 1):
        for result in results:
            while result.missing and (grower.fill(result) or grower.add_node(result)):
                pass
    return results


class _Grower:
    def __init__(self, cluster: Cluster, supply: Supply, simulated: int) -> None:
        self._cluster, self._supply, self._simulated, self._maker = cluster, supply, simulated, NodeMaker(cluster)

    def fill(self, result: Growth) -> bool:
        placed = self._place(result).count
        result.count += placed
        return placed > 0

    def add_node(self, result: Growth) -> bool:
        result.refusals = []
        for templates in self._supply.offers(result.demand.pod):
            turn = len(result.added) % len(templates)  # the zones take turns
            for template in (*templates[turn:], *templates[:turn]):
                trial = self._try(result, template)
                if trial.count and self._supply.room_for(template):
                    self._add(result, template)
                    return True
                result.refusals.append(Refusal(template, None if trial.count else trial.stall))
        return False

    def _try(self, result: Growth, template: NodeTemplate) -> Placed:
        with self._cluster.fork():
            name = self._maker.add_without_daemons(template)
            if could_ever_take(self._cluster, result.demand.pod) & self._cluster.nodes.bit(name):
                self._maker.start_daemons(name)  # this is most of the cost, and most nodes are ruled out without it
            return self._place(result, name)

    def _add(self, result: Growth, template: NodeTemplate) -> None:
        name = self._maker.add(template)
        pods, nodes = self._place(result, name).count, 1
        if template.is_assumed:
            self._cluster.put(self._cut_to_size(self._cluster.nodes[name], name))
            template = template._replace(node=self._cut_to_size(template.node, name))
        if len(result.added) + 1 >= self._simulated:
            nodes = max(min(divide_up(result.missing, pods), self._supply.room_for(template)), 1)
        self._supply.take(template, nodes)
        result.added.append((template, nodes))
        result.count += min(pods * nodes, result.missing)

    def _place(self, result: Growth, node: str = "") -> Placed:
        among = result.demand.among & (self._cluster.nodes.bit(node) if node else -1)
        demand = dataclasses.replace(result.demand, count=result.missing, among=among)
        return Placer(self._cluster, packing=Packing.TIGHT, doubtful=DoubtfulNodes.USE).place(demand)

    def _cut_to_size(self, node: Node, like: str) -> Node:
        reserved = Resources(self._cluster.loads.on(like).reserved)
        return replace(node, allocatable=reserved, capacity=reserved)
