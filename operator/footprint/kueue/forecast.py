"""What comes of each entry in the ClusterQueues that compete for the same quota or nodes."""

from bisect import bisect_left
from itertools import accumulate

from footprint.core.effort import TooMuchWork
from footprint.core.model import Key
from footprint.kueue import admission
from footprint.kueue.admission import Attempt, Queues
from footprint.kueue.cycles import Cycles, Lines, UnreadableHead, alike_to, outcome_of
from footprint.kueue.records import usage_of
from footprint.kueue.results import (
    AdmissionOutcome,
    AdmissionRequest,
    Behind,
    Entry,
    Obstacle,
    UnknownTurn,
    queue_order,
)


class Forecast:
    """Kueue's next admissions. An entry gets only what those ahead of it leave."""

    def __init__(self, now: Queues, empty: Queues, lines: Lines, budget: int, doubt: UnknownTurn | None) -> None:
        """Runs the cycles on `now`, and changes it. With a `doubt` about the quota in use, nothing is said to start."""
        self._now, self._empty, self._lines = now, empty, lines
        self._cycles = Cycles(now)
        self._started: dict[tuple[Key, int], list[AdmissionOutcome]] = {}
        self._alone: dict[tuple[AdmissionRequest, str], Attempt] = {}  # against what the cycles left
        self._in_empty_queues: dict[AdmissionRequest, Attempt] = {}
        self._ahead: dict[str, list[int]] = {}  # by ClusterQueue, how many wait before each entry of its line
        self.doubt = doubt
        try:
            with now.effort.apart(budget):
                for start in () if doubt else self._cycles.run(lines):
                    self._started.setdefault(start.entry.id, []).append(start.outcome)
        except TooMuchWork:
            self.doubt = UnknownTurn("TooMuchWork")
        except UnreadableHead:
            self.doubt = UnknownTurn("Unreadable")

    def started(self, entry: Entry) -> list[AdmissionOutcome]:
        """Returns the outcomes of those copies of an entry that the cycles admitted."""
        return self._started.get(entry.id, [])

    def outcome_of_rest(self, entry: Entry) -> AdmissionOutcome | UnknownTurn:
        """Returns what comes of an entry after all those that the cycles admitted."""
        alike = alike_to(entry, self._now)
        now = self._alone.get(alike) or self._alone.setdefault(alike, admission.attempt(entry, self._now))
        blocker = self._blocker(entry)
        if now.starts and not blocker:
            return self.doubt or outcome_of(now)
        at_best = self._at_best(entry)
        if not at_best.starts:
            return AdmissionOutcome("Never", obstacles=tuple(at_best.assignment.obstacles))
        if self.doubt and now.starts:  # the cycles broke off, and its blocker might have started yet
            return self.doubt
        is_behind = blocker and (now.starts or self._cycles.is_strict(entry.request.cluster_queue))
        obstacles: list[Obstacle] = [Behind(blocker)] if blocker and is_behind else []
        obstacles += [] if now.starts else now.assignment.obstacles
        best = at_best.assignment
        return AdmissionOutcome("Later", tuple(best.pod_sets), best.usage, (), tuple(obstacles))

    def position(self, entry: Entry) -> int:
        """Returns an entry's place among the Workloads that are left waiting in its ClusterQueue, from 1."""
        line = self._lines.get(name := entry.request.cluster_queue, ())
        if name not in self._ahead:
            self._ahead[name] = [0, *accumulate(other.copies - len(self.started(other)) for other in line)]
        return self._ahead[name][bisect_left(line, queue_order(entry), key=queue_order)] + 1

    def _at_best(self, entry: Entry) -> Attempt:
        """Returns what the entry would get if the queues held nothing but the Workload that it replaces."""
        if (request := entry.request) not in self._in_empty_queues:
            node = self._empty.tree[request.cluster_queue]
            kept = usage_of(item.booked for item in request.pod_sets if item.booked)
            node.use(kept)
            try:
                self._in_empty_queues[request] = admission.attempt(entry, self._empty)
            finally:
                node.use(kept, -1)
        return self._in_empty_queues[request]

    def _blocker(self, entry: Entry) -> Entry | None:
        blocker = self._cycles.blockers.get(entry.request.cluster_queue)
        is_of_own_queue = blocker and blocker.request.cluster_queue == entry.request.cluster_queue
        return None if blocker and is_of_own_queue and queue_order(entry) <= queue_order(blocker) else blocker
