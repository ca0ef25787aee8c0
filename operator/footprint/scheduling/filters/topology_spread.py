"""Topology spread constraints that are `DoNotSchedule`."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice

from footprint.core.model import Pod, Spread
from footprint.core.model.context import CORDON
from footprint.core.rules import scheduler
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import toggle, union
from footprint.scheduling.filter import Filter, Rejection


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


class _Tally:
    """The pods that one constraint counts, by domain."""

    def __init__(self, spread: Filter, constraint: Spread, taking_part: NodeSet) -> None:
        cluster, pod = spread.cluster, spread.pod
        self._nodes, self._taking_part, self._namespace = cluster.nodes, taking_part, pod.key.namespace
        self._domains = cluster.nodes.domains(constraint.topology_key)
        self.selector = scheduler.selector_of(constraint, pod.all_labels) or None  # an empty one counts nothing
        self.counts_itself = scheduler.matches(self.selector, pod.all_labels)
        selected = cluster.pods.matching(self._namespace, self.selector)
        self.pods = [other for other in selected if not other.terminating]
        self._counts: Counter[str] = Counter()
        self._nodes_by_count = {0: taking_part} if taking_part else {}
        domains = (nodes for nodes in self._domains.values() if nodes & taking_part)
        enough = len(list(islice(domains, constraint.min_domains))) if constraint.min_domains > 1 else 1
        self.skewed = Skewed(constraint, enough, topology_key=constraint.topology_key)
        for other in self.pods:
            self._add(other.node, other.copies)
        self._update()

    def count(self, other: Pod, sign: int) -> None:
        is_counted = other.key.namespace == self._namespace and not other.terminating
        if is_counted and scheduler.matches(self.selector, other.all_labels):
            self._add(other.node, sign * other.copies)
            self._update()

    def _add(self, node: str, pods: int) -> None:
        if self._nodes.bit(node) & self._taking_part:
            value = self._nodes.known(node).labels[self.skewed.topology_key]
            domain = self._domains[value] & self._taking_part
            toggle(self._nodes_by_count, self._counts[value], domain)
            self._counts[value] += pods
            toggle(self._nodes_by_count, self._counts[value], domain)

    def _update(self) -> None:
        skewed, fewest = self.skewed, min(self._nodes_by_count, default=0)
        skewed.emptiest = self._nodes_by_count.get(fewest, 0)
        floor = fewest if skewed.domains >= skewed.constraint.min_domains else 0
        most = floor + skewed.constraint.max_skew - self.counts_itself
        skewed.nodes = union(nodes for count, nodes in self._nodes_by_count.items() if count > most)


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
        self._tallies = [
            _Tally(self, constraint, with_keys & self._taking_part(constraint)) for constraint in placement.spread
        ]
        self.rejections += (tally.skewed for tally in self._tallies)
        self.is_local = not any(tally.counts_itself for tally in self._tallies)

    def _taking_part(self, constraint: Spread) -> NodeSet:
        """The nodes whose domains count. By default a tainted or cordoned one does, though no pod can go there."""
        nodes, placement = self.cluster.nodes, self.pod.spec.placement
        taking_part = nodes.selected_by(placement) if constraint.honors_affinity else nodes.all
        if constraint.honors_taints:
            for taint, tainted in nodes.untolerated(placement.tolerations).items():
                taking_part &= ~(tainted & ~nodes.lacking_cordon_taint if taint == CORDON else tainted)
        return taking_part

    def count(self, other: Pod, sign: int) -> None:
        for tally in self._tallies:
            tally.count(other, sign)

    def relief(self, priority: int) -> NodeSet:
        return self.nodes_with_lower((other for tally in self._tallies for other in tally.pods), priority)
