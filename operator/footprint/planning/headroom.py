"""What is left on a node, or on a group of nodes."""

from collections.abc import Sequence

from footprint.core.model import Node
from footprint.core.model.context import CORDON
from footprint.core.resources import CPU, MEMORY, NOTHING, PODS, Resources, is_compute, is_gpu, total
from footprint.core.state.cluster import Cluster
from footprint.devices import node_counts
from footprint.devices.node_counts import Supply


class Headroom:
    """What is allocatable, reserved and free on some nodes.

    `gpus` and `largest_pod_gpus` count those of device plugins and of ResourceSlices together.
    """

    def __init__(self, name: str, nodes: Sequence[Node], cluster: Cluster) -> None:
        self.name, self.nodes = name, len(nodes)
        self.cordoned = sum(CORDON in node.taints for node in nodes)
        self.not_ready = sum(not node.ready for node in nodes)
        self.open = sum(node.state == "Ready" for node in nodes)
        self.allocatable = total(node.allocatable for node in nodes)
        self.reserved = total(Resources(cluster.loads.on(node.key.name).reserved) for node in nodes)
        self.gpus, self.devices = Supply(), dict[str, Supply]()
        usable: list[tuple[int, Resources]] = []  # free GPUs, and free resources
        for node in nodes:
            free, devices = _free(node, cluster), node_counts.on_node(cluster, node)
            # Room on a node that is cordoned, is not ready or has no pod slot is of no use to a new pod.
            is_usable = node.state == "Ready" and bool(free.get(PODS))
            if is_usable:
                usable.append((devices.gpus.free, free))
            self.gpus = self.gpus.plus(devices.gpus._replace(free=devices.gpus.free * is_usable))
            for each, supply in devices.by_class.items():
                self.devices[each] = self.devices.get(each, Supply()).plus(
                    supply._replace(free=supply.free * is_usable)
                )
        self.free = total(free for _, free in usable)
        self.largest_pod_gpus, largest = max(
            usable, key=lambda item: (item[0], item[1].get(CPU, 0), item[1].get(MEMORY, 0)), default=(0, NOTHING)
        )
        self.largest_pod = largest.only(lambda name: is_compute(name) or (is_gpu(name) and largest[name] > 0))


def _free(node: Node, cluster: Cluster) -> Resources:
    reserved = cluster.loads.on(node.key.name).reserved
    return Resources({name: max(amount - reserved.get(name, 0), 0) for name, amount in node.allocatable.items()})
