"""The devices that drivers publish, and those that claims hold."""

from collections.abc import Iterable
from functools import partial

from footprint.core.model import Key, Object, Pod
from footprint.core.model.kind import NODE
from footprint.core.resources import Sum
from footprint.core.rules.resize import held_by_spec
from footprint.core.state.changes import ROOM, Topic
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.core.state.index import Index
from footprint.devices.inventory import Inventory
from footprint.devices.records import (
    DEVICE_CLASS,
    RESOURCE_CLAIM,
    RESOURCE_SLICE,
    Allocation,
    NodeSelection,
    ResourceClaim,
    ResourceSlice,
)
from footprint.devices.usage import DeviceUsage

_SLICES = Topic("", "*", "", "slices")
_SHARED_DEVICES = Topic("", "*", "", "shared devices")  # an allocation that several nodes can reach


class DeviceIndex(Index):
    kinds = (RESOURCE_SLICE, RESOURCE_CLAIM, DEVICE_CLASS, NODE)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        nodes = cluster.nodes
        self._tracker, self._nodes, self._loads = cluster.tracker, nodes, cluster.loads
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

    def swap(self, key: Key, old: Object | None, new: Object | None) -> None:
        if key[:2] == NODE.id:
            self._inventory.forget(key.name)
        elif key[:2] == DEVICE_CLASS.id:
            self._tracker.changes.nodes.update(self._nodes)
        if isinstance(old, ResourceClaim) and isinstance(new, ResourceClaim) and old.allocation == new.allocation:
            return
        for obj, sign in ((old, -1), (new, 1)):
            if isinstance(obj, ResourceSlice):
                self._tracker.changes.nodes.update(self._inventory.count(obj, sign))
                self._tracker.changed(_SLICES)
            elif isinstance(obj, ResourceClaim) and obj.allocation:
                self.count([obj.allocation], sign)
                if obj.owner and obj.pod_claim:  # the pod's annotations count its devices
                    self._tracker.changes.pods[obj.owner.key] = None

    def assume_pod(self, pod: Pod, sign: int) -> None:
        if not pod.placed_claims and (allocations := allocations_of(self.cluster, pod)):
            self.count(allocations, sign)
            self.cluster.on_undo(partial(self.count, allocations, -sign))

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


def claims_of(cluster: Cluster, pod: Pod) -> list[ResourceClaim]:
    """The ResourceClaims that were made for a stored pod, and that go when it does."""
    if not (pod.key.name and (pod.spec.claims or held_by_spec(pod.spec).names_a_device)):
        return []
    claims = cluster.indexed(ResourceClaim, RESOURCE_CLAIM, pod.key.name, pod.key.namespace)
    return [claim for claim in claims if claim.owner and claim.owner.uid in ("", pod.uid)]


def allocations_of(cluster: Cluster, pod: Pod) -> list[Allocation]:
    """The devices that are freed when a pod goes."""
    return pod.own_allocations or [claim.allocation for claim in claims_of(cluster, pod) if claim.allocation]
