"""Removing everything that the operator has written."""

import asyncio
from collections.abc import AsyncIterator

import msgspec

from footprint.controller import targets
from footprint.controller.client import ApiError, Client
from footprint.controller.feed import Json
from footprint.controller.logs import log
from footprint.controller.options import Options
from footprint.controller.pace import Pace
from footprint.controller.targets import PodState, Write
from footprint.kinds.apps import POD
from footprint.kinds.base import ApiResource
from footprint.model import NO_LABELS, Key

_METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_ATTEMPTS = 5


async def clean_up(client: Client, options: Options) -> bool:
    """Returns whether nothing is left. It can be run again."""
    pace, is_clean = Pace(options.qps), True
    for resource in (*targets.REPORTS.values(), *([POD] if options.annotate else [])):
        # Collected first, since a list's continuation would expire while we write at a polite rate.
        try:
            writes = [write async for write in _removals(client, resource, options)]
        except ApiError as error:
            if error.status != 404:
                log.error("cannot list", extra={"resource": resource.qualified_name, "error": str(error)})
                is_clean = False
            continue
        log.info("cleaning up", extra={"resource": resource.qualified_name, "objects": len(writes)})
        for write in writes:
            is_clean &= await _remove(client, write, pace)
    return is_clean


async def _removals(client: Client, resource: ApiResource, options: Options) -> AsyncIterator[Write]:
    for namespace in options.namespaces if resource.namespaced and options.namespaces else [""]:
        async for item in _items(client, resource.path(resource.versions[0], namespace)):
            key = Key(*resource.id, item["metadata"].get("namespace", ""), item["metadata"]["name"])
            if resource is not POD:
                yield Write(key, None)
            elif (state := targets.pod_state(item)).annotations:
                yield Write(key, PodState(state.uid, NO_LABELS))


async def _items(client: Client, path: str) -> AsyncIterator[Json]:
    params = {"limit": "500"}
    while True:
        page = msgspec.json.decode(await client.get(path, params, _METADATA_LIST))
        for item in page["items"] or ():
            yield item
        if not page["metadata"].get("continue"):
            return
        params["continue"] = page["metadata"]["continue"]


async def _remove(client: Client, write: Write, pace: Pace) -> bool:
    for attempt in range(1, _ATTEMPTS + 1):
        await pace.wait()
        pace.spend()
        try:
            await targets.send(client, write, "delete" if write.state is None else "patch")
        except ApiError as error:
            if error.is_passing and attempt < _ATTEMPTS:
                await asyncio.sleep(error.retry_after or attempt)
                continue
            if not error.is_outdated:
                log.error("cannot clean up", extra={"object": str(write.key), "error": str(error)})
                return False
        break
    return True
