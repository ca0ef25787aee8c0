"""One kind's list and watch replies, on their way to kopf.

kopf decides when to list, watch and resume. A feed adds what kopf cannot: it knows when a list is complete, notices
what was deleted while the watch was down, outlasts every kind of failure, and holds back events that change nothing.
"""

import asyncio
import math
import sys
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing
from typing import Any, Literal, Protocol

import msgspec

from footprint.connection.client import ApiError, Client
from footprint.connection.decoding import decode
from footprint.controller.discovery import POLL_SECONDS, Discovery
from footprint.controller.logs import log
from footprint.kinds.base import ApiResource
from footprint.model import Key

State = Literal["listing", "watching", "absent", "forbidden", "failing"]
Json = dict[str, Any]

STALE_SECONDS = 150  # a watch is reopened after 70 silent seconds, so this is two tries
_GRACE_SECONDS = 5  # of failure before the data counts as stale
_GIVE_UP_SECONDS = 30  # of failure before an optional kind stops holding up the others
_MAX_BACKOFF = 5
_MAX_RELIST_WAIT = 30
_EMPTY_WATCH = {"watch": "true", "fieldSelector": "metadata.name=", "timeoutSeconds": "1"}


class Sink(Protocol):
    def receive(self, key: Key, data: Json | None) -> bool:
        """Takes an object, or its absence. Returns whether a handler has to run for it."""

    def state_changed(self, feed: "Feed") -> None: ...


class RelistError(Exception):
    """The watch cannot go on from where it is."""


class _Page(msgspec.Struct):
    metadata: Json
    items: list[msgspec.Raw] | None = None  # decoded one by one, so that a page is never in memory whole


class Feed:
    def __init__(self, client: Client, discovery: Discovery, resource: ApiResource, namespace: str, sink: Sink) -> None:
        self.resource = resource
        self.namespace = namespace
        self.name = f"{namespace}/{resource.qualified_name}" if namespace else resource.qualified_name
        self.state: State = "listing"
        self.heard_at = self.tried_at = time.monotonic()
        self._client, self._discovery, self._sink = client, discovery, sink
        self._version = resource.versions[0]
        self._known: set[Key] = set()
        self._listed: set[Key] = set()
        self._failing_since: float | None = None
        self._broken_since: float | None = None  # 5xx for this kind alone, as opposed to an outage
        self._has_warned = False
        self._was_watch_forbidden = False
        self._relisted_at = -math.inf
        self._relist_wait = 0.0

    @property
    def count(self) -> int:
        return len(self._known)

    @property
    def is_fresh(self) -> bool:
        """Or given up on, so that it holds up nothing."""
        if self.state == "failing":
            return True
        now = time.monotonic()
        return now - self.heard_at < STALE_SECONDS and now - (self._failing_since or now) < _GRACE_SECONDS

    async def list_page(self, params: Mapping[str, str]) -> tuple[list[Key], Json]:
        """The keys that need a handler, and the list's metadata. After an ApiError, start the list again."""
        self.tried_at = time.monotonic()
        try:
            page = await self._fetch_page(params)
        except ApiError as error:
            await self._back_off(error)
            raise
        self._heard()
        if "continue" not in params:
            self._listed = set()
        if isinstance(page, str):
            self._listed = set()
            return self._complete_list(page), {}
        self._enter("listing")
        keys: list[Key] = []
        for item in page.items or ():
            data = decode(item)
            key = self._key(data)
            self._listed.add(key)
            keys += self._pass_on(key, data)
        if not page.metadata.get("continue"):
            keys += self._complete_list("watching")
        return keys, page.metadata

    async def watch(self, params: Mapping[str, str]) -> AsyncIterator[tuple[list[Key], str]]:
        """Batches of keys that need a handler, each with the resourceVersion to resume from."""
        self.tried_at = opened_at = time.monotonic()
        if self.state != "watching":
            await asyncio.sleep(POLL_SECONDS)
            raise RelistError
        is_ended_by_server = False
        try:
            async with aclosing(self._client.watch(self._path(), params)) as batches:
                async for lines in batches:
                    self._heard()
                    keys: list[Key] = []
                    version = ""
                    for event in list(map(decode, lines)):  # all or none: what is taken in has to reach kopf
                        if event["type"] == "ERROR":
                            is_ended_by_server = True  # and would be again, from the same version
                            yield keys, version
                            raise ApiError(event["object"].get("code", 500), event["object"].get("message", ""))
                        version = event["object"]["metadata"]["resourceVersion"]
                        keys += self._take_event(event["type"], event["object"])
                    yield keys, version
        except ApiError as error:
            self._was_watch_forbidden = error.status == 403
            if error.status != 410:
                await self._back_off(error)
            # 504 is how a server that was restored from a backup says that our resourceVersion is in its future.
            if is_ended_by_server or not error.is_passing or error.status == 504 or self.state != "watching":
                self._enter("listing" if self.state == "watching" else self.state)
                await self._space_out_lists()
                raise RelistError from error
        else:
            await asyncio.sleep(opened_at + 1 - time.monotonic())  # never spin on a watch that ends at once

    async def _fetch_page(self, params: Mapping[str, str]) -> _Page | State:
        if "continue" not in params:
            version = await self._discovery.served_version(self.resource)
            if version is None and not self._known:  # objects are dropped only when their own list says so
                return "absent"
            self._version = version or self._version
        try:
            return await self._get_page(params)
        except ApiError as error:
            if error.status not in (403, 404):
                raise
        await self._discovery.require_started()
        try:
            return await self._get_page(params)
        except ApiError as error:
            if error.status not in (403, 404):
                raise
            return "forbidden" if error.status == 403 else "absent"

    async def _get_page(self, params: Mapping[str, str]) -> _Page:
        if self._was_watch_forbidden:  # a list alone would be out of date at once, and repeated for ever
            async with aclosing(self._client.watch(self._path(), _EMPTY_WATCH)) as batches:
                await anext(batches)
            self._was_watch_forbidden = False
        page: _Page = decode(await self._client.get(self._path(), params), _Page)
        return page

    def _path(self) -> str:
        return self.resource.path(self._version, self.namespace)

    def _key(self, data: Json) -> Key:
        metadata = data["metadata"]
        return Key(self.resource.group, self.resource.kind, sys.intern(metadata.get("namespace", "")), metadata["name"])

    def _take_event(self, kind: str, data: Json) -> list[Key]:
        if kind == "BOOKMARK":
            return []
        return self._pass_on(self._key(data), None if kind == "DELETED" else data)

    def _pass_on(self, key: Key, data: Json | None) -> list[Key]:
        if data is None:
            self._known.discard(key)
        else:
            self._known.add(key)
            data["apiVersion"] = self.resource.api_version(self._version)  # list items do not say
        return [key] if self._sink.receive(key, data) else []

    def _complete_list(self, state: State) -> list[Key]:
        gone, self._known, self._listed = self._known - self._listed, self._listed, set()
        keys = [key for key in gone if self._sink.receive(key, None)]
        self._enter(state)
        return keys

    def _enter(self, state: State) -> None:
        if state != self.state:
            self.state = state
            self._sink.state_changed(self)

    def _heard(self) -> None:
        if self._has_warned:
            self._has_warned = False
            log.info("reading works again", extra={"resource": self.name})
        self.heard_at, self._failing_since, self._broken_since = time.monotonic(), None, None

    async def _space_out_lists(self) -> None:
        """Where lists work and watches do not, we would list every pod again and again."""
        is_repeat = time.monotonic() - self._relisted_at < 2 * _MAX_RELIST_WAIT
        self._relist_wait = min(2 * self._relist_wait or 0.5, _MAX_RELIST_WAIT) if is_repeat else 0
        await asyncio.sleep(self._relist_wait)
        self._relisted_at = time.monotonic()

    async def _back_off(self, error: ApiError) -> None:
        now = time.monotonic()
        self._failing_since = self._failing_since or now
        # A healthy server answers 429 for a moment while it fills its cache of a kind that nobody has read yet.
        is_routine = error.status == 429 and now - self._failing_since < _GRACE_SECONDS
        if not is_routine and not self._has_warned:
            self._has_warned = True
            log.warning("cannot read; retrying", extra={"resource": self.name, "error": str(error)})
        self._broken_since = (self._broken_since or now) if error.status >= 500 else None
        # A broken conversion webhook fails one kind for as long as it likes.
        if now - (self._broken_since or now) > _GIVE_UP_SECONDS and not self.resource.required:
            self._enter("failing")
        await asyncio.sleep(max(error.retry_after, min(0.25 + (now - self._failing_since) / 2, _MAX_BACKOFF)))
