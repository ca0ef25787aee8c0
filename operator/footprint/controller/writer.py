"""Sends the outbox's writes and the Events, at a bounded rate, and only while this replica may write."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import NamedTuple

from footprint.connection.client import ApiError, Client
from footprint.controller import targets
from footprint.controller.events import Announcer, Event
from footprint.controller.fair_queue import Flow
from footprint.controller.flow_control import FlowControl
from footprint.controller.logs import Throttle, log
from footprint.controller.outbox import Outbox
from footprint.controller.pace import Pace
from footprint.controller.targets import PodState, State, Write
from footprint.model import Key

_IDLE_SECONDS = 0.05
_PAUSE_SECONDS = 0.5  # after a failure whose answer does not say how long to wait


class _Request(NamedTuple):
    flow: Flow
    send: Coroutine[None, None, None]


class Writer:
    def __init__(self, client: Client, outbox: Outbox, qps: float, may_write: Callable[[], bool]) -> None:
        self.counts: Counter[tuple[str, str, str]] = Counter()  # kind, verb, result
        self.announcer = Announcer()
        self.lacks_status_permission = False  # at the last attempt to annotate a pod
        self._client, self._outbox, self._may_write = client, outbox, may_write
        self._pace = Pace(qps)
        self._flows = FlowControl()
        self._sources = [self._next_write, self._next_event]
        self._answered = asyncio.Event()
        self._throttle = Throttle()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as requests:
            while True:
                await self._pace.wait()
                # Nothing is awaited between the check and the request, so a lost Lease stops the very next write.
                if request := self._next_request() if self._may_write() else None:
                    self._pace.spend()
                    self._flows.started(request.flow)
                    requests.create_task(request.send).add_done_callback(partial(self._finished, request.flow))
                else:
                    self._answered.clear()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._answered.wait(), _IDLE_SECONDS)

    def _finished(self, flow: Flow, _: object) -> None:
        self._flows.finished(flow)
        self._answered.set()

    def _next_request(self) -> _Request | None:
        """Writes and Events take turns."""
        self._sources.reverse()
        first, second = self._sources
        return first() or second()

    def _next_write(self) -> _Request | None:
        taken = self._outbox.take(self._flows.admits)
        return _Request(Flow.of(taken.write.key), self._write(*taken)) if taken else None

    def _next_event(self) -> _Request | None:
        event = self.announcer.take(self._outbox.current, self._flows.admits)
        return _Request(Flow.of(event.key), self._announce(event)) if event else None

    async def _write(self, write: Write, stored: State | None, published: State | None) -> None:
        verb = targets.verb_for(write, stored)
        try:
            await targets.send(self._client, write, verb)
        except ApiError as error:
            result = self._note_failure(write.key, verb, error)
            self._outbox.failed(write.key, refused=result == "refused")
        else:
            self.counts[write.key.kind, verb, "ok"] += 1
            self.lacks_status_permission &= not isinstance(write.state, PodState)
            log.debug("wrote", extra={"object": str(write.key), "verb": verb})
            self._outbox.succeeded(write.key)
            self.announcer.written(write, published)

    async def _announce(self, event: Event) -> None:
        try:
            await self._client.write("POST", f"/api/v1/namespaces/{event.report.namespace}/events", event.body)
        except ApiError as error:
            if self._note_failure(event.key, "create", error) == "error":
                self.announcer.queue(event)
        else:
            self.counts["Event", "create", "ok"] += 1

    def _note_failure(self, key: Key, verb: str, error: ApiError) -> targets.Failure:
        result = targets.failure_of(error)
        self.counts[key.kind, verb, result] += 1
        if result == "error":
            seconds = error.retry_after or _PAUSE_SECONDS
            if error.status == HTTPStatus.TOO_MANY_REQUESTS:  # the server limits us by user, not by namespace
                self._pace.hold_off(seconds)
            else:
                self._flows.pause(Flow.of(key), seconds)
        details = {"object": str(key), "verb": verb, "error": str(error)}
        if targets.lacks_status_permission(error):
            self.lacks_status_permission = True
            if self._throttle.allows(targets.UPDATE_RBAC):
                log.warning(targets.UPDATE_RBAC, extra=details)
        elif result != "gone" and self._throttle.allows((Flow.of(key), error.status)):
            what = "a write was refused; backing off" if result == "refused" else "a write failed; retrying"
            log.warning(what, extra=details)
        return result
