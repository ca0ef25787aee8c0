"""What the API server is, and which optional kinds it serves just now."""

import asyncio
import re
import time
from typing import Any

from footprint.connection.client import ApiError, Client
from footprint.connection.decoding import decode
from footprint.kinds.base import ApiResource
from footprint.model import Version
from footprint.settings import parse_version

POLL_SECONDS = 5
MAX_START_SECONDS = 60  # after this, a server that answers is believed even if it still says that it is starting

# The checks of /readyz that pass once RBAC and the CRDs are loaded.
_STILL_STARTING = re.compile(r"^\[-\](poststarthook/|informer-sync|autoregister-completion)", re.MULTILINE)


class Discovery:
    """Every feed asks, so answers are shared for a few seconds."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._lock = asyncio.Lock()
        self._starting_since: float | None = None
        self._answers: dict[str, tuple[float, Any]] = {}

    async def server_version(self) -> Version:
        info = decode(await self._client.get("/version"))
        if emulated := info.get("emulationMinor", "").rstrip("+"):
            return parse_version(f"1.{emulated}")
        return parse_version(info["gitVersion"])

    async def served_version(self, resource: ApiResource) -> str | None:
        if resource.required:
            return resource.versions[0]
        for version in resource.versions:
            is_served = not resource.group or resource.api_version(version) in await self._recall("/apis")
            if is_served and resource.plural in await self._recall(resource.path(version).rpartition("/")[0]):
                return version
        return None

    async def require_started(self) -> None:
        """Raises while the server is starting. It then forbids everything and hides CRDs, which is not to be believed.

        /readyz also fails while requests are served, as in a shutdown delay, so only its start-up checks count.
        """
        try:
            await self._client.get("/version")
        except ApiError as error:
            raise ApiError(0, f"the API server is not ready: /version gives {error}", error.retry_after) from error
        try:
            await self._client.get("/readyz")
        except ApiError as error:
            if _STILL_STARTING.search(error.message):
                self._starting_since = self._starting_since or time.monotonic()
                if time.monotonic() - self._starting_since < MAX_START_SECONDS:
                    raise ApiError(0, "the API server is still starting") from error
                return
        self._starting_since = None

    async def _recall(self, path: str) -> Any:
        async with self._lock:
            expiry, answer = self._answers.get(path, (0, None))
            if time.monotonic() > expiry:
                try:
                    answer = await self._names_at(path)
                except ApiError as error:
                    answer = error
                lifetime = max(answer.retry_after, 1) if isinstance(answer, ApiError) else POLL_SECONDS - 1
                self._answers[path] = (time.monotonic() + lifetime, answer)
        if isinstance(answer, ApiError):
            raise answer.with_traceback(None)
        return answer

    async def _names_at(self, path: str) -> set[str]:
        await self.require_started()
        try:
            document = decode(await self._client.get(path))
        except ApiError as error:
            if error.status in (403, 404):
                return set()
            raise
        versions = {version["groupVersion"] for group in document.get("groups", []) for version in group["versions"]}
        return versions | {resource["name"] for resource in document.get("resources", [])}
