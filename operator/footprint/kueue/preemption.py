"""What Kueue's two ways of preempting have in common: who may be evicted, and in which order."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from footprint.core.effort import Effort
from footprint.kueue.records import FlavorResource, KueueWorkload, PreemptionPolicy, PreemptionRules, Usage
from footprint.kueue.results import Entry
from footprint.kueue.tree import QuotaNode

_WORK_PER_VICTIM = 15


class Victim(NamedTuple):
    kueue_workload: KueueWorkload
    queue: QuotaNode
    common_cohort: QuotaNode | None = None  # the nearest above both its queue and the preemptor's
    owed: bool = False  # it borrows quota that belongs on the preemptor's side of that cohort


NodesSuffice = Callable[[Sequence[Victim]], bool]


class QuotaPreemptor(ABC):
    """Finds the Workloads that a waiting one may evict."""

    def __init__(self, node: QuotaNode, entry: Entry, effort: Effort) -> None:
        assert node.queue
        self._node, self._policy, self._effort = node, node.queue.preemption, effort
        self._priority, self._queued_at = entry.request.priority, entry.queued_at

    @property
    @abstractmethod
    def may_borrow(self) -> bool:
        """Whether it may preempt for quota that is not its queue's own."""

    @abstractmethod
    def victims(self, usage: Usage, short: Collection[FlavorResource], nodes_suffice: NodesSuffice) -> list[Victim]:
        """Returns the Workloads to evict, of which none can be spared, or an empty list if evicting would not help.

        `short` is what `usage` lacks.
        """

    def _has_quota(self, usage: Usage) -> bool:
        return all(amount <= self._node.available(key) for key, amount in usage.items() if amount)

    def _take(self, victim: Victim, taken: list[Victim]) -> None:
        """Frees a victim's quota. The caller restores all that is in `taken`, also when the budget runs out."""
        self._effort.spend(_WORK_PER_VICTIM + len(taken) // 16)
        release([victim])
        taken.append(victim)

    def _spare_needless(self, taken: list[Victim], fits: Callable[[Sequence[Victim]], bool]) -> None:
        """Gives back, last first, each victim without which the preemptor fits all the same."""
        for index in reversed(range(len(taken) - 1)):
            restore([victim := taken.pop(index)])
            if not fits(taken):
                release([victim])
                taken.insert(index, victim)

    def _preemptible(
        self, queue: QuotaNode, policy: PreemptionPolicy, short: Collection[FlavorResource]
    ) -> Iterator[KueueWorkload]:
        if policy == "Never" or (policy == "LowerPriority" and queue.lowest_priority >= self._priority):
            return
        self._effort.spend(2 * len(queue.kueue_workloads))
        for kueue_workload in queue.kueue_workloads.values():
            is_newer_equal = kueue_workload.priority == self._priority and kueue_workload.queued_at > self._queued_at
            allowed = kueue_workload.priority < self._priority or policy == "Any"
            allowed = allowed or (policy == "LowerOrNewerEqualPriority" and is_newer_equal)
            if allowed and any(key in kueue_workload.usage for key in short):
                yield kueue_workload


def in_eviction_order(candidates: list[Victim], preemptor: QuotaNode) -> list[Victim]:
    """Sorts candidates: the evicted first, then those of other queues, the lower in priority, the newer."""
    # The sorts are stable, so the last decides first.
    result = sorted(candidates, key=lambda item: item.kueue_workload.uid)
    result.sort(key=lambda item: item.kueue_workload.reserved_at, reverse=True)
    result.sort(
        key=lambda it: (not it.kueue_workload.evicted, it.queue is preemptor, not it.owed, it.kueue_workload.priority)
    )
    return result


def highest_priority_without_victims(node: QuotaNode, *, fair_sharing: bool) -> float:
    """Returns the priority up to which a workload can take no more from others than `reclaimable` says."""
    policy = node.queue.preemption if node.queue else PreemptionRules()
    lowest = math.inf if policy.within_queue == "Never" else node.lowest_priority
    lowest -= policy.within_queue == "LowerOrNewerEqualPriority"
    if policy.reclaim == "Never":
        return lowest
    if not fair_sharing:
        return min(lowest, node.root.lowest_priority) if policy.while_borrowing else lowest
    if not any(others - {side} for side in node.lineage() if side.parent for others in side.parent.borrowers.values()):
        return lowest
    return -math.inf if policy.reclaim == "Any" else min(lowest, node.root.lowest_priority)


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


def borrowing_queues(cohort: QuotaNode, short: Collection[FlavorResource], but: QuotaNode) -> Iterator[QuotaNode]:
    borrowers = {node for key in short for node in cohort.borrowers.get(key, ()) if node is not but}
    for node in sorted(borrowers, key=lambda node: node.name):
        yield from [node] if node.queue else borrowing_queues(node, short, but)
