"""All scores, prepared for one pod."""

from collections.abc import Hashable

from footprint.core.model import Pod
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.scheduling.scores.node_affinity import PreferredNodes
from footprint.scheduling.scores.pod_affinity import PreferredPods
from footprint.scheduling.scores.resources import MOST_POINTS, resource_points
from footprint.scheduling.scores.score import Score, TooCostlyError, plus
from footprint.scheduling.scores.taints import SoftTaints
from footprint.scheduling.scores.topology_spread import PreferredSpread

_SCORES = (SoftTaints, PreferredNodes, PreferredSpread, PreferredPods)


class Ranking:
    """Finds the nodes with the highest weighted sum of scores. Where that is too costly, any node may be the best."""

    def __init__(self, cluster: Cluster, pod: Pod) -> None:
        self._cluster, self._pod = cluster, pod
        self._scores: list[Score] = []
        self._is_judged = True
        try:
            self._scores = [score for kind in _SCORES if (score := kind(cluster, pod)).applies]
        except TooCostlyError:
            self._is_judged = False

    def serves(self, pod: Pod) -> bool:
        return pod is self._pod or _subject(pod) == _subject(self._pod)

    def count(self, other: Pod, sign: int) -> None:
        for score in self._scores:
            score.count(other, sign)

    def best(self, nodes: NodeSet) -> NodeSet:
        if not self._is_judged:
            return nodes
        tiers = {0: nodes}
        try:
            for score in self._scores:
                if len(own := score.tiers(nodes)) > 1:
                    tiers = plus(tiers, [(points * score.weight, having) for points, having in own.items()])
        except TooCostlyError:
            self._scores, self._is_judged = [], False
            return nodes
        column, most, best = resource_points(self._cluster, self._pod.spec), -1, 0
        for points in sorted(tiers, reverse=True):
            if points + MOST_POINTS < most:
                break
            leaders = column.highest(tiers[points])
            if (total := points + column.of_any(leaders)) >= most:
                most, best = total, leaders | best if total == most else leaders
        return best


def _subject(pod: Pod) -> Hashable:
    return pod.spec, pod.key.namespace, pod.labels, pod.own_labels, pod.owner, bool(pod.key.name)
