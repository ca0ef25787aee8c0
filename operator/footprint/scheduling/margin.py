"""How much has to change on the nodes before an answer can, so that it is not worked out again for every pod."""

from collections.abc import Iterator
from contextlib import contextmanager

from footprint.core.state.changes import ROOM, ROOM_EVERY, room_on
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.scheduling.cycle import Cycle, nodes_of
from footprint.scheduling.filter import EVERYWHERE, UNLIMITED

_FEW_NODES = 32  # up to so many are followed one by one
_MAX_DOMAINS = 64


class Margin:
    """Tracks how many nodes a placement has to spare, and which nodes it depends on."""

    def __init__(self, cluster: Cluster, pods: int) -> None:
        self._nodes, self._tracker, self._pods = cluster.nodes, cluster.tracker, pods
        self.allowed: NodeSet = 0  # no other node's room bears on the answer
        self.spare = UNLIMITED  # how many nodes could fill up, with room left for all pods in every domain

    def observe(self, cycle: Cycle, among: NodeSet) -> None:
        allowed = cycle.allowed & among
        self.allowed |= allowed
        if self.spare < 0:
            return
        keys = {key for each in cycle.filters for key in each.topology_keys if self.spans_nodes(key)}
        by_node = [item for item in cycle.passing if not item.topology_key or item.topology_key not in keys]
        roomy = allowed & ~nodes_of(by_node) & ~nodes_of(cycle.doubts) & ~cycle.nominated_nodes
        domains = [allowed]
        for key in keys:
            values = self._nodes.domains(key).values()
            if key == EVERYWHERE or len(domains) * len(values) > _MAX_DOMAINS:
                self.spare = -1
                return
            domains = [domain & nodes for domain in domains for nodes in values if domain & nodes]
        fewest = min(((domain & roomy).bit_count() for domain in domains), default=0)
        self.spare = min(self.spare, fewest - self._pods)

    def follow(self, nodes: NodeSet) -> None:
        """Records that the answer depends on the room of these nodes, however many others there are."""
        for name in self._nodes.names(nodes):
            self._tracker.read(room_on(name))

    def spans_nodes(self, key: str) -> bool:
        """Whether a domain of this topology key can hold more than one node."""
        return key == EVERYWHERE or not self._nodes.is_per_node(key)


@contextmanager
def following_room(cluster: Cluster, pods: int) -> Iterator[Margin]:
    """Narrows what the block reads of the nodes' room to what can change an answer about so many pods.

    Give the margin to every placer in the block. With few nodes to choose from, the answer follows those alone. With
    many to spare, it lasts for as many changes.
    """
    margin = Margin(cluster, pods)
    with cluster.tracker.recording() as topics:
        yield margin
        if ROOM in topics and margin.allowed.bit_count() <= _FEW_NODES:
            topics.remove(ROOM)
            margin.follow(margin.allowed)
        elif ROOM in topics and margin.spare > 0:
            topics.remove(ROOM)
            topics.add(ROOM_EVERY[min((margin.spare + 1).bit_length(), len(ROOM_EVERY)) - 1])
