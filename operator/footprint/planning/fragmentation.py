"""GPUs that are free, but scattered so that pods of some size cannot use them."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from footprint.api.common import Type
from footprint.core.model import Key
from footprint.core.quantity import UNIT
from footprint.core.resources import DEVICE_CLASS_PREFIX, Resources, is_gpu
from footprint.core.state.cluster import Cluster
from footprint.devices import workload_counts
from footprint.devices.resource_claims import is_gpu_class
from footprint.planning.groups import waiting_pods
from footprint.planning.headroom import Headroom
from footprint.workloads.grouping import view_of

_USUAL_SIZES = (1, 2, 4, 8)


class GpuSize(Type, frozen=True):
    gpus: int  # in one pod
    pods: int  # how many such pods the free GPUs would make up
    stranded: int  # free GPUs that they would leave over
    waiting: int  # pods of this size that have no node


class GpuFragmentation(Type, frozen=True):
    resource: str
    allocatable: int
    free: int  # on nodes that are not cordoned and have a pod slot
    sizes: tuple[GpuSize, ...]


def fragmentation(cluster: Cluster, keys: Iterable[Key]) -> list[GpuFragmentation]:
    """Returns how scattered the free GPUs are, for each GPU resource and DeviceClass.

    It counts GPUs alone: cpu, memory and taints may strand more.
    """
    waiting: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for view in filter(None, (view_of(cluster, key) for key in keys)):
        for reserved, count in waiting_pods(cluster, view):
            for name, amount in _whole_gpus(reserved).items():
                waiting[name][amount] += count
        for group, devices in zip(view.groups, workload_counts.count(cluster, view).per_pod, strict=True):
            if count := group.missing + sum(not pod.node for pod in group.pods):
                for device_class, amount in devices.nonzero().items():
                    waiting[DEVICE_CLASS_PREFIX + device_class][amount] += count
    offered: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)  # allocatable and free, for each node
    for name, node in cluster.nodes.items():
        headroom = Headroom(name, [node], cluster)
        for resource, amount in _whole_gpus(node.allocatable).items():
            offered[resource].append((amount, headroom.free.get(resource, 0) // UNIT))
        for device_class, supply in headroom.devices.items():
            if is_gpu_class(cluster, device_class):
                offered[DEVICE_CLASS_PREFIX + device_class].append((supply.allocatable, supply.free))
    return [_of_resource(resource, nodes, waiting[resource]) for resource, nodes in sorted(offered.items())]


def _of_resource(resource: str, nodes: list[tuple[int, int]], waiting: Counter[int]) -> GpuFragmentation:
    allocatable, free = zip(*nodes, strict=True)
    sizes = {size for size in _USUAL_SIZES if size <= max(allocatable)} | waiting.keys()
    rows = (
        GpuSize(size, sum(left // size for left in free), sum(left % size for left in free), waiting[size])
        for size in sorted(sizes)
    )
    return GpuFragmentation(resource, sum(allocatable), sum(free), tuple(rows))


def _whole_gpus(resources: Resources) -> dict[str, int]:
    return {name: amount // UNIT for name, amount in resources.items() if is_gpu(name) and amount >= UNIT}
