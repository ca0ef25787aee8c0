"""The nodes, indexed by label and taint, so that questions about them are answered for whole sets at once."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, KeysView, Mapping
from functools import reduce
from itertools import accumulate, takewhile
from operator import or_
from typing import TypeVar

from footprint.core.model import Key, Labels, Node, NodeTerm, Placement, Requirement, Selector, Taint, Toleration
from footprint.core.quantity import MILLI, UNIT
from footprint.core.resources import CPU
from footprint.core.rules import scheduler
from footprint.core.state.changes import NODES
from footprint.core.state.column import Column, NodeSet
from footprint.core.state.tracker import Tracker

K = TypeVar("K")

_MAX_COLUMNS = 128
_ZEROS = Column(())


def union(sets: Iterable[NodeSet]) -> NodeSet:
    return reduce(or_, sets, 0)


def toggle(sets: dict[K, NodeSet], key: K, nodes: NodeSet) -> None:
    """Adds nodes to one of several sets, or takes them out if they are in it. An empty set is dropped."""
    if result := sets.get(key, 0) ^ nodes:
        sets[key] = result
    else:
        sets.pop(key, None)


def unit_of(resource: str) -> int:
    return MILLI if resource.endswith(CPU) else UNIT


class NodeIndex(Mapping[str, Node]):
    """The nodes by name. A NodeSet from it is good until a node is added or removed."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._nodes: dict[str, Node] = {}
        self._positions: dict[str, int] = {}
        self._names: list[str] = []  # by position; a vacant one keeps the name of its last node
        self._vacant: list[int] = []
        self._all: NodeSet = 0
        self._by_label: dict[str, dict[str, NodeSet]] = {}
        self._by_key: dict[str, NodeSet] = {}
        self._by_taint: dict[Taint, NodeSet] = {}
        self._by_soft_taint: dict[Taint, NodeSet] = {}
        self._lacking_cordon_taint: NodeSet = 0
        self._resources: Counter[str] = Counter()
        self._name_order: Column | None = None
        self._clock = 0
        self._changed_at: dict[str, int] = {}  # in that order
        self._columns: dict[Hashable, tuple[Column, int]] = {}  # each with when it was last used, in that order

    def __getitem__(self, name: str) -> Node:
        self._tracker.read(Key("", "Node", "", name))
        return self._nodes[name]

    def __iter__(self) -> Iterator[str]:
        self._tracker.read(NODES)
        return iter(self._nodes)

    def __len__(self) -> int:
        self._tracker.read(NODES)
        return len(self._nodes)

    def __bool__(self) -> bool:
        """Whether any node is known. This records no read: every report is redone when the answer changes."""
        return bool(self._nodes)

    def swap(self, name: str, node: Node | None) -> None:
        if old := self._nodes.pop(name, None):
            self._index(old, -1)
        if node:
            if not old:
                self._take_position(name)
            self._nodes[name] = node
            self._index(node, 1)
            self.outdate(name)
        elif old:
            self._vacant.append(self._positions.pop(name))
            del self._changed_at[name]
        self._tracker.changed(NODES)

    def _take_position(self, name: str) -> None:
        if not self._vacant:
            self._vacant.append(len(self._names))
            self._names.append("")
        position = self._positions[name] = self._vacant.pop()
        if self._names[position] != name:
            self._names[position], self._name_order = name, None

    def _index(self, node: Node, sign: int) -> None:
        bit = self.bit(node.key.name)
        self._all ^= bit
        self._lacking_cordon_taint ^= bit * node.lacks_cordon_taint
        for key, value in node.labels.items():
            toggle(self._by_label.setdefault(key, {}), value, bit)
            toggle(self._by_key, key, bit)
            if not self._by_label[key]:
                del self._by_label[key]
        for taint in set(node.taints):
            toggle(self._by_taint, taint, bit)
        for taint in set(node.soft_taints):
            toggle(self._by_soft_taint, taint, bit)
        for resource in node.allocatable.keys() | node.capacity.keys():
            self._resources[resource] += sign
            if not self._resources[resource]:
                del self._resources[resource]

    @property
    def all(self) -> NodeSet:
        self._tracker.read(NODES)
        return self._all

    def bit(self, name: str) -> NodeSet:
        """The set of this one node. Empty for a name that is not known."""
        position = self._positions.get(name)
        return 0 if position is None else 1 << position

    def set_of(self, names: Iterable[str]) -> NodeSet:
        return union(map(self.bit, names))

    def names(self, nodes: NodeSet) -> Iterator[str]:
        """The names in a set, in no fixed order."""
        while nodes:
            position = nodes.bit_length() - 1
            yield self._names[position]
            nodes ^= 1 << position

    def sorted_names(self, nodes: NodeSet) -> Iterator[str]:
        """The names in a set, in order. It costs only as many as are taken."""
        while nodes:
            yield (name := self.first(nodes))
            nodes ^= self.bit(name)

    def first(self, nodes: NodeSet, *, reverse: bool = False) -> str:
        """The name that sorts first, of a set that is not empty."""
        if nodes & (nodes - 1):
            if self._name_order is None:
                ranks = {name: rank for rank, name in enumerate(sorted(self._names))}
                self._name_order = Column([ranks[name] for name in self._names])
            nodes = self._name_order.highest(nodes) if reverse else self._name_order.lowest(nodes)
        return self._names[nodes.bit_length() - 1]

    def known(self, name: str) -> Node:
        """A node from a set. Unlike `nodes[name]` this records no read, since reading the set has."""
        return self._nodes[name]

    def label(self, name: str, key: str) -> str | None:
        """A node's value of a label, for a caller that has read the label's `domains`."""
        node = self._nodes.get(name)
        return node.labels.get(key) if node else None

    def domains(self, key: str) -> Mapping[str, NodeSet]:
        """The nodes that have each value of a label."""
        self._tracker.read(NODES)
        return self._by_label.get(key, {})

    def having(self, key: str) -> NodeSet:
        self._tracker.read(NODES)
        return self._by_key.get(key, 0)

    @property
    def label_keys(self) -> KeysView[str]:
        """The keys of the labels that some node has."""
        self._tracker.read(NODES)
        return self._by_key.keys()

    def is_per_node(self, key: str) -> bool:
        """Whether no two nodes share a value of the label, as for the host name."""
        return len(self.domains(key)) == self.having(key).bit_count()

    def matching(self, selector: Selector) -> NodeSet:
        nodes = self.all
        for rule in selector:
            nodes &= self._satisfying(rule)
        return nodes

    def with_labels(self, labels: Labels) -> NodeSet:
        return self.selected_by(Placement(selector=labels))

    def _satisfying(self, rule: Requirement) -> NodeSet:
        domains = self._by_label.get(rule.key, {})
        if rule.operator in ("In", "NotIn"):
            nodes = union(domains.get(value, 0) for value in rule.values)
            return nodes if rule.operator == "In" else ~nodes
        if rule.operator in ("Exists", "DoesNotExist"):
            return self.having(rule.key) if rule.operator == "Exists" else ~self.having(rule.key)
        if rule.operator not in ("Gt", "Lt") or len(rule.values) != 1 or not scheduler.is_integer(rule.values[0]):
            return 0
        numbers, below = self._tracker.cached(("numbers", rule.key), lambda: self._by_number(rule.key))
        if rule.operator == "Lt":
            return below[bisect_left(numbers, int(rule.values[0]))]
        return below[-1] & ~below[bisect_right(numbers, int(rule.values[0]))]

    def _by_number(self, key: str) -> tuple[list[int], list[NodeSet]]:
        """The values of a label that are numbers, in order, and for each place the nodes of all values before it."""
        numbered = sorted(
            (int(value), nodes) for value, nodes in self.domains(key).items() if scheduler.is_integer(value)
        )
        return [number for number, _ in numbered], list(accumulate((nodes for _, nodes in numbered), or_, initial=0))

    def matching_any(self, terms: tuple[NodeTerm, ...] | None) -> NodeSet:
        """The nodes that a node affinity allows. None allows all, and a term with no requirement allows none."""
        if terms is None:
            return self.all
        return union(self._matching_term(term) for term in terms if term.labels or term.fields)

    def _matching_term(self, term: NodeTerm) -> NodeSet:
        nodes = self.matching(term.labels)
        for rule in term.fields:  # the only field is the name
            named = self.set_of(rule.values)
            nodes &= {"In": named, "NotIn": ~named}.get(rule.operator, 0)
        return nodes

    def selected_by(self, placement: Placement) -> NodeSet:
        """The nodes that meet a pod's node selector and node affinity."""
        nodes = self.matching_any(placement.affinity)
        for key, value in placement.selector.items():
            nodes &= self.domains(key).get(value, 0)
        return nodes

    def untolerated(self, tolerations: tuple[Toleration, ...], *, running: bool = False) -> dict[Taint, NodeSet]:
        """The taints that repel a pod, each with its nodes. Only NoExecute taints concern a `running` pod."""
        self._tracker.read(NODES)
        return {
            taint: nodes
            for taint, nodes in self._by_taint.items()
            if (taint.effect == "NoExecute" or not running)
            and not any(scheduler.tolerates(toleration, taint) for toleration in tolerations)
        }

    def softly_tainted(self, tolerations: tuple[Toleration, ...]) -> list[NodeSet]:
        """The nodes of each `PreferNoSchedule` taint that a pod does not tolerate."""
        self._tracker.read(NODES)
        return [
            nodes
            for taint, nodes in self._by_soft_taint.items()
            if not any(scheduler.tolerates(toleration, taint) for toleration in tolerations)
        ]

    @property
    def lacking_cordon_taint(self) -> NodeSet:
        return self._lacking_cordon_taint

    def resources(self) -> list[str]:
        """The names of the resources that some node has."""
        self._tracker.read(NODES)
        return sorted(self._resources)

    def lists(self, resource: str) -> bool:
        """Whether any node has the resource in its capacity or allocatable."""
        self._tracker.read(NODES)
        return resource in self._resources

    def allocatable(self, resource: str) -> Column:
        return self.amounts("allocatable", resource, lambda node: node.allocatable.get(resource, 0))

    def amounts(self, name: Hashable, resource: str, amount_of: Callable[[Node], int]) -> Column:
        """A column of amounts of one resource, which are zero where no node lists it."""
        return self.column((name, resource), amount_of, unit_of(resource)) if self.lists(resource) else _ZEROS

    def flagged(self, name: Hashable, holds: Callable[[Node], bool]) -> NodeSet:
        """The nodes of which something holds, kept as a column."""
        return self.column(name, holds).at_least(1, self.all)

    def column(self, name: Hashable, value_of: Callable[[Node], int], unit: int = 1) -> Column:
        """A number for each node, kept under a name. It is worked out again only for nodes that have changed."""
        column, used_at = self._columns.pop(name, None) or (None, self._clock)
        outdated = self._changed_since(used_at) if used_at < self._clock else ()
        if column is None or len(outdated) > 64 + len(self._nodes) // 4:
            nodes = (self._nodes.get(node) for node in self._names)
            column = Column([value_of(node) if node else 0 for node in nodes], unit)
            if len(self._columns) >= _MAX_COLUMNS:
                del self._columns[next(iter(self._columns))]
        else:
            for node in outdated:
                column.set(self._positions[node], value_of(self._nodes[node]))
        self._columns[name] = column, self._clock
        return column

    def _changed_since(self, time: int) -> list[str]:
        return list(takewhile(lambda node: self._changed_at[node] > time, reversed(self._changed_at)))

    def outdate(self, name: str) -> None:
        """Marks a node's values in all columns as out of date."""
        if name in self._nodes:
            self._clock += 1
            self._changed_at.pop(name, None)
            self._changed_at[name] = self._clock
