"""Kueue's queues: their quota, who holds it, and who waits for it in what order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from footprint.api.reasons import Reason
from footprint.cli.page.bars import Bar
from footprint.cli.page.workloads import Scopes, WorkloadRow, scopes_of
from footprint.core.model import Key
from footprint.core.state.cluster import Cluster
from footprint.kueue.lineup import QuotaHolder, holders, rivals, waiters
from footprint.kueue.overview import Queue, QuotaUse
from footprint.kueue.queues import queues_of
from footprint.kueue.records import CLUSTER_QUEUE, FlavorResource

MAX_NAMED = 3  # of those ahead and those that hold quota, in a waiting workload's row


class QueueRow(NamedTuple):
    """A ClusterQueue or a cohort."""

    queue: Queue
    cohort: str
    scopes: Scopes


class QueueQuotaRow(NamedTuple):
    queue: Queue
    quota: QuotaUse
    scopes: Scopes

    @property
    def bar(self) -> Bar:
        return Bar(self.quota.resource, self.quota.used, self.quota.nominal)


class HolderRow(NamedTuple):
    holder: QuotaHolder
    scopes: Scopes


class Some(NamedTuple):
    """A few workloads by name, and a count of the rest."""

    named: list[Key]
    others: int


class WaitingRow(NamedTuple):
    workload: WorkloadRow
    queue: str
    why: str
    ahead: Some
    holders: Some

    @property
    def scopes(self) -> Scopes:
        return self.workload.scopes


class QueueRows:
    """The rows about queues. Workloads that are not on the page are counted, and not named."""

    def __init__(self, cluster: Cluster, trees: Sequence[Queue], workloads: Mapping[Key, WorkloadRow]) -> None:
        self._cluster, self._workloads = cluster, workloads
        self._users: defaultdict[str, list[Key]] = defaultdict(list)
        for key, row in workloads.items():
            if row.status.kueue:
                self._users[row.status.kueue.cluster_queue].append(key)
        rows = [row for tree in trees for row in self._rows(tree, "")]
        self.cluster_queues = [row for row in rows if row.queue.kind == CLUSTER_QUEUE.kind]
        self.quotas = [QueueQuotaRow(row.queue, quota, row.scopes) for row in rows for quota in row.queue.quotas]
        self.holders = [
            HolderRow(holder, workloads[holder.workload].scopes)
            for row in self.cluster_queues
            for holder in holders(cluster, row.queue.name)
            if holder.workload in workloads
        ]
        self.waiting = [row for tree in trees for queue in _leaves(tree) for row in self._waiting(queue, tree)]

    def _rows(self, queue: Queue, cohort: str) -> Iterator[QueueRow]:
        users = (key for leaf in _leaves(queue) for key in self._users[leaf.name])
        yield QueueRow(queue, cohort, scopes_of(users, self._workloads))
        for child in queue.children:
            yield from self._rows(child, queue.name)

    def _waiting(self, queue: Queue, tree: Queue) -> Iterator[WaitingRow]:
        """Yields the workloads that wait their turn in a ClusterQueue, in Kueue's order."""
        line = waiters(self._cluster, queue.name)
        order = {key: number for number, key in enumerate(dict.fromkeys(waiter.workload for waiter in line))}
        front = [key for key in order if key in self._workloads][:MAX_NAMED]
        needs = {waiter.workload: frozenset(waiter.needs.nonzero()) for waiter in line}
        held = cache(partial(self._holding, queue, tree))
        for key in sorted(self._users[queue.name], key=lambda key: order.get(key, len(order))):
            row = self._workloads[key]
            for finding in row.status.findings:
                if finding.reason == Reason.WaitingInQueue.name:
                    named = [other for other in front if order[other] < order.get(key, 0)]
                    ahead = Some(named, order.get(key, 0) - len(named))
                    why = finding.message.removeprefix(f"it waits in ClusterQueue {queue.name}: ")
                    yield WaitingRow(row, queue.name, why, ahead, held(needs.get(key, frozenset())))

    def _holding(self, queue: Queue, tree: Queue, resources: frozenset[str]) -> Some:
        """Returns who holds a queue's quota of these resources. The queues' status counts Workloads not read."""
        quotas = [FlavorResource(quota.flavor, quota.resource) for quota in queue.quotas if quota.resource in resources]
        known = [holder.workload for holder in rivals(self._cluster, queue.name, quotas)]
        reserved = queues_of(self._cluster).reserved
        unread = sum(
            leaf.admitted - len(reserved[leaf.name].kueue_workloads)
            for leaf in _leaves(tree)
            if leaf is queue or any(each.borrowed and (each.flavor, each.resource) in quotas for each in leaf.quotas)
        )
        named = [key for key in known if key in self._workloads][:MAX_NAMED]
        return Some(named, len(known) + unread - len(named))


def _leaves(tree: Queue) -> list[Queue]:
    return [queue for _, queue in tree.walk() if queue.kind == CLUSTER_QUEUE.kind]
