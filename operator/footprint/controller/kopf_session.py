"""The HTTP session that kopf is given, which routes its requests through our feeds.

It has just what kopf 1.45 uses of aiohttp: `request`, and on the reply `status`, `json` and `content.iter_chunked`.
"""

from collections.abc import AsyncIterator, Iterable
from typing import Any, Self

import aiohttp
import msgspec
from yarl import URL

from footprint.connection.client import ApiError
from footprint.controller.feed import Feed, Json, RelistError
from footprint.model import Key

SERVER = "https://feeds.invalid"  # kopf wants a name for it; nothing dials it

_RELIST = b'{"type":"ERROR","object":{"code":410}}\n'


class KopfSession:
    def __init__(self, feeds: Iterable[Feed]) -> None:
        self.headers: dict[str, str] = {}
        self.closed = False
        self._feeds = {feed.resource.path(feed.resource.versions[0], feed.namespace): feed for feed in feeds}
        self._discovery = _discovery(self._feeds.values())

    async def request(self, method: str, url: str, **_: Any) -> "_Reply":
        target = URL(url)
        if method.upper() != "GET":
            raise RuntimeError(f"kopf must not write, but tried to {method} {target.path}")
        if target.path in self._discovery:
            return _Document(self._discovery[target.path])
        return _FeedReply(self._feeds[target.path], dict(target.query))

    async def close(self) -> None:
        self.closed = True


def _discovery(feeds: Iterable[Feed]) -> dict[str, Json]:
    """Every kind that we may ever watch, installed or not: its feed waits until the cluster serves it."""
    documents: dict[str, Json] = {"/api": {"versions": ["v1"]}}
    groups: dict[str, Json] = {}
    for resource in {feed.resource for feed in feeds}:
        version = {"version": resource.versions[0]}
        group = groups.setdefault(resource.group, {"name": resource.group, "versions": [], "preferredVersion": version})
        if version not in group["versions"]:
            group["versions"].append(version)
        listing = documents.setdefault(resource.path(resource.versions[0]).rpartition("/")[0], {"resources": []})
        names = {"name": resource.plural, "singularName": "", "kind": resource.kind}
        listing["resources"].append(names | {"namespaced": resource.namespaced, "verbs": ["list", "watch"]})
    return documents | {"/apis": {"groups": [group for name, group in groups.items() if name]}}


class _Reply:
    status = 200

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    def close(self) -> None:
        pass


class _Document(_Reply):
    def __init__(self, document: Json) -> None:
        self._document = document

    async def json(self) -> Json:
        return self._document


class _FeedReply(_Reply):
    def __init__(self, feed: Feed, params: dict[str, str]) -> None:
        self.content = self
        self._feed = feed
        self._params = params

    async def json(self) -> Json:
        try:
            keys, metadata = await self._feed.list_page(self._params)
        except ApiError as error:
            raise aiohttp.ClientConnectionError from error  # the one failure after which kopf lists again
        return {"metadata": metadata, "items": [self._body(key) for key in keys]}

    async def iter_chunked(self, _size: int) -> AsyncIterator[bytes]:
        try:
            async for keys, version in self._feed.watch(self._params):
                events = [{"type": "MODIFIED", "object": self._body(key)} for key in keys]
                if version:
                    events.append({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": version}}})
                yield b"".join(msgspec.json.encode(event) + b"\n" for event in events)
        except RelistError:
            yield _RELIST

    def _body(self, key: Key) -> Json:
        # kopf keeps a queue, a task and about a kilobyte for each uid. One for the whole feed also keeps its order.
        return {"metadata": {"uid": self._feed.name, "namespace": key.namespace, "name": key.name}}
