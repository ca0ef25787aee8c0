"""How many devices of each class a node has, and how many of them claims hold."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from footprint.core.model import Node
from footprint.core.model.spec import SHAPES_CACHED
from footprint.core.resources import Resources, gpus
from footprint.core.state.cluster import Cluster
from footprint.devices.index import DeviceIndex
from footprint.devices.records import Device, DeviceClass
from footprint.devices.resource_claims import backing_classes, device_classes, is_gpu_class
from footprint.devices.selectors import Matcher
from footprint.devices.supplies import Supplies
from footprint.devices.undecided import Obstacle, Undecided


class Supply(NamedTuple):
    """Counts of a node's devices. A partition that overlaps an allocated one is neither reserved nor free."""

    allocatable: int = 0
    reserved: int = 0
    free: int = 0

    def plus(self, other: "Supply") -> "Supply":
        return Supply(self.allocatable + other.allocatable, self.reserved + other.reserved, self.free + other.free)


class NodeSupply(NamedTuple):
    by_class: dict[str, Supply]  # a device counts in every class that selects it
    gpus: Supply  # those of device plugins too; a device counts once
    unjudged: list[str]  # classes whose selectors could not be evaluated


def on_node(cluster: Cluster, node: Node) -> NodeSupply:
    """Counts a node's devices by class. Devices that several nodes can reach belong to none of them."""
    name, classes = node.key.name, device_classes(cluster)
    inventory, usage = cluster.index(DeviceIndex).inventory, cluster.index(DeviceIndex).usage
    own = [item for item in inventory.reachable(name, cluster.settings.version).devices if item.nodes.name]
    by_class, of_gpus = dict[str, Supply](), _plugin_gpus(cluster, node)
    if not own:
        return NodeSupply(by_class, of_gpus, [])
    members, unjudged = _classify(tuple((item.id.driver, item.device) for item in own), tuple(classes.values()))
    supplies, alike = Supplies(inventory, usage), Counter[tuple[tuple[str, ...], bool, bool]]()
    for item, names in zip(own, members, strict=True):
        is_held = item.id in usage.taken or item.id in usage.shared
        alike[names, is_held, not is_held and supplies.has_counters_for(item)] += 1
    for (names, is_held, is_free), count in alike.items():
        supply = Supply(count, count * is_held, count * is_free)
        by_class |= {each: by_class.get(each, Supply()).plus(supply) for each in names}
        if any(is_gpu_class(cluster, each) for each in names):
            of_gpus = of_gpus.plus(supply)
    return NodeSupply(dict(sorted(by_class.items())), of_gpus, unjudged)


def plugin_reserved(cluster: Cluster, node: Node) -> Resources:
    """What the node's pods reserve, less the extended resources that its devices serve."""
    backed = backing_classes(cluster)
    reserved = Resources(cluster.loads.on(node.key.name).reserved)
    return reserved.only(lambda name: name not in backed or bool(node.allocatable.get(name))) if backed else reserved


def _plugin_gpus(cluster: Cluster, node: Node) -> Supply:
    reserved = plugin_reserved(cluster, node)
    free = {name: max(amount - reserved.get(name, 0), 0) for name, amount in node.allocatable.items()}
    return Supply(gpus(node.allocatable), gpus(reserved), gpus(free))


@lru_cache(maxsize=SHAPES_CACHED)
def _classify(
    devices: tuple[tuple[str, Device], ...], classes: tuple[DeviceClass, ...]
) -> tuple[list[tuple[str, ...]], list[str]]:
    """The classes of each device, and those that could not be judged. A selector that fails for a device rejects it."""
    matcher, members, unjudged = Matcher(), [], set()
    for driver, device in devices:
        answers = [(item.key.name, matcher.matches(item.selectors, driver, device)) for item in classes]
        members.append(tuple([name for name, answer in answers if answer is True]))
        for name, answer in answers:
            if isinstance(answer, Undecided) and answer.obstacle is not Obstacle.FAILED_SELECTOR:
                unjudged.add(name)
    return members, sorted(unjudged)
