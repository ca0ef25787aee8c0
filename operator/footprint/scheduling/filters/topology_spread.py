"""Topology spread constraints that are `DoNotSchedule`."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice

from footprint.core.model import Placement, Pod, Spread
from footprint.core.model.context import CORDON
from footprint.core.rules import scheduler
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import NodeIndex, union
from footprint.scheduling.filter import Filter, Rejection
from footprint.scheduling.tally import Tally


@dataclass(eq=False)
class SpreadKeyMissing(Rejection):
    """The nodes lack the label that a constraint has as its topology key."""

    lasting = True


@dataclass(eq=False)
class Skewed(Rejection):
    """One more pod in the nodes' domain would be too many more than the emptiest domain has."""

    constraint: Spread
    domains: int  # how many take part, counted only as far as `minDomains`
    emptiest: NodeSet = 0  # the nodes of the domains with the fewest pods


class _Constraint:
    """The pods that one constraint counts, by domain."""

    def __init__(self, spread: Filter, constraint: Spread, among: NodeSet) -> None:
        cluster, pod = spread.cluster, spread.pod
        self._namespace, self._tally = pod.key.namespace, Tally(cluster.nodes, constraint.topology_key, among)
        self.selector = scheduler.selector_of(constraint, pod.all_labels) or None  # an empty one counts nothing
        self.counts_itself = scheduler.matches(self.selector, pod.all_labels)
        selected = cluster.pods.matching(self._namespace, self.selector)
        self.pods = [other for other in selected if not other.terminating]
        domains = (nodes for nodes in cluster.nodes.domains(constraint.topology_key).values() if nodes & among)
        enough = len(list(islice(domains, constraint.min_domains))) if constraint.min_domains > 1 else 1
        self.skewed = Skewed(constraint, enough, topology_key=constraint.topology_key)
        self._tally.add_pods(self.pods)
        self._update()

    def count(self, other: Pod, sign: int) -> None:
        is_counted = other.key.namespace == self._namespace and not other.terminating
        if is_counted and scheduler.matches(self.selector, other.all_labels):
            self._tally.add(other.node, sign * other.copies)
            self._update()

    def _update(self) -> None:
        skewed, fewest = self.skewed, min(self._tally.nodes_by_number, default=0)
        skewed.emptiest = self._tally.nodes_by_number.get(fewest, 0)
        floor = fewest if skewed.domains >= skewed.constraint.min_domains else 0
        most = floor + skewed.constraint.max_skew - self.counts_itself
        skewed.nodes = union(nodes for count, nodes in self._tally.nodes_by_number.items() if count > most)


class TopologySpread(Filter):
    order = 120

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        placement = pod.spec.placement
        return placement.spread and (placement, pod.key.namespace, pod.all_labels)

    def prepare(self) -> None:
        nodes, placement = self.cluster.nodes, self.pod.spec.placement
        self.topology_keys = frozenset(constraint.topology_key for constraint in placement.spread)
        with_keys = nodes.all
        for key in sorted(self.topology_keys):
            self.reject(SpreadKeyMissing(topology_key=key, nodes=nodes.all & ~nodes.having(key)))
            with_keys &= nodes.having(key)
        self._constraints = [
            _Constraint(self, constraint, with_keys & taking_part(nodes, placement, constraint))
            for constraint in placement.spread
        ]
        self.rejections += (each.skewed for each in self._constraints)
        self.is_local = not any(each.counts_itself for each in self._constraints)

    def count(self, other: Pod, sign: int) -> None:
        for each in self._constraints:
            each.count(other, sign)

    def relief(self, priority: int) -> NodeSet:
        return self.nodes_with_lower((other for each in self._constraints for other in each.pods), priority)


def taking_part(nodes: NodeIndex, placement: Placement, constraint: Spread) -> NodeSet:
    """The nodes whose domains count. By default a tainted or cordoned one does, though no pod can go there."""
    result = nodes.selected_by(placement) if constraint.honors_affinity else nodes.all
    if constraint.honors_taints:
        for taint, tainted in nodes.untolerated(placement.tolerations).items():
            result &= ~(tainted & ~nodes.lacking_cordon_taint if taint == CORDON else tainted)
    return result
