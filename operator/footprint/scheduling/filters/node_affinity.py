"""`nodeName`, `nodeSelector` and required node affinity."""

from collections.abc import Hashable
from dataclasses import dataclass

from footprint.core.model import Pod
from footprint.scheduling.filter import Component, Filter, Rejection


@dataclass(eq=False)
class OtherNodeNamed(Rejection):
    name: str
    lasting = True


@dataclass(eq=False)
class LabelMissing(Rejection):
    key: str
    value: str
    lasting = True


@dataclass(eq=False)
class NodeAffinityUnmet(Rejection):
    lasting = True


class NodeAffinity(Filter):
    order = 10
    run_by = Component.SCHEDULER | Component.KUBELET

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        placement = pod.spec.placement
        rules = (placement.node_name, placement.selector, placement.affinity)
        return rules if rules != ("", {}, None) else None

    def prepare(self) -> None:
        nodes, placement = self.cluster.nodes, self.pod.spec.placement
        if name := placement.node_name:
            self.reject(OtherNodeNamed(name, nodes=nodes.all & ~nodes.bit(name)))
        for key, value in sorted(placement.selector.items()):
            self.reject(LabelMissing(key, value, nodes=nodes.all & ~nodes.domains(key).get(value, 0)))
        self.reject(NodeAffinityUnmet(nodes=nodes.all & ~nodes.matching_any(placement.affinity)))
