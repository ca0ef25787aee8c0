"""The ways in which a claim that is not bound can get a volume: a free one that exists, or a new one."""

from collections.abc import Collection
from itertools import chain

from msgspec.structs import replace

from footprint.core.model import NO_LABELS, ClaimSpec, Key, NodeTerm, Requirement
from footprint.core.model.node_labels import ZONE
from footprint.core.model.spec import claim_key
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import union
from footprint.storage.claims import Backing
from footprint.storage.records import CSI_DRIVER, STORAGE_CAPACITY, VOLUME, Claim, CSIDriver, StorageCapacity, Volume


class Unbound:
    """The volumes that one unbound claim could get."""

    def __init__(self, cluster: Cluster, namespace: str, backing: Backing) -> None:
        self._cluster, self._namespace, self.backing = cluster, namespace, backing
        nodes, storage_class = cluster.nodes, backing.storage_class
        self.waits_for_consumer = bool(storage_class and storage_class.waits_for_consumer)
        selected = backing.claim.selected_node if backing.claim else ""
        self.in_topology: NodeSet = 0  # where the class allows a new volume
        if storage_class and storage_class.provisioner:
            self.in_topology = nodes.matching_any(storage_class.allowed_topologies)
        if selected:
            self.in_topology &= nodes.bit(selected)
        driver = cluster.find(CSIDriver, CSI_DRIVER, backing.driver)
        self.needs_capacity = bool(driver and driver.reports_capacity and backing.spec.size and self.waits_for_consumer)
        self.provisionable = self.in_topology & self._with_capacity()
        volumes = [] if selected else self._matching_volumes()
        cluster.effort.spend(8 * len(volumes))
        # Smallest first. Local volumes are many, so they are kept by their node.
        self.local: dict[str, list[Volume]] = {}
        self.shared: list[tuple[Volume, NodeSet]] = []
        for volume in sorted(volumes, key=_by_size):
            reach = nodes.matching_any(volume.affinity)
            if reach.bit_count() == 1 and self.waits_for_consumer:
                self.local.setdefault(nodes.first(reach), []).append(volume)
            else:
                self.shared.append((volume, reach))

    @property
    def has_volumes(self) -> bool:
        return bool(self.local or self.shared)

    def _matching_volumes(self) -> list[Volume]:
        """Returns the existing volumes that the claim could bind to.

        A volume that is reserved for the claim is its only choice.
        """
        spec, claim = self.backing.spec, self.backing.claim
        reserved = self._cluster.indexed(Volume, VOLUME, f"reserved/{self._namespace}/{self.backing.name}")
        for volume in reserved:
            if volume.claim_uid in ("", claim and claim.uid) and _is_of_kind(volume, spec):
                return [volume]
        return [
            volume
            for volume in self._cluster.indexed(Volume, VOLUME, f"free/{self.backing.class_name or ''}")
            if _is_of_kind(volume, spec)
            and set(spec.access_modes) <= set(volume.offers.access_modes)
            and scheduler.matches(spec.selector, volume.labels)
        ]

    def _with_capacity(self) -> NodeSet:
        cluster, size = self._cluster, self.backing.spec.size
        if not self.needs_capacity:
            return cluster.nodes.all
        capacities = cluster.indexed(StorageCapacity, STORAGE_CAPACITY, self.backing.class_name or "")
        large_enough = (item.nodes for item in capacities if item.largest >= size)
        return union(cluster.nodes.matching(selector) for selector in large_enough if selector is not None)

    def choose(self, node: str, taken: Collection[Key]) -> Volume | bool:
        """The free volume that the claim would get for a pod on this node, or else whether a new one can be made."""
        self._cluster.effort.spend(2 + len(self.shared))
        bit = self._cluster.nodes.bit(node)
        free = ((volume, reach) for volume, reach in self.shared if volume.key not in taken)
        if not self.waits_for_consumer and (smallest := next(free, None)):  # it is bound with no regard to the pod
            return smallest[0] if smallest[1] & bit else False
        local = (volume for volume in self.local.get(node, ()) if volume.key not in taken)
        reachable = chain(local, (volume for volume, reach in free if reach & bit))
        return min(reachable, key=_by_size, default=None) or bool(self.provisionable & bit)

    def bind(self, node: str, volume: Volume | None) -> str:
        """Binds the claim, in the snapshot, to a free volume or a new one. Returns its name."""
        cluster, spec = self._cluster, self.backing.spec
        cluster.effort.spend(100)
        key = claim_key(self._namespace, self.backing.name or cluster.new_name())
        volume = volume or self._provision(node)
        cluster.put(replace(volume, claim=key, available=False))
        spec = replace(spec, storage_class=self.backing.class_name, volume=volume.key.name)
        cluster.put(replace(self.backing.claim or Claim(key=key, spec=spec), spec=spec, bound=True))
        return key.name

    def _provision(self, node: str) -> Volume:
        """Returns the volume that would be made for the claim on a node.

        The driver decides how far a new volume reaches. A disk is taken to stay in its zone.
        """
        spec, zone, name = self.backing.spec, self._cluster.nodes.label(node, ZONE), self._cluster.new_name()
        affinity = self.backing.storage_class.allowed_topologies if self.backing.storage_class else None
        if zone is not None and not {"ReadWriteMany", "ReadOnlyMany"}.intersection(spec.access_modes):
            in_zone = Requirement(ZONE, "In", (zone,))
            affinity = tuple(NodeTerm((*term.labels, in_zone), ()) for term in affinity or [NodeTerm((), ())])
        key = Key(*VOLUME.id, "", name)
        return Volume(
            key=key, offers=spec, labels=NO_LABELS, affinity=affinity, driver=self.backing.driver, handle=name
        )


def _is_of_kind(volume: Volume, wanted: ClaimSpec) -> bool:
    offers = volume.offers
    return offers.size >= wanted.size and (offers.block, offers.attributes_class) == (
        wanted.block,
        wanted.attributes_class,
    )


def _by_size(volume: Volume) -> tuple[int, Key]:
    return volume.offers.size, volume.key
