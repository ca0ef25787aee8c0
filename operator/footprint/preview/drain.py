"""What would hold up the drain of some nodes, and what would be lost with them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from footprint.api.reasons import Problem
from footprint.checks.planning import blocked_drain, eviction_problems
from footprint.model import Budget, Key, Pod
from footprint.rules import scheduler
from footprint.rules.budget import disruptions_allowed
from footprint.simulate.nodes import is_tied_to_node
from footprint.state.catalog import BUDGET
from footprint.state.cluster import Cluster
from footprint.state.grouping import view_of
from footprint.state.view import View


class Drain:
    """Works out what a drain of some nodes would run into.

    Make it before the nodes are removed. As `kubectl drain` does, it leaves static pods and DaemonSets alone.
    """

    def __init__(self, cluster: Cluster, nodes: Sequence[str]) -> None:
        self._cluster = cluster
        bound = (pod for name in nodes for pod in cluster.loads.on(name).pods.values())
        evicted = (pod for pod in bound if not is_tied_to_node(pod) and not pod.terminating)
        self._evicted = {pod: cluster.ownership.top(pod.key) for pod in sorted(evicted, key=lambda pod: pod.key)}
        self._views = {
            namespace: list(filter(None, (view_of(cluster, top) for top in cluster.namespace(namespace).tops)))
            for namespace in {pod.key.namespace for pod in self._evicted}
        }

    def budgets(self) -> list[Budget]:
        """Returns the PodDisruptionBudgets of the namespaces concerned, as the cluster has them now."""
        return [budget for namespace in self._views for budget in self._cluster.objects(Budget, BUDGET, namespace)]

    def problems(self, budgets: Sequence[Budget], lost: Mapping[Key, int]) -> dict[Key, list[Problem]]:
        """Returns what would block the drain or be lost in it, by workload.

        `lost` says how many pods each would not get back.
        """
        found: defaultdict[Key, list[Problem]] = defaultdict(list)
        covering: defaultdict[Pod, list[str]] = defaultdict(list)
        for budget in budgets:
            # The API server evicts a pod that has not started whatever its budget says.
            pods = [pod for pod in self._evicted if pod.accepted and _covers(budget, pod)]
            for pod in pods:
                covering[pod].append(budget.key.name)
            workloads = Counter(self._evicted[pod] for pod in pods)
            stay_away = sum(min(lost.get(key, 0), count) for key, count in workloads.items())
            if pods and (blocked := blocked_drain(budget, self._allowed(budget), len(pods), stay_away)):
                for key in workloads:
                    found[key].append(blocked)
        for pod, key in self._evicted.items():
            found[key] += eviction_problems(pod, key, covering[pod])
        return found

    def _allowed(self, budget: Budget) -> int:
        allowed = budget.disruptions_allowed
        return _allowed_by_spec(budget, self._views[budget.key.namespace]) if allowed is None else allowed


def _covers(budget: Budget, pod: Pod) -> bool:
    return pod.key.namespace == budget.key.namespace and scheduler.matches(budget.selector, pod.all_labels)


def _allowed_by_spec(budget: Budget, views: list[View]) -> int:
    """Returns how many evictions a budget with no status allows. Every pod on a node is taken to be ready."""
    expected = healthy = 0
    for group in (group for view in views for group in view.groups):
        if pods := [pod for pod in group.pods if _covers(budget, pod)]:
            expected += group.count
            healthy += sum(pod.accepted and not pod.terminating for pod in pods)
    return disruptions_allowed(budget, expected, healthy)
