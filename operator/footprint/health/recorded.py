"""Failures that the cluster records in conditions and Events, and that our rules do not explain."""

import re
from collections.abc import Sequence

from footprint.api.reasons import Problem, Reason
from footprint.core.model import Pod, Workload
from footprint.core.state.cluster import Cluster
from footprint.core.times import epoch_seconds
from footprint.health.records import EVENT, Event
from footprint.workloads.view import View

_LEAD = re.compile(
    r"^(\(combined from similar events\): )?(Error creating( job)?: |create \w+ .{1,600}? failed error: )?"
    r'((pods?|jobs?(\.batch)?) "[^"]*" is (forbidden|invalid): )?',
    re.IGNORECASE,
)


def without_pod_name(refusal: str) -> str:
    """Drops the start of the API server's refusal of a pod, since the name in it differs at each try."""
    return _LEAD.sub("", refusal)


def create_failures(cluster: Cluster, view: View, ours: Sequence[Problem]) -> list[Problem]:
    """Reports a ReplicaFailure condition, or a current FailedCreate Event, that our rules do not explain.

    `ours` are the problems that admission and quota show.
    """
    if any(problem.verdict in ("Rejected", "OverQuota") for problem in ours):
        return []
    if view.failing:  # a Deployment only repeats what its ReplicaSet says
        return [_failure(view.failing[-1], view.failing[-1].create_failure)]
    for workload in _lacking_pods(cluster, view):
        if event := _current_event(cluster, workload):
            return [_failure(workload, event.message)]
    return []


def _failure(workload: Workload, refusal: str) -> Problem:
    made = "Jobs" if workload.key.kind == "CronJob" else "pods"
    message = f"{workload.key.kind} {workload.key.name} cannot create {made}: {without_pod_name(refusal)}"
    return Problem(Reason.FailedCreate, message, "OverQuota" if "exceeded quota" in refusal else "Rejected")


def _lacking_pods(cluster: Cluster, view: View) -> list[Workload]:
    """Returns the stored workloads that may lack pods, of the kinds that record a refusal only in Events."""
    is_surging = view.rollout and view.rollout.under_way
    if not (is_surging or view.runs or any(group.missing for group in view.groups)) or view.key.kind == "Deployment":
        return []
    family = (cluster.get(view.key), *cluster.ownership.descendants(view.key))
    return [
        obj
        for obj in family
        if isinstance(obj, Workload) and obj.uid and obj.key.kind not in ("ReplicaSet", "ReplicationController")
        if not (obj.plan.finished or obj.plan.suspended or obj.plan.has_new_template or obj.terminating)
    ]


def _current_event(cluster: Cluster, workload: Workload) -> Event | None:
    """Returns a workload's last FailedCreate Event, unless its controller has since succeeded or stopped trying."""
    key = workload.key
    events = cluster.indexed(Event, EVENT, f"{key.kind}/{key.name}", key.namespace)
    own = (event for event in events if event.about and event.about.uid in ("", workload.uid))
    if (last := max(own, key=lambda event: event.last_seen or 0, default=None)) is None:
        return None
    children = cluster.ownership.children(key)
    if workload.plan.pod_replacement == "InOrder" and any(isinstance(pod, Pod) and pod.pending for pod in children):
        return None
    newest = epoch_seconds(max((child.created for child in children if isinstance(child, Pod | Workload)), default=""))
    return None if newest and last.last_seen and newest > last.last_seen else last


def scheduling_failures(view: View, ours: Sequence[Problem]) -> list[Problem]:
    """Reports the PodScheduled conditions that our rules do not explain.

    `ours` are the problems that placing the pods as things stand shows.
    """
    if any(problem.verdict in ("NoNodeFits", "NoRoom") for problem in ours):
        return []
    preempts = any(problem.reason is Reason.PreemptsOthers for problem in ours)
    for pod in view.pods:
        # The scheduler adds a sentence on preemption only where that has failed too.
        is_explained = preempts and (pod.nominated or "preemption:" not in pod.unschedulable)
        if pod.unschedulable and not (pod.terminating or is_explained):
            message = f"the scheduler finds no node for pod {pod.key.name}: {pod.unschedulable}"
            return [Problem(Reason.FailedScheduling, message, "NoRoom")]
    return []
