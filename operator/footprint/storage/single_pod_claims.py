"""Claims that are `ReadWriteOncePod`."""

from collections.abc import Hashable
from dataclasses import dataclass

from footprint.core.model import Pod
from footprint.core.state.column import NodeSet
from footprint.scheduling.filter import EVERYWHERE, Filter, Rejection
from footprint.storage.claims import backing_of


@dataclass(eq=False)
class ClaimInUse(Rejection):
    claim: str
    users: int


class SinglePodClaims(Filter):
    order = 70

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        return any(volume.claim for volume in pod.volumes) and (pod.key.namespace, pod.volumes)

    def prepare(self) -> None:
        namespace = self.pod.key.namespace
        self._in_use: dict[str, ClaimInUse] = {}
        self._users: list[Pod] = []
        for volume in self.pod.volumes:
            backing = backing_of(self.cluster, namespace, volume)
            if volume.claim and backing and "ReadWriteOncePod" in backing.spec.access_modes:
                users = self.cluster.pods.using(namespace, volume.claim)
                self._users += users
                nodes = self.cluster.nodes.all if users else 0
                self._in_use[volume.claim] = ClaimInUse(volume.claim, len(users), nodes=nodes)
        self.rejections += self._in_use.values()
        if self._in_use:
            self.is_local, self.topology_keys = False, frozenset({EVERYWHERE})

    def count(self, other: Pod, sign: int) -> None:
        if self._in_use and other.key.namespace == self.pod.key.namespace:
            for claim in self._in_use.keys() & {volume.claim for volume in other.volumes}:
                in_use = self._in_use[claim]
                in_use.users += sign
                in_use.nodes = self.cluster.nodes.all if in_use.users else 0

    def relief(self, priority: int) -> NodeSet:
        return self.nodes_with_lower(self._users, priority)
