"""The number of volumes that a CSI driver can attach to one node."""

from collections.abc import Hashable
from dataclasses import dataclass

from footprint.model import Key, Pod, PodVolume
from footprint.scheduling.claims import Backing, backing_of
from footprint.scheduling.filter import Filter, Rejection, Unseen
from footprint.state.catalog import CSI_NODE
from footprint.state.column import NodeSet
from footprint.state.loads import count_claims


@dataclass(eq=False)
class TooManyVolumes(Rejection):
    """The nodes have as many volumes attached as some driver allows."""


class AttachLimits(Filter):
    @staticmethod
    def subject(pod: Pod) -> Hashable:
        return pod.volumes and (pod.key.namespace, pod.volumes)

    def prepare(self) -> None:
        self._full = TooManyVolumes()
        self._claims: dict[str, dict[Key, int]] = {}  # for the nodes that pods have come to or left
        self.rejections.append(self._full)
        if self.cluster.unlisted(CSI_NODE):
            self.reject(Unseen(CSI_NODE, nodes=self.cluster.nodes.all))
        for node in self.cluster.nodes.names(self.cluster.loads.near_attach_limit(len(self.pod.volumes))):
            self._check(node, self.cluster.loads.on(node).claims)

    def count(self, other: Pod, sign: int) -> None:
        if other.volumes and self.cluster.loads.attach_limits(other.node):
            if other.node not in self._claims:
                self._claims[other.node] = dict(self.cluster.loads.on(other.node).claims)
            count_claims(self._claims[other.node], other, sign)
            self._check(other.node, self._claims[other.node])

    def relief(self, priority: int) -> NodeSet:
        return self._full.nodes

    def _check(self, node: str, claims: dict[Key, int]) -> None:
        bit = self.cluster.nodes.bit(node)
        self._full.nodes &= ~bit
        for limit in self.cluster.loads.attach_limits(node):
            if len(claims) + len(self.pod.volumes) > limit.volumes:
                mounted = ((key.namespace, PodVolume("", key.name)) for key in claims)
                attached = self._volumes_of(limit.driver, *mounted)
                wanted = self._volumes_of(limit.driver, *((self.pod.key.namespace, item) for item in self.pod.volumes))
                if not wanted <= attached and len(attached | wanted) > limit.volumes:
                    self._full.nodes |= bit

    def _volumes_of(self, driver: str, *mounts: tuple[str, PodVolume]) -> set[Hashable]:
        """The distinct volumes of a driver behind some pod volumes, each given with its namespace."""

        def identity(namespace: str, mount: PodVolume, backing: Backing) -> Hashable:
            return backing.volume.handle if backing.volume else (namespace, mount.claim or f"#{mount.name}")

        backings = ((*mount, backing_of(self.cluster, *mount)) for mount in mounts)
        return {
            identity(*found[:2], backing) for found in backings if (backing := found[2]) and backing.driver == driver
        }
