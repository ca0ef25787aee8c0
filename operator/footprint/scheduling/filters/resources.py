"""Requests against what nodes have allocatable and free."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from footprint.core.model import Pod
from footprint.core.rules import resize, scheduler
from footprint.core.state.column import NodeSet
from footprint.devices.resource_claims import left_to_devices
from footprint.scheduling.filter import UNLIMITED, Filter, Rejection
from footprint.scheduling.priority import ranks_below


@dataclass(eq=False)
class TooSmall(Rejection):
    """The nodes have too little of a resource even when they are empty."""

    resource: str
    need: int
    lasting = True


@dataclass(eq=False)
class Insufficient(Rejection):
    """The nodes have too little of a resource free."""

    resource: str
    need: int


class NodeResources(Filter):
    order = 30

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        return resize.held_by_spec(pod.spec)

    def prepare(self) -> None:
        nodes, loads = self.cluster.nodes, self.cluster.loads
        self._shortages: list[Insufficient] = []
        self._free: dict[str, list[int]] = {}  # for the nodes that pods have come to or left: of each shortage
        self._left_to_devices: dict[str, NodeSet] = {}  # there, the devices filter judges the resource
        every = nodes.all
        for resource, need in sorted(scheduler.need_of(self.pod.spec, self.cluster.settings.ignored_resources).items()):
            exempt = self._left_to_devices[resource] = left_to_devices(self.cluster, resource)
            if lacking := every ^ loads.free(resource).at_least(need, every):
                too_small = lacking ^ nodes.allocatable(resource).at_least(need, lacking)
                self.reject(TooSmall(resource, need, nodes=too_small & ~exempt))
                lacking ^= too_small
            self._shortages.append(Insufficient(resource, need, nodes=lacking))
        self.rejections += self._shortages

    def count(self, other: Pod, sign: int) -> None:
        if bit := self.cluster.nodes.bit(other.node):
            free, taken = self._free.setdefault(other.node, self._free_on(other.node)), self.taken_by(other)
            for index, shortage in enumerate(self._shortages):
                was_short = free[index] < shortage.need
                free[index] -= taken.get(shortage.resource, 0) * other.copies * sign
                if was_short != (free[index] < shortage.need):
                    shortage.nodes = shortage.nodes & ~bit if was_short else shortage.nodes | bit

    def room(self, node: str) -> int:
        return min(free // shortage.need for free, shortage in zip(self._free_on(node), self._shortages, strict=True))

    def relief(self, priority: int) -> NodeSet:
        nodes, lower = self.cluster.nodes.all, ranks_below(self.cluster, priority)
        for shortage in self._shortages:
            exempt = nodes & self._left_to_devices[shortage.resource]
            nodes = exempt | self.cluster.loads.free(shortage.resource, lower).at_least(shortage.need, nodes)
        return nodes

    def taken_by(self, other: Pod) -> Mapping[str, int]:
        return scheduler.need_of(resize.scheduler_view(other, self.cluster.settings.version))

    def used_on(self, node: str) -> Mapping[str, int]:
        return self.cluster.loads.on(node).reserved

    def _free_on(self, node: str) -> list[int]:
        if node in self._free:
            return self._free[node]
        offered, used = self.cluster.nodes.known(node).allocatable, self.used_on(node)
        bit = self.cluster.nodes.bit(node)
        return [
            UNLIMITED * short.need
            if bit & self._left_to_devices.get(short.resource, 0)
            else offered.get(short.resource, 0) - used.get(short.resource, 0)
            for short in self._shortages
        ]
