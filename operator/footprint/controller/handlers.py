"""kopf: its settings, and the handler through which every change to a user's object reaches the cache."""

import asyncio
import sys
from collections.abc import Sequence
from typing import Any, cast

import aiohttp
import kopf

from footprint.api import GROUP
from footprint.controller.feed import Feed
from footprint.controller.intake import Intake
from footprint.controller.kopf_session import SERVER, KopfSession
from footprint.model import Key

PAGE_SIZE = 500
WATCH_SECONDS = 600  # reopening a watch is what makes the server check our credentials and permissions again


class _NoDiffBase(kopf.DiffBaseStorage):
    """Level-triggered handlers need no diff, and must not read or write kopf's annotations."""

    def build(self, **_: Any) -> Any:
        return None

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True  # the feeds follow CRDs, which needs no permission to read them
    settings.watching.chunk_size = PAGE_SIZE
    settings.watching.server_timeout = WATCH_SECONDS
    settings.persistence.diffbase_storage = _NoDiffBase()
    # Never set on anything. With the default name, kopf would remove other kopf operators' finalizers.
    settings.persistence.finalizer = f"{GROUP}/unused"
    return settings


def _registry(feeds: Sequence[Feed], intake: Intake) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.AiohttpSession:
        return kopf.AiohttpSession(server=SERVER, aiohttp_session=cast(aiohttp.ClientSession, KopfSession(feeds)))

    # One handler for all kinds: kopf matches each event against every handler, and there are dozens of kinds.
    @kopf.on.event(lambda _resource: True, registry=registry)
    async def changed(resource: kopf.Resource, namespace: str | None, name: str | None, **_: Any) -> None:
        intake.apply(Key(resource.group, resource.kind or "", sys.intern(namespace or ""), name or ""))

    return registry


async def run(feeds: Sequence[Feed], intake: Intake, namespaces: Sequence[str], started: asyncio.Event) -> None:
    await kopf.operator(
        registry=_registry(feeds, intake),
        settings=_settings(),
        standalone=True,
        clusterwide=not namespaces,
        namespaces=namespaces,
        identity=cast(Any, "kube-footprint"),  # or kopf looks our UID up in /etc/passwd
        ready_flag=started,
    )
