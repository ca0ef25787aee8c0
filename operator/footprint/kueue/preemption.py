"""Which admitted Workloads Kueue evicts to make room for another, without fair sharing."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from footprint.core.model import Key
from footprint.kueue.records import ClusterQueue, FlavorResource, KueueWorkload, Preemption, PreemptionPolicy, Usage
from footprint.kueue.tree import QuotaNode, total_usage


class Victim(NamedTuple):
    kueue_workload: KueueWorkload
    queue: QuotaNode
    common_cohort: QuotaNode | None = None  # the nearest above both its queue and the preemptor's
    owed: bool = False  # it borrows quota that belongs on the preemptor's side of that cohort


class Preemptor:
    """Finds the Workloads that a waiting one may evict."""

    def __init__(self, node: QuotaNode, queue: ClusterQueue, priority: int, queued_at: str, gone: set[Key]) -> None:
        """`gone` are the Workloads that earlier preemptors have taken."""
        self._node, self._policy = node, queue.preemption
        self._priority, self._queued_at, self._gone = priority, queued_at, gone

    def victims(
        self, usage: Usage, short: Collection[FlavorResource], nodes_suffice: Callable[[Sequence[Victim]], bool]
    ) -> list[Victim]:
        """Returns the Workloads to evict, of which none can be spared, or an empty list if evicting would not help.

        `short` is what `usage` lacks.
        """
        own = [Victim(item, self._node) for item in self._preemptible(self._node, self._policy.within_queue, short)]
        freed = total_usage(item.kueue_workload.usage for item in own)
        need_not_borrow = all(
            amount <= self._node.unused(key) + freed.get(key, 0) for key, amount in usage.items() if amount
        )
        others = list(self._in_other_queues(usage, short, need_not_borrow))
        # The sorts are stable, so the last decides first.
        candidates = sorted([*others, *own], key=lambda item: item.kueue_workload.uid)
        candidates.sort(key=lambda item: item.kueue_workload.reserved_at, reverse=True)
        candidates.sort(
            key=lambda it: (
                not it.kueue_workload.evicted,
                it.queue is self._node,
                not it.owed,
                it.kueue_workload.priority,
            )
        )
        for may_borrow in self._attempts(others, short):
            if found := self._search(candidates, usage, short, may_borrow, nodes_suffice):
                return found
        return []

    def _attempts(self, others: list[Victim], short: Collection[FlavorResource]) -> tuple[bool, ...]:
        """Whether to let the preemptor borrow, in the order of trying. Not borrowing opens more candidates."""
        if not others:
            return (True,)
        if self._policy.while_borrowing:
            return True, False
        if any(self._node.unused(key) <= 0 for key in short):
            return (True,)
        return (True, False) if any(item.owed for item in others) else (False, True)

    def _search(
        self,
        candidates: list[Victim],
        usage: Usage,
        short: Collection[FlavorResource],
        may_borrow: bool,
        nodes_suffice: Callable[[Sequence[Victim]], bool],
    ) -> list[Victim]:
        node = self._node

        def fits(without: list[Victim]) -> bool:
            return all(
                amount <= max(node.available(key), 0) and (may_borrow or amount <= node.unused(key))
                for key, amount in usage.items()
                if amount
            ) and nodes_suffice(without)

        taken: list[Victim] = []
        found = False
        for candidate in candidates:
            if candidate.queue is node or self._may_reclaim(candidate, short, may_borrow):
                release([candidate])
                taken.append(candidate)
                if found := fits(taken):
                    break
        for candidate in reversed(taken[:-1]) if found else ():
            restore([candidate])
            rest = [other for other in taken if other is not candidate]
            if fits(rest):
                taken = rest
            else:
                release([candidate])
        restore(taken)
        return taken if found else []

    def _may_reclaim(self, candidate: Victim, short: Collection[FlavorResource], may_borrow: bool) -> bool:
        """Whether a Workload of another queue may be evicted.

        Only while its queue, and each cohort between that and the preemptor's, still borrows.
        """
        if may_borrow and not (candidate.owed or self._yields_to_borrower(candidate.kueue_workload)):
            return False
        for node in candidate.queue.lineage():
            if node is candidate.common_cohort:
                break
            if not node.borrows(short):
                return False
        return True

    def _yields_to_borrower(self, kueue_workload: KueueWorkload) -> bool:
        threshold = self._policy.borrowing_threshold
        below_threshold = threshold is None or kueue_workload.priority <= threshold
        return self._policy.while_borrowing and kueue_workload.priority < self._priority and below_threshold

    def _in_other_queues(
        self, usage: Usage, short: Collection[FlavorResource], need_not_borrow: bool
    ) -> Iterator[Victim]:
        owed, side = False, self._node
        while self._policy.reclaim != "Never" and (cohort := side.parent):
            owed = owed or all(amount <= side.unused(key) for key, amount in usage.items())
            usage = {key: max(amount - side.kept_unused(key), 0) for key, amount in usage.items()}
            may_take = owed or need_not_borrow or self._policy.while_borrowing
            for queue in _borrowing_queues(cohort, short, side) if may_take else ():
                takes_any = (owed or need_not_borrow) and self._policy.reclaim == "Any"
                for kueue_workload in self._preemptible(queue, "Any" if takes_any else "LowerPriority", short):
                    yield Victim(kueue_workload, queue, cohort, owed)
            side = cohort

    def _preemptible(
        self, queue: QuotaNode, policy: PreemptionPolicy, short: Collection[FlavorResource]
    ) -> Iterator[KueueWorkload]:
        if policy == "Never" or (policy == "LowerPriority" and queue.lowest_priority >= self._priority):
            return
        for kueue_workload in queue.kueue_workloads:
            is_newer_equal = kueue_workload.priority == self._priority and kueue_workload.queued_at > self._queued_at
            allowed = kueue_workload.priority < self._priority or policy == "Any"
            allowed = allowed or (policy == "LowerOrNewerEqualPriority" and is_newer_equal)
            if allowed and kueue_workload.key not in self._gone and any(key in kueue_workload.usage for key in short):
                yield kueue_workload


def highest_priority_without_victims(node: QuotaNode) -> float:
    """Returns the priority up to which a workload can take no more from others than `reclaimable` says."""
    policy = node.queue.preemption if node.queue else Preemption()
    lowest = math.inf if policy.within_queue == "Never" else node.lowest_priority
    lowest -= policy.within_queue == "LowerOrNewerEqualPriority"
    if policy.while_borrowing and policy.reclaim != "Never":
        lowest = min(lowest, node.root.lowest_priority)
    return lowest


def reclaimable(node: QuotaNode, key: FlavorResource) -> int:
    """Returns the most of a quota that belongs to the queue, or to a cohort that it can take it back for."""
    if node.queue is None or node.queue.preemption.reclaim == "Never":
        return 0
    return sum(max(each.unused(key), 0) for each in node.lineage() if each.parent)


def release(victims: Sequence[Victim]) -> None:
    for victim in victims:
        victim.queue.use(victim.kueue_workload.usage, -1)


def restore(victims: Sequence[Victim]) -> None:
    for victim in victims:
        victim.queue.use(victim.kueue_workload.usage)


def _borrowing_queues(cohort: QuotaNode, short: Collection[FlavorResource], but: QuotaNode) -> Iterator[QuotaNode]:
    borrowers = {node for key in short for node in cohort.borrowers.get(key, ()) if node is not but}
    for node in sorted(borrowers, key=lambda node: node.name):
        yield from [node] if node.queue else _borrowing_queues(node, short, but)
