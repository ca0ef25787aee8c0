"""A number for each domain of a topology key, such as its count of some pods."""

from collections import Counter
from collections.abc import Iterable

from footprint.core.model import Pod
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import NodeIndex, toggle


class Tally:
    """Keeps the nodes grouped by their domain's number. Nodes outside `among`, or without the key, take no part."""

    def __init__(self, nodes: NodeIndex, topology_key: str, among: NodeSet = -1) -> None:
        self._index, self._key, self._domains = nodes, topology_key, nodes.domains(topology_key)
        self._among = among & nodes.having(topology_key)
        self._numbers: dict[str, int] = {}
        self.nodes_by_number: dict[int, NodeSet] = {0: self._among} if self._among else {}

    def add(self, node: str, amount: int) -> None:
        """Adds to the number of a node's domain."""
        if self._index.bit(node) & self._among:
            value = self._index.known(node).labels[self._key]
            domain, before = self._domains[value] & self._among, self._numbers.get(value, 0)
            self._numbers[value] = before + amount
            toggle(self.nodes_by_number, before, domain)
            toggle(self.nodes_by_number, before + amount, domain)

    def add_pods(self, pods: Iterable[Pod], each: int = 1) -> None:
        on_nodes: Counter[str] = Counter()
        for pod in pods:
            on_nodes[pod.node] += pod.copies
        for node, count in on_nodes.items():
            self.add(node, count * each)
