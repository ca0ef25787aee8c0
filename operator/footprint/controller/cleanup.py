"""Removes everything that the operator has written."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from itertools import groupby
from typing import TypeVar

from footprint.connection.client import KUBECTL_RETRIES, ApiError, Client
from footprint.connection.decoding import decode
from footprint.controller import outputs
from footprint.controller.clock import Clock
from footprint.controller.informer import Json
from footprint.controller.logs import LogThrottle, log
from footprint.controller.options import Options
from footprint.controller.outputs import PodState, Write
from footprint.controller.rate_limiter import RateLimiter
from footprint.core.model import NO_LABELS, Key
from footprint.core.model.kind import ApiResource
from footprint.kinds.apps import POD

T = TypeVar("T")

_METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_RETRIES = 4  # of a failure whose answer does not say when to try again
_FAILING_NAMESPACES = 3  # in a row, from which it is the server that is in trouble


async def clean_up(client: Client, options: Options) -> bool:
    """Deletes the reports and pod annotations, and returns whether none is left. It can be run again."""
    cleaner = _Cleaner(client, options.qps)
    try:
        for resource in (*outputs.REPORTS.values(), *([POD] if options.annotate else [])):
            for namespace in options.scopes(resource):
                await cleaner.clean(resource, namespace)
    except ApiError as error:
        log.error("giving up; run it again when the API server is well", extra={"error": str(error)})
        return False
    counts = {"removed": cleaner.removed, "refusals": cleaner.refusals, "skipped": cleaner.skipped}
    is_done = not (cleaner.refusals or cleaner.skipped)
    if not is_done:
        log.error("not all was cleaned up", extra=counts)
    else:
        log.info("cleaned up", extra=counts)
    return is_done


class _Cleaner:
    def __init__(self, client: Client, qps: float) -> None:
        self.removed = self.refusals = self.skipped = 0
        self._failed_in_a_row = 0
        self._client = client
        self._limiter = RateLimiter(qps, Clock())
        self._throttle = LogThrottle()

    async def clean(self, resource: ApiResource, namespace: str) -> None:
        """Cleans one kind. It carries on past refusals and failing namespaces, and raises if the server stays down."""
        try:
            # Collected first, since a list's continuation would expire while we write at a polite rate.
            writes = [write async for write in self._removals(resource, namespace)]
        except ApiError as error:
            self._note_failure(error, resource, "cannot list", namespace=namespace)
            return
        log.info("cleaning up", extra={"resource": resource.qualified_name, "objects": len(writes)})
        for _, of_namespace in groupby(writes, lambda write: write.key.namespace):  # a list comes in that order
            await self._remove_all(resource, list(of_namespace))

    async def _remove_all(self, resource: ApiResource, writes: list[Write]) -> None:
        for done, write in enumerate(writes):
            try:
                await self._request(partial(outputs.send, self._client, write, "patch" if write.state else "delete"))
                self.removed += 1
                self._failed_in_a_row = 0
            except ApiError as error:
                if outputs.failure_of(error) == "error":
                    self._skip(writes[done:], error)
                    return
                self._note_failure(error, resource, "cannot clean up", object=str(write.key))

    def _skip(self, writes: list[Write], error: ApiError) -> None:
        """Leaves one namespace's objects as they are. Its webhook may hang, which should not stop the others."""
        self._failed_in_a_row += 1
        if self._failed_in_a_row == _FAILING_NAMESPACES:
            raise error
        self.skipped += len(writes)
        details = {"object": str(writes[0].key), "error": str(error)}
        log.error("a write keeps failing; skipping the rest of its kind in its namespace", extra=details)

    async def _removals(self, resource: ApiResource, namespace: str) -> AsyncIterator[Write]:
        async for item in self._items(resource.path(resource.versions[0], namespace)):
            key = Key(*resource.id, item["metadata"].get("namespace", ""), item["metadata"]["name"])
            if resource is not POD:
                yield Write(key, None)
            elif (state := outputs.pod_state(item)).annotations:
                yield Write(key, PodState(state.uid, NO_LABELS))

    async def _items(self, path: str) -> AsyncIterator[Json]:
        params = {"limit": "500"}
        while True:
            page = decode(await self._request(partial(self._client.get, path, params, _METADATA_LIST)))
            for item in page["items"] or ():
                yield item
            if not page["metadata"].get("continue"):
                return
            params["continue"] = page["metadata"]["continue"]

    async def _request(self, send: Callable[[], Awaitable[T]], attempt: int = 1) -> T:
        await self._limiter.wait()
        self._limiter.consume()
        try:
            return await send()
        except ApiError as error:
            if outputs.failure_of(error) != "error" or attempt > (KUBECTL_RETRIES if error.retry_after else _RETRIES):
                raise
            await asyncio.sleep(error.retry_after or 2**attempt / 8)
        return await self._request(send, attempt + 1)

    def _note_failure(self, error: ApiError, resource: ApiResource, message: str, **fields: str) -> None:
        failure = outputs.failure_of(error)
        if failure == "error":
            raise error
        if failure == "refused":
            self.refusals += 1
            if self._throttle.allows((resource, message, error.status)):
                log.error(message, extra={"resource": resource.qualified_name, "error": str(error), **fields})
