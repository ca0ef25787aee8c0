"""The bound pods, indexed by their labels, their anti-affinity, their host ports and their claims."""

from collections.abc import Collection, Iterable, Iterator, KeysView
from functools import lru_cache
from typing import NamedTuple, TypeVar

from footprint.core.effort import Effort
from footprint.core.model import HostPort, Key, Labels, Placement, Pod, PodTerm, Requirement, Selector
from footprint.core.model.pod import PER_POD_LABELS
from footprint.core.model.spec import SHAPES_CACHED
from footprint.core.rules import scheduler
from footprint.core.state.changes import ROOM, Topic
from footprint.core.state.tracker import Tracker

K = TypeVar("K")
V = TypeVar("V")
Pods = dict[Key, Pod]

ANY_NAMESPACE = "*"
_MAX_INDEXED_KEYS = 256  # selectors on further keys look at every label set of a namespace


class Repulsion(NamedTuple):
    """An anti-affinity term as it is in force, which all replicas of a workload share."""

    namespace: str  # of the pods that have it
    term: PodTerm
    selector: Selector


def _put(index: dict[K, dict[V, Pod]], where: K, key: V, pod: Pod, sign: int) -> bool:
    """Adds an entry or removes it. Returns whether it was the first or the last there."""
    entries = index.setdefault(where, {})
    if sign > 0:
        entries[key] = pod
        return len(entries) == 1
    del entries[key]
    if not entries:
        del index[where]
    return not entries


@lru_cache(maxsize=1024)
def _labelled(namespace: str, key: str = "", value: str = "") -> Topic:
    return Topic("labelled", "*", namespace, key and f"{key}={value}")


@lru_cache(maxsize=1024)
def _repelling(namespace: str, key: str, value: str | None = None) -> Topic:
    """Returns the topic of the anti-affinity terms that select by a label.

    With no value, the topic is which keys are in use.
    """
    return Topic("repelling", "*", namespace, key if value is None else f"{key}={value}")


def _using(namespace: str, claim: str) -> Topic:
    return Topic("using", "*", namespace, claim)


def _anchors(selector: Selector) -> list[Requirement]:
    """The requirements that an index can look up, since they list the values that match."""
    return [rule for rule in selector if rule.operator == "In"]


class PodIndex:
    def __init__(self, tracker: Tracker, effort: Effort) -> None:
        self._tracker, self._effort = tracker, effort
        self._by_labels: dict[str, dict[Labels, Pods]] = {}  # by namespace
        # Only the keys that some selector has asked for, so that labels which differ for every pod cost nothing.
        self._indexed_keys: set[str] = set()
        self._label_sets: dict[tuple[str, str], dict[str, set[Labels]]] = {}  # by key and value, then namespace
        self._repulsions: dict[Repulsion, Pods] = {}
        # By the namespace, label key and label value that they select, and then by topology key.
        self._repulsions_by_label: dict[str, dict[str, dict[str, dict[str, set[Repulsion]]]]] = {}
        self._by_port: dict[tuple[int, str], Pods] = {}
        self._by_claim: dict[tuple[str, str], Pods] = {}

    def count(self, pod: Pod, sign: int) -> None:
        """Adds a bound pod, or with a sign of -1 removes it."""
        namespace, spec = pod.key.namespace, pod.spec
        self._count_labels(pod, sign)
        for repulsion in repulsions_of(pod) if spec.placement.anti_affinity else ():
            self._count_repulsion(repulsion, pod, sign)
        for port in {(port.port, port.protocol) for port in spec.host_ports} if spec.host_ports else ():
            _put(self._by_port, port, pod.key, pod, sign)
        for claim in {volume.claim for volume in pod.volumes} if pod.volumes else ():
            _put(self._by_claim, (namespace, claim), pod.key, pod, sign)
            self._tracker.changed(_using(namespace, claim))

    def _count_labels(self, pod: Pod, sign: int) -> None:
        namespace, labels = pod.key.namespace, pod.labels
        label_sets = self._by_labels.setdefault(namespace, {})
        is_first_or_last = _put(label_sets, labels, pod.key, pod, sign)
        if not label_sets:
            del self._by_labels[namespace]
        for scope in (namespace, ANY_NAMESPACE):
            self._tracker.changed(_labelled(scope))
        for key in self._indexed_keys.intersection(labels):
            if is_first_or_last:
                self._index_label(namespace, labels, key, sign)
            for scope in (namespace, ANY_NAMESPACE):
                self._tracker.changed(_labelled(scope, key, labels[key]))

    def _index_label(self, namespace: str, labels: Labels, key: str, sign: int) -> None:
        namespaces = self._label_sets.setdefault((key, labels[key]), {})
        label_sets = namespaces.setdefault(namespace, set())
        (label_sets.add if sign > 0 else label_sets.discard)(labels)
        if not label_sets:
            del namespaces[namespace]
        if not namespaces:
            del self._label_sets[key, labels[key]]

    def _count_repulsion(self, repulsion: Repulsion, pod: Pod, sign: int) -> None:
        is_first_or_last = _put(self._repulsions, repulsion, pod.key, pod, sign)
        term, anchors = repulsion.term, _anchors(repulsion.selector)
        key, values = (anchors[0].key, anchors[0].values) if anchors else ("", ("",))
        is_open = term.namespace_selector is not None
        for namespace in {ANY_NAMESPACE} if is_open else set(term.namespaces or (repulsion.namespace,)):
            for value in set(values):
                self._tracker.changed(_repelling(namespace, key, value))
                if is_first_or_last:
                    self._index_repulsion(repulsion, namespace, key, value, sign)

    def _index_repulsion(self, repulsion: Repulsion, namespace: str, key: str, value: str, sign: int) -> None:
        keys = self._repulsions_by_label.setdefault(namespace, {})
        if key not in keys:
            self._tracker.changed(_repelling(namespace, ""))
        values = keys.setdefault(key, {})
        by_topology, topology_key = values.setdefault(value, {}), repulsion.term.topology_key
        repulsions = by_topology.setdefault(topology_key, set())
        (repulsions.add if sign > 0 else repulsions.discard)(repulsion)
        if not repulsions:
            del by_topology[topology_key]
        if not by_topology:
            del values[value]
        if not values:
            del keys[key]
        if not keys:
            del self._repulsions_by_label[namespace]

    def matching(self, namespace: str, selector: Selector | None) -> Iterator[Pod]:
        """The bound pods of a namespace, or of ANY_NAMESPACE, that a selector matches."""
        if selector is None:
            return
        common = tuple(rule for rule in selector if rule.key not in PER_POD_LABELS)
        own = tuple(rule for rule in selector if rule.key in PER_POD_LABELS)
        candidates = self._candidates(namespace, common)
        self._effort.spend(len(candidates) * (1 + len(common)))
        for found_in, labels in candidates:
            if scheduler.matches(common, labels):
                pods = self._by_labels[found_in][labels].values()
                self._effort.spend(len(pods) * (3 + len(own)))
                yield from (pod for pod in pods if scheduler.matches(own, dict(pod.own_labels))) if own else pods

    def _candidates(self, namespace: str, selector: Selector) -> list[tuple[str, Labels]]:
        """The label sets that meet the selector's narrowest requirement, each with its namespace."""
        options = [(rule, self._with_value(namespace, rule)) for rule in _anchors(selector) if self._indexes(rule.key)]
        if not options:
            self._tracker.read(_labelled(namespace))
            names = self._by_labels if namespace == ANY_NAMESPACE else [namespace]
            return [(name, labels) for name in names for labels in self._by_labels.get(name, ())]
        rule, found = min(options, key=lambda option: sum(len(label_sets) for _, label_sets in option[1]))
        for value in rule.values:
            self._tracker.read(_labelled(namespace, rule.key, value))
        return [(name, labels) for name, label_sets in found for labels in label_sets]

    def _with_value(self, namespace: str, rule: Requirement) -> list[tuple[str, set[Labels]]]:
        by_value = [self._label_sets.get((rule.key, value), {}) for value in set(rule.values)]
        if namespace == ANY_NAMESPACE:
            return [item for namespaces in by_value for item in namespaces.items()]
        return [(namespace, namespaces[namespace]) for namespaces in by_value if namespace in namespaces]

    def _indexes(self, key: str) -> bool:
        """Starts to index a label key, if there is room for another."""
        if key not in self._indexed_keys and len(self._indexed_keys) < _MAX_INDEXED_KEYS:
            self._indexed_keys.add(key)
            for namespace, label_sets in self._by_labels.items():
                for labels in label_sets:
                    if key in labels:
                        self._index_label(namespace, labels, key, 1)
        return key in self._indexed_keys

    def repelling_keys(self, namespace: str) -> set[str]:
        """The label keys by which bound pods' anti-affinity picks out the pods of a namespace."""
        for scope in (namespace, ANY_NAMESPACE):
            self._tracker.read(_repelling(scope, ""))
        return {key for scope in (namespace, ANY_NAMESPACE) for key in self._repulsions_by_label.get(scope, ())}

    def repelling(
        self, namespace: str, labels: Labels, topology_keys: KeysView[str]
    ) -> Iterator[tuple[Repulsion, Collection[Pod]]]:
        """The anti-affinity terms on these topology keys that may match a pod, each with the pods that have it."""
        for scope in (namespace, ANY_NAMESPACE):
            self._tracker.read(_repelling(scope, ""))
            keys = self._repulsions_by_label.get(scope, {})
            for key, value in (("", ""), *labels.items()):
                if key in keys:
                    self._tracker.read(_repelling(scope, key, value))
                    by_topology = keys[key].get(value, {})
                    for topology_key in by_topology.keys() & topology_keys:
                        self._effort.spend(5 * len(by_topology[topology_key]))
                        yield from ((each, self._repulsions[each].values()) for each in by_topology[topology_key])

    def with_port(self, port: HostPort) -> Iterable[Pod]:
        """The bound pods that have a host port of this number and protocol, on any address."""
        self._tracker.read(ROOM)
        return self._by_port.get((port.port, port.protocol), {}).values()

    def using(self, namespace: str, claim: str) -> Collection[Pod]:
        """The bound pods that mount a claim."""
        self._tracker.read(_using(namespace, claim))
        return self._by_claim.get((namespace, claim), {}).values()


def repulsions_of(pod: Pod) -> frozenset[Repulsion]:
    return _repulsions(pod.key.namespace, pod.spec.placement, pod.all_labels)


@lru_cache(maxsize=SHAPES_CACHED)
def _repulsions(namespace: str, placement: Placement, labels: Labels) -> frozenset[Repulsion]:
    selectors = ((term, scheduler.selector_of(term, labels)) for term in placement.anti_affinity)
    return frozenset(Repulsion(namespace, term, selector) for term, selector in selectors if selector is not None)
