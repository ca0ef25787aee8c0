"""NodeAffinity: a node gets the weights of the preferred terms that it matches."""

from footprint.core.model import Pod
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.scheduling.scores.score import Score, Tiers, share_of_most


class PreferredNodes(Score):
    weight = 2

    def __init__(self, cluster: Cluster, pod: Pod) -> None:
        terms = pod.spec.placement.preferred_nodes
        self._effort = cluster.effort
        self._awards = [(term.weight, cluster.nodes.matching_any((term,))) for term in terms]
        self.applies = bool(terms)

    def tiers(self, nodes: NodeSet) -> Tiers:
        self._effort.spend(4 * len(self._awards))
        return share_of_most(nodes, self._awards)
