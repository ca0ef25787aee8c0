"""Keeping a number of like pods. This serves ReplicaSets, and every kind that has no controller of its own here."""

import heapq
from collections import Counter
from collections.abc import Collection

from footprint.core.model import Key, Pod
from footprint.simulate.controllers.base import Controller


class ReplicaSetController(Controller):
    """Pods of a former template all go before any new one comes."""

    def sync(self) -> None:
        self.resize(self.old, 0, self.predecessor)
        if len(self.pods) == len(self.new) or not (self.is_updating or self._awaits_leavers):
            self.resize(self.new, self.wanted, self.successor)

    @property
    def _awaits_leavers(self) -> bool:
        workload = self.group.workload
        return bool(
            workload and workload.plan.pod_replacement != "WhenTerminating" and workload.key.kind != "Deployment"
        )

    def resize(self, keys: Collection[Key], size: int, template: Pod) -> None:
        """Deletes the pods of one template beyond `size`, or makes some of those that it lacks."""
        if len(keys) > size:
            for pod in self._first_to_go([self.pods[key] for key in keys], len(keys) - size):
                self.play.delete(pod)
        elif len(keys) < size:
            for _ in range(self.batch(size - len(keys))):
                if not self.create(template, is_outdated=keys is self.old):
                    break

    def _first_to_go(self, pods: list[Pod], count: int) -> list[Pod]:
        """The pods that a ReplicaSet gives up first.

        Those are the ones with no node, then not ready, then cheapest to delete, and then on the node with the most
        pods of the workload. After that it goes by age so coarsely that the choice is as good as random.
        """
        self.play.cluster.effort.spend(len(self.pods))
        chance, on_node = self.play.chance, Counter(pod.node for pod in self.pods.values() if not pod.terminating)

        def rank(pod: Pod) -> tuple[bool, bool, int, int, float]:
            luck = chance.random() if chance else 0
            return bool(pod.node), pod.key not in self.unready, pod.leaving.deletion_cost, -on_node[pod.node], luck

        return heapq.nsmallest(count, reversed(pods), key=rank)
