"""What the cluster's nodes show of a pool: how much it has, and which sizes and zones there are."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from footprint.autoscaling.nodes.label_rules import exactly
from footprint.autoscaling.nodes.records import NODES, NodePool
from footprint.core.model import Node
from footprint.core.model.node_labels import INSTANCE_TYPE, ZONE
from footprint.core.quantity import UNIT
from footprint.core.resources import CPU, MEMORY, Resources, gpus, total
from footprint.core.state.cluster import Cluster

_OF_A_ZONE = ("/region", "/zone-id")


class Members(NamedTuple):
    capacity: Resources  # of them all, with their number as `nodes`
    models: list[list[Node]]  # as `by_size` gives them
    types: list[Node]  # one of each instance type, or of each size where they name no type
    label_keys: frozenset[str]  # that some of the `types` have


def members_of(cluster: Cluster, pool: NodePool) -> Members:
    def find() -> Members:
        nodes = _read(cluster, cluster.nodes.names(cluster.nodes.matching(exactly(pool.members))))
        types = {node.labels.get(INSTANCE_TYPE) or _size(node): node for node in reversed(_smallest_first(nodes))}
        keys = frozenset(key for node in types.values() for key in node.labels)
        return Members(total(map(charge_of, nodes)), by_size(nodes), list(types.values()), keys)

    return cluster.cached(("members of a pool", pool.members), find)


def charge_of(node: Node) -> Resources:
    """What a node takes of its pool's limits."""
    return node.capacity.filled_from(node.allocatable) + {NODES: UNIT}


def by_size(nodes: Iterable[Node]) -> list[list[Node]]:
    """One node of each size in each zone, the largest size first."""
    sizes: defaultdict[tuple[int, int, int], dict[str, Node]] = defaultdict(dict)
    for node in _smallest_first(nodes):
        sizes[_size(node)].setdefault(node.labels.get(ZONE, ""), node)
    return [[node for _, node in sorted(sizes[size].items())] for size in sorted(sizes, reverse=True)]


def _smallest_first(nodes: Iterable[Node]) -> list[Node]:
    """Sorts nodes by memory, in which machines of one type differ a little."""
    return sorted(nodes, key=lambda node: (node.allocatable.get(MEMORY, 0), node.key.name))


def _size(node: Node) -> tuple[int, int, int]:
    amounts = node.allocatable
    return gpus(amounts), amounts.get(CPU, 0), round(amounts.get(MEMORY, 0) / (UNIT << 30))


def one_of_each(cluster: Cluster, label: str) -> dict[str, Node]:
    """One node for each value of a label, in the order of the values."""

    def find() -> dict[str, Node]:
        domains = sorted(cluster.nodes.domains(label).items())
        nodes = _read(cluster, [cluster.nodes.first(members) for _, members in domains])
        return {node.labels[label]: node for node in nodes}

    return cluster.cached(("a node of each", label), find)


def _read(cluster: Cluster, names: Iterable[str]) -> list[Node]:
    return [cluster.nodes.known(name) for name in names]


def labels_of_zone(zone: str, node: Node | None) -> dict[str, str]:
    """Returns a zone's label, with the related labels of one of its nodes: region, and drivers' names for the zone."""
    labels = node.labels.items() if node else ()
    return {key: value for key, value in labels if value == zone or key.endswith(_OF_A_ZONE)} | {ZONE: zone}
