"""Matches a workload's pods to its pod sets, and works out how many more its controller still wants."""

from collections import Counter, defaultdict

from footprint.core.model import Key, Plan, Pod, PodSpec, Workload
from footprint.core.state.cluster import Cluster
from footprint.kinds.apps import POD
from footprint.workloads.view import Group


def assign_pods(cluster: Cluster, workload: Workload, plan: Plan, groups: list[Group]) -> None:
    for group, pods in zip(groups, _pods_by_set(cluster, workload, plan), strict=True):
        group.pods = [
            pod
            for pod in pods
            if not pod.finished and (plan.pod_replacement != "WhenTerminating" or not pod.terminating)
        ]
        group.spare(group.count if plan.phase == "Ending" else _ended_for_good(cluster, workload, pods))


def follow_children(group: Group, children: dict[Key, Group]) -> list[Group]:
    """Sets a group's missing pods from its child workloads, and returns extra groups where one is not enough.

    One is not enough when a CronJob's Jobs overlap, or when they or a paused Deployment's ReplicaSets have an earlier
    template.
    """
    runs = {key: run for key, run in children.items() if run.count}
    if not runs:
        return []
    only, *others = runs.values()
    if not others and only.shape.spec == group.shape.spec and only.missing <= group.missing:
        group.spare(group.missing - only.missing)
        return []
    group.spare(group.missing)
    alike: defaultdict[PodSpec, dict[Key, Group]] = defaultdict(dict)  # hundreds of runs can pile up
    for key, run in runs.items():
        if run.missing:
            alike[run.shape.spec][key] = run
    return list(map(_lacking, alike.values()))


def _lacking(runs: dict[Key, Group]) -> Group:
    """Returns one group for the pods that some child workloads lack.

    Those that exist are judged with their parent's.
    """
    (key, first), *others = runs.items()
    name = f"{key.kind} {key.name}" + (f" and {len(others)} more" if others else "")
    count, existing = sum(run.count for run in runs.values()), sum(run.existing for run in runs.values())
    return Group(name, count, first.shape, spared=existing, workload=first.workload, pod_set=first.pod_set)


def _pods_by_set(cluster: Cluster, workload: Workload, plan: Plan) -> list[list[Pod]]:
    found: list[list[Pod]] = [[] for _ in plan.pod_sets]
    by_specificity = sorted(zip(plan.pod_sets, found, strict=True), key=lambda pair: -len(pair[0].selector))
    is_builtin = cluster.catalog.kinds[workload.key[:2]].builtin
    launched = set()  # what the pods of a built-in kind go on to create is not of its template
    for obj in cluster.ownership.descendants(workload.key):
        if is_builtin and obj.owner and (obj.owner.key.kind == POD.kind or obj.owner.key in launched):
            launched.add(obj.key)
        elif isinstance(obj, Pod):
            for pod_set, pods in by_specificity:
                if obj.labels.include(pod_set.selector):
                    pods.append(obj)
                    break
    return found


def _ended_for_good(cluster: Cluster, workload: Workload, pods: list[Pod]) -> int:
    """Counts the pods that have succeeded and will not be made again, and that Kueue's count still holds."""
    ended = 0
    for key, succeeded in Counter(pod.owner.key for pod in pods if pod.succeeded and pod.owner).items():
        if isinstance(owner := cluster.get(key), Workload):
            if cluster.catalog.kinds[key[:2]].pods_run_once:
                ended += succeeded
            elif key != workload.key and not owner.plan.finished:
                ended += owner.plan.reclaimed
    return ended
