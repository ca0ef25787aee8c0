"""Follows kopf's list and watch of one kind, and adds what a client-go informer has and kopf lacks.

kopf decides when to list, watch and resume. An informer puts each list in the cache, knows when it is complete, removes
the objects that were deleted while the watch was down, and waits out failures that would end kopf. Changes go on to
kopf's handlers, trimmed of unused fields, unless they change nothing.

A list skips the handlers because kopf starts a worker for each object, which nearly doubles the CPU of a start.
"""

import sys
from collections.abc import Mapping
from typing import Any, Literal, Protocol

from footprint.connection.client import ApiError
from footprint.connection.decoding import Page, decode, decode_event, decode_item
from footprint.controller.clock import Clock
from footprint.controller.discovery import POLL_SECONDS, Discovery
from footprint.controller.watch_health import WatchHealth
from footprint.core.model import Key
from footprint.core.model.kind import ApiResource

State = Literal["listing", "watching", "absent", "forbidden", "failing"]
Json = dict[str, Any]

GIVE_UP_SECONDS = 30  # of throttling or silence before an optional kind is skipped
_GIVE_UP_ON_ERRORS_SECONDS = 3  # the same for 5xx, which is seldom a matter of waiting

_REFUSALS: dict[int, State] = {403: "forbidden", 404: "absent"}


class Store(Protocol):
    """What an informer needs of the cache."""

    def needs_handler(self, key: Key, body: Json, *, deleted: bool) -> bool: ...

    def replace(self, key: Key, body: Json | None) -> None: ...

    def state_changed(self, informer: "Informer") -> None: ...


class _WatchEnded(ApiError):
    """An ERROR event. The server would send it again if the watch were resumed."""


class Informer:
    def __init__(self, resource: ApiResource, namespace: str, discovery: Discovery, store: Store, clock: Clock) -> None:
        self.resource = resource
        self.namespace = namespace
        self.name = f"{namespace}/{resource.qualified_name}" if namespace else resource.qualified_name
        self.state: State = "listing"
        self.health = WatchHealth(self.name, clock)
        self.watcher: object = None  # the task in which kopf reads this kind
        self.was_watch_forbidden = False
        self._discovery, self._store, self._clock = discovery, store, clock
        self._version = resource.versions[0]
        self._known: set[Key] = set()
        self._listed: set[Key] = set()
        self._suspected: State | None = None  # what one refusal suggests; it takes a second to be believed
        self._broken_since: float | None = None  # failing while the server is up, as opposed to an outage

    @property
    def count(self) -> int:
        return len(self._known)

    @property
    def is_fresh(self) -> bool:
        """Whether the kind's data is current enough to write from. An optional kind that fails alone stops nothing."""
        return self.state == "failing" or self.fails_alone or self.health.is_fresh

    @property
    def fails_alone(self) -> bool:
        """Whether this is an optional kind whose reads are failing although the server is up."""
        return self._broken_since is not None

    async def discover(self) -> str | None:
        """Returns the version for kopf to watch, or None if the kind is not served or that cannot be told yet."""
        self.health.tried()
        try:
            version = await self._discovery.served_version(self.resource)
        except ApiError as error:
            if error.status == 403:
                self._become_empty("forbidden")
            else:
                await self._note_failure(error)
            return None
        if version is None:
            self._become_empty("absent")
        else:
            self._version = version
        return version

    def accept_watcher(self, watcher: object, version: str) -> bool:
        """Whether this watcher of kopf's may send a request. The first to ask for the right version gets the kind."""
        if self.watcher is None and version == self._version:
            self.watcher = watcher
        if self.watcher is watcher:
            self.health.tried()
        return self.watcher is watcher

    def take_page(self, data: bytes, *, is_first: bool) -> Json:
        """Puts one page of a list in the cache, and returns its metadata, which says how to go on."""
        page: Page = decode(data, Page)
        self.health.answered()
        self.was_watch_forbidden, self._suspected = False, None
        if is_first:
            self._listed = set()
        if self.state != "failing":  # a later page may be the one that fails
            self._enter("listing")
        for item in page.items or ():
            body = self._trimmed(decode_item(item, self.resource))
            key = key_of(self.resource, body)
            self._listed.add(key)
            self._known.add(key)
            self._store.replace(key, body)
        if not page.metadata.get("continue"):
            self._complete_list("watching")
        return page.metadata

    async def list_failed(self, error: ApiError) -> None:
        """Takes a failed list, and returns when it is time to list again."""
        refused, suspected, self._suspected = _REFUSALS.get(error.status), self._suspected, None
        try:
            if refused is None:
                raise error
            if refused not in (suspected, self.state):
                await self._discovery.require_started()
                self._suspected = refused
            elif refused == "forbidden" or not await self._has_moved():
                self._become_empty(refused)
                await self._clock.sleep(POLL_SECONDS)
        except ApiError as failure:
            await self._note_failure(failure)
            await self.health.back_off(failure)

    async def page_failed(self, error: ApiError) -> None:
        """Takes a passing failure of a list's later page, and returns when it is time to ask for that page again."""
        await self._note_failure(error)
        await self.health.back_off(error)
        self.health.tried()

    def watch_opened(self) -> None:
        self.health.answered()
        self._broken_since = None
        self._enter("watching")  # it resumes where it left off, so a kind that was given up on has missed nothing

    def take_events(self, lines: list[bytes]) -> tuple[list[Json], ApiError | None]:
        """Takes lines of a watch. Returns the events to give kopf, and the error that ended the watch, if one did."""
        received = list(map(decode_event, lines))  # all or none, since whatever the store expects has to reach kopf
        self.health.answered()
        events: list[Json] = []
        version, error = "", None
        for event in received:
            body, deleted = event["object"], event["type"] == "DELETED"
            if event["type"] == "ERROR":
                error = _WatchEnded(body.get("code", 500), body.get("message", ""))
                break
            version = body["metadata"]["resourceVersion"]
            if event["type"] != "BOOKMARK":
                key = key_of(self.resource, body)
                (self._known.discard if deleted else self._known.add)(key)
                if self._store.needs_handler(key, self._trimmed(body), deleted=deleted):
                    events.append(event)
        if version:  # so that kopf resumes after the events that were dropped
            events.append({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": version}}})
        return events, error

    async def watch_failed(self, error: ApiError) -> Literal["resume", "list"]:
        """Takes a failed watch, and returns what to do next when it is time to do it."""
        self.was_watch_forbidden = error.status == 403
        if error.status != 410:
            await self._note_failure(error)
            await self.health.back_off(error)
        # 504 is how a server that was restored from a backup says that our resourceVersion is in its future.
        if error.is_passing and error.status != 504 and not isinstance(error, _WatchEnded):
            return "resume"
        if self.state == "watching" and not (self.fails_alone and error.status >= 500):
            self._enter("listing")
        await self.health.wait_to_list_again()
        return "list"

    def _trimmed(self, body: Json) -> Json:
        """Drops the field sets of managedFields, which are about half of a pod, and adds what list items leave out."""
        for entry in body["metadata"].get("managedFields", ()):
            entry.pop("fieldsV1", None)
        body["apiVersion"], body["kind"] = self.resource.api_version(self._version), self.resource.kind
        return body

    async def _has_moved(self) -> bool:
        """Whether the kind is now served in another version. If so, it is left for a new watcher, with its objects."""
        version = await self._discovery.served_version(self.resource, fresh=bool(self._known))
        if version is None or version == self._version:
            return False
        self._version, self.watcher = version, None
        return True

    async def _note_failure(self, error: ApiError) -> None:
        """Gives up on an optional kind that keeps failing alone, as one does whose conversion webhook is down."""
        self.health.failed(error)
        if self.resource.required or self.state == "failing":
            return
        if not await self._discovery.has_started():
            self._broken_since = None
        elif self._broken_since is None:
            self._broken_since = self._clock.now()
        else:
            patience = min(GIVE_UP_SECONDS, _GIVE_UP_ON_ERRORS_SECONDS) if error.status >= 500 else GIVE_UP_SECONDS
            if self._clock.now() - self._broken_since > patience:
                self._enter("failing")

    def _become_empty(self, state: State) -> None:
        self.health.answered()
        self._listed = set()
        self._complete_list(state)

    def _complete_list(self, state: State) -> None:
        missing, self._known, self._listed = self._known - self._listed, self._listed, set()
        for key in missing:
            self._store.replace(key, None)
        self._broken_since = None
        self._enter(state)

    def _enter(self, state: State) -> None:
        if state != self.state:
            self.state = state
            self._store.state_changed(self)


def key_of(resource: ApiResource, body: Mapping[str, Any]) -> Key:
    metadata = body["metadata"]
    return Key(resource.group, resource.kind, sys.intern(metadata.get("namespace", "")), metadata["name"])
