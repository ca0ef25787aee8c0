"""The number of volumes that a CSI driver can attach to one node."""

from collections.abc import Hashable
from dataclasses import dataclass

from footprint.core.model import Key, Node, Object, Pod, PodVolume
from footprint.core.state.changes import NODES, ROOM
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.core.state.index import Index
from footprint.core.state.loads import count_claims
from footprint.scheduling.filter import Filter, Rejection, Unseen
from footprint.storage.claims import Backing, backing_of
from footprint.storage.records import CSI_NODE, AttachLimit, CSINode

_NO_LIMIT = 255  # more than any pod has claims


@dataclass(eq=False)
class TooManyVolumes(Rejection):
    """The nodes have as many volumes attached as some driver allows."""


class AttachLimitIndex(Index):
    kinds = (CSI_NODE,)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.by_node: dict[str, tuple[AttachLimit, ...]] = {}

    def swap(self, key: Key, old: Object | None, new: Object | None) -> None:
        self.by_node.pop(key.name, None)
        if isinstance(new, CSINode) and new.limits:
            self.by_node[key.name] = new.limits
        self.cluster.nodes.outdate(key.name)
        self.cluster.tracker.changed(NODES)

    def near_limit(self, volumes: int) -> NodeSet:
        """The nodes where so many more volumes would pass a limit, if all claims there were of the same driver."""

        def spare(node: Node) -> int:
            used = len(self.cluster.loads.on(node.key.name).claims)
            limits = self.by_node.get(node.key.name, ())
            return min((max(limit.volumes - used, 0) for limit in limits), default=_NO_LIMIT)

        nodes = self.cluster.nodes
        self.cluster.tracker.read(ROOM)
        everywhere = nodes.all
        if not self.by_node:
            return 0
        return everywhere & ~nodes.column("spare attachments", spare).at_least(volumes, everywhere)


class AttachLimits(Filter):
    order = 80

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        return pod.volumes and (pod.key.namespace, pod.volumes)

    def prepare(self) -> None:
        self._full, self._limits = TooManyVolumes(), self.cluster.index(AttachLimitIndex)
        self._claims: dict[str, dict[Key, int]] = {}  # for the nodes that pods have come to or left
        self.rejections.append(self._full)
        if self.cluster.unlisted(CSI_NODE):
            self.reject(Unseen(CSI_NODE, nodes=self.cluster.nodes.all))
        for node in self.cluster.nodes.names(self._limits.near_limit(len(self.pod.volumes))):
            self._check(node, self.cluster.loads.on(node).claims)

    def count(self, other: Pod, sign: int) -> None:
        if other.volumes and other.node in self._limits.by_node:
            if other.node not in self._claims:
                self._claims[other.node] = dict(self.cluster.loads.on(other.node).claims)
            count_claims(self._claims[other.node], other, sign)
            self._check(other.node, self._claims[other.node])

    def relief(self, priority: int) -> NodeSet:
        return self._full.nodes

    def _check(self, node: str, claims: dict[Key, int]) -> None:
        bit = self.cluster.nodes.bit(node)
        self._full.nodes &= ~bit
        for limit in self._limits.by_node.get(node, ()):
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
