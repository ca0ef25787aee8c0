"""Failures that the cluster records in status conditions, and that our rules do not explain."""

import re
from collections.abc import Sequence

from footprint.api.reasons import Problem, Reason
from footprint.workloads.view import View

_POD_NAME = re.compile(r'^pods? "[^"]*" is (forbidden|invalid): ', re.IGNORECASE)


def without_pod_name(refusal: str) -> str:
    """Drops the start of the API server's refusal of a pod, since the name in it differs at each try."""
    return _POD_NAME.sub("", refusal)


def create_failures(view: View, ours: Sequence[Problem]) -> list[Problem]:
    """Reports the ReplicaFailure conditions that our rules do not explain.

    `ours` are the problems that admission and quota show.
    """
    if any(problem.verdict in ("Rejected", "OverQuota") for problem in ours):
        return []
    return [
        Problem(
            Reason.FailedCreate,
            f"{workload.key.kind} {workload.key.name} cannot create pods: {without_pod_name(workload.create_failure)}",
            "OverQuota" if "exceeded quota" in workload.create_failure else "Rejected",
        )
        for workload in view.failing[-1:]  # a Deployment only repeats what its ReplicaSet says
    ]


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
