"""Asks the API server for its version, whether it has started, and which optional kinds it serves just now."""

import asyncio
import re
from collections import defaultdict

from footprint.connection.client import ApiError, Client
from footprint.connection.decoding import decode
from footprint.controller.clock import Clock
from footprint.core.model import Version
from footprint.core.model.kind import ApiResource
from footprint.settings import parse_version

POLL_SECONDS = 5
MAX_START_SECONDS = 60  # after this, a server that answers is believed even if it still says that it is starting

_TIMEOUT_SECONDS = 10
# The checks of /readyz that pass once RBAC and the CRDs are loaded.
_STILL_STARTING = re.compile(r"^\[-\](poststarthook/|informer-sync|autoregister-completion)", re.MULTILINE)
_READYZ = "/readyz"


class Discovery:
    """Shares each answer for a moment, since every informer asks."""

    def __init__(self, client: Client, clock: Clock) -> None:
        self._client, self._clock = client, clock
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._answers: dict[str, tuple[float, set[str] | ApiError]] = {}  # by path, with the time when each expires
        self._starting_since: float | None = None

    async def server_version(self) -> Version:
        info = decode(await self._client.get("/version"))
        if emulated := info.get("emulationMinor", "").rstrip("+"):
            return parse_version(f"1.{emulated}")
        return parse_version(info["gitVersion"])

    async def served_version(self, resource: ApiResource, *, fresh: bool = False) -> str | None:
        """Returns the best of the kind's versions that the server has. With `fresh`, no earlier answer is used."""
        if fresh:
            self._answers.clear()
        await self.require_started()
        if resource.required:
            return resource.versions[0]
        for version in resource.versions:
            is_served = not resource.group or resource.api_version(version) in await self._ask("/apis")
            if is_served and resource.plural in await self._ask(resource.path(version).rpartition("/")[0]):
                return version
        return None

    async def require_started(self) -> None:
        """Raises while the server is down or starting. It then forbids everything and hides CRDs, which is not true."""
        await self._ask(_READYZ)

    async def has_started(self) -> bool:
        try:
            await self.require_started()
        except ApiError:
            return False
        return True

    async def _ask(self, path: str) -> set[str]:
        async with self._locks[path]:
            expiry, answer = self._answers.get(path, (None, set()))
            if expiry is None or self._clock.now() > expiry:
                try:
                    answer = await (self._check_start() if path == _READYZ else self._names_at(path))
                    lifetime = 0.5 if path == _READYZ else POLL_SECONDS - 1
                except ApiError as error:
                    answer, lifetime = error, max(error.retry_after, 0.5)
                self._answers[path] = (self._clock.now() + lifetime, answer)
        if isinstance(answer, ApiError):
            raise answer.with_traceback(None)
        return answer

    async def _check_start(self) -> set[str]:
        """Raises if the server is still starting.

        /readyz also fails while requests are served, as in a shutdown delay, so only its start-up checks count.
        """
        try:
            await self._get("/version")
        except ApiError as error:
            if error.status in (0, 401):
                raise
            # Its status says nothing about any one kind.
            raise ApiError(0, f"the API server is not ready: /version gives {error}", error.retry_after) from error
        try:
            await self._get(_READYZ)
        except ApiError as error:
            if _STILL_STARTING.search(error.message):
                if self._starting_since is None:
                    self._starting_since = self._clock.now()
                if self._clock.now() - self._starting_since < MAX_START_SECONDS:
                    raise ApiError(0, "the API server is still starting") from error
                return set()
        self._starting_since = None
        return set()

    async def _names_at(self, path: str) -> set[str]:
        """Returns the group versions, or the resources, that a discovery document lists."""
        try:
            document = decode(await self._get(path))
        except ApiError as error:
            if error.status == 404:
                return set()
            raise
        versions = {version["groupVersion"] for group in document.get("groups", []) for version in group["versions"]}
        return versions | {resource["name"] for resource in document.get("resources", [])}

    async def _get(self, path: str) -> bytes:
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                return await self._client.get(path)
        except TimeoutError:
            raise ApiError(0, f"{path} timed out") from None
