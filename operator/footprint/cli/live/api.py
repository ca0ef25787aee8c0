"""The API server that kubectl would talk to. There is no way here to change anything on it."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

import aiohttp
import click
import msgspec

from footprint.cli.errors import Failure
from footprint.connection.client import KUBECTL_RETRIES, ApiError, Client
from footprint.connection.credentials import Connection
from footprint.connection.decoding import Page, decode
from footprint.connection.flags import ConfigError, ConnectionFlags

T = TypeVar("T")

_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=120)
_CONCURRENCY = 8
_MAX_MESSAGE = 2000


class Refusal(Failure):
    """The API server answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message[:_MAX_MESSAGE]
        super().__init__(f"the API server says: {self.message}")


class Unreachable(Failure):
    """No answer came, or none that an API server would give."""


class Api:
    """A blocking client, which stays open until `context` closes."""

    def __init__(self, flags: ConnectionFlags, context: click.Context) -> None:
        try:
            connection = Connection(flags, use_home=True)
        except ConfigError as error:
            raise Failure(str(error)) from None
        self.namespace = connection.namespace
        timeout = _TIMEOUT if flags.request_timeout is None else aiohttp.ClientTimeout(flags.request_timeout or None)

        async def open_client() -> Client:  # aiohttp wants a running loop
            return Client(connection, "kubectl-footprint", retries=KUBECTL_RETRIES, timeout=timeout)

        self._runner = context.with_resource(asyncio.Runner())
        self._client = self._runner.run(open_client())
        context.call_on_close(lambda: self._runner.run(self._client.close()))

    def get(self, path: str, **query: str) -> Any:
        return self._answer(self._client.get(path, query))

    def get_page(self, path: str, **query: str) -> Page:
        page: Page = self.unpack(self._run(_outcome(self._client.get(path, query))), Page)
        return page

    def dry_run(self, method: str, path: str, body: Any) -> Any:
        return self._answer(self._client.write(method, f"{path}?dryRun=All", msgspec.json.encode(body)))

    def get_all(self, paths: Sequence[str], **query: str) -> dict[str, bytes | ApiError]:
        """Asks for several paths at once. Give each outcome to `unpack`."""

        async def get(path: str, slots: asyncio.Semaphore) -> bytes | ApiError:
            async with slots:
                return await _outcome(self._client.get(path, query))

        async def get_each() -> list[bytes | ApiError]:
            slots = asyncio.Semaphore(_CONCURRENCY)
            return await asyncio.gather(*(get(path, slots) for path in paths))

        return dict(zip(paths, self._run(get_each()), strict=True))

    def unpack(self, outcome: bytes | ApiError, type: Any = dict[str, Any]) -> Any:
        """Returns the decoded answer, or raises the failure in words for the user."""
        server = self._client.connection.server
        try:
            if isinstance(outcome, ApiError):
                raise outcome
            return decode(outcome, type)
        except ApiError as error:
            if error.status == 401:
                raise Failure(f"{server} does not accept these credentials; log in again") from None
            if error.status == 0:
                raise Unreachable(f"cannot reach {server}: {error}") from None
            raise Refusal(error.status, error.message) from None

    def _answer(self, request: Coroutine[None, None, bytes]) -> Any:
        return self.unpack(self._run(_outcome(request)))

    def _run(self, coroutine: Coroutine[None, None, T]) -> T:
        """Runs a coroutine, and keeps its result off the task. The runner would build a repr of every page in full."""
        results: list[T] = []

        async def keep() -> None:
            results.append(await coroutine)

        self._runner.run(keep())
        return results[0]


async def _outcome(request: Coroutine[None, None, bytes]) -> bytes | ApiError:
    try:
        return await request
    except ApiError as error:
        return error
