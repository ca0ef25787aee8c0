"""The nodes of the page: grouped by pool, the fullest first, each with its pods."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from footprint.cli.page.bars import Bar, Segment
from footprint.cli.page.workloads import Scopes, WorkloadRow, scopes_of
from footprint.core.model import Key, Node, Pod
from footprint.core.model.node_labels import INSTANCE_TYPE, ZONE, pool_of
from footprint.core.quantity import UNIT
from footprint.core.resources import (
    CPU,
    DEVICE_CLASS_PREFIX,
    MEMORY,
    PODS,
    Resources,
    approximate,
    importance,
    is_extended,
    is_gpu,
    total,
)
from footprint.core.rules import resize
from footprint.core.state.cluster import Cluster
from footprint.devices import workload_counts
from footprint.planning.headroom import Headroom

MAX_NODES_DIVIDED = 120  # whose bars are divided by pod. More would make the page of a large cluster slow.

_STATES = {"Ready": "", "Cordoned": "cordoned", "NotReady": "not ready"}


class PodRow(NamedTuple):
    name: str
    reserved: Resources


class NodeRow:
    """A node with its pods. Those of workloads that are not on the page are counted together, without their names."""

    def __init__(self, cluster: Cluster, node: Node, pool: str, workloads: Mapping[Key, WorkloadRow]) -> None:
        self.name, self.pool, self.zone = node.key.name, pool, node.labels.get(ZONE, "")
        self.state = _STATES[node.state]
        self.headroom = Headroom(self.name, [node], cluster)
        self.bars = _bars(self.headroom)
        self.fullness = max((bar.share for bar in self.bars), default=0)
        pods = cluster.loads.on(self.name).pods
        tops = {key: cluster.ownership.top(key) for key in pods}
        self.scopes = scopes_of(tops.values(), workloads)
        named = [
            PodRow(f"{key.namespace}/{key.name}", _held_by(cluster, pods[key]))
            for key in pods
            if tops[key] in workloads
        ]
        others = [_held_by(cluster, pods[key]) for key in pods if tops[key] not in workloads]
        largest_by = [*(bar.resource for bar in self.bars if is_device(bar.resource)), CPU, MEMORY]
        self.pods = sorted(named, key=lambda pod: ([-pod.reserved.get(name, 0) for name in largest_by], pod.name))
        self.pods += [PodRow(f"other pods ({len(others)})", total(others))] if others else []

    @property
    def divided_bars(self) -> list[Bar]:
        return [bar._replace(segments=_segments(bar, self.pods)) for bar in self.bars]


class PoolPart:
    """A pool, or its part in one zone. The bars leave out nodes that take no pods, since their room is not free."""

    def __init__(self, name: str, nodes: Iterable[NodeRow]) -> None:
        self.name = name
        self.nodes = sorted(nodes, key=lambda node: (-node.fullness, node.name))
        self.bars = added(bar for node in self.nodes if not node.state for bar in node.bars)
        self.fullest = max(self.bars, key=lambda bar: bar.share, default=None)
        self.scopes = Scopes().union(*(node.scopes for node in self.nodes))

    @cached_property
    def zones(self) -> list["PoolPart"]:
        names = sorted({node.zone for node in self.nodes})
        return [PoolPart(name, (node for node in self.nodes if node.zone == name)) for name in names]


class DeviceKind(NamedTuple):
    bar: Bar  # on the nodes that take pods
    elsewhere: int  # devices on the other nodes


def grouped_by_pool(cluster: Cluster, label: str | None, workloads: Mapping[Key, WorkloadRow]) -> list[PoolPart]:
    """Groups the nodes by pool. Pools of which no node takes pods come first, and then the fullest."""
    members: defaultdict[str, list[NodeRow]] = defaultdict(list)
    for node in cluster.nodes.values():
        pool = node.labels.get(label, "(none)") if label else _pool(node)
        members[pool].append(NodeRow(cluster, node, pool, workloads))
    pools = (PoolPart(name, nodes) for name, nodes in sorted(members.items()))
    return sorted(pools, key=lambda pool: (1, -pool.fullest.share) if pool.fullest else (0, 0))


def device_kinds(nodes: Sequence[NodeRow]) -> list[DeviceKind]:
    """Adds up each kind of device by itself, since a pod cannot take one kind for another."""
    usable = {bar.resource: bar for bar in added(bar for node in nodes if not node.state for bar in node.bars)}
    kinds = []
    for whole in added(bar for node in nodes for bar in node.bars if is_device(bar.resource)):
        bar = usable.get(whole.resource, Bar(whole.resource, 0, 0))
        kinds.append(DeviceKind(bar, (whole.limit - bar.limit) // UNIT))
    return kinds


def added(bars: Iterable[Bar]) -> list[Bar]:
    """Returns one bar for each resource: cpu, memory, pod slots and then devices."""
    sums: dict[str, Bar] = {}
    for name, used, limit, _ in bars:
        before = sums.get(name)
        sums[name] = Bar(name, before.used + used, before.limit + limit) if before else Bar(name, used, limit)
    return sorted(sums.values(), key=lambda bar: (is_device(bar.resource), importance(bar.resource)))


def is_device(resource: str) -> bool:
    return is_extended(resource) or resource.startswith(DEVICE_CLASS_PREFIX)


def _bars(node: Headroom) -> list[Bar]:
    names = [CPU, MEMORY, PODS, *filter(is_extended, node.allocatable)]
    bars = [Bar(name, node.reserved.get(name, 0), node.allocatable.get(name, 0)) for name in names]
    bars += (
        Bar(DEVICE_CLASS_PREFIX + name, supply.reserved * UNIT, supply.allocatable * UNIT)
        for name, supply in node.devices.items()
    )
    return added(bar for bar in bars if bar.limit > 0)


def _segments(bar: Bar, pods: Sequence[PodRow]) -> tuple[Segment, ...]:
    amounts = [(pod.name, amount) for pod in pods if (amount := pod.reserved.get(bar.resource, 0))]
    if sum(amount for _, amount in amounts) != bar.used:  # as for pod slots, or a claim that pods share
        return ()
    segments, start = [], 0.0
    for name, amount in amounts:
        length = 100 * amount / max(bar.limit, bar.used)
        segments.append(Segment(name, approximate(bar.resource, amount), round(start, 2), round(length, 2)))
        start += length
    return tuple(segments)


def _pool(node: Node) -> str:
    """Returns the name of a node's pool. Nodes that name none are grouped by their type or size, and their taints."""
    if named := pool_of(node):
        return named
    size = [
        f"{approximate(name, amount)} {name}"
        for name, amount in sorted(node.allocatable.items())
        if amount and (name == CPU or is_gpu(name))
    ]
    taints = sorted(
        {f"tainted {taint.key}" for taint in node.taints if not taint.key.startswith("node.kubernetes.io/")}
    )
    return ", ".join([node.labels.get(INSTANCE_TYPE) or ", ".join(size) or "(none)", *taints])


def _held_by(cluster: Cluster, pod: Pod) -> Resources:
    """Returns what a pod reserves, with the devices of its own claims."""
    reserved = resize.held(pod, cluster.settings.version).reserved
    if not pod.spec.claims:
        return reserved
    claimed = workload_counts.held_by(cluster, pod)
    return reserved + {DEVICE_CLASS_PREFIX + name: count * UNIT for name, count in claimed.items()}
