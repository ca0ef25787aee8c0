"""Fair sharing in a cohort tree: whose Workload is admitted first, and whose are evicted to make room."""

import heapq
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence

from footprint.core.effort import Effort
from footprint.kueue.charges import FairStrategy
from footprint.kueue.preemption import (
    NodesSuffice,
    QuotaPreemptor,
    Victim,
    in_eviction_order,
    release,
    restore,
)
from footprint.kueue.records import FlavorResource, Usage
from footprint.kueue.results import Entry, queue_order
from footprint.kueue.tree import QuotaNode, Share

_WORK_PER_SHARE = 20

_Candidates = dict[QuotaNode, deque[Victim]]  # by ClusterQueue, in the order of eviction; none is empty
Heads = Mapping[QuotaNode, tuple[Entry, Usage]]  # by ClusterQueue, its first entry and the quota that it would use
_Rank = tuple[bool, Share, tuple[object, ...], QuotaNode]


def in_fair_order(heads: Heads, effort: Effort) -> Iterator[QuotaNode]:
    """Yields the ClusterQueues in the order in which Kueue serves their heads. The caller admits as it goes.

    Each cohort puts forward one of its children's heads: one that needs no borrowing, or else that which leaves its
    child with the lowest share.
    """

    def rank(branch: QuotaNode, queue: QuotaNode) -> _Rank:
        effort.spend(_WORK_PER_SHARE)
        entry, usage = heads[queue]
        queue.use(usage)
        borrows = bool(branch.parent) and branch.borrows([key for key, amount in usage.items() if amount])
        result = borrows, branch.share, queue_order(entry), queue
        queue.use(usage, -1)
        return result

    def order(cohort: QuotaNode | None, queues: Collection[QuotaNode]) -> Iterator[QuotaNode]:
        branches: dict[QuotaNode, list[QuotaNode]] = {}
        for queue in queues:
            branches.setdefault(_branch(queue, cohort), []).append(queue)
        # An admission changes only the shares of its own branch, so only that branch has to choose again.
        rests = {branch: iter(below) if branch.queue else order(branch, below) for branch, below in branches.items()}
        ranks = sorted(rank(branch, next(rest)) for branch, rest in rests.items())
        while ranks:
            yield (queue := heapq.heappop(ranks)[-1])
            if following := next(rests[branch := _branch(queue, cohort)], None):
                heapq.heappush(ranks, rank(branch, following))

    return order(None, heads)


def _branch(queue: QuotaNode, cohort: QuotaNode | None) -> QuotaNode:
    """The child of a cohort that a queue is, or is under. With no cohort, the queue's root."""
    return next(node for node in queue.lineage() if node.parent is cohort)


class FairPreemptor(QuotaPreemptor):
    """Evicts from the queue with the highest share, for as long as that leaves the shares more even."""

    def __init__(self, node: QuotaNode, entry: Entry, effort: Effort, strategies: Sequence[FairStrategy]) -> None:
        super().__init__(node, entry, effort)
        self._strategies = strategies
        self._own_side = set(node.lineage())

    @property
    def may_borrow(self) -> bool:
        return self._policy.while_borrowing or self._policy.reclaim != "Never"

    def victims(self, usage: Usage, short: Collection[FlavorResource], nodes_suffice: NodesSuffice) -> list[Victim]:
        node, taken = self._node, list[Victim]()

        def fits(without: Sequence[Victim]) -> bool:
            node.use(usage, -1)
            has_quota = self._has_quota(usage)
            node.use(usage)
            return has_quota and nodes_suffice(without)

        node.use(usage)  # shares are compared as they would be with the preemptor admitted
        try:
            for victim in self._in_turn(short):
                self._take(victim, taken)
                if fits(taken):
                    self._spare_needless(taken, fits)
                    return taken
            return []
        finally:
            restore(taken)
            node.use(usage, -1)

    def _in_turn(self, short: Collection[FlavorResource]) -> Iterator[Victim]:
        """Yields the victims that the strategies allow. The caller frees each one's quota before the next."""
        takes_back_own = not self._node.borrows(short)  # then shares do not matter
        candidates, spared = self._candidates(short, takes_back_own), _Candidates()
        while queue := self._richest(candidates):
            rest = candidates.pop(queue)
            while rest:
                victim = rest.popleft()
                if queue is self._node or takes_back_own or self._allows(self._strategies[0], victim):
                    yield victim
                    break
                spared.setdefault(queue, deque()).append(victim)
            if rest:
                candidates[queue] = rest
        # The second strategy takes at most one Workload of each queue.
        while self._strategies[1:] and (queue := self._richest(spared)):
            if self._allows(self._strategies[1], victim := spared.pop(queue)[0]):
                yield victim

    def _candidates(self, short: Collection[FlavorResource], takes_back_own: bool) -> _Candidates:
        node, policy = self._node, self._policy
        found = [Victim(item, node) for item in self._preemptible(node, policy.within_queue, short)]
        others = [
            (queue, cohort)
            for side in (node.lineage() if policy.reclaim != "Never" else ())
            if (cohort := side.parent)
            for queue in _queues_beside(side, cohort)
            if queue.borrows(short)
        ]
        self._effort.spend(4 * len(others) + len(node.root.children))
        # Most of a long queue ends here, without a look at any Workload.
        if not (found or takes_back_own) and all(
            _branch(node, cohort).share > _branch(queue, cohort).share for queue, cohort in others
        ):
            return {}
        for queue, cohort in others:
            found += (Victim(item, queue, cohort) for item in self._preemptible(queue, policy.reclaim, short))
        candidates = _Candidates()
        for victim in in_eviction_order(found, node):
            candidates.setdefault(victim.queue, deque()).append(victim)
        return candidates

    def _allows(self, strategy: FairStrategy, victim: Victim) -> bool:
        """Whether a strategy allows an eviction. It compares the two sides just below their common cohort."""
        self._effort.spend(_WORK_PER_SHARE)
        ours, theirs = _branch(self._node, victim.common_cohort).share, _branch(victim.queue, victim.common_cohort)
        if strategy == "LessThanInitialShare" or ours > theirs.share:
            return ours < theirs.share
        release([victim])
        final = theirs.share
        restore([victim])
        return ours <= final

    def _richest(self, candidates: _Candidates) -> QuotaNode | None:
        """The queue to evict from next, found by following the highest share down from the root."""
        self._effort.spend(5 * len(candidates))
        queues = [
            queue
            for queue in candidates
            if all(each in self._own_side or each.borrows(each.capacity) for each in queue.lineage())
        ]
        cohort = None
        while len(queues) > 1:
            branches = {queue: _branch(queue, cohort) for queue in queues}
            highest = max((branch.share, not branch.queue) for branch in branches.values())  # a cohort wins a tie
            tied = [queue for queue, branch in branches.items() if (branch.share, not branch.queue) == highest]
            cohort = branches[in_eviction_order([candidates[queue][0] for queue in tied], self._node)[0].queue]
            queues = [queue for queue in tied if branches[queue] is cohort]
        return queues[0] if queues else None


def _queues_beside(side: QuotaNode, cohort: QuotaNode) -> Iterator[QuotaNode]:
    """The ClusterQueues under a cohort, less those under one of its children."""
    for child in cohort.children:
        if child is not side:
            yield from [child] if child.queue else _queues_beside(side, child)
