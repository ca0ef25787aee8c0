"""Claims: a bound one confines its pod, and one that is not bound needs a volume within the node's reach."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from footprint.core.model import Key, Pod, PodVolume
from footprint.core.model.kind import ApiResource
from footprint.core.model.node_labels import ZONE
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import union
from footprint.scheduling.filter import EVERYWHERE, Filter, Rejection, Unseen
from footprint.storage import named_volumes
from footprint.storage.binding import Unbound
from footprint.storage.claims import Backing, backing_of
from footprint.storage.records import CLAIM, CSI_DRIVER, STORAGE_CAPACITY, STORAGE_CLASS, VOLUME, Volume

_REGION = "topology.kubernetes.io/region"
# Each label by which a volume can name its place, with the label that a node may have in its stead.
_PLACE_LABELS = {
    ZONE: ZONE,
    _REGION: _REGION,
    "failure-domain.beta.kubernetes.io/zone": ZONE,
    "failure-domain.beta.kubernetes.io/region": _REGION,
}

Fault = Literal[
    "ClaimMissing", "ClaimDeleted", "VolumeMissing", "VolumeUnfit", "NodeGone", "ClassMissing", "NoDefaultClass"
]


@dataclass(eq=False)
class ClaimUnusable(Rejection):
    volume: PodVolume
    fault: Fault
    detail: str = ""  # the class or the node that is missing, or what is wrong with the volume
    lasting = True


@dataclass(eq=False)
class ClaimPending(Rejection):
    """The claim should have been bound at once, and is not yet."""

    volume: PodVolume


@dataclass(eq=False)
class OutOfReach(Rejection):
    """The nodes cannot reach the volume that the claim is bound to."""

    volume: PodVolume
    lasting = True


@dataclass(eq=False)
class NoVolume(Rejection):
    """No volume for the claim is free within the nodes' reach, and none can be made there."""

    volume: PodVolume
    storage_class: str
    size: int
    obstacle: Literal["NoProvisioner", "Topology", "Capacity"]
    lasting = True


@dataclass(eq=False)
class VolumesUsedUp(Rejection):
    """The free volumes within the nodes' reach do not suffice for all claims."""


class Volumes(Filter):
    order = 60

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        return pod.volumes and (pod.key.namespace, pod.volumes)

    def prepare(self) -> None:
        self._unbound: dict[PodVolume, Unbound] = {}
        self._taken: set[Key] = set()
        for volume in {volume.claim or volume: volume for volume in self.pod.volumes}.values():
            self._prepare_claim(volume)
        self._unbound = dict(sorted(self._unbound.items(), key=lambda item: item[1].backing.spec.size))
        self._used_up = VolumesUsedUp()
        self.rejections.append(self._used_up)
        self.is_local = not self._unbound
        if any(unbound.shared for unbound in self._unbound.values()):
            self.topology_keys = frozenset({EVERYWHERE})
        if any(volume.claim for volume in self._unbound):  # the first pod decides where the rest find their volume
            self.topology_keys, self.opening_key = frozenset({EVERYWHERE}), ZONE
        if len(self._unbound) > 1:
            self._recheck(self.cluster.nodes.all)

    def _prepare_claim(self, volume: PodVolume) -> None:
        cluster, namespace, everywhere = self.cluster, self.pod.key.namespace, self.cluster.nodes.all
        backing = backing_of(cluster, namespace, volume)
        if backing is None:
            self.reject_missing(ClaimUnusable(volume, "ClaimMissing"), CLAIM, volume.claim)
        elif (
            not backing.claim
            and (volume.by_ordinal or volume.claim)
            and self._is_hidden(CLAIM, volume.claim, namespace)
        ):
            self.reject(Unseen(CLAIM, volume.claim, nodes=everywhere))
        elif backing.claim and (backing.claim.terminating or backing.claim.lost):
            self.reject(
                ClaimUnusable(volume, "VolumeMissing" if backing.claim.lost else "ClaimDeleted", nodes=everywhere)
            )
        elif (
            backing.volume
            and backing.claim
            and not backing.claim.bound
            and (why := named_volumes.obstacle(cluster, backing.claim, backing.volume))
        ):
            self.reject(ClaimUnusable(volume, "VolumeUnfit", f"{backing.volume.key.name} {why}", nodes=everywhere))
        elif backing.volume:
            self.reject(OutOfReach(volume, nodes=everywhere & ~self._reaching(backing.volume)))
            if backing.claim and backing.claim.stored and not backing.claim.bound:
                self.reject(ClaimPending(volume, nodes=everywhere))
        elif backing.spec.volume:
            self.reject_missing(ClaimUnusable(volume, "VolumeMissing"), VOLUME, backing.spec.volume)
        elif backing.claim and (node := backing.claim.selected_node) and node not in cluster.nodes:
            self.reject(ClaimUnusable(volume, "NodeGone", node, nodes=everywhere))
        else:
            self._prepare_unbound(volume, backing)

    def _prepare_unbound(self, volume: PodVolume, backing: Backing) -> None:
        nodes, name = self.cluster.nodes, backing.class_name
        unbound = Unbound(self.cluster, self.pod.key.namespace, backing)
        if name != "" and not backing.storage_class and not unbound.has_volumes:
            fault = ClaimUnusable(volume, "ClassMissing", name) if name else ClaimUnusable(volume, "NoDefaultClass")
            self.reject_missing(fault, STORAGE_CLASS, name or "")
            return
        if backing.claim and backing.claim.stored and not unbound.waits_for_consumer:
            self.reject(ClaimPending(volume, nodes=nodes.all))
        needed = (VOLUME, CSI_DRIVER, STORAGE_CAPACITY) if unbound.needs_capacity else (VOLUME, CSI_DRIVER)
        if hidden := next(filter(self.cluster.is_partly_seen, needed), None):
            self.reject(Unseen(hidden, nodes=nodes.all))
            return
        self._unbound[volume] = unbound
        shared = unbound.shared if unbound.waits_for_consumer else unbound.shared[:1]
        reach = nodes.set_of(unbound.local) | union(reach for _, reach in shared)
        out_of_reach = nodes.all & ~(
            reach if shared and not unbound.waits_for_consumer else reach | unbound.provisionable
        )
        asked = (volume, name or "", backing.spec.size)
        self.reject(NoVolume(*asked, "Capacity", nodes=out_of_reach & unbound.in_topology))
        self.reject(
            NoVolume(
                *asked, "Topology" if backing.driver else "NoProvisioner", nodes=out_of_reach & ~unbound.in_topology
            )
        )

    def _is_hidden(self, resource: ApiResource, name: str, namespace: str) -> bool:
        return bool(self.cluster.gaps(resource, namespace, name))

    def _reaching(self, volume: Volume) -> NodeSet:
        """Returns the nodes that can reach a volume.

        A node that has no zone or region label at all passes the check of the volume's own labels.
        """
        nodes = self.cluster.nodes
        reaching = nodes.matching_any(volume.affinity)
        for key in _PLACE_LABELS.keys() & volume.labels.keys():
            places = [place.strip() for place in volume.labels[key].split("__")]
            there = union(nodes.domains(key).get(place, 0) for place in places)
            there |= union(nodes.domains(_PLACE_LABELS[key]).get(place, 0) for place in places) & ~nodes.having(key)
            reaching &= there | ~union(map(nodes.having, _PLACE_LABELS))
        return reaching

    def reserve(self, placed: Pod) -> Pod:
        if not self._unbound:
            return placed
        bound, affected = {}, 0
        for (volume, unbound), choice in zip(self._unbound.items(), self._choose(placed.node) or (), strict=True):
            bound[volume] = replace(volume, claim=unbound.bind(placed.node, choice))
            if choice:
                self._taken.add(choice.key)
                nodes = self.cluster.nodes
                affected |= nodes.matching_any(choice.affinity) if unbound.waits_for_consumer else nodes.all
        self._recheck(affected)
        self.is_stale = any(volume.claim for volume in self._unbound)
        return replace(placed, volumes=tuple(bound.get(volume, volume) for volume in placed.volumes))

    def _choose(self, node: str) -> list[Volume | None] | None:
        """For each claim, smallest first, a free volume or None for a new one. None where some claim gets neither."""
        chosen: list[Volume | None] = []
        for unbound in self._unbound.values():
            choice = unbound.choose(node, self._taken)
            if choice is False:
                break
            chosen.append(None if choice is True else choice)
            if choice is not True:
                self._taken.add(choice.key)
        self._taken.difference_update(volume.key for volume in chosen if volume)
        return chosen if len(chosen) == len(self._unbound) else None

    def _recheck(self, affected: NodeSet) -> None:
        """Works out again which of the nodes have too few free volumes.

        Nodes with no local volume that reach the same shared ones have the same answer, so only one of them is checked.
        """
        nodes, claims = self.cluster.nodes, self._unbound.values()
        if not any(unbound.has_volumes for unbound in claims):
            return
        if affected & (affected - 1):
            with_local = affected & nodes.set_of(node for unbound in claims for node in unbound.local)
        else:
            with_local = affected
        alike = [affected & ~with_local]
        for reach in {
            reach for unbound in claims for reach in (unbound.provisionable, *(item[1] for item in unbound.shared))
        }:
            alike = [part for group in alike for part in (group & reach, group & ~reach) if part]
        for group in (*alike, *map(nodes.bit, nodes.names(with_local))):
            is_used_up = self._choose(nodes.first(group)) is None
            self._used_up.nodes = self._used_up.nodes | group if is_used_up else self._used_up.nodes & ~group
