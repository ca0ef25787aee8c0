"""A stand-in API server on loopback, which serves any number of copies of what a real one held.

It does what the operator's first pass needs: paged lists, and writes that come back on the watch.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

import msgspec
from aiohttp import web

from footprint.api import GROUP
from footprint.sandbox.loopback import HOST
from tests.benchmark import constrained
from tests.benchmark.venue import COLLECTIONS, Venue
from tests.support import Json

TAG = "copy0000"  # as long as the first part of a uid, which it also replaces


class Recording(NamedTuple):
    documents: dict[str, Json]  # by path
    objects: dict[str, dict[str, bytes]]  # by plural and name


async def record(venue: Venue) -> Recording:
    """The venue's objects must be named with TAG."""
    objects = {
        path.rpartition("/")[2]: {
            item["metadata"]["name"]: re.sub(rb'(?<="uid":")[0-9a-f]{8}', TAG.encode(), msgspec.json.encode(item))
            for item in await venue.api.list(path)
            if TAG in item["metadata"].get("namespace", item["metadata"]["name"])
        }
        for path in (*COLLECTIONS, *constrained.COLLECTIONS)
    }
    groups = (await venue.api.send("GET", "/apis"))["groups"]
    versions = (f"/apis/{version['groupVersion']}" for group in groups for version in group["versions"])
    discovery = ("/version", "/api", "/api/v1", "/apis", *versions)
    return Recording({path: await venue.api.send("GET", path) for path in discovery}, objects)


class Replay:
    def __init__(self, recording: Recording, copies: int) -> None:
        self.reports: defaultdict[str, dict[tuple[str, str], Json]] = defaultdict(dict)
        self.patched_pods: dict[str, Json] = {}
        self._recording, self._copies = recording, copies
        self._echoes: defaultdict[str, asyncio.Queue[bytes]] = defaultdict(asyncio.Queue)

    @asynccontextmanager
    async def serving(self, port: int) -> AsyncIterator[None]:
        runner = web.ServerRunner(web.Server(self._handle, access_log=None, handler_cancellation=True))
        await runner.setup()
        await web.TCPSite(runner, HOST, port).start()
        try:
            yield
        finally:
            await runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path in (*self._recording.documents, "/readyz"):
            return web.json_response(self._recording.documents.get(request.path, {}))
        if request.method == "GET":
            plural = request.path.rpartition("/")[2]
            return await self._watch(request, plural) if "watch" in request.query else self._list(request, plural)
        body = msgspec.json.decode(await request.read())
        if request.method == "POST" and GROUP in request.path:
            self._store(request.path.rpartition("/")[2], body)
        elif request.method == "PATCH" and request.path.endswith("/status"):
            self._annotate(request.path.split("/")[-2], body["metadata"]["annotations"])
        elif request.method == "PATCH" and GROUP in request.path:
            *_, plural, name = request.path.split("/")
            namespace = request.path.split("/")[-3] if "/namespaces/" in request.path else ""
            status = next(step["value"] for step in body if step["path"] == "/status")
            self._echo(plural, "MODIFIED", self.reports[plural][namespace, name] | {"status": status})
        else:
            raise web.HTTPMethodNotAllowed(request.method, ["GET"])
        return web.json_response({})

    def _list(self, request: web.BaseRequest, plural: str) -> web.Response:
        originals = list(self._recording.objects.get(plural, {}).values())
        total, start = len(originals) * self._copies, int(request.query.get("continue", 0))
        end = min(start + int(request.query.get("limit", total)), total)
        places = (divmod(index, len(originals)) for index in range(start, end))
        items = [msgspec.Raw(originals[which].replace(TAG.encode(), b"copy%04d" % copy)) for copy, which in places]
        metadata = {"resourceVersion": "1"} | ({"continue": str(end)} if end < total else {})
        return web.Response(body=msgspec.json.encode({"metadata": metadata, "items": items}))

    async def _watch(self, request: web.BaseRequest, plural: str) -> web.StreamResponse:
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(await self._echoes[plural].get())

    def _store(self, plural: str, report: Json) -> None:
        metadata = report["metadata"]
        metadata |= {"uid": f"{plural}-{len(self.reports[plural])}", "resourceVersion": "1"}
        self.reports[plural][metadata.get("namespace", ""), metadata["name"]] = report
        self._echo(plural, "ADDED", report)

    def _annotate(self, name: str, annotations: dict[str, str | None]) -> None:
        pod = self._pod(name)
        pod["metadata"]["annotations"] = {key: value for key, value in annotations.items() if value is not None}
        self.patched_pods[name] = pod["metadata"]["annotations"]
        self._echo("pods", "MODIFIED", pod)

    def move_pod(self, number: int) -> None:
        """Shows a pod on another node of its copy."""
        names = sorted(self._recording.objects["pods"])
        pod = self._pod(names[number * 17 % len(names)].replace(TAG, f"copy{number % self._copies:04}"))
        pod["metadata"]["annotations"] = self.patched_pods[pod["metadata"]["name"]]
        pod["spec"]["nodeName"] = pod["spec"]["nodeName"][:-1] + str((int(pod["spec"]["nodeName"][-1]) + 4) % 8)
        self._echo("pods", "MODIFIED", pod)

    def _pod(self, name: str) -> Json:
        tag = name[: len(TAG)]
        original = self._recording.objects["pods"][name.replace(tag, TAG)]
        return msgspec.json.decode(original.replace(TAG.encode(), tag.encode()))

    def _echo(self, plural: str, kind: str, obj: Json) -> None:
        self._echoes[plural].put_nowait(msgspec.json.encode({"type": kind, "object": obj}) + b"\n")
