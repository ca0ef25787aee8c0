"""What would hold up the drain of some nodes, and what would be lost with them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from footprint.api.reasons import Problem
from footprint.autoscaling.nodes.new_nodes import is_tied_to_node, unplaced_beside
from footprint.core.model import Key, Pod
from footprint.core.model.context import CORDON
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.disruption.findings import blocked_drain, eviction_problems, failed_job
from footprint.disruption.records import BUDGET, Budget
from footprint.disruption.rules import WITHOUT_SCALE, disruptions_allowed, needs_replica_counts
from footprint.kueue.status import admitted_view
from footprint.workloads.demands import wanted_by
from footprint.workloads.grouping import view_of
from footprint.workloads.view import View


class Afterwards(NamedTuple):
    """One workload, once the nodes are gone and all else that is proposed is done."""

    wanted: int
    runnable: int
    lost: int  # how many fewer pods can run than before


class Drain:
    """Works out what a drain of some nodes would run into.

    Make it before the nodes are removed. As `kubectl drain` does, it leaves static pods and DaemonSets alone. Whatever
    else is proposed is taken to be done first.
    """

    def __init__(self, cluster: Cluster, nodes: Sequence[str]) -> None:
        self._cluster, self._nodes = cluster, [cluster.nodes[name] for name in nodes]
        bound = (pod for name in nodes for pod in cluster.loads.on(name).pods.values())
        evicted = (pod for pod in bound if not is_tied_to_node(pod) and not pod.terminating)
        self._evicted = {pod: cluster.ownership.top(pod.key) for pod in sorted(evicted, key=lambda pod: pod.key)}
        self._views = {
            namespace: list(filter(None, (view_of(cluster, top) for top in cluster.namespace(namespace).tops)))
            for namespace in {pod.key.namespace for pod in self._evicted}
        }
        self._former = {budget.key: budget for budget in self._current_budgets()}
        self._budgets: list[Budget] = []
        self._held_by_spread: Counter[Key] = Counter()

    def observe(self) -> None:
        """Reads the cluster as the proposal leaves it, before the evicted pods are placed again."""
        cluster, self._budgets = self._cluster, self._current_budgets()
        spreading = {top for pod, top in self._evicted.items() if pod.spec.placement.spread and self._budgets}
        for top in spreading:
            if view := admitted_view(cluster, top):
                demands = [item.demand for item in wanted_by(cluster, view)]
                held = sum(unplaced_beside(cluster, self._nodes, CORDON, demands))
                if held > sum(unplaced_beside(cluster, (), CORDON, demands)):
                    self._held_by_spread[top] = held

    def _current_budgets(self) -> list[Budget]:
        return [budget for namespace in self._views for budget in self._cluster.objects(Budget, BUDGET, namespace)]

    def problems(self, afterwards: Mapping[Key, Afterwards]) -> dict[Key, list[Problem]]:
        """Returns what would block the drain or be lost in it, by workload."""
        found: defaultdict[Key, list[Problem]] = defaultdict(list)
        covering: defaultdict[Pod, list[str]] = defaultdict(list)
        lost = Counter({key: each.lost for key, each in afterwards.items()}) | self._held_by_spread
        for budget in self._budgets:
            # The API server evicts a pod that has not started whatever its budget says.
            if not (pods := [pod for pod in self._evicted if pod.accepted and _covers(budget, pod)]):
                continue
            for pod in pods:
                covering[pod].append(budget.key.name)
            workloads = Counter(self._evicted[pod] for pod in pods)
            staying_away = sum(min(lost[key], count) for key, count in workloads.items())
            allowed, by_spread = (
                self._allowed(budget, afterwards),
                not self._held_by_spread.keys().isdisjoint(workloads),
            )
            if blocked := blocked_drain(budget, allowed, len(pods), staying_away, by_spread=by_spread):
                for key in workloads:
                    found[key].append(blocked)
        for pod, key in self._evicted.items():
            found[key] += eviction_problems(pod, key, covering[pod])
        for key, count in Counter(self._evicted.values()).items():
            found[key] += filter(None, [failed_job(self._cluster.get(key), count)])
        return found

    def _allowed(self, budget: Budget, afterwards: Mapping[Key, Afterwards]) -> int:
        """How many evictions a budget allows when the drain begins.

        Where its status allows fewer than the pods on nodes would, some are not ready, and are taken to stay so.
        """
        views, former = self._views[budget.key.namespace], self._former.get(budget.key)
        allowed = _allowed_by_spec(budget, views, afterwards)
        if former is None or former.disruptions_allowed is None:
            return allowed
        return max(allowed + former.disruptions_allowed - _allowed_by_spec(former, views, {}), 0)


def _covers(budget: Budget, pod: Pod) -> bool:
    return pod.key.namespace == budget.key.namespace and scheduler.matches(budget.selector, pod.all_labels)


def _allowed_by_spec(budget: Budget, views: list[View], afterwards: Mapping[Key, Afterwards]) -> int:
    """Returns how many evictions a budget allows if every pod on a node is ready, once the workloads are scaled."""
    expected = healthy = 0
    for view in views:
        for group in view.groups:
            if not (pods := [pod for pod in group.pods if _covers(budget, pod)]):
                continue
            if needs_replica_counts(budget) and view.key[:2] in WITHOUT_SCALE:
                return 0
            count, on_nodes = group.count, sum(pod.accepted and not pod.terminating for pod in pods)
            if len(view.groups) == 1 and (after := afterwards.get(view.key)) and after.wanted != count:
                count, on_nodes = (
                    after.wanted,
                    min(on_nodes + min(max(after.wanted - count, 0), after.runnable), after.wanted),
                )
            expected, healthy = expected + count, healthy + on_nodes
    return disruptions_allowed(budget, expected, healthy)
