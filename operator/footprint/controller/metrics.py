"""Prometheus metrics, read off the pipeline when they are scraped."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from footprint.api.common import Verdict
from footprint.api.reasons import Reason
from footprint.controller.outputs import REPORTS
from footprint.controller.pipeline import Pipeline
from footprint.core.model.context import NodeState
from footprint.core.quantity import UNIT
from footprint.core.resources import CPU, EPHEMERAL_STORAGE, MEMORY, importance
from footprint.kinds.apps import POD
from footprint.kueue.results import Outlook
from footprint.report.kueue import WAITING

PREFIX = "kube_footprint_"
MAX_NAMESPACES = 500
MAX_RESOURCES = 16
OTHER_NAMESPACES = "(other)"  # no namespace can have this name

_LAG_PROBE_SECONDS = 0.05
_LAG_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5)


class Metrics(Collector):
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self._lag = Histogram(
            f"{PREFIX}event_loop_lag_seconds",
            "How late a timer fires, which is how long other work held the event loop.",
            buckets=_LAG_BUCKETS,
            registry=self.registry,
        )

    async def measure_lag(self) -> None:
        while True:
            due = time.monotonic() + _LAG_PROBE_SECONDS
            await asyncio.sleep(_LAG_PROBE_SECONDS)
            self._lag.observe(max(time.monotonic() - due, 0))

    def collect(self) -> Iterator[Metric]:
        yield from self._about_the_cluster()
        yield from self._about_resources()
        yield from self._about_writing()
        yield from self._about_watching()

    def _about_the_cluster(self) -> Iterator[Metric]:
        verdicts = Counter[tuple[str, ...]](dict.fromkeys(((verdict,) for verdict in (*get_args(Verdict), WAITING)), 0))
        queued = Counter[tuple[str, ...]](dict.fromkeys(((outlook,) for outlook in (*get_args(Outlook), "Unknown")), 0))
        reasons = Counter[tuple[str, ...]]({(reason.name, reason.value.severity): 0 for reason in Reason})
        for tally in self._pipeline.reporter.tallies.values():
            verdicts.update({(verdict,): count for verdict, count in tally.verdicts.items()})
            reasons.update({tuple(labels): count for labels, count in tally.reasons.items()})
            queued.update({(outlook,): count for outlook, count in tally.queued.items()})
        help_text = "Top-level workloads, by verdict. Those that only wait their turn in Kueue count as Waiting."
        yield _gauge("workloads", help_text, verdicts, "verdict")
        yield _gauge("queued_workloads", "Workloads that have no quota from Kueue yet, by outlook.", queued, "outlook")
        yield _gauge("findings", "Workloads that have a finding of this reason.", reasons, "reason", "severity")
        help_text = "Devices that the allocated claims of a namespace's workloads hold."
        yield _gauge("namespace_devices", help_text, self._devices(), "namespace", "device_class")

    def _devices(self) -> dict[tuple[str, ...], float]:
        """Returns the allocated devices by namespace and class. The numbers of both are bounded."""
        held = {name: tally.devices.total.allocated for name, tally in self._pipeline.reporter.tallies.items()}
        classes = sorted({name for devices in held.values() for name in devices})[:MAX_RESOURCES]
        values: Counter[tuple[str, ...]] = Counter()
        for rank, (namespace, devices) in enumerate(sorted(held.items(), key=lambda item: -sum(item[1].values()))):
            for name in filter(devices.__contains__, classes):
                values[namespace if rank < MAX_NAMESPACES else OTHER_NAMESPACES, name] += devices[name]
        return dict(values)

    def _about_resources(self) -> Iterator[Metric]:
        """Yields the metrics on resources.

        Users can invent resource names and often namespaces, so both are bounded.
        """
        cluster = self._pipeline.cluster
        nodes = cluster.nodes
        names = sorted({CPU, MEMORY, EPHEMERAL_STORAGE, *nodes.resources()}, key=importance)[:MAX_RESOURCES]
        largest_first = sorted(cluster.namespaces.items(), key=lambda item: -item[1].live_reserved.get(CPU, 0))
        reserved, held, requested = (Counter[tuple[str, ...]]() for _ in range(3))
        for rank, (namespace, state) in enumerate(largest_first):
            shown = namespace if rank < MAX_NAMESPACES else OTHER_NAMESPACES
            tally = self._pipeline.reporter.tallies.get(namespace)
            for part, totals in tally.split().items() if tally and tally.using_kueue else ():
                requested.update(
                    {(shown, name, part): totals.requests[name] for name in names if name in totals.requests}
                )
            for name in filter(state.live_reserved.__contains__, names):
                labels = (shown, name)
                reserved[labels] += state.live_reserved[name]
                held[labels] += state.held_on_nodes.get(name, 0)  # zero too, so that the two can be subtracted
        help_text = "What a namespace's live pods reserve, with a node or without, in cores, bytes or units."
        yield _amounts("namespace_reserved", help_text, reserved, "namespace", "resource")
        help_text = "What a namespace's pods hold on nodes, in cores, bytes or units."
        yield _amounts("namespace_held", help_text, held, "namespace", "resource")
        help_text = (
            "In a namespace that uses Kueue, the requests of the workloads that are running, and of those queued."
        )
        yield _amounts("namespace_requests", help_text, requested, "namespace", "resource", "state")
        yield from self._about_nodes(names)

    def _about_nodes(self, resources: list[str]) -> Iterator[Metric]:
        cluster = self._pipeline.cluster
        nodes = cluster.nodes
        states = Counter[tuple[str, ...]]({(state,): 0 for state in get_args(NodeState)})
        states.update((node.state,) for node in nodes.values())
        yield _gauge("nodes", "Nodes, by state: Ready, Cordoned or NotReady.", states, "state")
        offered: dict[tuple[str, ...], int] = {(name,): nodes.allocatable(name).total(nodes.all) for name in resources}
        yield _amounts("allocatable", "What all nodes offer to pods, in cores, bytes or units.", offered, "resource")
        ready = nodes.set_of(name for name, node in nodes.items() if node.state == "Ready")
        free: dict[tuple[str, ...], int] = {(name,): cluster.loads.free(name).total(ready) for name in resources}
        yield _amounts("free", "What is not reserved on Ready nodes, in cores, bytes or units.", free, "resource")

    def _about_writing(self) -> Iterator[Metric]:
        pipeline = self._pipeline
        write_queue, planner = pipeline.write_queue, pipeline.planner
        depths: dict[tuple[str, ...], int] = {(name,): len(queue) for name, queue in write_queue.queues.items()}
        depths["retries",] += write_queue.backing_off
        depths["handlers",] = len(pipeline.cache.queued)
        depths["evaluations",] = planner.depth
        depths["events",] = len(pipeline.writer.recorder.waiting)
        depths["unconfirmed",] = write_queue.unconfirmed
        yield _gauge("queue_depth", "Work that is waiting, by queue.", depths, "queue")

        writes = CounterMetricFamily(
            f"{PREFIX}writes",
            "Writes sent; the result is ok, gone, refused or error.",
            labels=("kind", "verb", "result"),
        )
        for labels, count in pipeline.writer.counts.items():
            writes.add_metric(labels, count)
        yield writes
        yield CounterMetricFamily(f"{PREFIX}evaluations", "Evaluations of a workload.", planner.evaluations)

        stored = Counter[tuple[str, ...]]({(kind,): 0 for _, kind in REPORTS})
        for informer in pipeline.informers:
            if informer.resource.id in REPORTS:
                stored[informer.resource.kind,] += informer.count
        yield _gauge("reports", "Reports that the cluster holds.", stored, "kind")
        yield _single(
            "reports_over_cap", "Workloads with no Footprint, due to --max-reports.", len(planner.index.over_cap)
        )
        refused = sum(key.kind == POD.kind for key in write_queue.refused)
        yield _single("annotations_refused", "Pods whose last annotation patch was refused.", refused)
        yield _single("leader", "Whether this replica may write.", pipeline.is_leader)

    def _about_watching(self) -> Iterator[Metric]:
        now = self._pipeline.clock.now()
        ages: dict[tuple[str, ...], float] = {}
        skipped: dict[tuple[str, ...], float] = {}
        for informer in self._pipeline.informers:  # the worst over the namespaces
            labels = (informer.resource.qualified_name,)
            if informer.state != "absent":
                ages[labels] = max(ages.get(labels, 0), now - informer.health.answered_at)
                skipped[labels] = max(skipped.get(labels, 0), informer.state == "forbidden")
        yield _gauge("watch_age_seconds", "Time since the API server last answered about a kind.", ages, "resource")
        yield _gauge("watch_forbidden", "Whether RBAC keeps us from listing a kind.", skipped, "resource")
        yield _single("ready", "Whether every kind is synced and fresh.", self._pipeline.is_ready())


def _single(name: str, help_text: str, value: float) -> Metric:
    return GaugeMetricFamily(PREFIX + name, help_text, value)


def _amounts(name: str, help_text: str, nanos: Mapping[tuple[str, ...], int], *labels: str) -> Metric:
    return _gauge(name, help_text, {label_values: value / UNIT for label_values, value in nanos.items()}, *labels)


def _gauge(name: str, help_text: str, values: Mapping[tuple[str, ...], float], *labels: str) -> Metric:
    family = GaugeMetricFamily(PREFIX + name, help_text, labels=labels)
    for label_values, value in values.items():
        family.add_metric(label_values, value)
    return family
