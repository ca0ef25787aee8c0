"""HTTP to the API server."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import aiohttp
import msgspec

from footprint.controller import credentials
from footprint.controller.credentials import Credentials
from footprint.controller.logs import log

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

_CHECK_SECONDS = 5
_RELOAD_SECONDS = 60
_MAX_RETRY_AFTER = 60
_READ_TIMEOUT = aiohttp.ClientTimeout(total=90, sock_connect=10)
_WRITE_TIMEOUT = aiohttp.ClientTimeout(total=10)
_WATCH_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10)


class ApiError(Exception):
    """A refusal, or with status 0, no answer."""

    def __init__(self, status: int, message: str, retry_after: float = 0) -> None:
        super().__init__(f"{status}: {message}" if status else message)
        self.status = status
        self.retry_after = retry_after

    @property
    def is_passing(self) -> bool:
        """Whether the server is in trouble, rather than against this request."""
        return self.status in (0, 401, 408, 429) or (self.status >= 500 and "failed calling webhook" not in str(self))

    @property
    def is_outdated(self) -> bool:
        """Whether a write came too late: its object or namespace is gone, was replaced, or is already there."""
        sign = {403: "because it is being terminated", 422: "metadata.uid"}.get(self.status)
        return self.status in (404, 409) or (sign is not None and sign in str(self))


class Client:
    def __init__(self, initial: Credentials) -> None:
        self.credentials = initial
        self._loaded_at = time.monotonic()
        self._rejected = False
        self._reloading = asyncio.Lock()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": f"kube-footprint/{version('kube-footprint')}"},
        )

    async def close(self) -> None:
        await self._session.close()

    async def check_credentials(self) -> None:
        """Raises if they are wrong. A server that is only unreachable is for the caller to wait for."""
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                await self.get("/version")
        except TimeoutError:
            pass
        except ApiError as error:
            if error.status == 401 or isinstance(error.__cause__, aiohttp.ClientConnectorCertificateError):
                raise credentials.CredentialsError(f"cannot log in to {self.credentials.server}: {error}") from error

    async def get(self, path: str, params: Mapping[str, str] | None = None, accept: str = JSON) -> bytes:
        return await self._exchange("GET", path, {"Accept": accept}, params=params, timeout=_READ_TIMEOUT)

    async def write(self, method: str, path: str, body: bytes, content_type: str = JSON, accept: str = JSON) -> bytes:
        headers = {"Accept": accept, "Content-Type": content_type}
        return await self._exchange(method, path, headers, data=body, timeout=_WRITE_TIMEOUT)

    async def watch(self, path: str, params: Mapping[str, str]) -> AsyncGenerator[list[bytes], None]:
        """Whole lines as they arrive, after an empty batch that says the watch is open."""
        try:
            async with await self._open("GET", path, {}, params=params, timeout=_WATCH_TIMEOUT) as response:
                yield []
                rest = b""
                async for chunk in response.content.iter_any():
                    *lines, rest = (rest + chunk).split(b"\n")
                    yield lines
        except (aiohttp.ClientError, OSError) as error:
            raise _no_answer(error) from error

    async def _exchange(self, method: str, path: str, headers: dict[str, str], **options: Any) -> bytes:
        try:
            async with await self._open(method, path, headers, **options) as response:
                return await response.read()
        except (aiohttp.ClientError, OSError) as error:
            raise _no_answer(error) from error

    async def _open(self, method: str, path: str, headers: dict[str, str], **options: Any) -> aiohttp.ClientResponse:
        if self._is_reload_due():
            await self._reload()
        current = self.credentials
        if current.authorization:
            headers["Authorization"] = current.authorization
        response = await self._session.request(
            method,
            current.server + path,
            headers=headers,
            ssl=current.tls,
            server_hostname=current.server_name,
            proxy=current.proxy,
            allow_redirects=False,
            **options,
        )
        if response.status < 300:
            return response
        self._rejected |= response.status == 401
        async with response:
            raise _refusal(response, await response.read())

    def _is_reload_due(self) -> bool:
        return time.monotonic() - self._loaded_at > (1 if self._rejected else _RELOAD_SECONDS)

    async def _reload(self) -> None:
        async with self._reloading:
            if not self._is_reload_due():
                return
            try:
                new, old = await asyncio.to_thread(credentials.load), self.credentials
            except credentials.CredentialsError as error:
                log.warning("keeping the current credentials", extra={"error": str(error)})
            else:
                # The cache belongs to one cluster, so a kubeconfig that now points at another is not followed.
                if new.server == old.server:
                    self.credentials = new._replace(tls=old.tls) if new.tls_identity == old.tls_identity else new
            self._loaded_at, self._rejected = time.monotonic(), False


def _no_answer(error: Exception) -> ApiError:
    return ApiError(0, str(error) or type(error).__name__)


def _refusal(response: aiohttp.ClientResponse, body: bytes) -> ApiError:
    message = body.decode(errors="replace")
    with suppress(msgspec.DecodeError, KeyError):
        message = str(msgspec.json.decode(body, type=dict[str, Any])["message"])
    wait = response.headers.get("Retry-After", "")
    return ApiError(response.status, message[:500], min(float(wait), _MAX_RETRY_AFTER) if wait.isdecimal() else 0)
