"""The operator's parts, wired together: feeds -> handlers -> cache -> planner -> outbox -> writer."""

import asyncio
import gc
import time
from collections.abc import Coroutine

from footprint.connection.client import ApiError, Client
from footprint.controller import targets
from footprint.controller.discovery import Discovery
from footprint.controller.feed import Feed
from footprint.controller.intake import Intake
from footprint.controller.lease import Lease
from footprint.controller.logs import log
from footprint.controller.options import Options
from footprint.controller.outbox import Outbox
from footprint.controller.planner import Planner
from footprint.controller.writer import Writer
from footprint.report.reporter import Reporter
from footprint.settings import NEWEST_VERIFIED, OLDEST_KNOWN
from footprint.state.cluster import Cluster

_VERSION_POLL_SECONDS = 60
_DEAD_SECONDS = 900  # longer than any watch lasts


class Pipeline:
    def __init__(self, client: Client, options: Options) -> None:
        self.cluster = Cluster(options.settings)
        self.cluster.all_pods_known = not options.namespaces
        self.reporter = Reporter(self.cluster)
        self.outbox = Outbox()
        self.intake = Intake(self.cluster, self.outbox, annotate=options.annotate)
        self.planner = Planner(self.reporter, self.outbox, options, self.is_synced)
        self.writer = Writer(client, self.outbox, options.qps, self._may_write)
        self.lease = Lease(client) if options.leader_elect else None
        self._discovery = Discovery(client)
        self._knows_version = False
        self.feeds = [
            Feed(client, self._discovery, resource, namespace, self.intake)
            for resource in (*self.cluster.catalog.resources.values(), *targets.REPORTS.values())
            for namespace in options.scopes(resource)
        ]
        self.intake.listing.update(self.feeds)
        self._report_feeds = [feed for feed in self.feeds if feed.resource.id in targets.REPORTS]

    @property
    def is_leader(self) -> bool:
        return self.lease is None or self.lease.is_held

    def is_synced(self) -> bool:
        """Whether the cache is whole. Half a list would make reports vanish or lie."""
        return self._knows_version and self.intake.has_applied_lists and not self.intake.listing

    def is_ready(self) -> bool:
        return self._is_current() and self.planner.has_planned_all

    def dead_feeds(self) -> list[Feed]:
        """Those that have stopped trying. An outage does not count, since a restart would not help."""
        return [feed for feed in self.feeds if time.monotonic() - feed.tried_at > _DEAD_SECONDS]

    def _may_write(self) -> bool:
        return self.is_leader and self._is_current()

    def _is_current(self) -> bool:
        """Whether we see the cluster, and what we have written to it, as they are now."""
        sees_reports = all(feed.state == "watching" for feed in self._report_feeds)
        return sees_reports and self.is_synced() and all(feed.is_fresh for feed in self.feeds)

    def loops(self) -> list[Coroutine[None, None, None]]:
        """All that runs beside kopf. None of them ends, unless by a fault."""
        return [
            self.writer.run(),
            self.planner.run(),
            self._follow_version(),
            *([self.lease.run()] if self.lease else []),
        ]

    async def _follow_version(self) -> None:
        """The rules depend on it, and control planes are upgraded under running operators."""
        while True:
            try:
                version = await self._discovery.server_version()
            except ApiError as error:  # the feeds say why
                await asyncio.sleep(error.retry_after or 1)
                continue
            if not self._knows_version or version != self.cluster.settings.version:
                verified = OLDEST_KNOWN <= version <= NEWEST_VERIFIED
                log.info("following Kubernetes", extra={"version": f"{version[0]}.{version[1]}", "verified": verified})
            self.cluster.set_version(version)
            self._knows_version = True
            await asyncio.sleep(_VERSION_POLL_SECONDS)

    async def announce_ready(self) -> None:
        while not self.is_ready():  # noqa: ASYNC110 - readiness is derived from many things, and happens once
            await asyncio.sleep(0.1)
        gc.freeze()  # or every full collection would walk the whole cache
        # Full collections are cheap from here on. Without them, the cycles left by each request would pile up.
        gc.set_threshold(*gc.get_threshold()[:2], 2)
        log.info("ready", extra={"footprints": len(self.reporter.shares), "nodes": len(self.cluster.nodes)})
