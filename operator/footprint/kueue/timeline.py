"""When waiting Workloads start, if every job uses all of its time limit and nothing else arrives."""

import heapq
import math
from bisect import bisect_left, insort
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from footprint.core.effort import TooMuchWork
from footprint.core.model import Key, Workload
from footprint.core.model.workload import NO_TERMS, QueueTerms
from footprint.core.state.cluster import Cluster
from footprint.core.times import epoch_seconds
from footprint.kueue.admission import Queues
from footprint.kueue.cycles import Cycles, Lines, Start, UnreadableHead
from footprint.kueue.records import KueueWorkload
from footprint.kueue.requests import entry_of
from footprint.kueue.results import UNSUBMITTED, Entry, queue_order


class _Run(NamedTuple):
    """A Workload that holds quota."""

    kueue_workload: KueueWorkload
    entry: Entry | None  # what it asked for; None for a stored one
    since: float | None  # None where it is not known when its time began to run


class Timeline:
    """Lets each Workload end at its limit, earliest first, and plays the cycles after each.

    The engine has no clock. So a limit that only begins to run now, or after an admission check, ends at a time that
    is not known, and nothing is said from the earliest that this could be.
    """

    def __init__(self, cluster: Cluster, queues: Queues, lines: Lines, held: list[KueueWorkload], budget: int) -> None:
        self._cluster, self._queues, self._cycles = cluster, queues, Cycles(queues)
        self._lines = {name: list(line) for name, line in lines.items()}
        self._runs: dict[Key, _Run] = {}
        self._ends: list[tuple[float, Key]] = []  # a heap
        self._horizon = math.inf
        self._starts: dict[tuple[Key, int], float] = {}  # of each entry's last copy
        known = [*(item.reserved_at for item in held), *(item.queued_at for line in lines.values() for item in line)]
        # The present is no earlier than anything that has been recorded.
        self._now: float = epoch_seconds(max((text for text in known if text < UNSUBMITTED), default="")) or 0
        for item in held:
            self._hold(_Run(item, None, epoch_seconds(item.admitted_at)))
        with suppress(TooMuchWork, UnreadableHead), queues.effort.apart(budget):
            self._play()

    def start_of(self, entry: Entry) -> float | None:
        return self._starts.get(entry.id)

    def _play(self) -> None:
        if self._ends:
            self._admit(None)
        while self._ends and self._ends[0][0] < self._horizon and any(self._lines.values()):
            time = self._ends[0][0]
            while self._ends and self._ends[0][0] == time:
                if run := self._runs.pop(heapq.heappop(self._ends)[1], None):
                    self._end(run.kueue_workload)
            self._now = max(self._now, time)
            self._admit(time)

    def _end(self, kueue_workload: KueueWorkload) -> None:
        self._cycles.release(kueue_workload)
        line = self._lines.get(kueue_workload.cluster_queue, [])
        line[:] = (entry for entry in line if entry.request.replaces != kueue_workload.key)

    def _admit(self, time: float | None) -> None:
        """Plays the cycles at a time, or with None at the present, until the evicted too have had their turn."""
        again = True
        while again:
            again = False
            for start in self._cycles.run(self._lines, all_waited=time is not None):
                self._start(start, time)
                for victim in start.outcome.victims:
                    self._requeue(self._runs.pop(victim.key), time)
                    again = True

    def _start(self, start: Start, time: float | None) -> None:
        entry, request = start.entry, start.entry.request
        line, node = self._lines[request.cluster_queue], self._queues.tree[request.cluster_queue]
        index = bisect_left(line, queue_order(entry), key=queue_order)
        line[index : index + 1] = [replace(line[index], copies=line[index].copies - 1)] * (line[index].copies > 1)
        if time is not None and entry.copies == 1:
            self._starts.setdefault(entry.id, time)
        admitted = KueueWorkload(
            key=start.key,
            queue="",
            priority=request.priority,
            asked=(),
            queued_at=entry.queued_at,
            active=True,
            finished=False,
            seconds_left=entry.seconds_left,
            cluster_queue=node.name,
            usage=start.outcome.usage,
            reserved_at=f"{UNSUBMITTED}{int(start.key.name[1:]):012}",
        )
        node.hold([admitted])
        # A slice's time may count from an earlier slice, and a check takes as long as it takes.
        is_certain = not (request.replaces or (node.queue and node.queue.checks))
        self._hold(_Run(admitted, entry, time if is_certain else None))

    def _hold(self, run: _Run) -> None:
        item = run.kueue_workload
        self._runs[item.key] = run
        if item.evicted or not item.active:  # it leaves as soon as its pods have
            self._horizon = -math.inf
        elif run.entry is None and run.since is not None:
            if (end := end_of(self._cluster, item)) is not None:
                heapq.heappush(self._ends, (end, item.key))
        else:
            limits = (item.seconds_left, _terms(self._cluster, (run.entry or item).key).deadline)
            if (seconds := min((limit for limit in limits if limit is not None), default=None)) is None:
                return
            if run.since is None:
                self._horizon = min(self._horizon, self._now + seconds)
            else:
                heapq.heappush(self._ends, (run.since + seconds, item.key))

    def _requeue(self, run: _Run, time: float | None) -> None:
        """Puts a victim back in its queue, with what is left of its maximum execution time."""
        item = run.kueue_workload
        entry = replace(run.entry, copies=1) if run.entry else entry_of(self._cluster, item, item.cluster_queue)
        if entry.seconds_left is not None:
            if time is None or run.since is None:  # how much is left depends on the clock
                self._horizon = min(self._horizon, self._now if time is None else time)
            else:
                entry = replace(entry, seconds_left=max(round(entry.seconds_left - (time - run.since)), 0))
        insort(self._lines.setdefault(item.cluster_queue, []), entry, key=queue_order)


def end_of(cluster: Cluster, kueue_workload: KueueWorkload) -> float | None:
    """Returns when an admitted Workload reaches its maximum execution time, or its Job its deadline, if either does."""
    if (admitted := epoch_seconds(kueue_workload.admitted_at)) is None:
        return None
    terms = _terms(cluster, kueue_workload.key)
    # A Job's start time is set anew each time that Kueue resumes it.
    started = max(epoch_seconds(terms.started_at) or admitted, admitted)
    limits = ((admitted, kueue_workload.seconds_left), (started, terms.deadline))
    return min((since + seconds for since, seconds in limits if seconds is not None), default=None)


def _terms(cluster: Cluster, key: Key) -> QueueTerms:
    """Returns the terms of a job, given its key or that of its Kueue Workload."""
    obj = cluster.ownership.members.get(key)
    job = cluster.ownership.members.get(obj.owner.key) if isinstance(obj, KueueWorkload) and obj.owner else obj
    return job.terms if isinstance(job, Workload) else NO_TERMS
