"""Plays Kueue's scheduling cycles until nothing more can start."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import NamedTuple

from msgspec.structs import replace

from footprint.core.model import Key
from footprint.kueue import admission, preemption
from footprint.kueue.admission import Attempt, Queues
from footprint.kueue.fair_sharing import in_fair_order
from footprint.kueue.records import KueueWorkload, Usage
from footprint.kueue.results import UNSUBMITTED, AdmissionOutcome, AdmissionRequest, Entry, queue_order
from footprint.kueue.tree import QuotaNode

_WORK_PER_HEAD = 20

Lines = Mapping[str, Sequence[Entry]]  # by ClusterQueue, in `queue_order`


class UnreadableHead(Exception):
    """An entry that cannot be read has its turn, so what is left for the others is not known."""


class Start(NamedTuple):
    """One Workload that Kueue admits."""

    entry: Entry
    outcome: AdmissionOutcome
    key: Key  # under which it holds its room on the nodes


class Cycles:
    """Admits entries to one state of the queues, and changes that state."""

    def __init__(self, queues: Queues) -> None:
        self.queues = queues
        self.blockers: dict[str, Entry] = {}  # by ClusterQueue, the StrictFIFO head that holds it up
        self._failed: dict[tuple[AdmissionRequest, str], Attempt] = {}
        self._starting: dict[tuple[AdmissionRequest, str], Attempt] = {}  # until the state next changes
        self._hopeless: set[str] = set()  # the ClusterQueues in which nothing can start
        self._serials = count()

    def run(self, lines: Lines, *, all_waited: bool = False) -> Iterator[Start]:
        """Yields the admissions, cycle by cycle. With `all_waited`, manifests too have been in the queues for a while.

        Kueue keeps trying the head of a StrictFIFO queue, and wakes the other queues a second after quota is freed. So
        the heads that have been waiting in strict queues get that quota first.
        """

        def has_waited(entry: Entry) -> bool:
            return all_waited or entry.queued_at < UNSUBMITTED

        self.blockers.clear()
        self._hopeless.clear()
        remaining = {name: deque(line) for name, line in lines.items()}
        strict = {name: line for name, line in remaining.items() if self.is_strict(name)}
        for active in (strict, remaining):
            is_early = active is strict
            while active := {
                name: line for name, line in active.items() if line and (not is_early or has_waited(line[0]))
            }:
                before = sum(map(len, active.values()))
                if not self._is_race(active, has_waited):
                    for name, line in active.items():
                        self._set_aside(name, line)
                yield from (starts := self._cycle(active))
                if not starts and sum(map(len, active.values())) == before:
                    break

    def release(self, kueue_workload: KueueWorkload) -> None:
        """Frees what a Workload holds."""
        node = self.queues.tree[kueue_workload.cluster_queue]
        node.use(kueue_workload.usage, -1)
        node.kueue_workloads.pop(kueue_workload.key, None)
        self.queues.nodes.release(kueue_workload.key)
        self._failed.clear()
        self._starting.clear()
        self._hopeless.clear()

    def is_strict(self, cluster_queue: str) -> bool:
        queue = self.queues.tree[cluster_queue].queue
        return bool(queue and queue.strict_fifo)

    def _attempt(self, entry: Entry) -> Attempt:
        """Tries to admit an entry. A request that has failed is not tried again while admissions only take quota."""
        if entry.is_unreadable:
            raise UnreadableHead
        alike = alike_to(entry, self.queues)
        result = self._failed.get(alike) or self._starting.get(alike) or admission.attempt(entry, self.queues)
        (self._starting if result.starts else self._failed)[alike] = result
        return result

    def _is_race(self, lines: Mapping[str, deque[Entry]], has_waited: Callable[[Entry], bool]) -> bool:
        """Whether several queues were woken with something that can start.

        Each entry that fails costs its queue a cycle, and only then does it matter who loses how many.
        """
        ready = (name for name, line in lines.items() if (entry := self._first(name, line)) and has_waited(entry))
        return len(list(islice(ready, 2))) > 1

    def _set_aside(self, name: str, line: deque[Entry]) -> None:
        """Drops the entries before the first that can start, unless the queue is StrictFIFO."""
        first = line[0] if self.is_strict(name) else self._first(name, line)
        while line and line[0] is not first:
            line.popleft()

    def _first(self, name: str, line: deque[Entry]) -> Entry | None:
        """Returns the first entry of a queue that can start now."""
        if self.is_strict(name):
            return line[0] if self._attempt(line[0]).starts else None
        if name in self._hopeless:
            return None
        node = self.queues.tree[name]
        room = _room(node)
        preempts_above = preemption.highest_priority_without_victims(node, fair_sharing=bool(self.queues.strategies))
        for looked_at, entry in enumerate(line):
            request = entry.request
            if (request.priority > preempts_above or _has_room(request, room)) and self._attempt(entry).starts:
                self.queues.effort.spend(looked_at)
                return entry
        self.queues.effort.spend(len(line))
        self._hopeless.add(name)
        return None

    def _cycle(self, lines: Mapping[str, deque[Entry]]) -> list[Start]:
        """Gives the head of each queue its turn."""
        self.queues.effort.spend(_WORK_PER_HEAD * len(lines))
        heads = {self.queues.tree[name]: (line[0], self._attempt(line[0])) for name, line in lines.items() if line}
        held: dict[QuotaNode, list[tuple[QuotaNode, Usage, Entry]]] = {}  # by the root of their tree
        starts, has_set_aside = list[Start](), False
        try:
            for node in self._in_order(heads):
                (entry, result), line = heads[node], lines[node.name]
                if not result.starts:
                    if self.is_strict(node.name):
                        self.blockers[node.name] = entry
                    else:
                        self.queues.effort.spend(len(line) // 4)
                        _drop_equals(line)
                        has_set_aside = True
                    if usage := _held_for(node, result):
                        node.use(usage)
                        held.setdefault(node.root, []).append((node, usage, entry))
                elif self._still_fits(node, result):
                    starts.append(self._start(entry, node, result))
                    self.blockers.pop(node.name, None)
                    line.popleft()
                    line.extendleft([replace(entry, copies=entry.copies - 1)] if entry.copies > 1 else ())
                elif node.root in held and not (starts or has_set_aside):  # it would fare no better next time
                    self.blockers[node.name] = held[node.root][0][2]
                    if not self.is_strict(node.name):
                        line.popleft()
        finally:
            for node, usage, _ in (hold for holds in held.values() for hold in holds):
                node.use(usage, -1)
        return starts

    def _in_order(self, heads: Mapping[QuotaNode, tuple[Entry, Attempt]]) -> Iterable[QuotaNode]:
        if self.queues.strategies:
            asks = {node: (entry, result.assignment.usage) for node, (entry, result) in heads.items()}
            return in_fair_order(asks, self.queues.effort)
        return sorted(heads, key=lambda node: (heads[node][1].assignment.borrowing, queue_order(heads[node][0])))

    def _still_fits(self, node: QuotaNode, result: Attempt) -> bool:
        """Whether an attempt still fits, after the heads that went before it in this cycle."""
        are_there = all(victim.kueue_workload.key in victim.queue.kueue_workloads for victim in result.victims)
        if not (are_there and admission.has_quota(node, result)):
            return False
        victims = [victim.kueue_workload.key for victim in result.victims]
        return not self.queues.nodes.misfit(result.assignment.pod_sets, victims)

    def _start(self, entry: Entry, node: QuotaNode, result: Attempt) -> Start:
        outcome = outcome_of(result)
        key = entry.key._replace(name=f"#{next(self._serials)}")
        placed = self.queues.nodes.take(key, outcome.assignments, [victim.key for victim in outcome.victims])
        for victim in outcome.victims:
            self.release(victim)
        node.use(outcome.usage)
        self._starting.clear()
        return Start(entry, replace(outcome, assignments=tuple(placed)), key)


def alike_to(entry: Entry, queues: Queues) -> tuple[AdmissionRequest, str]:
    """Returns a key that is equal for entries that get the same answer from the same queues."""
    queue = queues.tree[entry.request.cluster_queue].queue
    age_matters = queue and queue.preemption.within_queue == "LowerOrNewerEqualPriority"
    return entry.request, entry.queued_at if age_matters else ""


def outcome_of(result: Attempt) -> AdmissionOutcome:
    victims = tuple(victim.kueue_workload for victim in result.victims)
    assignment = result.assignment
    return AdmissionOutcome("ByPreemption" if victims else "Now", tuple(assignment.pod_sets), assignment.usage, victims)


def _drop_equals(line: deque[Entry]) -> None:
    """Sets aside the head of a line, and with it all that ask for the same, as Kueue does."""
    request = line[0].request
    others = [entry for entry in line if hash(entry.request) != hash(request) or entry.request != request]
    line.clear()
    line += others


def _room(node: QuotaNode) -> dict[str, int]:
    """The most that is available or can be reclaimed of each resource, over all flavors."""
    room: dict[str, int] = {}
    for key in node.quotas:
        room[key.resource] = room.get(key.resource, 0) + max(node.available(key), preemption.reclaimable(node, key))
    return room


def _has_room(request: AdmissionRequest, room: dict[str, int]) -> bool:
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
