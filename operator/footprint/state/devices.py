"""The devices that drivers publish, and those that claims hold."""

from collections.abc import Iterable

from footprint.devices.inventory import Inventory
from footprint.devices.usage import DeviceUsage
from footprint.model import Object, Pod
from footprint.model.devices import Allocation, NodeSelection, ResourceClaim, ResourceSlice
from footprint.resources import Sum
from footprint.state.changes import ROOM, Topic
from footprint.state.column import NodeSet
from footprint.state.loads import Loads
from footprint.state.nodes import NodeIndex
from footprint.state.tracker import Tracker

_SLICES = Topic("", "*", "", "slices")
_SHARED_DEVICES = Topic("", "*", "", "shared devices")  # an allocation that several nodes can reach


class DeviceIndex:
    def __init__(self, tracker: Tracker, nodes: NodeIndex, loads: Loads) -> None:
        self._tracker, self._nodes, self._loads = tracker, nodes, loads
        self._inventory = Inventory(lambda selection, node: bool(self.selected(selection) & nodes.bit(node)))
        self._usage = DeviceUsage()
        self._allocations = Sum()  # by the node that they are tied to, or else by an empty name
        self._claiming_pods = Sum()  # by node: stored pods that have claims

    @property
    def inventory(self) -> Inventory:
        self._tracker.read(_SLICES)
        return self._inventory

    @property
    def usage(self) -> DeviceUsage:
        """Which devices are allocated.

        Devices of one node are part of that node's room. For the others, also call `follow_shared_devices`.
        """
        self._tracker.read(ROOM)
        return self._usage

    def follow_shared_devices(self) -> None:
        self._tracker.read(_SHARED_DEVICES)

    def selected(self, selection: NodeSelection) -> NodeSet:
        return self._nodes.bit(selection.name) if selection.name else self._nodes.matching_any(selection.terms)

    def has_claiming_pods(self, node: str) -> bool:
        return node in self._claiming_pods

    def has_unseen_claims(self, node: str) -> bool:
        """Whether pods on the node have claims, although no allocation on it is known."""
        return node in self._claiming_pods and node not in self._allocations

    def with_unseen_claims(self) -> NodeSet:
        self._tracker.read(ROOM)
        if "" in self._allocations:  # those may be theirs
            return 0
        return self._nodes.set_of(filter(self.has_unseen_claims, self._claiming_pods))

    def swap(self, old: Object | None, new: Object | None) -> None:
        """Follows a change to a slice or a claim."""
        if isinstance(old, ResourceClaim) and isinstance(new, ResourceClaim) and old.allocation == new.allocation:
            return
        for obj, sign in ((old, -1), (new, 1)):
            if isinstance(obj, ResourceSlice):
                self._tracker.changes.nodes.update(self._inventory.count(obj, sign))
                self._tracker.changed(_SLICES)
            elif isinstance(obj, ResourceClaim) and obj.allocation:
                self.count([obj.allocation], sign)

    def swap_node(self, name: str) -> None:
        self._inventory.forget(name)

    def count_pod(self, pod: Pod, sign: int) -> None:
        """Counts a bound pod, or with a sign of -1 stops counting it.

        A stored pod's devices are counted with its claims, and a simulated pod carries its own.
        """
        if pod.placed_claims:
            self.count(pod.own_allocations, sign)
        elif pod.spec.claims and not pod.key.name.startswith("#"):
            self._claiming_pods.add({pod.node: sign})

    def count(self, allocations: Iterable[Allocation], sign: int) -> None:
        for allocation in allocations:
            self._usage.add(allocation.devices, sign)
            self._allocations.add({allocation.nodes.name: sign})
            if allocation.nodes.name:
                self._loads.changed(allocation.nodes.name, sign)
            if not allocation.nodes.name or any(self._inventory.is_shared(item.id) for item in allocation.devices):
                self._tracker.changed(_SHARED_DEVICES)
