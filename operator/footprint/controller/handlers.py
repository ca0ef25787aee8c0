"""The kopf handlers. Each takes an object's body and updates the cache, which marks the reports that depend on it.

The planner and the writer take it from there. The handlers return nothing, since kopf would store a result in the
object's status. They see every change that matters; what a list brings is put in the cache by informer.py.
"""

import secrets
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import kopf

from footprint.admission.records import LIMIT_RANGE
from footprint.api import GROUP
from footprint.controller.cache import Cache
from footprint.core.model.kind import NODE, ApiResource
from footprint.kinds.apps import POD

PAGE_SIZE = 500
WATCH_SECONDS = 600  # reopening a watch is what makes the server check our credentials and permissions again


class Memo(NamedTuple):
    """What kopf passes to every handler."""

    cache: Cache
    open_session: Callable[[], kopf.AiohttpSession]


registry = kopf.OperatorRegistry()
DECORATED = (POD, LIMIT_RANGE, NODE)  # the kinds that `registry` has handlers for


@kopf.on.event("v1", "pods", registry=registry)
async def pod_changed(type: str | None, body: kopf.Body, memo: Any, **_: Any) -> None:
    """Updates the cache for a pod. A pod counts towards its workload, its node and its namespace's quotas."""
    memo.cache.update(POD, body, deleted=type == "DELETED")


@kopf.on.event("v1", "limitranges", registry=registry)
async def limit_range_changed(type: str | None, body: kopf.Body, memo: Any, **_: Any) -> None:
    """Updates the cache for a LimitRange.

    A LimitRange sets the defaults and bounds of every workload in its namespace.
    """
    memo.cache.update(LIMIT_RANGE, body, deleted=type == "DELETED")


@kopf.on.event("v1", "nodes", registry=registry)
async def node_changed(type: str | None, body: kopf.Body, memo: Any, **_: Any) -> None:
    """Updates the cache for a node. A node decides where waiting pods fit."""
    memo.cache.update(NODE, body, deleted=type == "DELETED")


async def object_changed(type: str | None, body: kopf.Body, memo: Any, param: Any = None, **_: Any) -> None:
    """Handles any other kind: workloads, quotas, classes and our own reports. `param` is the kind."""
    memo.cache.update(param, body, deleted=type == "DELETED")


def registry_for(versions: Mapping[ApiResource, str]) -> kopf.OperatorRegistry:
    """Returns a registry with a handler for each of these kinds, in the version that the cluster serves."""
    others = kopf.OperatorRegistry()
    kopf.on.startup(registry=others)(configure)
    kopf.on.login(registry=others)(login)
    for kind, version in versions.items():
        register = kopf.on.event(kind.group, version, kind.plural, id=kind.qualified_name, param=kind, registry=others)
        register(object_changed)
    return others


@kopf.on.login(registry=registry)
async def login(memo: Any, **_: Any) -> kopf.AiohttpSession:
    """Gives kopf a session that logs in as kubectl would, and shows each reply to the informers."""
    session: kopf.AiohttpSession = memo.open_session()
    return session


@kopf.on.startup(registry=registry)
async def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    """Sets kopf up to only read, and to keep as little as it can for each object."""
    settings.posting.enabled = False
    settings.persistence.diffbase_storage = _NoDiffBase()
    # kopf removes its finalizer wherever it finds one, so the name must be one that no object has.
    settings.persistence.finalizer = f"{GROUP}/unused-{secrets.token_hex(8)}"
    settings.scanning.disabled = True  # kopf_runner follows CRDs, which needs no permission to read them
    settings.watching.chunk_size = PAGE_SIZE
    settings.watching.server_timeout = WATCH_SECONDS
    settings.queueing.idle_timeout = 0.001  # an object's worker holds its body until it ends
    settings.networking.connect_timeout = 10
    settings.networking.request_timeout = None  # the middleware limits each attempt, and may wait between them


class _NoDiffBase(kopf.DiffBaseStorage):
    """Keeps kopf from reading or writing its annotations. Event handlers need no diff."""

    def build(self, **_: Any) -> Any:
        return None

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None
