"""What is left on a node, or on a group of nodes."""

from collections.abc import Sequence

from footprint.model import Node
from footprint.model.context import CORDON
from footprint.resources import CPU, MEMORY, PODS, Resources, gpus, is_compute, is_gpu, total
from footprint.state.loads import Loads


class Headroom:
    def __init__(self, name: str, nodes: Sequence[Node], loads: Loads) -> None:
        self.name, self.nodes = name, len(nodes)
        self.cordoned = sum(CORDON in node.taints for node in nodes)
        self.allocatable = total(node.allocatable for node in nodes)
        self.reserved = total(Resources(loads.on(node.key.name).reserved) for node in nodes)
        # Room on a cordoned node, or on one with no pod slot, is of no use to a new pod.
        usable = [free for node in nodes if CORDON not in node.taints and (free := _free(node, loads)).get(PODS)]
        self.free = total(usable)
        largest = max(usable, key=lambda free: (gpus(free), free.get(CPU, 0), free.get(MEMORY, 0)), default=Resources())
        self.largest_pod = largest.only(lambda name: is_compute(name) or (is_gpu(name) and largest[name] > 0))


def _free(node: Node, loads: Loads) -> Resources:
    reserved = loads.on(node.key.name).reserved
    return Resources({name: max(amount - reserved.get(name, 0), 0) for name, amount in node.allocatable.items()})
