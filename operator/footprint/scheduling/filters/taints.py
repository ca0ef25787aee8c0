"""Taints and cordons."""

from collections.abc import Hashable
from dataclasses import dataclass

from footprint.core.model import Pod, Taint
from footprint.scheduling.filter import Component, Filter, Rejection


@dataclass(eq=False)
class Tainted(Rejection):
    taint: Taint
    lasting = True


class Taints(Filter):
    order = 20
    run_by = Component.SCHEDULER | Component.KUBELET

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        return pod.spec.placement.tolerations, bool(pod.spec.placement.node_name)

    def prepare(self) -> None:
        placement = self.pod.spec.placement
        untolerated = self.cluster.nodes.untolerated(placement.tolerations, running=bool(placement.node_name))
        for taint in sorted(untolerated, key=lambda taint: (taint.key, taint.value, taint.effect)):
            self.reject(Tainted(taint, nodes=untolerated[taint]))
