"""Between the feeds and the cache: objects become records here, and only those that changed reach a handler."""

from footprint.controller import targets
from footprint.controller.feed import Feed, Json
from footprint.controller.logs import log
from footprint.controller.outbox import Outbox
from footprint.kinds.apps import POD
from footprint.model import Key, Object, Unreadable
from footprint.state.cluster import Cluster


class Intake:
    def __init__(self, cluster: Cluster, outbox: Outbox, *, annotate: bool) -> None:
        self.staged: dict[Key, Object | None] = {}  # the newest record of each key whose handler has yet to run
        self.listing: set[Feed] = set()
        self._cluster = cluster
        self._outbox = outbox
        self._annotate = annotate
        self._last_listed: set[Key] = set()

    @property
    def has_applied_lists(self) -> bool:
        """Whether the handlers have run for all that the completed lists brought."""
        return not self._last_listed

    def receive(self, key: Key, data: Json | None) -> bool:
        if key[:2] in targets.REPORTS:
            self._outbox.observe(key, None if data is None else targets.report_state(data))
            return False
        if self._annotate and key[:2] == POD.id:
            self._outbox.observe(key, None if data is None else targets.pod_state(data))
        record = None if data is None else self._read(data, key)
        already_queued = key in self.staged
        if already_queued or record != self._cluster.get(key):
            self.staged[key] = record
        return key in self.staged and not already_queued

    def apply(self, key: Key) -> None:
        self._last_listed.discard(key)
        if (record := self.staged.pop(key)) is None:
            self._cluster.remove(key)
            return
        if isinstance(record, Unreadable):
            log.warning("cannot read an object", extra={"object": str(key), "error": record.message})
        self._cluster.put(record)

    def state_changed(self, feed: Feed) -> None:
        if feed.state == "listing":
            self.listing.add(feed)
            return
        self.listing.discard(feed)
        is_report = feed.resource.id in targets.REPORTS
        self._last_listed.update(self.staged)
        skipped = feed.state in ("forbidden", "failing")
        if feed.state != "watching" and is_report:
            log.error(
                "cannot write reports: install the CRDs and RBAC", extra={"resource": feed.name, "state": feed.state}
            )
        elif skipped:
            log.warning(f"skipping a kind that is {feed.state}", extra={"resource": feed.name})
        elif feed.state == "watching":
            log.info("watching", extra={"resource": feed.name})
        if not is_report:
            self._cluster.set_access(feed.resource, feed.namespace, watched=not skipped, forbidden=skipped)

    def _read(self, data: Json, key: Key) -> Object:
        try:
            return self._cluster.catalog.read(data, key)
        except Exception as error:  # a fault of ours with one object must stop nothing else
            log.exception("fault while reading an object", extra={"object": str(key)})
            uid, message = data["metadata"].get("uid", ""), f"internal error: {error!r}"
            return Unreadable(key=key, api_version=data["apiVersion"], uid=uid, path=(), message=message)
