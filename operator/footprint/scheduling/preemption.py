"""Making room for a pod by removing pods of lower priority."""

from collections import Counter
from typing import NamedTuple

from footprint.core.model import Key, Pod
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.core.state.loads import rank_of
from footprint.core.state.nodes import union
from footprint.disruption.records import BUDGET, Budget
from footprint.scheduling.cycle import Cycle
from footprint.scheduling.filter import Doubt
from footprint.scheduling.priority import priority_of, ranks_below

MAX_CANDIDATES = 100  # the scheduler too stops looking, so on a large cluster its choice can differ
_FEW_NODES = 16
_NOT_STARTED = "~"  # sorts after every time

_Harm = tuple[int, int, int, int]


class Preemption(NamedTuple):
    node: str
    victims: tuple[Pod, ...]  # most important first
    broken_budgets: int


class Preemptor:
    """Finds victims for the pods of one cycle."""

    def __init__(self, cycle: Cycle, priority: int) -> None:
        self.cycle, self._cluster, self._priority = cycle, cycle.cluster, priority
        self._lower = ranks_below(self._cluster, priority) - {rank_of(cycle.pod.spec)}  # its class may not be known
        self._tried: dict[str, tuple[_Harm, Preemption] | None] = {}
        # A pod has been placed that may have changed the answer for other nodes. Few nodes are then all tried again.
        # Of many, the earlier answers still give the ranking, and only the chosen one is checked.
        self._is_outdated = False

    def best(self, among: NodeSet) -> Preemption | None:
        """The scheduler's choice of node and victims, where no node can take the pod as it is."""
        if self._is_outdated and len(self._tried) <= _FEW_NODES:
            self._forget()
        candidates = self._candidates(among)
        while True:
            chosen = self._least_harmful(candidates)
            if not self._is_outdated or (chosen and self._on_node(chosen.node) == chosen):
                break
            if chosen:
                del self._tried[chosen.node]
            else:
                self._forget()
        if chosen:
            del self._tried[chosen.node]
            self._is_outdated = not self.cycle.is_local
        return chosen

    def _forget(self) -> None:
        self._tried, self._is_outdated = {}, False

    def _least_harmful(self, candidates: NodeSet) -> Preemption | None:
        found: list[tuple[_Harm, Preemption]] = []
        for node in self._cluster.nodes.sorted_names(candidates):
            if len(found) == MAX_CANDIDATES:
                break
            if node not in self._tried:
                preemption = self._on_node(node)
                self._tried[node] = preemption and (self._harm(preemption), preemption)
            found += filter(None, [self._tried[node]])
        least = min((harm for harm, _ in found), default=None)
        return max((item for harm, item in found if harm == least), key=_earliest_start, default=None)

    def _candidates(self, among: NodeSet) -> NodeSet:
        candidates = among & self.cycle.allowed if self._lower else 0
        for each in self.cycle.filters:
            rejected = union(item.nodes for item in each.rejections if not isinstance(item, Doubt))
            if candidates & rejected:
                candidates &= ~rejected | each.relief(self._priority)
        return candidates

    def _on_node(self, node: str) -> Preemption | None:
        """Removes every pod of lower priority, and puts back those that still fit, most important first."""
        cycle = self.cycle
        lower = [pod for pod in self._cluster.loads.on(node).pods.values() if rank_of(pod.spec) in self._lower]
        lower.sort(key=self._importance)
        for pod in lower:
            cycle.count(pod, -1)
        victims = list[Pod]() if cycle.passes(node) else lower
        protected = _breaking_budgets(self._cluster, lower) if not victims else set()
        for pod in sorted(lower, key=lambda pod: pod.key not in protected) if not victims else ():
            cycle.count(pod, 1)
            if not cycle.passes(node):
                cycle.count(pod, -1)
                victims.append(pod)
        for pod in victims:
            cycle.count(pod, 1)
        if victims is lower or not victims:
            return None
        victims.sort(key=self._importance)
        return Preemption(node, tuple(victims), sum(pod.key in protected for pod in victims))

    def _priority_of(self, pod: Pod) -> int:
        return priority_of(self._cluster, pod.spec).value or 0

    def _importance(self, pod: Pod) -> tuple[int, str, Key]:
        return -self._priority_of(pod), pod.started or _NOT_STARTED, pod.key

    def _harm(self, preemption: Preemption) -> _Harm:
        priorities = [self._priority_of(pod) for pod in preemption.victims]
        return preemption.broken_budgets, priorities[0], sum(priorities) + 2**31 * len(priorities), len(priorities)


def _earliest_start(preemption: Preemption) -> str:
    """Returns the earliest start time among the victims of the highest priority."""
    return preemption.victims[0].started or _NOT_STARTED


def _breaking_budgets(cluster: Cluster, pods: list[Pod]) -> set[Key]:
    """Those of the pods whose removal, in this order, would be more than some PodDisruptionBudget allows."""
    breaking, removed = set(), Counter[Key]()
    budgets = {name: cluster.objects(Budget, BUDGET, name) for name in {pod.key.namespace for pod in pods}}
    for pod in pods:
        for budget in budgets[pod.key.namespace] if pod.all_labels else ():
            is_covered = budget.selector and scheduler.matches(budget.selector, pod.all_labels)
            if is_covered and budget.disruptions_allowed is not None and pod.key.name not in budget.disrupted_pods:
                removed[budget.key] += 1
                if removed[budget.key] > budget.disruptions_allowed:
                    breaking.add(pod.key)
    return breaking
