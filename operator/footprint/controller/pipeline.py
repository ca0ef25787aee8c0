"""Wires the operator's parts together: kopf -> informers -> handlers -> cache -> planner -> write queue -> writer."""

import gc
from collections.abc import Coroutine

from msgspec.structs import replace

from footprint.connection.client import ApiError, Client
from footprint.controller import outputs
from footprint.controller.cache import Cache
from footprint.controller.clock import Clock
from footprint.controller.discovery import Discovery
from footprint.controller.informer import Informer
from footprint.controller.kopf_runner import KopfRunner
from footprint.controller.lease import Lease
from footprint.controller.logs import log
from footprint.controller.options import Options
from footprint.controller.patience import Patience
from footprint.controller.planner import Planner
from footprint.controller.write_queue import WriteQueue
from footprint.controller.writer import Writer
from footprint.core.effort import OPERATOR_BUDGET
from footprint.report.reporter import Reporter
from footprint.settings import NEWEST_VERIFIED, OLDEST_KNOWN
from footprint.subjects import new_cluster
from footprint.workloads.versions import newer_than_rules

_VERSION_POLL_SECONDS = 60
_DEAD_SECONDS = 900  # longer than any watch lasts


class Pipeline:
    def __init__(self, client: Client, options: Options, clock: Clock) -> None:
        self.clock = clock
        self.cluster = new_cluster(replace(options.settings, stores_reports=True))
        self.cluster.all_pods_known = not options.namespaces
        self.reporter = Reporter(self.cluster, OPERATOR_BUDGET)
        self.write_queue = WriteQueue()
        self._patience = Patience(self.cluster, clock)
        self.cache = Cache(self.cluster, self.write_queue, self._patience, annotate=options.annotate)
        self.planner = Planner(self.reporter, self.write_queue, options, self.is_synced, clock)
        self.writer = Writer(client, self.write_queue, options.qps, self._may_write, clock)
        self.lease = Lease(client, clock) if options.leader_elect else None
        self._discovery = Discovery(client, clock)
        self._knows_version = False
        self.informers = [
            Informer(resource, namespace, self._discovery, self.cache, clock)
            for resource in (*self.cluster.catalog.resources.values(), *outputs.REPORTS.values())
            for namespace in options.scopes(resource)
        ]
        self.cache.unsynced.update(self.informers)
        self.kopf = KopfRunner(client, self.informers, self.cache, options.namespaces, clock)
        self._report_informers = [informer for informer in self.informers if informer.resource.id in outputs.REPORTS]

    @property
    def is_leader(self) -> bool:
        return self.lease is None or self.lease.is_held

    def is_synced(self) -> bool:
        """Whether the cache is whole. Half a list would make reports vanish or lie."""
        return self._knows_version and self.cache.has_synced

    def is_ready(self) -> bool:
        return self._is_current() and self.planner.has_planned_all

    def dead_informers(self) -> list[Informer]:
        """Returns the informers that have stopped trying. An outage does not count, since a restart would not help."""
        return [informer for informer in self.informers if self.clock.now() - informer.health.tried_at > _DEAD_SECONDS]

    def _may_write(self) -> bool:
        return self.is_leader and self._is_current()

    def _is_current(self) -> bool:
        """Whether we see the cluster, and what we have written to it, as they are now."""
        sees_reports = all(each.state == "watching" and not each.fails_alone for each in self._report_informers)
        return sees_reports and self.is_synced() and all(informer.is_fresh for informer in self.informers)

    def loops(self) -> list[Coroutine[None, None, None]]:
        """Returns the loops that run beside kopf. None of them ends, unless by a fault."""
        return [
            self.writer.run(),
            self.planner.run(),
            self._patience.run(),
            self._follow_version(),
            *([self.lease.run()] if self.lease else []),
        ]

    async def _follow_version(self) -> None:
        """Keeps reading the server's version, since the rules depend on it and control planes get upgraded."""
        while True:
            try:
                version = await self._discovery.server_version()
            except ApiError as error:  # the informers say why
                await self.clock.sleep(error.retry_after or 1)
                continue
            if not self._knows_version or version != self.cluster.settings.version:
                verified = OLDEST_KNOWN <= version <= NEWEST_VERIFIED
                log.info("following Kubernetes", extra={"version": f"{version[0]}.{version[1]}", "verified": verified})
                for problem in newer_than_rules(version):
                    log.warning(problem.message)
            self.cluster.set_version(version)
            self._knows_version = True
            await self.clock.sleep(_VERSION_POLL_SECONDS)

    async def announce_ready(self) -> None:
        """Waits until the operator is first ready, and logs that."""
        while not self.is_ready():
            await self.clock.sleep(0.1)
        gc.freeze()  # or every full collection would walk the whole cache
        # Full collections are cheap from here on. Without them, the cycles left by each request would pile up.
        gc.set_threshold(*gc.get_threshold()[:2], 2)
        log.info("ready", extra={"footprints": len(self.reporter.shares), "nodes": len(self.cluster.nodes)})
