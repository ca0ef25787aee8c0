"""The kubelet's own count of resources, for a pod that names its node."""

from collections.abc import Hashable, Mapping

from footprint.core.model import Pod
from footprint.core.rules import kubelet, resize, scheduler
from footprint.scheduling.filter import Component
from footprint.scheduling.filters.resources import Insufficient, NodeResources, TooSmall


class KubeletResources(NodeResources):
    order = 40
    run_by = Component.KUBELET

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        return pod

    def prepare(self) -> None:
        self._shortages, self._free, self._left_to_devices = [], {}, {}
        if node := self.cluster.nodes.get(self.pod.spec.placement.node_name):
            bit, used = self.cluster.nodes.bit(node.key.name), self.used_on(node.key.name)
            for resource, need in sorted(kubelet.need_of(self.pod.spec, node).items()):
                offered = node.allocatable.get(resource, 0)
                self.reject(TooSmall(resource, need, nodes=bit * (offered < need)))
                is_short = offered - used.get(resource, 0) < need
                self._shortages.append(Insufficient(resource, need, nodes=bit * is_short))
        self.rejections += self._shortages

    def taken_by(self, other: Pod) -> Mapping[str, int]:
        return scheduler.need_of(resize.allocated_view(other))

    def used_on(self, node: str) -> Mapping[str, int]:
        return kubelet.used_before(self.pod, self.cluster.loads.on(node).pods.values())
