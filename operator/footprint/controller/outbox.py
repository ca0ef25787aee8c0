"""What the cluster holds of our output, and what has yet to be written. It sends nothing."""

import asyncio
from collections.abc import Callable
from itertools import cycle
from typing import Literal, NamedTuple, get_args

from footprint.controller.fair_queue import FairQueue, Flow
from footprint.controller.logs import Throttle, log
from footprint.controller.targets import PodState, ReportState, State, Write
from footprint.model import Key

# Lanes take turns, so that a backlog in one never holds up another. `changes` gets every other turn.
Lane = Literal["changes", "backlog", "summaries", "annotations", "retries"]
_TURNS: tuple[Lane, ...] = ("changes", "backlog", "changes", "summaries", "changes", "annotations", "retries")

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


class Outbox:
    def __init__(self) -> None:
        self.observed: dict[Key, State] = {}
        self.lanes: dict[Lane, FairQueue[Write]] = {lane: FairQueue() for lane in get_args(Lane)}
        self.doubtful: set[Key] = set()  # the planner is to offer these again
        self.refused: set[Key] = set()
        self._in_flight: set[Key] = set()
        self._overtaken: set[Key] = set()  # offered something else while in flight
        self._expected: dict[Key, _Sent] = {}  # written, but not yet seen on the watch
        self._displaced: dict[Key, State] = {}  # what a report was before someone else changed it
        self._failures: dict[Key, int] = {}
        self._resting: dict[Key, asyncio.TimerHandle] = {}
        self._altered: dict[Key, State | None] = {}  # what we wrote, for those that rest because it did not stick
        self._turns = cycle(_TURNS)
        self._next_retry = 0.0
        self._retrying: Key | None = None
        self._throttle = Throttle()
        self._loop = asyncio.get_running_loop()

    @property
    def unconfirmed(self) -> int:
        return len(self._expected)

    @property
    def resting(self) -> int:
        return len(self._resting)

    def current(self, key: Key) -> State | None:
        return self._expected[key].state if key in self._expected else self.observed.get(key)

    def observe(self, key: Key, state: State | None) -> None:
        """Takes what the watch shows. Anything but the echo of our own write casts doubt on the object."""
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
            self.doubtful.add(key)
            if isinstance(before, ReportState) and key not in self._expected:
                self._displaced.setdefault(key, before)

    def offer(self, write: Write, lane: Lane) -> None:
        """Queues the write if it would change anything. The newest offer wins, and keeps its place in the queue."""
        key = write.key
        if self._altered.get(key, write.state) != write.state:  # an older CRD drops some fields, but stores the rest
            self._stop_resting(key)
        if self.current(key) == write.state:
            self.withdraw(key)
        elif key in self._in_flight:
            self._overtaken.add(key)
        elif key not in self._resting:
            lane = "retries" if key in self.refused else "changes" if key in self.lanes["changes"] else lane
            for name, queue in self.lanes.items():
                if name != lane:
                    queue.discard(key)
            self.lanes[lane].put(key, write)

    def withdraw(self, key: Key) -> None:
        for queue in self.lanes.values():
            queue.discard(key)
        if key not in self._expected:
            self._forget(key)

    def take(self, admits: Callable[[Flow], bool] = lambda _: True) -> Taken | None:
        """The next write of a flow that is admitted, and what it replaces. Follow with `succeeded` or `failed`."""
        for _ in _TURNS:
            lane = next(self._turns)
            if lane == "retries" and self._loop.time() < self._next_retry:
                continue
            if (write := self.lanes[lane].take(lambda flow, _: admits(flow))) is None:
                continue
            key = write.key
            if (stored := self.current(key)) == write.state:  # another replica got there first
                self.withdraw(key)
                continue
            if lane == "retries":
                self._next_retry = self._loop.time() + _RETRY_SPACING
                self._retrying = key
            self._stop_expecting(key)
            self._expected[key] = _Sent(write.state, None)
            self._in_flight.add(key)
            return Taken(write, stored, self._displaced.get(key, stored))
        return None

    def succeeded(self, key: Key) -> None:
        self._land(key)
        self.refused.discard(key)
        self._displaced.pop(key, None)
        if key == self._retrying:  # the obstacle may be gone for all of them
            self._next_retry = 0
        if sent := self._expected.get(key):
            self._expected[key] = sent._replace(timeout=self._loop.call_later(ECHO_SECONDS, self._miss_echo, key))

    def failed(self, key: Key, *, refused: bool) -> None:
        self._land(key)
        if refused and key in self._expected and key not in self.refused:
            self.refused.add(key)
            self._failures[key] = _FIRST_REFUSAL  # whatever went before: a server that is starting refuses everything
        self._rest(key, _MAX_LASTING_BACKOFF if refused else _MAX_BACKOFF)

    def _land(self, key: Key) -> None:
        self._in_flight.discard(key)
        if key in self._overtaken:
            self._overtaken.discard(key)
            self.doubtful.add(key)

    def _miss_echo(self, key: Key) -> None:
        """None comes if something alters what we write. Without a rest, we would loop."""
        if key in self._failures and self._throttle.allows(key.kind):  # once may be a slow watch
            log.warning("a write does not stick; check the CRDs and mutating webhooks", extra={"object": str(key)})
        self._altered[key] = self.current(key)
        self._rest(key, _MAX_LASTING_BACKOFF)

    def _rest(self, key: Key, longest: float) -> None:
        self._stop_expecting(key)
        failures = self._failures[key] = min(self._failures.get(key, 0) + 1, 20)
        self._resting[key] = self._loop.call_later(min(2**failures / 8, longest), self._wake, key)

    def _wake(self, key: Key) -> None:
        self._stop_resting(key)
        self.doubtful.add(key)

    def _stop_expecting(self, key: Key) -> None:
        if (sent := self._expected.pop(key, None)) and sent.timeout:
            sent.timeout.cancel()

    def _forget(self, key: Key) -> None:
        self._stop_expecting(key)
        self._displaced.pop(key, None)
        self._failures.pop(key, None)
        self.refused.discard(key)
        self._stop_resting(key)

    def _stop_resting(self, key: Key) -> None:
        self._altered.pop(key, None)
        if timer := self._resting.pop(key, None):
            timer.cancel()
