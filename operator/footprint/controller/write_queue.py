"""Queues the writes that would change something, and tracks what the cluster holds of our output. It sends nothing."""

import asyncio
from collections.abc import Callable
from itertools import cycle
from typing import Literal, NamedTuple, get_args

from footprint.controller.fair_queue import FairQueue, Flow
from footprint.controller.logs import LogThrottle, log
from footprint.controller.outputs import PodState, ReportState, State, Write
from footprint.core.model import Key

# The queues take turns, so that a backlog in one never holds up another. `changes` gets every other turn.
QueueName = Literal["changes", "backlog", "summaries", "annotations", "retries"]
_TURNS: tuple[QueueName, ...] = ("changes", "backlog", "changes", "summaries", "changes", "annotations", "retries")

ECHO_SECONDS = 10
_MAX_BACKOFF = 30  # after trouble that should pass
_MAX_LASTING_BACKOFF = 300  # after a refusal, or a write that does not stick
_FIRST_REFUSAL = 3  # counts as this many earlier failures, which makes the first wait two seconds
_RETRY_SPACING = 0.5  # however many writes are being refused, trying them again stays a trickle


class _Sent(NamedTuple):
    state: State | None
    timeout: asyncio.TimerHandle | None  # None while the request is in flight


class Taken(NamedTuple):
    write: Write
    stored: State | None
    published: State | None  # the same, unless someone else has changed it


class WriteQueue:
    def __init__(self) -> None:
        self.observed: dict[Key, State] = {}
        self.queues: dict[QueueName, FairQueue[Write]] = {queue_name: FairQueue() for queue_name in get_args(QueueName)}
        self.dirty: set[Key] = set()  # the planner is to offer these again
        self.refused: set[Key] = set()
        self._in_flight: set[Key] = set()
        self._superseded: set[Key] = set()  # offered something else while in flight
        self._expected: dict[Key, _Sent] = {}  # written, but not yet seen on the watch
        self._before_edit: dict[Key, State] = {}  # what a report was before someone else changed it
        self._failures: dict[Key, int] = {}
        self._backing_off: dict[Key, asyncio.TimerHandle] = {}
        self._altered: dict[Key, State | None] = {}  # what we wrote, for those that rest because it did not stick
        self._turns = cycle(_TURNS)
        self._next_retry = 0.0
        self._retrying: Key | None = None
        self._throttle = LogThrottle()
        self._loop = asyncio.get_running_loop()

    @property
    def unconfirmed(self) -> int:
        return len(self._expected)

    @property
    def backing_off(self) -> int:
        return len(self._backing_off)

    def current(self, key: Key) -> State | None:
        """Returns what the object holds, or will hold once our last write shows on the watch."""
        return self._expected[key].state if key in self._expected else self.observed.get(key)

    def observe(self, key: Key, state: State | None) -> None:
        """Takes what the watch shows. Anything but the echo of our own write marks the object dirty."""
        before = self.observed.pop(key, None)
        if state is not None:
            self.observed[key] = state
        is_pod_gone = isinstance(before, PodState) and (not isinstance(state, PodState) or state.uid != before.uid)
        if key in self._expected and self._expected[key].state == state:
            self._forget(key)
        elif is_pod_gone:
            self._forget(key)
            self.withdraw(key)
        elif state != before:
            self.dirty.add(key)
            if isinstance(before, ReportState) and key not in self._expected:
                self._before_edit.setdefault(key, before)

    def offer(self, write: Write, queue_name: QueueName) -> None:
        """Queues the write if it would change anything. The newest offer wins, and keeps its place in the queue."""
        key = write.key
        if self._altered.get(key, write.state) != write.state:  # what altered the last write may let this one stick
            self._stop_backing_off(key)
        if self.current(key) == write.state:
            self.withdraw(key)
        elif key in self._in_flight:
            self._superseded.add(key)
        elif key not in self._backing_off:
            queue_name = (
                "retries" if key in self.refused else "changes" if key in self.queues["changes"] else queue_name
            )
            for name, queue in self.queues.items():
                if name != queue_name:
                    queue.discard(key)
            self.queues[queue_name].put(key, write)

    def withdraw(self, key: Key) -> None:
        for queue in self.queues.values():
            queue.discard(key)
        if key not in self._expected:
            self._forget(key)

    def take(self, admits: Callable[[Flow], bool] = lambda _: True) -> Taken | None:
        """Returns the next write of an admitted flow, and what it replaces. Follow with `succeeded` or `failed`."""
        for _ in _TURNS:
            queue_name = next(self._turns)
            if queue_name == "retries" and self._loop.time() < self._next_retry:
                continue
            if (write := self.queues[queue_name].take(admits)) is None:
                continue
            key = write.key
            if (stored := self.current(key)) == write.state:  # another replica got there first
                self.withdraw(key)
                continue
            if queue_name == "retries":
                self._next_retry = self._loop.time() + _RETRY_SPACING
                self._retrying = key
            self._stop_expecting(key)
            self._expected[key] = _Sent(write.state, None)
            self._in_flight.add(key)
            return Taken(write, stored, self._before_edit.get(key, stored))
        return None

    def succeeded(self, key: Key) -> None:
        self._finish(key)
        self.refused.discard(key)
        self._before_edit.pop(key, None)
        if key == self._retrying:  # the obstacle may be gone for all of them
            self._next_retry = 0
        if sent := self._expected.get(key):
            self._expected[key] = sent._replace(timeout=self._loop.call_later(ECHO_SECONDS, self._miss_echo, key))

    def failed(self, key: Key, *, refused: bool) -> None:
        self._finish(key)
        if refused and key in self._expected and key not in self.refused:
            self.refused.add(key)
            self._failures[key] = _FIRST_REFUSAL  # whatever went before: a server that is starting refuses everything
        self._back_off(key, _MAX_LASTING_BACKOFF if refused else _MAX_BACKOFF)

    def _finish(self, key: Key) -> None:
        self._in_flight.discard(key)
        if key in self._superseded:
            self._superseded.discard(key)
            self.dirty.add(key)

    def _miss_echo(self, key: Key) -> None:
        """Backs off from a write that the watch never showed. Something alters what we write, and we would loop."""
        if key in self._failures and self._throttle.allows(key.kind):  # once may be a slow watch
            log.warning("a write does not stick; check the CRDs and mutating webhooks", extra={"object": str(key)})
        self._altered[key] = self.current(key)
        self._back_off(key, _MAX_LASTING_BACKOFF)

    def _back_off(self, key: Key, longest: float) -> None:
        self._stop_expecting(key)
        failures = self._failures[key] = min(self._failures.get(key, 0) + 1, 20)
        self._backing_off[key] = self._loop.call_later(min(2**failures / 8, longest), self._end_backoff, key)

    def _end_backoff(self, key: Key) -> None:
        self._stop_backing_off(key)
        self.dirty.add(key)

    def _stop_expecting(self, key: Key) -> None:
        if (sent := self._expected.pop(key, None)) and sent.timeout:
            sent.timeout.cancel()

    def _forget(self, key: Key) -> None:
        self._stop_expecting(key)
        self._before_edit.pop(key, None)
        self._failures.pop(key, None)
        self.refused.discard(key)
        self._stop_backing_off(key)

    def _stop_backing_off(self, key: Key) -> None:
        self._altered.pop(key, None)
        if timer := self._backing_off.pop(key, None):
            timer.cancel()
