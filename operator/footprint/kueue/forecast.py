"""Simulates Kueue's scheduling cycles until nothing more can start."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from footprint.core.model import Key
from footprint.kueue import admission, preemption
from footprint.kueue.admission import Attempt, Nodes
from footprint.kueue.flavors import Flavors
from footprint.kueue.records import Usage
from footprint.kueue.results import Behind, Entry, Obstacle, Outcome, Request
from footprint.kueue.tree import QuotaNode

# The cycles give up on a queue after its share of these attempts has failed. Each entry behind that point is judged
# when it is asked about, against what the cycles left.
MAX_FAILURES = 400
MIN_FAILURES_IN_A_QUEUE = 2


class Queues(NamedTuple):
    """The quota trees and the nodes, in one state."""

    tree: Mapping[str, QuotaNode]  # by ClusterQueue
    nodes: Nodes


class Forecast:
    """The outcome of every entry in the queues. An entry gets only what those ahead of it leave."""

    def __init__(self, now: Queues, empty: Queues, flavors: Flavors, lines: Mapping[str, Sequence[Entry]]) -> None:
        """Runs the cycles.

        `lines` has each ClusterQueue's entries, in `queue_order`. Those that start are added to `now`.
        """
        self._now, self._empty, self._flavors = now, empty, flavors
        self._gone: set[Key] = set()  # preempted
        self._started: dict[tuple[Key, int], Outcome] = {}
        self._failed: dict[tuple[Request, str], Attempt] = {}
        self._alone: dict[tuple[Request, str], Attempt] = {}  # against what the cycles left
        self._in_empty_queues: dict[Request, Attempt] = {}
        self._blockers: dict[str, Entry] = {}  # by ClusterQueue, the StrictFIFO head that holds it up
        self._failures: Counter[str] = Counter()
        self._max_failures = max(MAX_FAILURES // max(len(lines), 1), MIN_FAILURES_IN_A_QUEUE)
        self._lines = lines

        remaining = {name: deque(line) for name, line in lines.items()}
        while self._cycle(remaining):
            pass
        if self._started:
            self._failed.clear()  # their shortfalls are from before the later admissions

    def outcome(self, entry: Entry) -> Outcome:
        """Returns what comes of an entry. One that is in no queue is judged after all those that start."""
        if started := self._started.get((entry.key, entry.part)):
            return started
        alike = (entry.request, entry.queued_at)
        now = self._alone.get(alike) or self._alone.setdefault(alike, self._attempt(entry))
        blocker = self._blocker(entry)
        if now.starts and not blocker:
            return _outcome_of(now)
        at_best = self.at_best(entry)
        if not at_best.starts:
            return Outcome("Never", obstacles=tuple(at_best.assignment.obstacles))
        obstacles: list[Obstacle] = [Behind(blocker)] if blocker and (now.starts or self._is_strict(entry)) else []
        obstacles += [] if now.starts else now.assignment.obstacles
        return Outcome("Later", tuple(at_best.assignment.pod_sets), at_best.assignment.usage, (), tuple(obstacles))

    def at_best(self, entry: Entry) -> Attempt:
        """Returns what the entry would get if the queues were empty."""
        if (request := entry.request) not in self._in_empty_queues:
            node = self._empty.tree[request.cluster_queue]
            self._in_empty_queues[request] = admission.attempt(entry, node, self._flavors, self._empty.nodes, set())
        return self._in_empty_queues[request]

    def is_head(self, entry: Entry) -> bool:
        """Whether the entry is the first that waits in its ClusterQueue."""
        line = self._lines.get(entry.request.cluster_queue, ())
        return next((other for other in line if (other.key, other.part) not in self._started), entry) == entry

    def _blocker(self, entry: Entry) -> Entry | None:
        blocker = self._blockers.get(entry.request.cluster_queue)
        is_of_own_queue = blocker and blocker.request.cluster_queue == entry.request.cluster_queue
        return None if blocker and is_of_own_queue and queue_order(entry) <= queue_order(blocker) else blocker

    def _is_strict(self, entry: Entry) -> bool:
        queue = self._now.tree[entry.request.cluster_queue].queue
        return bool(queue and queue.strict_fifo)

    def _attempt(self, entry: Entry) -> Attempt:
        """Tries to admit an entry to the queues as they are now.

        Admissions only take quota away, so a request that failed is not tried again.
        """
        node = self._now.tree[entry.request.cluster_queue]
        age_matters = node.queue and node.queue.preemption.within_queue == "LowerOrNewerEqualPriority"
        alike = (entry.request, entry.queued_at if age_matters else "")
        if failed := self._failed.get(alike):
            return failed
        result = admission.attempt(entry, node, self._flavors, self._now.nodes, self._gone)
        if not result.starts:
            self._failed[alike] = result
            self._failures[node.name] += 1
        return result

    def _cycle(self, lines: dict[str, deque[Entry]]) -> bool:
        """Takes the head of each queue, those that borrow least first. Returns whether to run another cycle."""
        heads = [head for line in lines.values() if line and (head := self._head(line))]
        heads.sort(key=lambda head: (head[1].assignment.borrowing, queue_order(head[0])))
        held: dict[QuotaNode, list[tuple[QuotaNode, Usage, Entry]]] = {}  # by the root of their tree
        started = passed_over = False
        for entry, result in heads:
            name = entry.request.cluster_queue
            node = self._now.tree[name]
            if not result.starts:
                self._blockers[name] = entry
                if usage := _held_for(node, result):
                    node.use(usage)
                    held.setdefault(node.root, []).append((node, usage, entry))
            elif self._still_fits(node, result):
                self._start(lines[name].popleft(), node, result)
                started = True
            elif node.root in held and not started:
                self._blockers[name] = held[node.root][0][2]
                if not self._is_strict(entry):
                    lines[name].popleft()
                    self._failures[name] += 1
                    passed_over = True
        for node, usage, _ in (hold for holds in held.values() for hold in holds):
            node.use(usage, -1)
        return started or passed_over

    def _head(self, line: deque[Entry]) -> tuple[Entry, Attempt] | None:
        """Returns the entry that a queue offers in this cycle, with its attempt.

        BestEffortFIFO sets aside the entries that cannot start. StrictFIFO stays with its first.
        """
        if self._is_strict(line[0]):
            return line[0], self._attempt(line[0])
        node = self._now.tree[line[0].request.cluster_queue]
        room, preempts_above = _room(node), preemption.highest_priority_without_victims(node)
        while line and self._failures[node.name] < self._max_failures:
            request = line[0].request
            if (request.priority > preempts_above or _has_room(request, room)) and (
                result := self._attempt(line[0])
            ).starts:
                return line[0], result
            line.popleft()
        line.clear()
        return None

    def _still_fits(self, node: QuotaNode, result: Attempt) -> bool:
        """Whether an attempt still fits, after the heads that went before it in this cycle."""
        victims = [victim.kueue_workload for victim in result.victims]
        if any(victim.key in self._gone for victim in victims) or not admission.has_quota(node, result):
            return False
        return not self._now.nodes.misfit(result.assignment.pod_sets, victims)

    def _start(self, entry: Entry, node: QuotaNode, result: Attempt) -> None:
        outcome = _outcome_of(result)
        preemption.release(result.victims)
        node.use(outcome.usage)
        placed = self._now.nodes.take(outcome.assignments, outcome.victims)
        if outcome.victims:
            self._gone.update(victim.key for victim in outcome.victims)
            self._failed.clear()  # they may free more than it takes
        self._started[entry.key, entry.part] = Outcome(outcome.outlook, tuple(placed), outcome.usage, outcome.victims)


def queue_order(entry: Entry) -> tuple[int, str, Key, int]:
    return -entry.request.priority, entry.queued_at, entry.key, entry.part


def _outcome_of(result: Attempt) -> Outcome:
    victims = tuple(victim.kueue_workload for victim in result.victims)
    return Outcome(
        "ByPreemption" if victims else "Now", tuple(result.assignment.pod_sets), result.assignment.usage, victims
    )


def _room(node: QuotaNode) -> dict[str, int]:
    """The most that is available or can be reclaimed of each resource, over all flavors."""
    room: dict[str, int] = {}
    for key in node.quotas:
        room[key.resource] = room.get(key.resource, 0) + max(node.available(key), preemption.reclaimable(node, key))
    return room


def _has_room(request: Request, room: dict[str, int]) -> bool:
    """Whether an entry's totals could fit. This cheap test rules out most entries of a long queue."""
    for name, amount in request.least.items():  # noqa: SIM110 - a loop is twice as quick, and this runs for every entry
        if amount > room.get(name, amount):
            return False
    return True


def _held_for(node: QuotaNode, result: Attempt) -> Usage:
    """What Kueue keeps from other queues for a head that waits, unless its queue can take it back at any time."""
    assignment = result.assignment
    if not assignment.possible or (node.queue and node.queue.preemption.reclaim == "Any"):
        return {}
    held = {}
    for key, amount in assignment.usage.items():
        limit = node.quota(key).borrowing_limit if assignment.borrowing else 0
        held[key] = amount if limit is None else max(min(amount, node.unused(key) + limit), 0)
    return held
