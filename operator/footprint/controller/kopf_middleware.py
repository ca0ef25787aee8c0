"""The aiohttp middleware on kopf's session, which shows each list and watch reply to that kind's informer.

Every request goes to the real server. This relies on kopf 1.45 reading a list with `json()` and a watch with
`content.iter_chunked()`, on its trying again after a ClientPayloadError, and on its listing again after a 410 event.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Any, cast

import aiohttp
import msgspec
from yarl import URL

from footprint.connection.client import ApiError, Client, no_answer, refusal
from footprint.connection.decoding import decode
from footprint.controller.clock import Clock
from footprint.controller.informer import Informer, Json

_READ_SECONDS = 90
_EMPTY_WATCH = {"watch": "true", "fieldSelector": "metadata.name=", "timeoutSeconds": "1"}
_LIST_AGAIN = b'{"type":"ERROR","object":{"code":410}}\n'


class KopfResponse(aiohttp.ClientResponse):
    """A response whose JSON the middleware has decoded already."""

    document: Json

    async def json(self, **_: Any) -> Json:
        return self.document


class _FilteredContent:
    """A response's stream, with other lines to read in place of its own."""

    def __init__(self, original: aiohttp.StreamReader, lines: AsyncIterator[bytes]) -> None:
        self._original, self._lines = original, lines

    def iter_chunked(self, _size: int) -> AsyncIterator[bytes]:
        return self._lines

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


class KopfMiddleware:
    def __init__(self, client: Client, informers: Iterable[Informer], clock: Clock) -> None:
        self.watchers: set[asyncio.Task[Any]] = set()  # the tasks in which kopf lists and watches
        self._client, self._clock = client, clock
        self._informers = {
            informer.resource.path(version, informer.namespace): (informer, version)
            for informer in informers
            for version in informer.resource.versions
        }

    async def __call__(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        # A gateway may serve a cluster under a path of its own.
        path = request.url.path.removeprefix(URL(self._client.connection.server).path.rstrip("/"))
        if request.method != "GET":
            raise RuntimeError(f"kopf must not write, but tried to {request.method} {path}")
        if path not in self._informers:
            return await self._discover(path, request, send)
        informer, version = self._informers[path]
        watcher = cast(asyncio.Task[Any], asyncio.current_task())
        self.watchers.add(watcher)
        if not informer.accept_watcher(watcher, version):
            await asyncio.Event().wait()  # another of kopf's watchers has this kind now, and kopf cannot stop just one
        if informer.resource.field_selector:  # kopf has no way to ask for one
            request.url = request.url.update_query(fieldSelector=informer.resource.field_selector)
        if "watch" in request.url.query:
            return await self._watch(informer, request, send)
        return await self._list(informer, path, request, send)

    async def _discover(
        self, path: str, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Repeats a discovery request until it is answered, since kopf would end after a few failures."""
        while True:
            try:
                # kopf takes a 404 for a group that has just been removed.
                response, body = await _read(request, send, allow_missing=path not in ("/api", "/apis"))
                response.document = decode(body, Json) if response.ok else {}
                return response
            except ApiError as error:
                await self._clock.sleep(error.retry_after or 1)

    async def _list(
        self, informer: Informer, path: str, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        is_first = "continue" not in request.url.query
        while True:
            try:
                if informer.was_watch_forbidden:  # a list alone would be out of date at once, and repeated for ever
                    await self._client.get(path, _EMPTY_WATCH)
                response, body = await _read(request, send)
                response.document = {"metadata": informer.take_page(body, is_first=is_first)}
                return response
            except ApiError as error:
                if is_first or not error.is_passing:
                    await informer.list_failed(error)
                    raise aiohttp.ClientPayloadError from error
                await informer.page_failed(error)  # kopf would start from the first page, and might never finish

    async def _watch(
        self, informer: Informer, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        try:
            response = await send(request)
        except (aiohttp.ClientError, OSError) as error:
            await informer.watch_failed(no_answer(error))
            raise aiohttp.ClientPayloadError from error
        stream = response.content
        if response.status >= 300:
            # kopf would end on most refusals. As the stream's first error, the informer gets to decide instead.
            lines = self._after_failure(informer, await refusal(response))
            response.status = 200
        else:
            lines = self._events(informer, stream)
        response.content = cast(aiohttp.StreamReader, _FilteredContent(stream, lines))
        return response

    async def _events(self, informer: Informer, stream: aiohttp.StreamReader) -> AsyncIterator[bytes]:
        opened_at = self._clock.now()
        informer.watch_opened()
        try:
            async for lines in _whole_lines(stream):
                events, error = informer.take_events(lines)
                yield b"".join(msgspec.json.encode(event) + b"\n" for event in events)
                if error:
                    raise error
        except ApiError as error:
            async for line in self._after_failure(informer, error):
                yield line
        else:
            await self._clock.sleep(opened_at + 1 - self._clock.now())  # never spin on a watch that ends at once

    async def _after_failure(self, informer: Informer, error: ApiError) -> AsyncIterator[bytes]:
        """Ends the stream, which makes kopf resume the watch, or tells kopf to list again."""
        if await informer.watch_failed(error) == "list":
            yield _LIST_AGAIN


async def _read(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType, *, allow_missing: bool = False
) -> tuple[KopfResponse, bytes]:
    try:
        async with asyncio.timeout(_READ_SECONDS):
            response = await send(request)
            if response.status >= 300 and not (allow_missing and response.status == 404):
                raise await refusal(response)
            return cast(KopfResponse, response), await response.read()
    except (aiohttp.ClientError, OSError) as error:
        raise no_answer(error) from error


async def _whole_lines(stream: aiohttp.StreamReader) -> AsyncIterator[list[bytes]]:
    rest = b""
    try:
        async for chunk in stream.iter_any():
            *lines, rest = (rest + chunk).split(b"\n")
            yield lines
    except (aiohttp.ClientError, OSError) as error:
        raise no_answer(error) from error
