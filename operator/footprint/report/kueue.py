"""The part of a Footprint that says where a workload stands with Kueue."""

from collections import Counter
from collections.abc import Iterable

from footprint.api.reasons import Reason
from footprint.api.workload import KueueAssignment, KueueReport
from footprint.model import Labels
from footprint.queueing.standing import Standing
from footprint.resources import total
from footprint.state.view import View

MAX_ASSIGNMENTS = 32
WAITING = "Waiting"


def of_workload(view: View, standing: Standing | None) -> KueueReport | None:
    if standing is None:
        return None
    booked = total(item.charge * item.count for booking in view.bookings for item in booking.pod_sets)
    return KueueReport(
        queue=standing.queue,
        cluster_queue=standing.cluster_queue,
        admitted=all(booking.admitted for booking in view.bookings) if view.bookings else None,
        booked=booked.to_text() if view.bookings else None,
        outlook=standing.outlook,
        assignments=_assignments(standing) if standing.outlook == "Now" else (),
    )


def _assignments(standing: Standing) -> tuple[KueueAssignment, ...]:
    """Returns the flavors of each pod set. For a workload that is admitted in parts, equal ones are added up."""
    counts = Counter[tuple[str, Labels]]()
    for item in (item for part in standing.parts for item in part.outcome.assignments):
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
