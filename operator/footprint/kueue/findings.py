"""Findings on whether Kueue will admit a workload."""

from collections.abc import Iterator

from footprint.api.reasons import Problem, Reason
from footprint.core.state.cluster import Cluster
from footprint.kueue import queue_obstacles as words
from footprint.kueue import webhook
from footprint.kueue.records import CLUSTER_QUEUE, KUEUE_WORKLOAD, LOCAL_QUEUE, WORKLOAD_PRIORITY_CLASS, KueueWorkload
from footprint.kueue.results import Closed
from footprint.kueue.status import Part, QueueStatus
from footprint.scheduling.records import PRIORITY_CLASS
from footprint.workloads.gaps import doubts_about
from footprint.workloads.view import View

_UNDECIDED = {
    "TooMuchWork": (Reason.TooMuchWork, "it takes too much work to tell what those ahead of it leave"),
    "Unreadable": (Reason.IncompleteData, "a Workload that cannot be read may take that"),
}


def check(cluster: Cluster, view: View, queue_status: QueueStatus) -> list[Problem]:
    problems = [*_doubts(cluster, view, queue_status), *_undecided(queue_status)]
    worst = queue_status.worst
    if worst and queue_status.outlook in ("Later", "Never"):
        return [_held_back(cluster, view, queue_status, worst), *problems]
    return [
        *_refusal(view, queue_status),
        *_preemption(cluster, view, queue_status),
        *_partial(queue_status),
        *problems,
    ]


def refusals(cluster: Cluster, view: View) -> Iterator[Problem]:
    """Reports why Kueue's webhook refuses a queued workload."""
    for why in dict.fromkeys(webhook.refusals(cluster, view)):
        yield Problem(Reason.RefusedByKueue, f"Kueue's webhook refuses it: {why}", "Rejected")


def _held_back(cluster: Cluster, view: View, queue_status: QueueStatus, part: Part) -> Problem:
    outcome, queue = part.outcome, f"ClusterQueue {queue_status.cluster_queue}"
    if outcome.obstacles and isinstance(fault := outcome.obstacles[0], Closed):
        return Problem(
            Reason.NeverAdmitted,
            f"Kueue will not admit it: {words.closed(fault, queue_status.cluster_queue)}",
            "OverQuota",
        )
    never, several = outcome.outlook == "Never", bool(part.entry and len(part.entry.request.pod_sets) > 1)
    why = words.describe(cluster, view.key.namespace, outcome.obstacles, ever=never, name_pod_sets=several)
    if never:
        return Problem(Reason.NeverAdmitted, f"{queue} can never admit it: {why}", "OverQuota")
    if not queue_status.near_the_front:  # the shortfall moves with each admission, and would rewrite the whole queue
        why = f"others are ahead of it, and it needs {words.usage_text(outcome.usage)}"
    waiting = queue_status.unlisted + sum(other.outcome.outlook == "Later" for other in queue_status.parts)
    who = f"{waiting} of its {queue_status.expected} Workloads wait" if queue_status.expected > 1 else "it waits"
    return Problem(Reason.WaitingInQueue, f"{who} in {queue}: {why}", "OverQuota")


def _refusal(view: View, queue_status: QueueStatus) -> Iterator[Problem]:
    """Quotes Kueue's reason for reserving no quota, where our rules do not explain it.

    A Workload that waits for its victims to go is left out, since Kueue refuses it too.
    """
    preempting = {
        part.kueue_workload.key for part in queue_status.parts if part.kueue_workload and part.outcome.victims
    }
    for kueue_workload in view.kueue_workloads:
        if kueue_workload.refusal and not kueue_workload.cluster_queue and kueue_workload.key not in preempting:
            yield Problem(
                Reason.QuotaNotReserved, f"Kueue has reserved no quota for it: {kueue_workload.refusal}", "Unknown"
            )
            return


def _preemption(cluster: Cluster, view: View, queue_status: QueueStatus) -> Iterator[Problem]:
    victims: list[KueueWorkload] = [victim for part in queue_status.parts for victim in part.outcome.victims]
    if not victims:
        return
    own = sorted(words.name_of(cluster, item.key) for item in victims if item.key.namespace == view.key.namespace)
    whom = [words.listed(own)] if own else []
    if others := len(victims) - len(own):
        whom.append("1 workload in another namespace" if others == 1 else f"{others} workloads in other namespaces")
    message = f"ClusterQueue {queue_status.cluster_queue} admits it only by preempting {' and '.join(whom)}"
    yield Problem(Reason.PreemptsWorkloads, message)


def _partial(queue_status: QueueStatus) -> Iterator[Problem]:
    for item in (item for part in queue_status.parts for item in part.outcome.assignments):
        if item.count < item.pod_set.count:
            message = f"ClusterQueue {queue_status.cluster_queue} admits {item.count} of its {item.pod_set.count} pods"
            yield Problem(Reason.PartiallyAdmitted, f"{message}, as job-min-parallelism allows")


def _undecided(queue_status: QueueStatus) -> Iterator[Problem]:
    if queue_status.checks:
        message = (
            f"besides quota it needs AdmissionCheck {words.listed(queue_status.checks)}, whose answer cannot be seen"
        )
        yield Problem(Reason.AdmissionUndecided, message)
    if (queue := queue_status.policy) and queue.usage_based and queue_status.outlook in ("Later", "ByPreemption"):
        message = f"ClusterQueue {queue.key.name} orders workloads by their LocalQueues' past usage"
        yield Problem(Reason.AdmissionUndecided, f"{message}; the outlook goes by priority and age")


def _doubts(cluster: Cluster, view: View, queue_status: QueueStatus) -> Iterator[Problem]:
    """Reports what could not be read of the objects that decide admission.

    Files that leave out the queues altogether are ordinary, and get no outlook and no finding.
    """
    for unseen in queue_status.unseen:
        resource = unseen.resource
        if resource in (WORKLOAD_PRIORITY_CLASS, PRIORITY_CLASS) and queue_status.outlook in ("Now", "Never"):
            continue
        doubts = doubts_about(cluster, resource, view.key.namespace if resource.namespaced else "", unseen.name)
        yield from (doubt._replace(message=f"{doubt.message}, so Kueue's answer is not known") for doubt in doubts)
        if not doubts and resource not in (LOCAL_QUEUE, CLUSTER_QUEUE):
            message = f"{resource.kind} {unseen.name} is not in the input, and may change Kueue's answer"
            yield Problem(Reason.IncompleteData, message, "Unknown")
    if (undecided := queue_status.undecided) and queue_status.outlook is None:
        reason, why = _UNDECIDED[undecided.cause]
        yield Problem(reason, f"ClusterQueue {queue_status.cluster_queue} may have quota for it, but {why}", "Unknown")
    if queue_status.outlook == "Later" and cluster.is_partly_seen(KUEUE_WORKLOAD):
        message = "other namespaces' Workloads are not read, so preemption and the order of the queue are not seen"
        yield Problem(Reason.AdmissionUndecided, message)
