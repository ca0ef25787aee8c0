"""Who holds a ClusterQueue's quota, and who waits for it, in Kueue's order."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from footprint.core.model import Key
from footprint.core.resources import Resources
from footprint.core.state.cluster import Cluster
from footprint.kueue.queues import ClusterQueues, queues_of
from footprint.kueue.records import KUEUE_WORKLOAD, LOCAL_QUEUE, FlavorResource, KueueWorkload, LocalQueue, Usage
from footprint.kueue.results import AdmissionOutcome, Entry, Outlook, queue_order
from footprint.kueue.status import queue_status_of
from footprint.kueue.timeline import end_of
from footprint.kueue.tree import total_usage
from footprint.workloads.grouping import view_of


class QuotaHolder(NamedTuple):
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


class LocalUse(NamedTuple):
    """What one LocalQueue's Workloads hold and wait for."""

    name: str
    cluster_queue: str
    admitted: int
    waiting: int
    usage: Usage


def local_queues(cluster: Cluster, namespace: str) -> list[LocalUse]:
    """Returns a namespace's LocalQueues. It needs nothing from outside the namespace."""
    unfinished = [item for item in cluster.objects(KueueWorkload, KUEUE_WORKLOAD, namespace) if not item.finished]
    found = []
    for local in cluster.objects(LocalQueue, LOCAL_QUEUE, namespace):
        own = [item for item in unfinished if item.queue == local.key.name]
        admitted, usage = sum(bool(item.cluster_queue) for item in own), total_usage(item.usage for item in own)
        found.append(LocalUse(local.key.name, local.cluster_queue, admitted, len(own) - admitted, usage))
    return found


def outcomes_in(queues: ClusterQueues, cluster_queue: str) -> Iterator[tuple[Entry, AdmissionOutcome | None, int]]:
    """Yields each entry of a line, an outcome (None if not known), and how many of its copies have that outcome."""
    for entry in queues.lines.get(cluster_queue, ()):
        forecast = queues.contest(cluster_queue).forecast
        started = forecast.started(entry)
        yield from ((entry, outcome, 1) for outcome in started)
        if rest := entry.copies - len(started):
            outcome = None if entry.is_unreadable else forecast.outcome_of_rest(entry)
            yield entry, outcome if isinstance(outcome, AdmissionOutcome) else None, rest


def waiters(cluster: Cluster, cluster_queue: str, before: Entry | None = None) -> list[Waiter]:
    """Returns what waits in a ClusterQueue. Neighbours of one workload that have one outlook are added up."""
    queues, found = queues_of(cluster), list[Waiter]()
    contest = queues.contest(cluster_queue)
    for entry, outcome, copies in outcomes_in(queues, cluster_queue):
        if before and queue_order(entry) >= queue_order(before):
            break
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


def holders(cluster: Cluster, cluster_queue: str) -> list[QuotaHolder]:
    """Returns the workloads that hold a ClusterQueue's quota, those that must end soonest first."""
    parts: dict[Key, list[KueueWorkload]] = {}
    for item in queues_of(cluster).holders([cluster_queue]):
        parts.setdefault(cluster.ownership.top(item.key), []).append(item)
    found = []
    for top, items in parts.items():
        ends = [end for item in items if (end := end_of(cluster, item)) is not None]
        ends_by = max(ends) if len(ends) == len(items) else None
        found.append(
            QuotaHolder(top, cluster_queue, items[0].priority, total_usage(item.usage for item in items), ends_by)
        )
    return sorted(found, key=lambda holder: (holder.ends_by is None, holder.ends_by, holder.workload))


def in_the_way(cluster: Cluster, key: Key) -> tuple[list[Waiter], list[QuotaHolder]]:
    """Returns what is ahead of a waiting workload in its ClusterQueue, and who holds quota that it could use."""
    view = view_of(cluster, key)
    parts = queue_status.parts if view and (queue_status := queue_status_of(cluster, view)) else []
    entry = next((part.entry for part in parts if part.entry and part.outcome.outlook == "Later"), None)
    if entry is None:
        return [], []
    name, needs = entry.request.cluster_queue, entry.request.least
    quotas = [quota for quota in queues_of(cluster).setup.queues[name].quotas if needs.get(quota.resource)]
    return waiters(cluster, name, before=entry), rivals(cluster, name, quotas)


def rivals(cluster: Cluster, cluster_queue: str, quotas: Collection[FlavorResource]) -> list[QuotaHolder]:
    """Returns who holds some quotas in a ClusterQueue, and then in the queues of its cohort tree that borrow them."""
    queues = queues_of(cluster)
    nodes = queues.present(queues.contest(cluster_queue).names).tree
    own = nodes[cluster_queue]
    borrowers = (
        name for name, node in nodes.items() if node is not own and node.root is own.root and node.borrows(quotas)
    )
    everyone = (holder for name in (cluster_queue, *borrowers) for holder in holders(cluster, name))
    return [holder for holder in everyone if not holder.usage.keys().isdisjoint(quotas)]
