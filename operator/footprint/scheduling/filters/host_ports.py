"""Host ports, each of which only one pod on a node can use."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

from footprint.core.model import HostPort, Pod
from footprint.core.rules import kubelet, scheduler
from footprint.core.state.column import NodeSet
from footprint.scheduling.filter import Component, Filter, Rejection


@dataclass(eq=False)
class PortInUse(Rejection):
    ports: set[int]  # all that the pod wants


class HostPorts(Filter):
    order = 50
    run_by = Component.SCHEDULER | Component.KUBELET

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        return pod.spec.host_ports and (pod.spec.host_ports, pod.node and pod.key)

    def prepare(self) -> None:
        self._wanted: dict[tuple[int, str], list[HostPort]] = {}
        for port in self._ports_of(self.pod):
            self._wanted.setdefault((port.port, port.protocol), []).append(port)
        self._in_use = PortInUse({port for port, _ in self._wanted})
        self._users: Counter[str] = Counter()  # by node
        self._others = {pod.key: pod for same in self._wanted.values() for pod in self.cluster.pods.with_port(same[0])}
        for other in self._others.values():
            if not kubelet.comes_later(other, self.pod):
                self.count(other, 1)
        self.rejections.append(self._in_use)

    def count(self, other: Pod, sign: int) -> None:
        clashing = any(
            scheduler.ports_clash(ours, theirs)
            for theirs in self._ports_of(other)
            for ours in self._wanted.get((theirs.port, theirs.protocol), ())
        )
        if clashing:
            self._users[other.node] += sign
            bit, in_use = self.cluster.nodes.bit(other.node), self._in_use
            in_use.nodes = in_use.nodes | bit if self._users[other.node] else in_use.nodes & ~bit

    def room(self, node: str) -> int:
        return 1 if self._wanted else super().room(node)

    def relief(self, priority: int) -> NodeSet:
        return self.nodes_with_lower(self._others.values(), priority)

    def _ports_of(self, pod: Pod) -> tuple[HostPort, ...]:
        return scheduler.with_known_ports(pod.spec, self.cluster.settings.version).host_ports
