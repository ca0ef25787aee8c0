"""What keeps us from saying that a pod fits: rules that are not modelled, and pods that are not seen."""

from collections.abc import Hashable
from dataclasses import dataclass

from footprint.core.model import Placement, Pod, PodTerm, Spread
from footprint.kinds.apps import POD
from footprint.kinds.labels import VARYING_LABELS
from footprint.scheduling.filter import Component, Doubt, Filter, Unmodelled, Unseen


@dataclass(eq=False)
class UnreadablePods(Doubt):
    """The nodes hold pods that cannot be read."""


@dataclass(eq=False)
class OtherNamespacesUnseen(Doubt):
    """Only the pods of some namespaces are known."""


def selected_keys(placement: Placement) -> set[str]:
    """The keys of the pod labels that a pod's own affinity and spread go by."""
    terms = (*placement.pod_affinity, *placement.anti_affinity)
    keys = {key for term in terms for key in term.mismatch_label_keys}
    rules: tuple[PodTerm | Spread, ...] = (*terms, *placement.spread)
    for rule in rules:
        keys.update(rule.match_label_keys, (requirement.key for requirement in rule.selector or ()))
    return keys


class Unknowns(Filter):
    order = 140
    run_by = Component.SCHEDULER | Component.KUBELET

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        return pod.spec.placement, pod.labels, bool(pod.uid)

    def prepare(self) -> None:
        cluster, placement, everywhere = self.cluster, self.pod.spec.placement, self.cluster.nodes.all
        unmodelled = () if placement.node_name else placement.unmodelled
        if not (self.pod.uid or placement.node_name):
            varying = VARYING_LABELS.intersection(selected_keys(placement)) - self.pod.all_labels.keys()
            unmodelled += tuple(f"a rule on the label {key}, which differs for each pod" for key in sorted(varying))
        if unmodelled:
            self.reject(Unmodelled(unmodelled, nodes=everywhere))
        if cluster.unlisted(POD):
            self.reject(Unseen(POD, nodes=everywhere))
        if not cluster.all_pods_known:
            self.reject(OtherNamespacesUnseen(nodes=everywhere))
        self.reject(UnreadablePods(nodes=cluster.nodes.set_of(cluster.loads.with_unreadable_pods())))
