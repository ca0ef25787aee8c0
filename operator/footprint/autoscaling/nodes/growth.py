"""Adding nodes until some pods fit, as a node autoscaler does."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, runtime_checkable

from msgspec.structs import replace

from footprint.autoscaling.nodes.instance_types import Evidence, InstanceType
from footprint.autoscaling.nodes.new_nodes import NodeMaker, NodeTemplate
from footprint.core.model import Labels, Node, Pod
from footprint.core.model.node_labels import HOSTNAME
from footprint.core.state.cluster import Cluster
from footprint.scheduling import Demand, Placed, Placer, Stall
from footprint.scheduling.cycle import could_ever_take
from footprint.scheduling.placer import DoubtfulNodes, Packing

_WORK_PER_NODE = 300


class NodeSource(Protocol):
    """Where new nodes come from."""

    def offers(self, pod: Pod) -> Iterable[Sequence[NodeTemplate]]:
        """The nodes to try for a pod, best first. Those in one sequence differ only in where they are."""

    def room_for(self, template: NodeTemplate) -> int:
        """How many more such nodes there may be."""

    def take(self, template: NodeTemplate, count: int) -> None: ...


@runtime_checkable
class CountsEmptyDomains(Protocol):
    """A source whose autoscaler spreads pods over places that have no node yet."""

    def empty_domains(self, pod: Pod) -> list[Node]:
        """Nodes with no room, which stand for those places."""


class NoHelp(NamedTuple):
    """Why a new node would not help. With no `stall` it would, but its supply has run out."""

    template: NodeTemplate
    stall: Stall | None


@dataclass
class Growth:
    """What came of one demand."""

    demand: Demand
    count: int = 0  # pods placed, on old nodes and new
    added: list[tuple[NodeTemplate, int]] = field(default_factory=list)  # the nodes made for it, with how many of each
    refusals: list[NoHelp] = field(default_factory=list)  # where pods are missing, one for each node that was tried

    @property
    def missing(self) -> int:
        return self.demand.count - self.count


def grow(cluster: Cluster, demands: Sequence[Demand], supply: NodeSource, *, simulated: int) -> list[Growth]:
    """Places the demands in their order, tightly and without preemption, adding a node whenever a pod has none.

    Use it in a fork. Once so many nodes are `simulated` for a demand, more such sets of nodes are taken to hold as many
    pods, and are only counted.
    """
    results = [Growth(dataclasses.replace(demand, may_preempt=False)) for demand in demands]
    grower = _Grower(cluster, supply, simulated, results)
    while grower.run_round() and any(result.missing for result in results):
        pass
    return results


def try_node(cluster: Cluster, template: NodeTemplate, demand: Demand) -> Placed:
    """Places one pod of a demand on a new node, and leaves the cluster as it was."""
    cluster.effort.spend(_WORK_PER_NODE)
    with cluster.fork():
        maker = NodeMaker(cluster)
        name = maker.add_without_daemons(template)
        if could_ever_take(cluster, demand.pod) & cluster.nodes.bit(name):
            maker.start_daemons(name)  # this is most of the cost, and most nodes are ruled out without it
        return _place(cluster, demand, 1, name)


def _place(cluster: Cluster, demand: Demand, count: int, node: str = "") -> Placed:
    among = demand.among & (cluster.nodes.bit(node) if node else -1)
    placer = Placer(cluster, packing=Packing.TIGHT, doubtful=DoubtfulNodes.USE)
    return placer.place(dataclasses.replace(demand, count=count, among=among))


class _NewNode(NamedTuple):
    name: str
    result: Growth
    position: int  # in its `added`

    @property
    def template(self) -> NodeTemplate:
        return self.result.added[self.position][0]


class _Grower:
    """Adds nodes in rounds, as Karpenter does.

    Within a round a node is as large as it can be, and counts so against its pool's limits. It then shrinks to the
    cheapest size that holds its pods, which may leave room under the limits for another round.
    """

    def __init__(self, cluster: Cluster, supply: NodeSource, simulated: int, results: list[Growth]) -> None:
        self._cluster, self._supply, self._simulated, self._maker = cluster, supply, simulated, NodeMaker(cluster)
        self._results = results
        self._unsized: list[_NewNode] = []
        self._uncopied: list[list[_NewNode]] = [[] for _ in results]  # for each demand
        self._pods = [Counter[str]() for _ in results]  # of each demand, by node

    def run_round(self) -> bool:
        """Returns whether any pod was placed."""
        before, supply = sum(result.count for result in self._results), self._supply
        waiting = [index for index, result in enumerate(self._results) if result.missing]
        pods = (self._results[index].demand.pod for index in waiting)
        empty = (
            [node for pod in pods for node in supply.empty_domains(pod)]
            if isinstance(supply, CountsEmptyDomains)
            else []
        )
        for index in waiting if empty else ():  # the scheduler comes first, and knows nothing of those places
            self._fill(index)
        names = [self._maker.add_without_daemons(NodeTemplate(node)) for node in empty]
        for index in waiting:
            self._serve(index)
        self._shrink()
        for name in names:
            self._cluster.remove(self._cluster.nodes[name].key)
        return sum(result.count for result in self._results) > before

    def _serve(self, index: int) -> None:
        result = self._results[index]
        self._fill(index)
        while result.missing:
            if len(self._uncopied[index]) >= self._simulated:
                self._shrink()
                self._copy(index)
            elif template := self._choose(result):
                self._add(index, template)
            else:
                return

    def _fill(self, index: int, node: str = "") -> None:
        result = self._results[index]
        if result.missing:
            placed = _place(self._cluster, result.demand, result.missing, node)
            result.count += placed.count
            for pod in placed.pods:
                self._pods[index][pod.node] += pod.copies

    def _choose(self, result: Growth) -> NodeTemplate | None:
        result.refusals = []
        for templates in self._supply.offers(result.demand.pod):
            if templates[0].doubtful and self._unsized:  # the next round may have a sure one
                return None
            turn = len(result.added) % len(templates)  # the zones take turns
            for template in (*templates[turn:], *templates[:turn]):
                trial = try_node(self._cluster, template, result.demand)
                if trial.count and self._supply.room_for(template):
                    return template
                result.refusals.append(NoHelp(template, None if trial.count else trial.stall))
        return None

    def _add(self, index: int, template: NodeTemplate) -> None:
        result = self._results[index]
        node = _NewNode(self._maker.add(template), result, len(result.added))
        self._supply.take(template, 1)
        result.added.append((template, 1))
        self._uncopied[index].append(node)
        if template.sizes:
            self._unsized.append(node)
        self._fill(index, node.name)
        self._fill(index)  # a pod here may have let more go elsewhere

    def _shrink(self) -> None:
        for node in self._unsized:
            large, reserved = node.template, self._cluster.loads.on(node.name).reserved
            if size := next((each for each in large.sizes if each.holds(reserved)), None):
                small = large._replace(
                    node=_sized(large.node, size), is_assumed=size.evidence > Evidence.SEEN, sizes=()
                )
                self._cluster.put(_sized(self._cluster.nodes[node.name], size))
                self._supply.take(large, -1)
                self._supply.take(small, 1)
                node.result.added[node.position] = small, 1
        self._unsized = []

    def _copy(self, index: int) -> None:
        """Counts as many copies of a demand's latest nodes as its other pods would fill."""
        result, nodes, pods = self._results[index], self._uncopied[index], self._pods[index]
        self._uncopied[index] = []
        if any(term.topology_key != HOSTNAME for term in result.demand.pod.spec.placement.anti_affinity):
            return  # each needs a domain of its own
        sets = result.missing // sum(pods[node.name] for node in nodes)
        for node in nodes:
            if copies := min(sets, self._supply.room_for(node.template)):
                self._supply.take(node.template, copies)
                result.added[node.position] = node.template, 1 + copies
                result.count += copies * pods[node.name]


def _sized(node: Node, size: InstanceType) -> Node:
    return replace(node, labels=Labels(node.labels | size.labels), allocatable=size.allocatable, capacity=size.capacity)
