"""Sends requests to the API server, and turns every kind of failure into an ApiError."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import aiohttp
import msgspec

from footprint.connection.credentials import Connection
from footprint.connection.session import Sessions

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

KUBECTL_RETRIES = 10  # how often kubectl repeats a request whose answer has a Retry-After

_MAX_RETRY_AFTER = 60
_MAX_MESSAGE = 500
_READ_TIMEOUT = aiohttp.ClientTimeout(total=90, sock_connect=10)
_WRITE_TIMEOUT = aiohttp.ClientTimeout(total=10)


class ApiError(Exception):
    """The server refused a request or, with status 0, did not answer. `message` is its explanation in full."""

    def __init__(self, status: int, message: str, retry_after: float = 0) -> None:
        super().__init__(f"{status}: {message[:_MAX_MESSAGE]}" if status else message)
        self.status = status
        self.message = message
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
    """An HTTP client for one API server.

    It repeats a request up to `retries` times while the server answers 429 or 5xx with a Retry-After. The operator
    leaves that at 0, because it plans each retry from the newest state. `timeout` replaces the default timeouts.
    """

    def __init__(
        self,
        connection: Connection,
        program: str = "kube-footprint",
        *,
        retries: int = 0,
        timeout: aiohttp.ClientTimeout | None = None,
    ) -> None:
        self.connection = connection
        self.sessions = Sessions(connection, program)
        self._session = self.sessions.open()
        self._retries, self._timeout = retries, timeout

    async def close(self) -> None:
        await self._session.close()

    async def get(self, path: str, params: Mapping[str, str] | None = None, accept: str = JSON) -> bytes:
        timeout = self._timeout or _READ_TIMEOUT
        return await self._exchange("GET", path, headers={"Accept": accept}, params=params, timeout=timeout)

    async def write(self, method: str, path: str, body: bytes, content_type: str = JSON, accept: str = JSON) -> bytes:
        headers = {"Accept": accept, "Content-Type": content_type}
        return await self._exchange(method, path, headers=headers, data=body, timeout=self._timeout or _WRITE_TIMEOUT)

    async def _exchange(self, method: str, path: str, **options: Any) -> bytes:
        url, retries_left = self.connection.server + path, self._retries
        while True:
            try:
                # A redirect would take the credentials to another host.
                async with self._session.request(method, url, allow_redirects=False, **options) as response:
                    if response.status < 300:
                        return await response.read()
                    error = await refusal(response)
            except (aiohttp.ClientError, OSError) as failure:
                raise no_answer(failure) from failure
            asks_for_retry = (error.status == 429 or error.status >= 500) and "Retry-After" in response.headers
            if not (asks_for_retry and retries_left):
                raise error
            retries_left -= 1
            await asyncio.sleep(error.retry_after)


def no_answer(error: Exception) -> ApiError:
    """Describes a failed connection."""
    if isinstance(error, aiohttp.ClientHttpProxyError):  # its own text may hold the proxy's password
        return ApiError(0, f"the proxy answered {error.status} {error.message}")
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return ApiError(0, str(error.certificate_error))
    if isinstance(error, aiohttp.ClientConnectorError):
        return ApiError(0, f"cannot connect to {error.host}:{error.port}: {error.os_error}")
    return ApiError(0, str(error) or ("timed out" if isinstance(error, TimeoutError) else type(error).__name__))


async def refusal(response: aiohttp.ClientResponse) -> ApiError:
    """Reads a response whose status is not a success."""
    body = b""
    with suppress(aiohttp.ClientError, OSError):  # the status says enough
        body = await response.read()
    message = body.decode(errors="replace") or response.reason or ""
    with suppress(msgspec.DecodeError, UnicodeError, KeyError):
        message = str(msgspec.json.decode(body, type=dict[str, Any])["message"])
    wait = response.headers.get("Retry-After", "")
    return ApiError(response.status, message, min(float(wait), _MAX_RETRY_AFTER) if wait.isdecimal() else 0)
