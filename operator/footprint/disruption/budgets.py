"""PodDisruptionBudgets that would never let one of a workload's pods be evicted."""

from collections.abc import Iterator
from functools import partial

from footprint.api.reasons import Problem, Reason
from footprint.autoscaling.replicas.rules import scaling_of
from footprint.core.model import Key, Labels, Object, Pod, Workload
from footprint.core.rules import scheduler
from footprint.core.state.changes import workloads_in
from footprint.core.state.cluster import Cluster
from footprint.disruption.records import BUDGET, Budget
from footprint.disruption.rules import disruptions_allowed
from footprint.kinds.apps import POD
from footprint.kinds.labels import added_labels
from footprint.workloads.demands import next_pod
from footprint.workloads.naming import about
from footprint.workloads.view import View

_CONSEQUENCE = "so draining a node that runs one will hang"


def check(cluster: Cluster, view: View) -> Iterator[Problem]:
    """Finds the PodDisruptionBudgets that would never allow an eviction.

    Only workloads that keep replicas running are checked: a drain skips DaemonSets, and can wait for a job to end.
    """
    groups = [group for group in view.groups if group.count and group.workload and group.workload.plan.keeps_replicas]
    for group in groups if groups and cluster.has_any(BUDGET, view.key.namespace) else ():
        matching = _selecting(cluster, view.key.namespace, next_pod(cluster, group).labels)
        count = max(group.count, view.autoscaler.minimum if view.autoscaler and len(view.groups) == 1 else 0)
        if len(matching) > 1:
            names = " and ".join(budget.key.name for budget in matching[:2])
            message = f"PodDisruptionBudgets {names} both select its pods, and the API server evicts no such pod"
            yield about(view, group, Problem(Reason.EvictionBlocked, f"{message}, {_CONSEQUENCE}"))
        # More pods never allow fewer evictions, so the other workloads are looked at only if this one's are too few.
        elif matching and not disruptions_allowed(matching[0], count, count):
            (budget,) = matching
            pods = cluster.cached(("pods under", budget.key), partial(_selected_pods, cluster, budget.key))
            pods = max(pods, count)
            if not disruptions_allowed(budget, pods, pods):
                yield Problem(Reason.EvictionBlocked, _describe(budget, pods))


def _selecting(cluster: Cluster, namespace: str, labels: Labels) -> list[Budget]:
    values = ["", *(f"{key}={value}" for key, value in labels.items())]
    candidates = (budget for value in values for budget in cluster.indexed(Budget, BUDGET, value, namespace))
    return sorted(
        (budget for budget in candidates if scheduler.matches(budget.selector, labels)), key=lambda budget: budget.key
    )


def _selected_pods(cluster: Cluster, key: Key) -> int:
    """How many pods the budget selects once every workload of the namespace has all of its own."""
    budget, pods = cluster.get(key), 0
    assert isinstance(budget, Budget)
    cluster.tracker.read(workloads_in(key.namespace))
    for top in cluster.namespace(key.namespace).tops:
        obj = cluster.ownership.members.get(top)
        if obj and obj.owner:  # a cycle of owners can turn on an owned pod, whose changes are not followed here
            continue
        if top[:2] == POD.id:  # for the same reason, what a pod owns is left out
            pods += isinstance(obj, Pod) and not obj.finished and scheduler.matches(budget.selector, obj.all_labels)
            continue
        for each in [obj] if isinstance(obj, Workload) else cluster.ownership.children(top):
            pods += sum(
                count for count, labels in _lasting_pods(cluster, each) if scheduler.matches(budget.selector, labels)
            )
    return pods


def _lasting_pods(cluster: Cluster, obj: Object) -> Iterator[tuple[int, Labels]]:
    """The count and labels of each pod set, but for those of a workload that only starts Jobs now and then."""
    if not isinstance(obj, Workload) or obj.plan.finished or (obj.plan.by_children and not obj.plan.keeps_replicas):
        return
    for pod_set in scaling_of(cluster, obj).plan.pod_sets:
        labels = added_labels(obj.key, obj.uid, pod_set.name) | pod_set.selector | pod_set.template.labels
        yield pod_set.count, Labels(labels)


def _describe(budget: Budget, pods: int) -> str:
    if budget.max_unavailable is not None:
        bound = f"maxUnavailable {budget.max_unavailable}"
    elif budget.min_available is not None:
        bound = f"minAvailable {budget.min_available} of {pods} {'pod' if pods == 1 else 'pods'}"
    else:
        bound = "neither minAvailable nor maxUnavailable"
    return f"PodDisruptionBudget {budget.key.name}, with {bound}, never lets a pod be evicted, {_CONSEQUENCE}"
