"""Required pod anti-affinity: the pod's own, and that of the pods which are already there."""

from collections.abc import Hashable
from dataclasses import dataclass

from footprint.core.model import Pod
from footprint.core.model.kind import NAMESPACE
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import union
from footprint.core.state.pods import Repulsion, repulsions_of
from footprint.scheduling.filter import Filter, Rejection, Unseen
from footprint.scheduling.terms import Occupied, Term


@dataclass(eq=False)
class Avoided(Rejection):
    """A pod that the pod's own anti-affinity selects is in the nodes' domain."""

    selects_itself: bool = False


@dataclass(eq=False)
class Repelled(Rejection):
    """A pod whose anti-affinity selects this one is in the nodes' domain."""


class AntiAffinity(Filter):
    order = 100

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        terms = pod.spec.placement.anti_affinity
        return terms and (terms, pod.key.namespace, pod.all_labels)

    def prepare(self) -> None:
        nodes = self.cluster.nodes
        self._terms: list[tuple[Term, Occupied, Avoided]] = []
        self._avoided: list[Pod] = []
        for written in self.pod.spec.placement.anti_affinity:
            if not nodes.having(written.topology_key):  # it rules out no node
                continue
            term, occupied = Term.of(self.cluster, self.pod, written), Occupied(nodes, written.topology_key)
            for other in term.bound_pods():
                occupied.count(other.node, other.copies)
                self._avoided.append(other)
            rejection = Avoided(term.selects(self.pod), topology_key=term.topology_key, nodes=occupied.nodes)
            self._terms.append((term, occupied, rejection))
            self.rejections.append(rejection)
        own_keys = {rejection.topology_key for _, _, rejection in self._terms if rejection.selects_itself}
        self._one_a_node = union(map(nodes.having, own_keys))
        self.is_local = all(map(nodes.is_per_node, own_keys))
        self.topology_keys = frozenset(term.topology_key for term, _, _ in self._terms)
        if any(term.lacks_namespaces for term, _, _ in self._terms):
            self.reject(Unseen(NAMESPACE, nodes=nodes.all))

    def count(self, other: Pod, sign: int) -> None:
        for term, occupied, rejection in self._terms:
            if term.selects(other):
                occupied.count(other.node, sign * other.copies)
                rejection.nodes = occupied.nodes

    def room(self, node: str) -> int:
        return 1 if self._one_a_node & self.cluster.nodes.bit(node) else super().room(node)

    def relief(self, priority: int) -> NodeSet:
        return self.nodes_with_lower(self._avoided, priority)


class OthersAntiAffinity(Filter):
    order = 110

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        return pod.key.namespace, pod.all_labels

    def prepare(self) -> None:
        self._repelled = Repelled()
        self._by_key: dict[str, Occupied] = {}
        self._repels: dict[Repulsion, bool] = {}
        self._lacks_namespaces = False
        self._repelling: list[Pod] = []
        cluster, pod = self.cluster, self.pod
        for repulsion, pods in cluster.pods.repelling(pod.key.namespace, pod.all_labels, cluster.nodes.label_keys):
            if self._is_repelled_by(repulsion):
                cluster.effort.spend(len(pods))
                self._repelling += pods
                for other in pods:
                    self._count(repulsion, other, 1)
        self.rejections.append(self._repelled)
        self.topology_keys = frozenset(self._by_key)
        if self._lacks_namespaces:
            self.reject(Unseen(NAMESPACE, self.pod.key.namespace, nodes=self.cluster.nodes.all))

    def count(self, other: Pod, sign: int) -> None:
        if other.spec.placement.anti_affinity:
            keys = self.cluster.nodes.label_keys
            for repulsion in repulsions_of(other):
                if repulsion.term.topology_key in keys and self._is_repelled_by(repulsion):
                    self._count(repulsion, other, sign)

    def relief(self, priority: int) -> NodeSet:
        return self.nodes_with_lower(self._repelling, priority)

    def _is_repelled_by(self, repulsion: Repulsion) -> bool:
        if (repels := self._repels.get(repulsion)) is None:
            term = Term(self.cluster, *repulsion)
            repels = self._repels[repulsion] = term.selects(self.pod)
            self._lacks_namespaces |= term.lacks_namespaces
        return repels

    def _count(self, repulsion: Repulsion, other: Pod, sign: int) -> None:
        key, nodes = repulsion.term.topology_key, self.cluster.nodes
        if key not in self._by_key:
            self._by_key[key] = Occupied(nodes, key)
            widest = self._repelled.topology_key or key
            self._repelled.topology_key = min(widest, key, key=lambda each: (len(nodes.domains(each)), each))
        self._by_key[key].count(other.node, sign * other.copies)
        if sign > 0:
            self._repelled.nodes |= self._by_key[key].nodes
        else:
            self._repelled.nodes = union(occupied.nodes for occupied in self._by_key.values())
