"""The operator's cache: users' objects as the engine's compact records, and the state of what we have written."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from footprint.controller import outputs
from footprint.controller.informer import Informer, Json, key_of
from footprint.controller.logs import log
from footprint.controller.patience import Patience
from footprint.controller.write_queue import WriteQueue
from footprint.core.model import Key, Object, Unreadable
from footprint.core.model.kind import ApiResource
from footprint.core.state.cluster import Cluster
from footprint.core.state.gaps import Access
from footprint.kinds.apps import POD


@dataclass(slots=True)
class _Queued:
    """The events of one name that kopf has yet to hand to a handler."""

    key: Key  # the informer's own, so that the two share one copy
    count: int = 0
    newest_uid: str | None = None  # None once a later list has made these events out of date


class Cache:
    def __init__(self, cluster: Cluster, write_queue: WriteQueue, patience: Patience, *, annotate: bool) -> None:
        self.queued: dict[Key, _Queued] = {}
        self.unsynced: set[Informer] = set()
        self._cluster = cluster
        self._write_queue = write_queue
        self._patience = patience
        self._annotate = annotate

    @property
    def has_synced(self) -> bool:
        """Whether every kind has been listed in full, or is known to be absent or unreadable."""
        return not self.unsynced

    def update(self, resource: ApiResource, body: Mapping[str, Any], *, deleted: bool) -> None:
        """Stores or removes an object. The handlers call this."""
        queued = self.queued[key_of(resource, body)]
        key = queued.key
        queued.count -= 1
        if not queued.count:
            del self.queued[key]
        # kopf keeps order for each uid, so an old object's last events can come after its namesake's first.
        if body["metadata"].get("uid", "") != queued.newest_uid:
            return
        if deleted:
            self._remove(key)
        else:
            self._put(key, dict(body))

    def needs_handler(self, key: Key, body: Json, *, deleted: bool) -> bool:
        """Whether an event has to go through kopf. If so, `update` is expected for it.

        Most events are a change of status that moves no figure, or the echo of one of our own writes. Those are
        settled here, which saves what kopf spends on each event.
        """
        if key not in self.queued and not deleted and self._changes_nothing(key, body):
            self._observe_output(key, body)
            return False
        queued = self.queued.setdefault(key, _Queued(key))
        queued.count += 1
        queued.newest_uid = body["metadata"].get("uid", "")
        return True

    def replace(self, key: Key, body: Json | None) -> None:
        """Stores an object from a list or, given None, removes one that the list no longer has."""
        if key in self.queued:
            self.queued[key].newest_uid = None
        if body is None:
            self._remove(key)
        else:
            self._put(key, body)

    def state_changed(self, informer: Informer) -> None:
        """Notes whether a kind is synced, and tells the engine whether it can be read."""
        if informer.state == "listing":
            self.unsynced.add(informer)
            return
        self.unsynced.discard(informer)
        is_report = informer.resource.id in outputs.REPORTS
        access: Access = informer.state if informer.state in ("absent", "forbidden", "failing") else "watched"
        details = {"resource": informer.name}
        if informer.state != "watching" and is_report:
            log.error("cannot write reports: install the CRDs and RBAC", extra=details | {"state": informer.state})
        elif access in ("forbidden", "failing"):
            log.warning(f"skipping a kind that is {informer.state}", extra=details)
        elif informer.state == "watching":
            log.info("watching", extra=details)
        if not is_report:
            self._cluster.set_access(informer.resource, informer.namespace, access)

    def _changes_nothing(self, key: Key, body: Json) -> bool:
        if key[:2] in outputs.REPORTS:
            return self._write_queue.current(key) == outputs.report_state(body)
        cached = self._cluster.get(key)
        return cached is not None and cached == self._read(key, body)

    def _put(self, key: Key, body: Json) -> None:
        self._observe_output(key, body)
        if key[:2] in outputs.REPORTS:
            return
        record = self._read(key, body)
        if record == self._cluster.get(key):
            return
        if isinstance(record, Unreadable):
            log.warning("cannot read an object", extra={"object": str(key), "error": record.message})
        self._cluster.put(record)

    def _remove(self, key: Key) -> None:
        self._observe_output(key, None)
        if key[:2] not in outputs.REPORTS:
            self._patience.forget(key)
            self._cluster.remove(key)

    def _observe_output(self, key: Key, body: Json | None) -> None:
        """Tells the write queue what a report, or a pod's annotations, now hold."""
        if key[:2] in outputs.REPORTS:
            self._write_queue.observe(key, None if body is None else outputs.report_state(body))
        elif self._annotate and key[:2] == POD.id:
            state = None if body is None else outputs.pod_state(body)
            if state and (cached := self._cluster.get(key)) and cached.uid == state.uid:
                # The record's own strings, since a second copy takes 250 bytes a pod.
                key, state = cached.key, outputs.PodState(cached.uid, state.annotations)
            self._write_queue.observe(key, state)

    def _read(self, key: Key, body: Json) -> Object:
        try:
            return self._patience.steadied(self._cluster.catalog.read(body, key))
        except Exception as error:  # a fault of ours with one object must stop nothing else
            log.exception("fault while reading an object", extra={"object": str(key)})
            uid, message = body["metadata"].get("uid", ""), f"internal error: {error!r}"
            return Unreadable(key=key, api_version=body["apiVersion"], uid=uid, path=(), message=message)
