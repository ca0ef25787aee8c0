"""Which pods an affinity or anti-affinity term selects, and where they are."""

from collections import Counter
from collections.abc import Iterator

from footprint.core.model import Namespace, Pod, PodTerm, Selector
from footprint.core.model.context import NAMESPACE_NAME_LABEL
from footprint.core.model.kind import NAMESPACE
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import NodeIndex
from footprint.core.state.pods import ANY_NAMESPACE


class Term:
    """A term of some pod in `namespace`, with the selector that is in force for that pod."""

    def __init__(self, cluster: Cluster, namespace: str, term: PodTerm, selector: Selector | None) -> None:
        self._cluster, self._selector, self._namespace_selector = cluster, selector, term.namespace_selector
        self._namespaces = set(term.namespaces or ([namespace] if term.namespace_selector is None else []))
        self._own_namespace, self.topology_key = namespace, term.topology_key
        self.lacks_namespaces = False  # the answer went by the labels of a Namespace that may not be read

    @classmethod
    def of(cls, cluster: Cluster, pod: Pod, term: PodTerm) -> "Term":
        return cls(cluster, pod.key.namespace, term, scheduler.selector_of(term, pod.all_labels))

    def selects(self, pod: Pod) -> bool:
        return scheduler.matches(self._selector, pod.all_labels) and self._looks_in(pod.key.namespace)

    def bound_pods(self) -> Iterator[Pod]:
        scopes = self._namespaces if self._namespace_selector is None else [ANY_NAMESPACE]
        pods = (pod for scope in scopes for pod in self._cluster.pods.matching(scope, self._selector))
        return (pod for pod in pods if self._looks_in(pod.key.namespace))

    def _looks_in(self, namespace: str) -> bool:
        if namespace in self._namespaces or self._namespace_selector == ():
            return True
        if self._namespace_selector is None:
            return False
        if found := self._cluster.find(Namespace, NAMESPACE, namespace):
            return scheduler.matches(self._namespace_selector, found.labels)
        if not needs_labels(self._namespace_selector):
            return scheduler.matches(self._namespace_selector, {NAMESPACE_NAME_LABEL: namespace})
        self.lacks_namespaces |= bool(self._cluster.gaps(NAMESPACE, name=namespace))
        return namespace == self._own_namespace  # files seldom hold Namespaces; the report says what was assumed


def needs_labels(namespace_selector: Selector | None) -> bool:
    """Whether a namespace selector goes by more than the name."""
    return any(rule.key != NAMESPACE_NAME_LABEL for rule in namespace_selector or ())


class Occupied:
    """The domains of one topology key that hold some pods. A node without the key is in no domain."""

    def __init__(self, nodes: NodeIndex, topology_key: str) -> None:
        self._index, self._key, self._domains = nodes, topology_key, nodes.domains(topology_key)
        self._pods: Counter[str] = Counter()
        self.nodes: NodeSet = 0

    def count(self, node: str, pods: int) -> None:
        if (value := self._index.label(node, self._key)) is not None:
            before = self._pods[value]
            self._pods[value] += pods
            if not before or not self._pods[value]:
                self.nodes ^= self._domains[value]
