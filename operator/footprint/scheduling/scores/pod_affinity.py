"""InterPodAffinity: the pod's preferred terms about bound pods, and the bound pods' terms about it."""

from itertools import islice

from footprint.core.model import Pod
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.scheduling.scores.preferences import Preference, Preferences, preferences_of
from footprint.scheduling.scores.score import FULL_MARKS, Score, Tiers, TooCostlyError, plus, rescaled
from footprint.scheduling.tally import Tally
from footprint.scheduling.terms import Term

# Bound pods' terms may be any tenant's, so they have limits of their own and cost this workload none of its budget.
_MAX_OTHERS_TERMS = 64
_MAX_OTHERS_PODS = 10_000


class PreferredPods(Score):
    weight = 2

    def __init__(self, cluster: Cluster, pod: Pod) -> None:
        self._cluster, self._pod = cluster, pod
        self._by_key: dict[str, Tally] = {}
        self._selects_it: dict[Preference, bool] = {}
        others = list(islice(cluster.index(Preferences).about(pod), _MAX_OTHERS_TERMS + 1))
        selecting = [(preference, pods) for preference, pods in others if self._is_selected_by(preference)]
        if len(others) > _MAX_OTHERS_TERMS or sum(len(pods) for _, pods in selecting) > _MAX_OTHERS_PODS:
            raise TooCostlyError
        self._own = [(Term.of(cluster, pod, term), term.weight) for term in pod.spec.placement.preferred_pods]
        for term, weight in self._own:
            self._tally(term.topology_key).add_pods(term.bound_pods(), weight)
        for preference, pods in selecting:
            self._tally(preference.term.topology_key).add_pods(pods, preference.weight)

    def count(self, other: Pod, sign: int) -> None:
        for term, weight in self._own:
            if term.selects(other):
                self._tally(term.topology_key).add(other.node, sign * other.copies * weight)
        for preference in preferences_of(other):
            if self._is_selected_by(preference):
                self._tally(preference.term.topology_key).add(other.node, sign * other.copies * preference.weight)

    def tiers(self, nodes: NodeSet) -> Tiers:
        self._cluster.effort.spend(4 * len(self._own))
        tiers = {0: nodes}
        for tally in self._by_key.values():
            tiers = plus(tiers, tally.nodes_by_number.items())
        least, span = min(tiers), max(tiers) - min(tiers)
        return rescaled(tiers, lambda points: int(FULL_MARKS * ((points - least) / span))) if span else {0: nodes}

    def _is_selected_by(self, preference: Preference) -> bool:
        if preference not in self._selects_it:
            term = Term(self._cluster, preference.namespace, preference.term, preference.selector)
            self._selects_it[preference] = term.selects(self._pod)
        return self._selects_it[preference]

    def _tally(self, key: str) -> Tally:
        if key not in self._by_key:
            self._by_key[key] = Tally(self._cluster.nodes, key)
        return self._by_key[key]
