"""The nodes of the page: grouped by pool and zone, each with a bar of its pods."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from footprint.core.model import Node, Pod
from footprint.core.model.node_labels import INSTANCE_TYPE, ZONE, pool_of
from footprint.core.quantity import UNIT
from footprint.core.resources import CPU, MEMORY, PODS, Resources, approximate, gpus
from footprint.core.rules import resize
from footprint.core.state.cluster import Cluster
from footprint.devices import workload_counts
from footprint.planning.headroom import Headroom

# These keep the page of a large cluster small. Its table of nodes, and each group's totals, still cover every node.
MAX_NODES_DRAWN = 120
MAX_PODS_DRAWN = 30  # on one node

GPU = "GPU"


class Segment(NamedTuple):
    """One pod's part of a bar. Lengths are percentages of the bar."""

    name: str
    figure: str
    start: float
    length: float


class Bar(NamedTuple):
    resource: str
    figure: str
    percent: int
    segments: tuple[Segment, ...] = ()


class PodRow(NamedTuple):
    name: str
    reserved: Resources


class NodeRow(NamedTuple):
    name: str
    pool: str
    zone: str
    headroom: Headroom

    @property
    def pods(self) -> int:
        return self.headroom.reserved.get(PODS, 0) // UNIT

    @property
    def bars(self) -> list[Bar]:
        return bars_of(self.headroom)


class DrawnNode(NamedTuple):
    row: NodeRow
    bars: list[Bar]
    pods: list[PodRow]


class NodeGroup(NamedTuple):
    pool: str
    zone: str
    headroom: Headroom
    rows: list[NodeRow]
    drawn: list[DrawnNode]  # the fullest, where there are too many to draw

    @property
    def bars(self) -> list[Bar]:
        return bars_of(self.headroom)


def node_groups(cluster: Cluster, pool_label: str | None, may_name: Callable[[Pod], bool]) -> list[NodeGroup]:
    """Groups the nodes by pool and zone. Pods for which `may_name` is false are drawn together, without their names."""
    members: defaultdict[tuple[str, str], list[Node]] = defaultdict(list)
    for _, node in sorted(cluster.nodes.items()):
        pool = node.labels.get(pool_label, "(none)") if pool_label else _pool(node)
        members[pool, node.labels.get(ZONE, "")].append(node)
    is_small = len(cluster.nodes) <= MAX_NODES_DRAWN
    share = MAX_NODES_DRAWN if is_small else MAX_NODES_DRAWN // len(members)
    groups = []
    for (pool, zone), nodes in sorted(members.items()):
        rows = [NodeRow(node.key.name, pool, zone, Headroom("", [node], cluster)) for node in nodes]
        chosen = rows if len(rows) <= share else sorted(rows, key=_fullness, reverse=True)[:share]
        drawn = [_draw(row, _pods_on(cluster, row.name, may_name)) for row in chosen]
        groups.append(NodeGroup(pool, zone, Headroom(pool, nodes, cluster), rows, drawn))
    return groups


def bars_of(headroom: Headroom, pods: Sequence[PodRow] = ()) -> list[Bar]:
    """Returns a bar for each of cpu, memory and GPUs that is on offer."""
    bars = []
    for resource in (CPU, MEMORY, GPU):
        reserved, offered = _amount(headroom.reserved, resource), _amount(headroom.allocatable, resource)
        if resource == GPU:
            reserved, offered = headroom.gpus.reserved * UNIT, headroom.gpus.allocatable * UNIT
        if offered <= 0:
            continue
        segments, start = [], 0.0
        for pod in pods:
            if amount := _amount(pod.reserved, resource):
                length = 100 * amount / max(offered, reserved)
                segments.append(Segment(pod.name, approximate(resource, amount), round(start, 2), round(length, 2)))
                start += length
        figure = f"{approximate(resource, reserved)} of {approximate(resource, offered)}"
        bars.append(Bar(resource, figure, reserved * 100 // offered, tuple(segments)))
    return bars


def _pool(node: Node) -> str:
    """Returns the name of a node's pool. Nodes that name no pool are grouped by their type, or else by their size."""
    if named := pool_of(node) or node.labels.get(INSTANCE_TYPE):
        return named
    size = f"{approximate(CPU, node.allocatable.get(CPU, 0))} cpu"
    return f"{size}, {count} GPU" if (count := gpus(node.allocatable)) else size


def _fullness(row: NodeRow) -> int:
    return max((bar.percent for bar in row.bars), default=0)


def _draw(row: NodeRow, pods: list[PodRow]) -> DrawnNode:
    return DrawnNode(row, bars_of(row.headroom, pods), pods)


def _held_by(cluster: Cluster, pod: Pod) -> Resources:
    """What the pod reserves, with the GPUs of its own claims under a name that stands for any GPU."""
    reserved = resize.held(pod, cluster.settings.version).reserved
    claimed = workload_counts.gpus_among(cluster, workload_counts.held_by(cluster, pod)) if pod.spec.claims else 0
    return reserved + {"claimed/gpu": claimed * UNIT} if claimed else reserved


def _pods_on(cluster: Cluster, node: str, may_name: Callable[[Pod], bool]) -> list[PodRow]:
    """Returns the rows for a node's pods, the largest first."""
    held = {pod: _held_by(cluster, pod) for pod in cluster.loads.on(node).pods.values()}
    ranked = sorted(held, key=lambda pod: (*(-_amount(held[pod], name) for name in (GPU, CPU, MEMORY)), pod.key))
    named = list(filter(may_name, ranked))[:MAX_PODS_DRAWN]
    rows = [PodRow(f"{pod.key.namespace}/{pod.key.name}", held.pop(pod)) for pod in named]
    if held:
        rows.append(PodRow(f"other pods ({len(held)})", sum(held.values(), Resources())))
    return rows


def _amount(resources: Resources, resource: str) -> int:
    return gpus(resources) * UNIT if resource == GPU else resources.get(resource, 0)
