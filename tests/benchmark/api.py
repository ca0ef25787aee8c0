"""An administrator's client that is quick enough to fill a cluster and to keep it busy."""

import asyncio
import json
import ssl
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import aiohttp
import msgspec
from prometheus_client.parser import text_string_to_metric_families

from footprint.api import API_VERSION, GROUP
from footprint.sandbox import ControlPlane
from tests.benchmark.results import progress, require
from tests.support import Json
from tests.support.client import PATCH_TYPES

T = TypeVar("T")

PODS = "/api/v1/pods"
REPORTS = f"/apis/{API_VERSION}"
_WORKERS = 8


class Api:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session
        self._status_writes = 0  # in the kubelet's place; the operator annotates by the same route

    async def send(self, method: str, path: str, body: Any = None, content_type: str = "application/json") -> Json:
        data = None if body is None else msgspec.json.encode(body)
        async with self._session.request(method, path, data=data, headers={"Content-Type": content_type}) as reply:
            require(reply.ok, f"{method} {path}: {reply.status} {'' if reply.ok else await reply.text()}")
            self._status_writes += method != "GET" and "/pods/" in path and "/status" in path
            return msgspec.json.decode(await reply.read())

    async def post_bytes(self, path: str, data: bytes) -> None:
        """For an object that is not valid JSON to Python, and neither is the answer."""
        async with self._session.post(path, data=data, headers={"Content-Type": "application/json"}) as reply:
            require(reply.ok, f"POST {path}: {reply.status}")

    async def create(self, obj: Json) -> Json:
        return await self.send("POST", f"{collection_of(obj)}?fieldManager=kube-controller-manager", obj)

    async def patch(self, path: str, patch: Json, kind: str = "merge") -> Json:
        return await self.send("PATCH", path, patch, PATCH_TYPES[kind])

    async def list(self, path: str) -> list[Json]:
        return (await self.send("GET", path))["items"]

    @asynccontextmanager
    async def watch(self, path: str) -> AsyncIterator[AsyncIterator[Json]]:
        """The objects that change from now on."""
        version = (await self.send("GET", f"{path}?limit=1"))["metadata"]["resourceVersion"]
        async with self._session.get(f"{path}?watch=true&resourceVersion={version}", raise_for_status=True) as reply:
            yield (msgspec.json.decode(line)["object"] async for line in reply.content)

    async def writes(self) -> Counter[str]:
        """The API server's own count of write requests, refused ones too, to all that the operator may write."""
        async with self._session.get("/metrics", raise_for_status=True) as reply:
            lines = [line for line in (await reply.text()).splitlines() if line.startswith("apiserver_request_total")]
        counts: Counter[str] = Counter()
        for family in text_string_to_metric_families("\n".join(lines)):
            for _, labels, value, *_ in family.samples:
                is_ours = labels["group"] == GROUP or labels["resource"] in ("pods", "events")
                if is_ours and labels["verb"] not in ("GET", "LIST", "WATCH"):
                    counts[labels["resource"]] += int(value)
        counts["pods"] -= self._status_writes
        return +counts


@asynccontextmanager
async def connect(plane: ControlPlane) -> AsyncIterator[Api]:
    token = json.loads(plane.admin_kubeconfig.read_text())["users"][0]["user"]["token"]
    async with aiohttp.ClientSession(
        plane.url,
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=plane.ca)),
        headers={"Authorization": f"Bearer {token}"},
    ) as session:
        yield Api(session)


def collection_of(obj: Json) -> str:
    root = "/api/v1" if obj["apiVersion"] == "v1" else f"/apis/{obj['apiVersion']}"
    namespace = obj["metadata"].get("namespace")
    return f"{root}{f'/namespaces/{namespace}' if namespace else ''}/{obj['kind'].lower()}s"


def path_of(obj: Json) -> str:
    return f"{collection_of(obj)}/{obj['metadata']['name']}"


async def for_each(what: str, items: Sequence[Any], action: Callable[[Any], Awaitable[T]]) -> list[T]:
    """As fast as the server allows. The results are in the order of the items."""
    results: dict[int, T] = {}
    waiting = enumerate(items)

    async def work() -> None:
        for index, item in waiting:
            results[index] = await action(item)
            progress(f"{what}: {len(results):,} of {len(items):,}", passing=len(results) < len(items))

    await asyncio.gather(*(work() for _ in range(_WORKERS)))
    return [results[index] for index in range(len(items))]


async def at_rate(per_second: float, seconds: float, action: Callable[[int], Awaitable[T]]) -> list[T]:
    """By the clock, without waiting for replies, so a slow server cannot thin the load unnoticed."""
    started, tasks = time.monotonic(), []
    for number in range(round(per_second * seconds)):
        await asyncio.sleep(started + number / per_second - time.monotonic())
        tasks.append(asyncio.ensure_future(action(number)))
    results = await asyncio.gather(*tasks)
    require(time.monotonic() - started < seconds * 1.05 + 1, f"the API server fell behind {per_second:g} a second")
    return results
