"""The part of a Footprint that says where a workload stands with Kueue."""

from collections import Counter
from collections.abc import Iterable

from footprint.api.reasons import Reason
from footprint.api.workload import KueueAssignment, KueueReport
from footprint.core.model import Labels
from footprint.core.resources import total
from footprint.core.times import timestamp_of
from footprint.kueue.status import QueueStatus
from footprint.workloads.view import View

MAX_ASSIGNMENTS = 32
WAITING = "Waiting"


def of_workload(view: View, queue_status: QueueStatus | None) -> KueueReport | None:
    if queue_status is None:
        return None
    booked = total(
        item.charge * item.count for kueue_workload in view.kueue_workloads for item in kueue_workload.pod_sets
    )
    waits = queue_status.outlook == "Later"
    return KueueReport(
        queue=queue_status.queue,
        cluster_queue=queue_status.cluster_queue,
        admitted=all(kueue_workload.admitted for kueue_workload in view.kueue_workloads)
        if view.kueue_workloads
        else None,
        booked=booked.to_text() if view.kueue_workloads else None,
        outlook=queue_status.outlook,
        assignments=_assignments(queue_status) if queue_status.outlook == "Now" else (),
        position=queue_status.position if waits else None,
        starts_by=timestamp_of(queue_status.starts_by) if waits and queue_status.starts_by else "",
    )


def _assignments(queue_status: QueueStatus) -> tuple[KueueAssignment, ...]:
    """Returns the flavors of each pod set. For a workload that is admitted in parts, equal ones are added up."""
    counts = Counter[tuple[str, Labels]]()
    for item in (item for part in queue_status.parts for item in part.outcome.assignments):
        counts[item.pod_set.name, item.flavors] += item.count
    shown = list(counts.items())[:MAX_ASSIGNMENTS]
    return tuple(KueueAssignment(name, count, dict(sorted(flavors.items()))) for (name, flavors), count in shown)


def alerting_verdict(verdict: str, findings: Iterable[tuple[str, str]]) -> str:
    """The verdict for metrics and Events, from the findings' reasons and severities.

    It is `Waiting` for a workload that only waits its turn in a queue, which is normal and must alarm no one.
    """
    found = set(findings) if verdict == "OverQuota" else set()
    is_waiting = (Reason.WaitingInQueue.name, "warning") in found and all(severity != "error" for _, severity in found)
    return WAITING if is_waiting else verdict
