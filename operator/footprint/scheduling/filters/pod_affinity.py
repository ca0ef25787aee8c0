"""Required pod affinity."""

from collections.abc import Hashable
from dataclasses import dataclass

from footprint.core.model import Pod
from footprint.core.model.kind import NAMESPACE
from footprint.scheduling.filter import EVERYWHERE, Filter, Rejection, Unseen
from footprint.scheduling.terms import Occupied, Term


@dataclass(eq=False)
class AffinityKeyMissing(Rejection):
    """The nodes lack the label that a term has as its topology key."""

    lasting = True


@dataclass(eq=False)
class NoPartner(Rejection):
    """No pod that the affinity selects is in the nodes' domain."""

    anywhere: bool = False  # whether there is such a pod in any domain


class PodAffinity(Filter):
    order = 90

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        terms = pod.spec.placement.pod_affinity
        return terms and (terms, pod.key.namespace, pod.all_labels)

    def prepare(self) -> None:
        nodes = self.cluster.nodes
        self._terms = [Term.of(self.cluster, self.pod, term) for term in self.pod.spec.placement.pod_affinity]
        self._is_own_partner = self._is_partner(self.pod)
        self._partners = {
            key: (Occupied(nodes, key), NoPartner(topology_key=key))
            for key in sorted({term.topology_key for term in self._terms})
        }
        for key in self._partners:
            self.reject(AffinityKeyMissing(topology_key=key, nodes=nodes.all & ~nodes.having(key)))
        self.rejections += (rejection for _, rejection in self._partners.values())
        self._update()
        for other in self._terms[0].bound_pods():
            self.cluster.effort.spend(3 * len(self._terms))
            self.count(other, 1)
        self.topology_keys = frozenset(self._partners)
        if self._is_own_partner and not self._has_partner():
            self.opening_key = max(self._partners, key=lambda key: len(nodes.domains(key)))
            self.topology_keys |= {EVERYWHERE}
        self.is_local = not self.opening_key  # later pods only go where there are partners already
        if any(term.lacks_namespaces for term in self._terms):
            self.reject(Unseen(NAMESPACE, nodes=nodes.all))

    def count(self, other: Pod, sign: int) -> None:
        if self._is_partner(other):
            for occupied, _ in self._partners.values():
                occupied.count(other.node, sign * other.copies)
            self._update()

    def reserve(self, placed: Pod) -> Pod:
        self.is_stale = bool(self.opening_key)
        return placed

    def _is_partner(self, pod: Pod) -> bool:
        return all(term.selects(pod) for term in self._terms)

    def _has_partner(self) -> bool:
        return any(occupied.nodes for occupied, _ in self._partners.values())

    def _update(self) -> None:
        """Works out again which nodes are ruled out.

        With no partner anywhere, a pod that is its own partner may go first.
        """
        has_partner = self._has_partner()
        for occupied, rejection in self._partners.values():
            rejection.anywhere = has_partner
            rejection.nodes = self.cluster.nodes.all & ~occupied.nodes if has_partner or not self._is_own_partner else 0
