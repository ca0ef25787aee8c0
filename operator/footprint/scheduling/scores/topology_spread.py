"""PodTopologySpread: the `ScheduleAnyway` constraints, or for a pod with no constraint at all, the default ones."""

import math

from footprint.core.model import Pod, Requirement, Selector, Spread, Workload
from footprint.core.model.node_labels import HOSTNAME, ZONE
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.scheduling.filters.topology_spread import taking_part
from footprint.scheduling.scores.score import FULL_MARKS, Score, Tiers, plus, rescaled
from footprint.scheduling.tally import Tally

_DEFAULT_SKEWS = {HOSTNAME: 3, ZONE: 5}
_TEMPLATE_HASHES = ("pod-template-hash", "rollouts-pod-template-hash")  # a ReplicaSet's selector has its hash


class PreferredSpread(Score):
    weight = 2

    def __init__(self, cluster: Cluster, pod: Pod) -> None:
        placement, self._nodes, self._namespace = pod.spec.placement, cluster.nodes, pod.key.namespace
        constraints, self._scored = placement.preferred_spread, -1
        for constraint in constraints:  # only the default ones do without a node's label
            self._scored &= cluster.nodes.having(constraint.topology_key)
        if not (constraints or placement.spread) and (selector := _siblings(cluster, pod)):
            constraints = tuple(Spread(key, skew, selector) for key, skew in _DEFAULT_SKEWS.items())
        self.applies, self._effort = bool(constraints), cluster.effort
        self._counted: list[tuple[Spread, Selector | None, Tally]] = []
        for constraint in constraints:
            among = self._scored & taking_part(cluster.nodes, placement, constraint)
            tally = Tally(cluster.nodes, constraint.topology_key, among)
            selector = scheduler.selector_of(constraint, pod.all_labels) or None  # an empty one counts nothing
            pods = cluster.pods.matching(self._namespace, selector)
            tally.add_pods(other for other in pods if not other.terminating)
            self._counted.append((constraint, selector, tally))

    def count(self, other: Pod, sign: int) -> None:
        if other.key.namespace == self._namespace and not other.terminating:
            for _, selector, tally in self._counted:
                if scheduler.matches(selector, other.all_labels):
                    tally.add(other.node, sign * other.copies)

    def tiers(self, nodes: NodeSet) -> Tiers:
        if not (scored := nodes & self._scored):
            return {0: nodes}
        self._effort.spend(8 * len(self._counted))
        sums = {0.0: scored}
        for constraint, _, tally in self._counted:
            # A pod weighs more where there are more domains, and a larger maxSkew flattens the differences.
            each, base = math.log(self._domains(constraint.topology_key, scored) + 2), constraint.max_skew - 1
            sums = plus(sums, ((pods * each + base, having) for pods, having in tally.nodes_by_number.items()))
        crowding = rescaled(sums, lambda total: math.floor(total + 0.5))
        least, most = min(crowding), max(crowding)
        tiers = rescaled(crowding, lambda own: FULL_MARKS * (most + least - own) // most if most else FULL_MARKS)
        if unscored := nodes ^ scored:
            tiers[0] = tiers.get(0, 0) | unscored
        return tiers

    def _domains(self, key: str, nodes: NodeSet) -> int:
        """How many domains the nodes are in. Those without the label make one more."""
        if key == HOSTNAME:
            return nodes.bit_count()
        labelled = nodes & self._nodes.having(key)
        if self._nodes.is_per_node(key):
            return labelled.bit_count() + (labelled != nodes)
        return sum(bool(domain & nodes) for domain in self._nodes.domains(key).values()) + (labelled != nodes)


def _siblings(cluster: Cluster, pod: Pod) -> Selector | None:
    """The selector of the pod's ReplicaSet, StatefulSet or ReplicationController."""
    owner, labels = cluster.get(pod.owner.key) if pod.owner else None, pod.labels
    hashes = tuple(Requirement(key, "In", (labels[key],)) for key in _TEMPLATE_HASHES if key in labels)
    if isinstance(owner, Workload) and owner.selector:
        return (*owner.selector, *hashes) if owner.key.kind == "Deployment" else owner.selector
    # The ReplicaSet is not in the input, or is yet to be made. It would select the pods of this template.
    if hashes and (pod.owner or not pod.key.name):
        return tuple(Requirement(key, "In", (value,)) for key, value in labels.items())
    return None
