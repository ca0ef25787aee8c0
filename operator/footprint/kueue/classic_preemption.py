"""Which admitted Workloads Kueue evicts to make room for another, without fair sharing."""

from collections.abc import Collection, Iterator, Sequence

from footprint.kueue.preemption import (
    NodesSuffice,
    QuotaPreemptor,
    Victim,
    borrowing_queues,
    in_eviction_order,
    restore,
)
from footprint.kueue.records import FlavorResource, KueueWorkload, Usage
from footprint.kueue.tree import total_usage


class ClassicPreemptor(QuotaPreemptor):
    @property
    def may_borrow(self) -> bool:
        return self._policy.while_borrowing

    def victims(self, usage: Usage, short: Collection[FlavorResource], nodes_suffice: NodesSuffice) -> list[Victim]:
        own = [Victim(item, self._node) for item in self._preemptible(self._node, self._policy.within_queue, short)]
        freed = total_usage(item.kueue_workload.usage for item in own)
        need_not_borrow = all(
            amount <= self._node.unused(key) + freed.get(key, 0) for key, amount in usage.items() if amount
        )
        others = list(self._in_other_queues(usage, short, need_not_borrow))
        candidates = in_eviction_order([*others, *own], self._node)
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
        nodes_suffice: NodesSuffice,
    ) -> list[Victim]:
        node, taken = self._node, list[Victim]()

        def fits(without: Sequence[Victim]) -> bool:
            borrows = not may_borrow and any(amount > node.unused(key) for key, amount in usage.items() if amount)
            return not borrows and self._has_quota(usage) and nodes_suffice(without)

        try:
            for candidate in candidates:
                if candidate.queue is node or self._may_reclaim(candidate, short, may_borrow):
                    self._take(candidate, taken)
                    if fits(taken):
                        self._spare_needless(taken, fits)
                        return taken
            return []
        finally:
            restore(taken)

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
            for queue in borrowing_queues(cohort, short, side) if may_take else ():
                takes_any = (owed or need_not_borrow) and self._policy.reclaim == "Any"
                for kueue_workload in self._preemptible(queue, "Any" if takes_any else "LowerPriority", short):
                    yield Victim(kueue_workload, queue, cohort, owed)
            side = cohort
