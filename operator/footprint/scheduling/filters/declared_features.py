"""The features that a pod needs its node's kubelet to declare."""

from collections.abc import Hashable
from dataclasses import dataclass

from footprint.core.model import Pod
from footprint.core.state.column import NodeSet
from footprint.scheduling.filter import Filter, Rejection, Unmodelled

DECLARES_FEATURES_SINCE = (1, 36)


@dataclass(eq=False)
class FeatureMissing(Rejection):
    feature: str
    lasting = True


class DeclaredFeatures(Filter):
    order = 25

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        return pod.spec.placement.features

    def prepare(self) -> None:
        if self.cluster.settings.version < DECLARES_FEATURES_SINCE:
            return
        nodes = self.cluster.nodes
        # Nothing shows what the kubelet of a node that is yet to come, and like no other, will declare.
        unseen = nodes.flagged("declares nothing yet", lambda node: node.is_simulated and not node.declared_features)
        for feature in self.pod.spec.placement.features:
            self.reject(FeatureMissing(feature, nodes=nodes.all & ~unseen & ~self._declaring(feature)))
            self.reject(Unmodelled((f"whether a new node declares {feature}",), nodes=unseen))

    def _declaring(self, feature: str) -> NodeSet:
        return self.cluster.nodes.flagged(("declares", feature), lambda node: feature in node.declared_features)
