"""A loopback proxy in front of the real API server, which records requests and spoils chosen ones."""

import asyncio
import json
import re
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import aiohttp
from aiohttp import web
from yarl import URL

from footprint.sandbox.credentials import write_kubeconfig
from footprint.sandbox.loopback import HOST
from tests.support.cluster import Cluster
from tests.support.credentials import NAME, issue_token, operator_kubeconfig

WRITES = "(POST|PUT|PATCH|DELETE) "
_FORWARDED = ("Authorization", "Accept", "Content-Type")


@dataclass
class Request:
    line: str  # like `PATCH /api/v1/namespaces/a/pods/b`; a watch's method is WATCH
    arrived: float
    status: int = 0  # until it is answered
    answered: float = 0
    is_later_page: bool = False
    expired: bool = False  # a watch that the server ended with 410 Gone


@dataclass
class Fault:
    """What happens to requests whose line begins with `pattern`, a regular expression."""

    pattern: str
    status: int = 0  # to answer with; without one, requests wait until the fault ends and are then passed on
    times: int = -1  # by default, until it is ended
    retry_after: int = 0
    lands: bool = False  # the server carries the request out, and only its answer is lost
    in_stream: bool = False  # a watch opens, and then ends with the status as an ERROR event
    text: str = ""  # the body to answer with, in place of a Status
    later_pages: bool = False  # only requests that have a continue token
    hits: int = 0
    ended: bool = False

    def end(self) -> None:
        self.ended = True


class Proxy:
    """Give `kubeconfig` to an operator. It holds the shipped ServiceAccount's token, which is passed on as it is."""

    def __init__(self, cluster: Cluster) -> None:
        self._plane = plane = cluster.plane
        self._port = plane.reserve_port()
        self._requests: list[Request] = []
        self._faults: list[Fault] = []
        self._open: dict[asyncio.Task, Request] = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        operator_kubeconfig(cluster)
        path, user = plane.directory / f"proxy-{self._port.number}.kubeconfig", {"tokenFile": str(issue_token(cluster))}
        self.kubeconfig = write_kubeconfig(path, f"https://{self._port.address}", plane.ca, user, NAME)

    def __enter__(self) -> Self:
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def requests(self, pattern: str) -> list[Request]:
        return [request for request in list(self._requests) if re.match(pattern, request.line)]

    def reset(self) -> None:
        """Ends every fault, and forgets the requests so far."""
        for fault in self._faults:
            fault.end()
        self._requests = []

    def inject(self, pattern: str, status: int = 0, **options: int | str) -> Fault:
        """Also cuts the open watches that it matches."""
        fault = Fault(pattern, status, **options)
        self._faults.append(fault)
        asyncio.run_coroutine_threadsafe(self._cut(f"(?=WATCH )(?:{pattern})"), self._loop).result()
        return fault

    async def _start(self) -> None:
        connector = aiohttp.TCPConnector(limit=0, ssl=ssl.create_default_context(cafile=self._plane.ca))
        self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        self._runner = web.ServerRunner(web.Server(self._handle, access_log=None, handler_cancellation=True))
        await self._runner.setup()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)  # credentials are never sent over plain HTTP
        tls.load_cert_chain(self._plane.ca, self._plane.ca.with_suffix(".key"))
        await web.TCPSite(self._runner, HOST, self._port.number, ssl_context=tls).start()

    async def _stop(self) -> None:
        for site in self._runner.sites:
            await site.stop()
        await self._cut("")
        await self._runner.cleanup()
        await self._session.close()

    async def _cut(self, pattern: str) -> None:
        for task, request in self._open.items():
            if re.match(pattern, request.line):
                task.cancel()

    async def _handle(self, incoming: web.BaseRequest) -> web.StreamResponse:
        method = "WATCH" if "watch" in incoming.query else incoming.method
        request = Request(f"{method} {incoming.path}", time.monotonic(), is_later_page="continue" in incoming.query)
        self._requests.append(request)
        task = asyncio.current_task()
        self._open[task] = request
        try:
            response = await self._answer(incoming, request)
        except aiohttp.ClientError:
            response = web.Response(status=502, text="Bad Gateway")  # as a load balancer would
        finally:
            del self._open[task]
        request.status, request.answered = response.status, time.monotonic()
        return response

    async def _answer(self, incoming: web.BaseRequest, request: Request) -> web.StreamResponse:
        fault = self._fault_for(request)
        if fault and fault.status and not fault.lands:
            return _refusal(fault)
        while fault and not fault.status and not fault.ended:  # noqa: ASYNC110 - it is ended from another thread
            await asyncio.sleep(0.02)
        url = URL(self._plane.url + incoming.raw_path, encoded=True)
        headers = {name: incoming.headers[name] for name in _FORWARDED if name in incoming.headers}
        body = await incoming.content.read()
        async with self._session.request(incoming.method, url, headers=headers, data=body or None) as upstream:
            if fault and fault.lands:
                return _refusal(fault)
            if not request.line.startswith("WATCH") or upstream.status != 200:
                content = await upstream.read()
                return web.Response(status=upstream.status, body=content, content_type=upstream.content_type)
            request.status, response = 200, web.StreamResponse()
            with suppress(aiohttp.ClientError, ConnectionError):
                await response.prepare(incoming)
                async for chunk in upstream.content.iter_any():
                    request.expired |= b'"code":410' in chunk
                    await response.write(chunk)
            return response

    def _fault_for(self, request: Request) -> Fault | None:
        for fault in self._faults:
            is_match = re.match(fault.pattern, request.line) and (request.is_later_page or not fault.later_pages)
            if is_match and not fault.ended and fault.hits != fault.times:
                fault.hits += 1
                return fault
        return None


def _refusal(fault: Fault) -> web.Response:
    if fault.text:
        return web.Response(status=fault.status, text=fault.text)
    if fault.status == 200:
        return web.Response(text="<html>\nDown for maintenance\n</html>\n")  # as a gateway might
    body = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": "injected", "code": fault.status}
    if fault.in_stream:
        return web.Response(text=json.dumps({"type": "ERROR", "object": body}) + "\n")
    headers = {"Retry-After": str(fault.retry_after)} if fault.retry_after else None
    return web.json_response(body, status=fault.status, headers=headers)
