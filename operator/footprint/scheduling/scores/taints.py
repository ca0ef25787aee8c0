"""TaintToleration: each `PreferNoSchedule` taint that the pod does not tolerate counts against a node."""

from footprint.core.model import Pod
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.scheduling.scores.score import FULL_MARKS, Score, Tiers, rescaled, share_of_most


class SoftTaints(Score):
    weight = 3

    def __init__(self, cluster: Cluster, pod: Pod) -> None:
        self._tainted = [(1, nodes) for nodes in cluster.nodes.softly_tainted(pod.spec.placement.tolerations)]
        self.applies = bool(self._tainted)

    def tiers(self, nodes: NodeSet) -> Tiers:
        return rescaled(share_of_most(nodes, self._tainted), lambda share: FULL_MARKS - share)
