"""Runs kopf on the kinds that the cluster serves, and on those that it comes to serve later.

kopf itself follows new CRDs only if it may watch them, and ends when one is removed. So its scanning is off, and a kind
that appears later gets a kopf operator of its own, beside those that are running. Nothing has to be listed again.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, cast

import kopf
from kopf._core.reactor.inventory import ResourceMemories, ResourceMemory

from footprint.connection.client import Client
from footprint.controller import handlers
from footprint.controller.cache import Cache
from footprint.controller.clock import Clock
from footprint.controller.discovery import POLL_SECONDS
from footprint.controller.informer import Informer
from footprint.controller.kopf_middleware import KopfMiddleware, KopfResponse

_RETRY_SECONDS = 1  # while discovery is failing
START_SECONDS = 15  # for kopf to begin listing a kind; it never does if the kind was gone when it looked


class _NoMemories(ResourceMemories):
    """Keeps nothing between an object's events. kopf would keep a kilobyte for every pod, which no handler uses."""

    async def recall(self, raw_body: Any, **options: Any) -> ResourceMemory:
        options["ephemeral"] = True
        return await super().recall(raw_body, **options)


class KopfRunner:
    def __init__(
        self, client: Client, informers: Sequence[Informer], cache: Cache, namespaces: Sequence[str], clock: Clock
    ) -> None:
        self._client, self._informers, self._namespaces, self._clock = client, informers, namespaces, clock
        self._middleware = KopfMiddleware(client, informers, clock)
        self._memo = handlers.Memo(cache, self._open_session)
        self._started_at: dict[Informer, float] = {}
        self._tasks: list[asyncio.Task[Any]] = []

    async def run(self, restore_signals: Callable[[], None] = lambda: None) -> None:
        """Runs until it is cancelled, or kopf fails. kopf takes over SIGINT and SIGTERM each time that it starts."""
        try:
            while True:
                for registry in await self._registries_to_start():
                    await self._start(registry)
                    restore_signals()
                is_failing = any(informer.health.is_failing for informer in self._unwatched())
                seconds = _RETRY_SECONDS if is_failing else POLL_SECONDS
                await self._clock.sleep(seconds)
                if ended := next((task for task in self._tasks if task.done()), None):
                    raise RuntimeError("kopf has stopped") from ended.exception()
        finally:
            # After a fault kopf leaves its other watchers running, and they would hang if the loop cancelled them.
            tasks = [*self._middleware.watchers, *self._tasks]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _unwatched(self) -> list[Informer]:
        """Returns the informers that kopf is neither watching nor about to."""
        long_ago = self._clock.now() - START_SECONDS
        self._started_at = {each: at for each, at in self._started_at.items() if each.watcher is None and at > long_ago}
        return [each for each in self._informers if each.watcher is None and each not in self._started_at]

    async def _registries_to_start(self) -> list[kopf.OperatorRegistry]:
        unwatched = self._unwatched()
        found = await asyncio.gather(*(informer.discover() for informer in unwatched))
        served = {informer: version for informer, version in zip(unwatched, found, strict=True) if version}
        self._started_at |= dict.fromkeys(served, self._clock.now())
        versions = {informer.resource: version for informer, version in served.items()}
        others = {kind: version for kind, version in versions.items() if kind not in handlers.DECORATED}
        registries = [handlers.registry] if others != versions else []
        return [*registries, handlers.registry_for(others)] if others else registries

    async def _start(self, registry: kopf.OperatorRegistry) -> None:
        self._tasks += await kopf.spawn_tasks(
            registry=registry,
            memo=self._memo,
            memories=_NoMemories(),
            standalone=True,  # a Lease of ours gates only the writer, so that a standby stays warm
            clusterwide=not self._namespaces,
            namespaces=self._namespaces,
            identity=cast(Any, "kube-footprint"),  # or kopf looks our UID up in /etc/passwd
        )

    def _open_session(self) -> kopf.AiohttpSession:
        session = self._client.sessions.open([self._middleware], response_class=KopfResponse)
        return kopf.AiohttpSession(server=self._client.connection.server, aiohttp_session=session)
