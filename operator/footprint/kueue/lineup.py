"""Who holds a ClusterQueue's quota, and who waits for it, in Kueue's order."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from footprint.core.model import Key
from footprint.core.resources import Resources
from footprint.core.state.cluster import Cluster
from footprint.kueue.queues import ClusterQueues, queues_of
from footprint.kueue.records import FlavorResource, KueueWorkload, Usage
from footprint.kueue.results import AdmissionOutcome, Entry, Outlook
from footprint.kueue.timeline import end_of
from footprint.kueue.tree import total_usage


class Holder(NamedTuple):
    workload: Key
    cluster_queue: str
    priority: int
    usage: Usage
    ends_by: float | None


class Waiter(NamedTuple):
    workload: Key
    priority: int
    needs: Resources
    outlook: Outlook | None
    position: int | None  # None for those that start at once, and where Kueue's order is not known
    starts_by: float | None


def outcomes_in(queues: ClusterQueues, cluster_queue: str) -> Iterator[tuple[Entry, AdmissionOutcome | None, int]]:
    """Yields each entry of a line, an outcome (None if not known), and how many of its copies have that outcome."""
    for entry in queues.lines.get(cluster_queue, ()):
        forecast = queues.contest(cluster_queue).forecast
        started = forecast.started(entry)
        yield from ((entry, outcome, 1) for outcome in started)
        if rest := entry.copies - len(started):
            outcome = None if entry.is_unreadable else forecast.outcome_of_rest(entry)
            yield entry, outcome if isinstance(outcome, AdmissionOutcome) else None, rest


def waiters(cluster: Cluster, cluster_queue: str) -> list[Waiter]:
    """Returns what waits in a ClusterQueue. Neighbours of one workload that have one outlook are added up."""
    queues, found = queues_of(cluster), list[Waiter]()
    contest = queues.contest(cluster_queue)
    for entry, outcome, copies in outcomes_in(queues, cluster_queue):
        request, outlook = entry.request, outcome.outlook if outcome else None
        position = contest.position(entry) if outlook in ("Later", "Never") else None
        starts_by = contest.starts_by(entry) if outlook == "Later" else None
        waiter = Waiter(
            cluster.ownership.top(entry.key), request.priority, request.least * copies, outlook, position, starts_by
        )
        if found and (found[-1].workload, found[-1].outlook) == (waiter.workload, outlook):
            last = found.pop()
            waiter = last._replace(needs=last.needs + waiter.needs, starts_by=starts_by)
        found.append(waiter)
    return found


def holders(cluster: Cluster, cluster_queue: str) -> list[Holder]:
    """Returns the workloads that hold a ClusterQueue's quota, those that must end soonest first."""
    parts: dict[Key, list[KueueWorkload]] = {}
    for item in queues_of(cluster).holders([cluster_queue]):
        parts.setdefault(cluster.ownership.top(item.key), []).append(item)
    found = []
    for top, items in parts.items():
        ends = [end for item in items if (end := end_of(cluster, item)) is not None]
        ends_by = max(ends) if len(ends) == len(items) else None
        found.append(Holder(top, cluster_queue, items[0].priority, total_usage(item.usage for item in items), ends_by))
    return sorted(found, key=lambda holder: (holder.ends_by is None, holder.ends_by, holder.workload))


def rivals(cluster: Cluster, cluster_queue: str, quotas: Collection[FlavorResource]) -> list[Holder]:
    """Returns who holds some quotas in a ClusterQueue, and then in the queues of its cohort tree that borrow them."""
    queues = queues_of(cluster)
    nodes = queues.present(queues.contest(cluster_queue).names).tree
    own = nodes[cluster_queue]
    borrowers = (
        name for name, node in nodes.items() if node is not own and node.root is own.root and node.borrows(quotas)
    )
    everyone = (holder for name in (cluster_queue, *borrowers) for holder in holders(cluster, name))
    return [holder for holder in everyone if not holder.usage.keys().isdisjoint(quotas)]
