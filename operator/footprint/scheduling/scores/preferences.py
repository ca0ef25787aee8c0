"""The affinity terms by which bound pods draw other pods to their domains, or push them away."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from footprint.core.model import Key, Labels, Placement, Pod, PodTerm, Selector
from footprint.core.model.spec import SHAPES_CACHED
from footprint.core.rules import scheduler
from footprint.core.state.changes import Topic
from footprint.core.state.cluster import Cluster
from footprint.core.state.index import Index
from footprint.core.state.pods import ANY_NAMESPACE

_REQUIRED_WEIGHT = 1  # of a required affinity term, which also draws the pods that it selects
_MAX_SIZE = 256  # of one pod's terms. Larger ones are not counted, or its tenant could slow all others.

_Entry = tuple[str, str, str]  # a namespace, and a label's key and value; both are empty for any pod


class Preference(NamedTuple):
    """A term as it is in force, which all replicas of a workload share."""

    namespace: str  # of the pods that have it
    term: PodTerm
    selector: Selector
    weight: int  # negative for anti-affinity
    entries: frozenset[_Entry]  # each pod that it selects is found under one of these


class Preferences(Index):
    """The bound pods, by the namespaces and labels that their terms select."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._by_entry: dict[_Entry, dict[Preference, dict[Key, Pod]]] = {}

    def count_pod(self, pod: Pod, sign: int) -> None:
        for preference in preferences_of(pod):
            for entry in preference.entries:
                having = self._by_entry.setdefault(entry, {})
                pods = having.setdefault(preference, {})
                if sign > 0:
                    pods[pod.key] = pod
                elif pods.pop(pod.key) and not pods:
                    del having[preference]
                if not having:
                    del self._by_entry[entry]
                self.cluster.tracker.changed(_aimed_at(entry[0]))

    def about(self, pod: Pod) -> Iterator[tuple[Preference, Collection[Pod]]]:
        """The terms that may select a pod, each with the bound pods that have it."""
        for scope in (pod.key.namespace, ANY_NAMESPACE):
            self.cluster.tracker.read(_aimed_at(scope))
            for label in (("", ""), *pod.all_labels.items()):
                for preference, pods in self._by_entry.get((scope, *label), {}).items():
                    yield preference, pods.values()


def _aimed_at(namespace: str) -> Topic:
    return Topic("preferring", "*", namespace, "")


def preferences_of(pod: Pod) -> tuple[Preference, ...]:
    placement = pod.spec.placement
    if not (placement.preferred_pods or placement.pod_affinity):
        return ()
    return _preferences(pod.key.namespace, placement, pod.all_labels)


@lru_cache(maxsize=SHAPES_CACHED)
def _preferences(namespace: str, placement: Placement, labels: Labels) -> tuple[Preference, ...]:
    weights: dict[PodTerm, int] = {}  # a term that is written twice counts twice
    for term in (*placement.pod_affinity, *placement.preferred_pods):
        weights[term] = weights.get(term, 0) + (term.weight or _REQUIRED_WEIGHT)
    if sum(map(_size, weights)) > _MAX_SIZE:
        return ()
    return tuple(
        Preference(namespace, term, selector, weight, _entries(namespace, term, selector))
        for term, weight in weights.items()
        if (selector := scheduler.selector_of(term, labels)) is not None
    )


def _size(term: PodTerm) -> int:
    rules = (*(term.selector or ()), *(term.namespace_selector or ()))
    values = sum(1 + len(rule.values) for rule in rules) + len(term.match_label_keys) + len(term.mismatch_label_keys)
    return (len(term.namespaces) or 1) * (values or 1)


def _entries(namespace: str, term: PodTerm, selector: Selector) -> frozenset[_Entry]:
    scopes = (term.namespaces or (namespace,)) if term.namespace_selector is None else (ANY_NAMESPACE,)
    rule = next((rule for rule in selector if rule.operator == "In"), None)
    labels = [(rule.key, value) for value in rule.values] if rule else [("", "")]
    return frozenset((scope, *label) for scope in scopes for label in labels)
