"""Kueue's queues: their quota, who holds it, and who waits for it in what order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from footprint.api.reasons import Reason
from footprint.cli.page.bars import Bar
from footprint.cli.page.workloads import Scopes, WorkloadRow, scopes_of
from footprint.core.model import Key
from footprint.core.state.cluster import Cluster
from footprint.kueue.overview import Queue, QuotaUse
from footprint.kueue.queues import queues_of
from footprint.kueue.records import CLUSTER_QUEUE, KUEUE_WORKLOAD, Usage
from footprint.kueue.tree import total_usage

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


class Holder(NamedTuple):
    key: Key
    queue: str
    usage: Usage
    scopes: Scopes


class Some(NamedTuple):
    """A few workloads by name, and a count of the rest."""

    named: list[Key]
    others: int


class WaitingRow(NamedTuple):
    workload: WorkloadRow
    queue: str
    why: str
    position: int | None  # None where the queue's order is not known
    ahead: Some
    holders: Some

    @property
    def scopes(self) -> Scopes:
        return self.workload.scopes


class Queues:
    """The rows about queues. Workloads that are not on the page are counted, and not named."""

    def __init__(self, cluster: Cluster, trees: Sequence[Queue], workloads: Mapping[Key, WorkloadRow]) -> None:
        self._cluster, self._workloads, self._queues = cluster, workloads, queues_of(cluster)
        self._users: defaultdict[str, list[Key]] = defaultdict(list)
        for key, row in workloads.items():
            if row.status.kueue:
                self._users[row.status.kueue.cluster_queue].append(key)
        rows = [row for tree in trees for row in self._rows(tree, "")]
        self.cluster_queues = [row for row in rows if row.queue.kind == CLUSTER_QUEUE.kind]
        self.quotas = [QueueQuotaRow(row.queue, quota, row.scopes) for row in rows for quota in row.queue.quotas]
        self.holders: list[Holder] = []
        self.waiting: list[WaitingRow] = []
        for tree in trees:
            holders = [holder for queue in _leaves(tree) for holder in self._holders(queue)]
            self.holders += (holder for holder in holders if holder.key in workloads)
            self.waiting += (row for queue in _leaves(tree) for row in self._waiting(queue, tree, holders))

    def _rows(self, queue: Queue, cohort: str) -> Iterator[QueueRow]:
        users = (key for leaf in _leaves(queue) for key in self._users[leaf.name])
        yield QueueRow(queue, cohort, scopes_of(users, self._workloads))
        for child in queue.children:
            yield from self._rows(child, queue.name)

    def _holders(self, queue: Queue) -> Iterator[Holder]:
        held: defaultdict[Key, list[Usage]] = defaultdict(list)
        for item in self._queues.reserved[queue.name].kueue_workloads:
            held[self._cluster.ownership.top(item.key)].append(item.usage)
        for key, usages in sorted(held.items()):
            yield Holder(key, queue.name, total_usage(usages), scopes_of([key], self._workloads))

    def _waiting(self, queue: Queue, tree: Queue, holders: Sequence[Holder]) -> list[WaitingRow]:
        top, is_whole = self._cluster.ownership.top, not self._cluster.is_partly_seen(KUEUE_WORKLOAD)
        line = list(dict.fromkeys(top(entry.key) for entry in self._queues.lines.get(queue.name, ())))
        places = {key: place for place, key in enumerate(line, 1)} if is_whole else {}
        held = self._largest(queue, tree, holders)
        rows = []
        for row in (self._workloads[key] for key in self._users[queue.name]):
            for finding in row.status.findings:
                if finding.reason == Reason.WaitingInQueue.name:
                    place = places.get(row.key)
                    ahead = self._some(line[: min(place - 1, MAX_NAMED)], place - 1) if place else Some([], 0)
                    why = finding.message.removeprefix(f"it waits in ClusterQueue {queue.name}: ")
                    rows.append(WaitingRow(row, queue.name, why, place, ahead, held))
        return sorted(rows, key=lambda row: row.position or 0)

    def _largest(self, queue: Queue, tree: Queue, holders: Sequence[Holder]) -> Some:
        """Returns those that hold the most of a queue's quota: its own workloads, and those of queues that borrow."""
        nominal = {(quota.flavor, quota.resource): quota.nominal for quota in queue.quotas}
        takers = [
            leaf
            for leaf in _leaves(tree)
            if leaf is queue
            or any(quota.borrowed and (quota.flavor, quota.resource) in nominal for quota in leaf.quotas)
        ]
        names = {leaf.name for leaf in takers}

        def share(holder: Holder) -> float:
            return max(
                (amount / (nominal[key] or 1) for key, amount in holder.usage.items() if key in nominal), default=0
            )

        known = sorted((holder for holder in holders if holder.queue in names), key=share, reverse=True)
        unseen = sum(leaf.admitted - len(self._queues.reserved[leaf.name].kueue_workloads) for leaf in takers)
        return self._some([holder.key for holder in known], len(known) + unseen)

    def _some(self, keys: Sequence[Key], count: int) -> Some:
        named = [key for key in keys if key in self._workloads][:MAX_NAMED]
        return Some(named, count - len(named))


def _leaves(tree: Queue) -> list[Queue]:
    return [queue for _, queue in tree.walk() if queue.kind == CLUSTER_QUEUE.kind]
