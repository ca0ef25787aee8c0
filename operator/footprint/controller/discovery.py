"""What the API server is, and which optional kinds it serves just now."""

import asyncio
import time
from typing import Any

from footprint.controller.client import ApiError, Client
from footprint.controller.decoding import decode
from footprint.kinds.base import ApiResource
from footprint.model import Version
from footprint.settings import parse_version

POLL_SECONDS = 5


class Discovery:
    """Every feed asks, so answers are shared for a few seconds."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._lock = asyncio.Lock()
        self._answers: dict[str, tuple[float, Any]] = {}

    async def server_version(self) -> Version:
        info = decode(await self._client.get("/version"))
        if emulated := info.get("emulationMinor", "").rstrip("+"):
            return parse_version(f"1.{emulated}")
        return parse_version(info["gitVersion"])

    async def served_version(self, resource: ApiResource) -> str | None:
        if resource.builtin:
            return resource.versions[0]
        served = await self._recall("/apis")
        for version in resource.versions:
            if resource.api_version(version) in served and resource.plural in await self._recall(
                f"/apis/{resource.api_version(version)}"
            ):
                return version
        return None

    async def require_ready(self) -> None:
        """A server that is starting forbids everything and hides CRDs, which must not be believed."""
        for path in ("/version", "/readyz"):
            try:
                await self._client.get(path)
            except ApiError as error:
                if error.status >= 500:  # says nothing about any one kind
                    raise ApiError(0, f"the API server is not ready: {path} gives {error.status}") from error
                if error.is_passing or path == "/version":  # some clusters keep /readyz from us
                    raise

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
        await self.require_ready()
        try:
            document = decode(await self._client.get(path))
        except ApiError as error:
            if error.status == 404:
                return set()
            raise
        versions = {version["groupVersion"] for group in document.get("groups", []) for version in group["versions"]}
        return versions | {resource["name"] for resource in document.get("resources", [])}
