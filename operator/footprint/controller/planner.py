"""From changes in the cache to writes in the outbox, in slices short enough to keep the event loop free."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Collection
from itertools import islice

from footprint.api.crds import FOOTPRINT, NAMESPACE_FOOTPRINT, NODE_FOOTPRINT
from footprint.controller.logs import Throttle, log
from footprint.controller.options import Options
from footprint.controller.outbox import Lane, Outbox
from footprint.controller.register import Register
from footprint.controller.targets import PodState, Write, report_key, report_write
from footprint.kinds.apps import POD
from footprint.model import NO_LABELS, Key, Pod
from footprint.report import pod as pod_report
from footprint.report.reporter import Report, Reporter
from footprint.state.changes import Topic, moves_with_cluster

DEBOUNCE_SECONDS = 0.2
SUMMARY_SECONDS = 1.0  # node and namespace reports move with every pod
REFRESH_SECONDS = 1.0  # and so do fit and quota room
_REFRESH_CPU_SHARE = 0.2
_SLICE_SECONDS = 0.004
_BULK = 100  # workloads changed at once, from which they count as a backlog

Queue = OrderedDict[Key, None]


class Planner:
    def __init__(self, reporter: Reporter, outbox: Outbox, options: Options, is_synced: Callable[[], bool]) -> None:
        self.register = Register(options.max_reports)
        self.evaluations = 0
        self.has_planned_all = False
        # In order of priority. Workloads come before summaries, which add them up.
        self.queues: dict[Lane, Queue] = {lane: Queue() for lane in ("changes", "backlog", "summaries", "annotations")}
        self._reporter, self._cluster, self._outbox = reporter, reporter.cluster, outbox
        self._options, self._is_synced = options, is_synced
        self._summaries: set[Key] = set()
        self._moved: set[Topic] = set()
        self._summarise_at = self._refresh_at = 0.0
        self._throttle = Throttle()

    @property
    def depth(self) -> int:
        """Zero only when nothing that has been seen is left to evaluate."""
        changes = self._cluster.changes
        uncollected = (changes.workloads, changes.pods, changes.nodes, changes.namespaces, changes.topics)
        return sum(map(len, (*self.queues.values(), *uncollected, self._summaries, self._moved, self._outbox.doubtful)))

    async def run(self) -> None:
        while True:
            next_round = time.monotonic() + DEBOUNCE_SECONDS
            if self._is_synced():
                self._collect()
            while time.monotonic() < next_round and self._is_synced() and self._work_one_slice():  # noqa: ASYNC110
                await asyncio.sleep(0)
            await asyncio.sleep(next_round - time.monotonic())

    def _collect(self) -> None:
        changes, now = self._cluster.take_changes(), time.monotonic()
        topics = set(filter(self.register.is_followed, changes.topics))  # a later follower sees the change anyway
        self._moved.update(filter(moves_with_cluster, topics))
        changes.workloads.update(self.register.followers(topics - self._moved))
        changes.workloads.update(islice(self.register.over_cap, max(self.register.vacancies, 0)))
        self._enqueue_workloads(changes.workloads)
        self._summaries.update(report_key(NODE_FOOTPRINT.kind, "", name) for name in changes.nodes)
        self._summaries.update(report_key(NAMESPACE_FOOTPRINT.kind, name, name) for name in changes.namespaces)
        if self._options.annotate:
            self.queues["annotations"].update(changes.pods)

        if self.queues["backlog"] and not self.has_planned_all:
            return  # until every workload has claimed its report, any report looks like an orphan
        self._collect_doubts()
        if now >= self._refresh_at and not self.queues["backlog"]:
            self.queues["backlog"].update(dict.fromkeys(self.register.followers(self._moved)))
            self._moved.clear()
            self._refresh_at = now + REFRESH_SECONDS
        if now >= self._summarise_at:
            self.queues["summaries"].update(dict.fromkeys(self._summaries))
            self._summaries.clear()
            self._summarise_at = now + SUMMARY_SECONDS
        self.has_planned_all = True

    def _enqueue_workloads(self, workloads: Collection[Key]) -> None:
        def lacks_report(key: Key) -> bool:  # these go last, so that at the cap a restart keeps the reports that exist
            return report_key(FOOTPRINT.kind, key.namespace, self._cluster.names.of(key)) not in self._outbox.observed

        lane: Lane = "changes" if len(workloads) < _BULK and self.evaluations else "backlog"
        self.queues[lane].update(dict.fromkeys(sorted(workloads, key=lacks_report)))

    def _collect_doubts(self) -> None:
        """Something that we wrote has been changed, or a write has to be tried again."""
        doubtful, self._outbox.doubtful = self._outbox.doubtful, set()
        workloads = []
        for key in doubtful:
            if key.kind == POD.kind:
                self.queues["annotations"][key] = None
            elif key.kind != FOOTPRINT.kind:
                self._summaries.add(key)
            elif (claim := self.register.claims.get(key)) is None:
                self._outbox.offer(Write(key, None), "backlog")
            elif claim.state == self._outbox.current(key):
                self._outbox.withdraw(key)
            else:
                workloads.append(claim.workload)
        self._enqueue_workloads(workloads)

    def _work_one_slice(self) -> bool:
        """Returns whether there was anything to do."""
        lane = next((lane for lane, queue in self.queues.items() if queue), None)
        if lane is None:
            return False
        queue, started = self.queues[lane], time.monotonic()
        while queue and time.monotonic() - started < _SLICE_SECONDS:
            key, _ = queue.popitem(last=False)
            try:
                self._plan(key, lane)
            except Exception:  # a fault of ours with one object must stop nothing else
                log.exception("fault while evaluating an object", extra={"object": str(key)})
        if lane == "backlog":
            self._refresh_at += (time.monotonic() - started) / _REFRESH_CPU_SHARE * self.has_planned_all
        return True

    def _plan(self, key: Key, lane: Lane) -> None:
        if lane == "annotations":
            self._plan_annotations(key)
        elif lane == "summaries":
            self._plan_summary(key)
        else:
            self._plan_workload(key, lane)

    def _plan_workload(self, key: Key, lane: Lane) -> None:
        self.evaluations += 1
        if key.namespace in self._options.excluded_namespaces:
            return
        self._summaries.add(report_key(NAMESPACE_FOOTPRINT.kind, key.namespace, key.namespace))
        former = self.register.remove(key)
        try:
            if evaluation := self._reporter.workload(key):
                write = report_write(evaluation.report)
                if self.register.add(key, write, evaluation.topics):
                    self._outbox.offer(write, lane)
                elif self._throttle.allows("cap"):
                    log.warning("--max-reports is reached; some workloads get no Footprint", extra={"object": str(key)})
        finally:  # also after a fault: no report is better than one that is out of date
            if former and former not in self.register.claims:
                self._outbox.offer(Write(former, None), lane)

    def _plan_summary(self, key: Key) -> None:
        if key.kind == NODE_FOOTPRINT.kind:
            report: Report | None = self._reporter.node(key.name)
        else:
            is_wanted = key.name == key.namespace and key.name not in self._options.excluded_namespaces
            report = self._reporter.namespace(key.name) if is_wanted else None
        self._outbox.offer(report_write(report) if report else Write(key, None), "summaries")

    def _plan_annotations(self, key: Key) -> None:
        pod, stored = self._cluster.get(key), self._outbox.observed.get(key)
        if (
            not isinstance(stored, PodState)
            or pod is None
            or pod.uid != stored.uid
            or pod.terminating
            or key.namespace in self._options.excluded_namespaces
            or (isinstance(pod, Pod) and pod.finished)
        ):
            self._outbox.withdraw(key)
            return
        # A pod that can no longer be read loses its annotations.
        annotations = pod_report.annotations(self._cluster, pod) if isinstance(pod, Pod) else NO_LABELS
        self._outbox.offer(Write(key, PodState(pod.uid, annotations)), "annotations")
