"""Sends the queued writes and the Events, at a bounded rate, and only while this replica may write."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import NamedTuple

from footprint.connection.client import ApiError, Client
from footprint.controller import outputs
from footprint.controller.clock import Clock
from footprint.controller.events import EventRecorder, ReportEvent
from footprint.controller.fair_queue import Flow
from footprint.controller.flow_control import FlowControl
from footprint.controller.logs import LogThrottle, log
from footprint.controller.outputs import State, Write
from footprint.controller.rate_limiter import RateLimiter
from footprint.controller.write_queue import WriteQueue
from footprint.core.model import Key

_IDLE_SECONDS = 0.05
_PAUSE_SECONDS = 0.5  # after a failure whose answer does not say how long to wait


class _Request(NamedTuple):
    flow: Flow
    send: Coroutine[None, None, None]


class Writer:
    def __init__(
        self, client: Client, write_queue: WriteQueue, qps: float, may_write: Callable[[], bool], clock: Clock
    ) -> None:
        self.counts: Counter[tuple[str, str, str]] = Counter()  # kind, verb, result
        self.recorder = EventRecorder(clock)
        self._client, self._write_queue, self._may_write = client, write_queue, may_write
        self._limiter = RateLimiter(qps, clock)
        self._flows = FlowControl()
        self._sources = [self._next_write, self._next_event]
        self._answered = asyncio.Event()
        self._throttle = LogThrottle()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as requests:
            while True:
                await self._limiter.wait()
                # Nothing is awaited between the check and the request, so a lost Lease stops the very next write.
                if request := self._next_request() if self._may_write() else None:
                    self._limiter.consume()
                    self._flows.started(request.flow)
                    requests.create_task(request.send).add_done_callback(partial(self._finished, request.flow))
                else:
                    self._answered.clear()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_IDLE_SECONDS):
                            await self._answered.wait()

    def _finished(self, flow: Flow, _: object) -> None:
        self._flows.finished(flow)
        self._answered.set()

    def _next_request(self) -> _Request | None:
        """Returns the next request to send. Writes and Events take turns."""
        self._sources.reverse()
        first, second = self._sources
        return first() or second()

    def _next_write(self) -> _Request | None:
        taken = self._write_queue.take(self._flows.admits)
        return _Request(Flow.of(taken.write.key), self._write(*taken)) if taken else None

    def _next_event(self) -> _Request | None:
        event = self.recorder.take(self._write_queue.current, self._flows.admits)
        return _Request(Flow.of(event.key), self._record(event)) if event else None

    async def _write(self, write: Write, stored: State | None, published: State | None) -> None:
        verb = outputs.verb_for(write, stored)
        try:
            await outputs.send(self._client, write, verb)
        except ApiError as error:
            result = self._note_failure(write.key, verb, error)
            self._write_queue.failed(write.key, refused=result == "refused")
        else:
            self.counts[write.key.kind, verb, "ok"] += 1
            log.debug("wrote", extra={"object": str(write.key), "verb": verb})
            self._write_queue.succeeded(write.key)
            self.recorder.written(write, published)

    async def _record(self, event: ReportEvent) -> None:
        try:
            await self._client.write("POST", f"/api/v1/namespaces/{event.report.namespace}/events", event.body)
        except ApiError as error:
            if self._note_failure(event.key, "create", error) == "error":
                self.recorder.queue(event)
        else:
            self.counts["Event", "create", "ok"] += 1

    def _note_failure(self, key: Key, verb: str, error: ApiError) -> outputs.Failure:
        result = outputs.failure_of(error)
        self.counts[key.kind, verb, result] += 1
        if result == "error":
            seconds = error.retry_after or _PAUSE_SECONDS
            if error.status == HTTPStatus.TOO_MANY_REQUESTS:  # the server limits us by user, not by namespace
                self._limiter.pause(seconds)
            else:
                self._flows.pause(Flow.of(key), seconds)
        if result != "gone" and self._throttle.allows((Flow.of(key), error.status)):
            what = "a write was refused; backing off" if result == "refused" else "a write failed; retrying"
            log.warning(what, extra={"object": str(key), "verb": verb, "error": str(error)})
        return result
