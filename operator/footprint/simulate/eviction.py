"""The eviction API, and the disruption controller that it goes by."""

from collections.abc import Container, Iterable

from footprint.core.model import Key, Pod
from footprint.core.rules import scheduler
from footprint.disruption.records import BUDGET, Budget
from footprint.disruption.rules import WITHOUT_SCALE, desired_healthy, needs_replica_counts
from footprint.kinds.apps import POD
from footprint.simulate.controllers.base import Controller
from footprint.simulate.play import Play


class Evictions:
    """Evicts pods as far as their PodDisruptionBudgets allow."""

    def __init__(self, play: Play) -> None:
        self._play = play
        self._unseen: dict[Key, int] = {}  # by budget: how many more pods its status calls healthy than we see

    def calibrate(self, namespaces: Iterable[str], changed: Container[Key]) -> None:
        """Compares the budgets' status with the pods that we see. Call it before any pod is touched."""
        for budget in (each for name in namespaces for each in self._play.cluster.objects(Budget, BUDGET, name)):
            stated, controllers = budget.disruptions_allowed, self._controllers(budget)
            if stated is not None and not any(each.workload in changed for each in controllers):
                self._unseen[budget.key] = stated - self.allowed(budget)

    def refusing(self, pod: Pod) -> list[Budget]:
        """The budgets that would refuse a pod's eviction now. None guards a pod that is still Pending."""
        budgets = [] if pod.pending or not pod.accepted else self.budgets_of(pod)
        return budgets if len(budgets) > 1 or (budgets and not self._permits(budgets[0], pod)) else []

    def budgets_of(self, pod: Pod) -> list[Budget]:
        budgets = self._play.cluster.objects(Budget, BUDGET, pod.key.namespace)
        return [budget for budget in budgets if scheduler.matches(budget.selector, pod.all_labels)]

    def allowed(self, budget: Budget) -> int:
        healthy, desired = self._health(budget)
        return 0 if desired is None else max(healthy - desired, 0)

    def _permits(self, budget: Budget, pod: Pod) -> bool:
        """A pod that is not ready goes without using the budget, as long as that is not broken already."""
        healthy, desired = self._health(budget)
        if not self._play.is_ready(pod) and (budget.always_allows_unready or (desired and healthy >= desired)):
            return True
        return desired is not None and healthy > desired

    def _health(self, budget: Budget) -> tuple[int, int | None]:
        """How many of a budget's pods are ready, and how many must be. None where it allows nothing."""
        healthy, expected, has_scale = self._unseen.get(budget.key, 0), 0, True
        for controller in self._controllers(budget):
            self._play.cluster.effort.spend(3 * len(controller.pods))
            pods = [pod for pod in controller.pods.values() if scheduler.matches(budget.selector, pod.all_labels)]
            healthy += sum(map(self._play.is_ready, pods))
            if pods and controller.workload[:2] != POD.id:
                expected += controller.wanted
                has_scale &= controller.workload[:2] not in WITHOUT_SCALE
        if needs_replica_counts(budget) and not (expected and has_scale):
            return healthy, None
        return healthy, desired_healthy(budget, expected)

    def _controllers(self, budget: Budget) -> list[Controller]:
        play, namespace = self._play, budget.key.namespace
        for pod in sorted(play.cluster.pods.matching(namespace, budget.selector), key=lambda pod: pod.key):
            play.controller_of(pod)
        return [
            controller
            for workload, controllers in play.controllers.items()
            if workload.namespace == namespace
            for controller in controllers
            if any(scheduler.matches(budget.selector, pod.all_labels) for pod in controller.pods.values())
        ]
