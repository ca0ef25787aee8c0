"""Sending what the outbox holds, at a bounded rate, and only while we may."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine

from footprint.controller import targets
from footprint.controller.client import ApiError, Client
from footprint.controller.events import Announcer, Event
from footprint.controller.logs import Throttle, log
from footprint.controller.outbox import Outbox
from footprint.controller.pace import Pace
from footprint.controller.targets import State, Write
from footprint.model import Key

CONCURRENCY = 8
_IDLE_SECONDS = 0.05
_TROUBLE_SECONDS = 0.5


class Writer:
    def __init__(self, client: Client, outbox: Outbox, qps: float, may_write: Callable[[], bool]) -> None:
        self.counts: Counter[tuple[str, str, str]] = Counter()  # kind, verb, result
        self.announcer = Announcer()
        self._client, self._outbox, self._may_write = client, outbox, may_write
        self._pace = Pace(qps)
        self._throttle = Throttle()

    async def run(self) -> None:
        slots = asyncio.Semaphore(CONCURRENCY)
        async with asyncio.TaskGroup() as requests:
            while True:
                await slots.acquire()
                await self._pace.wait()
                # Nothing is awaited between the check and the request, so a lost Lease stops the very next write.
                if request := self._next_request() if self._may_write() else None:
                    self._pace.spend()
                    requests.create_task(request).add_done_callback(lambda _: slots.release())
                else:
                    slots.release()
                    await asyncio.sleep(_IDLE_SECONDS)

    def _next_request(self) -> Coroutine[None, None, None] | None:
        if not self._outbox.lanes["changes"] and (event := self.announcer.take(self._outbox.current)):
            return self._announce(event)
        taken = self._outbox.take()
        return self._write(*taken) if taken else None

    async def _write(self, write: Write, stored: State | None, published: State | None) -> None:
        verb = targets.verb_for(write, stored)
        try:
            await targets.send(self._client, write, verb)
        except ApiError as error:
            result = self._note_failure(write.key, verb, error)
            self._outbox.failed(write.key, refused=result == "refused")
        else:
            self.counts[write.key.kind, verb, "ok"] += 1
            log.debug("wrote", extra={"object": str(write.key), "verb": verb})
            self._outbox.succeeded(write.key)
            self.announcer.written(write, published)

    async def _announce(self, event: Event) -> None:
        try:
            await self._client.write("POST", f"/api/v1/namespaces/{event.report.namespace}/events", event.body)
        except ApiError as error:
            if self._note_failure(event.report._replace(kind="Event"), "create", error) == "error":
                self.announcer.queue(event)
        else:
            self.counts["Event", "create", "ok"] += 1

    def _note_failure(self, key: Key, verb: str, error: ApiError) -> str:
        result = "error" if error.is_passing else "gone" if error.is_outdated else "refused"
        self.counts[key.kind, verb, result] += 1
        if error.is_passing:
            self._pace.hold_off(error.retry_after or _TROUBLE_SECONDS)
        if not error.is_outdated and self._throttle.allows((key.kind, key.namespace, error.status)):
            what = "a write was refused; backing off" if result == "refused" else "a write failed; retrying"
            log.warning(what, extra={"object": str(key), "verb": verb, "error": str(error)})
        return result
