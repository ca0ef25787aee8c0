"""Evaluates what the cache has marked as changed, and queues the writes. Short slices keep the event loop free."""

from collections import OrderedDict
from collections.abc import Callable, Collection
from itertools import islice

from footprint.api.crds import FOOTPRINT, NAMESPACE_FOOTPRINT, NODE_FOOTPRINT
from footprint.controller.clock import Clock
from footprint.controller.logs import LogThrottle, log
from footprint.controller.options import Options
from footprint.controller.outputs import PodState, Write, report_key, report_write
from footprint.controller.report_index import ReportIndex
from footprint.controller.write_queue import QueueName, WriteQueue
from footprint.core.model import NO_LABELS, Key, Pod
from footprint.core.state.changes import Topic, moves_with_cluster
from footprint.kinds.apps import POD
from footprint.report import pod as pod_report
from footprint.report.reporter import Report, Reporter
from footprint.workloads.names import Names

DEBOUNCE_SECONDS = 0.2
SUMMARY_SECONDS = 1.0  # node and namespace reports move with every pod
REFRESH_SECONDS = 1.0  # and so do fit and quota room
_REFRESH_CPU_SHARE = 0.2
_SLICE_SECONDS = 0.004
_BULK = 100  # workloads changed at once, from which they count as a backlog

Queue = OrderedDict[Key, None]


class Planner:
    def __init__(
        self, reporter: Reporter, write_queue: WriteQueue, options: Options, is_synced: Callable[[], bool], clock: Clock
    ) -> None:
        self.index = ReportIndex(options.max_reports)
        self.evaluations = 0
        self.has_planned_all = False
        # In order of priority. Workloads come before summaries, which add them up.
        self.queues: dict[QueueName, Queue] = {
            queue_name: Queue() for queue_name in ("changes", "backlog", "summaries", "annotations")
        }
        self._reporter, self._cluster, self._write_queue = reporter, reporter.cluster, write_queue
        self._options, self._is_synced, self._clock = options, is_synced, clock
        self._summaries: set[Key] = set()
        self._refreshable: set[Topic] = set()  # changed topics whose dependents wait for the next refresh
        self._summarise_at = self._refresh_at = 0.0
        self._throttle = LogThrottle()

    @property
    def depth(self) -> int:
        """How much is left to evaluate. It is zero only when every change that has been seen is dealt with."""
        changes = self._cluster.changes
        uncollected = (changes.workloads, changes.pods, changes.nodes, changes.namespaces, changes.topics)
        return sum(
            map(len, (*self.queues.values(), *uncollected, self._summaries, self._refreshable, self._write_queue.dirty))
        )

    async def run(self) -> None:
        while True:
            await self.run_round()

    async def run_round(self) -> None:
        """Collects the changes since the last round, and evaluates them until the next round is due."""
        next_round = self._clock.now() + DEBOUNCE_SECONDS
        if self._is_synced():
            self._collect()
        while self._clock.now() < next_round and self._is_synced() and self._work_one_slice():
            await self._clock.sleep(0)
        await self._clock.sleep(next_round - self._clock.now())

    def _collect(self) -> None:
        """Moves changes into the work queues. Summaries and refreshes wait for their interval."""
        changes, now = self._cluster.take_changes(), self._clock.now()
        topics = set(filter(self.index.has_dependents, changes.topics))  # a later dependent sees the change anyway
        self._refreshable.update(filter(moves_with_cluster, topics))
        changes.workloads.update(self.index.dependents(topics - self._refreshable))
        changes.workloads.update(islice(self.index.over_cap, max(self.index.vacancies, 0)))
        self._enqueue_workloads(changes.workloads)
        self._summaries.update(report_key(NODE_FOOTPRINT.kind, "", name) for name in changes.nodes)
        self._summaries.update(report_key(NAMESPACE_FOOTPRINT.kind, name, name) for name in changes.namespaces)
        if self._options.annotate:
            self.queues["annotations"].update(changes.pods)

        if self.queues["backlog"] and not self.has_planned_all:
            return  # until every workload has been evaluated, any report looks like an orphan
        self._collect_dirty()
        if now >= self._refresh_at and not self.queues["backlog"]:
            self.queues["backlog"].update(dict.fromkeys(self.index.dependents(self._refreshable)))
            self._refreshable.clear()
            self._refresh_at = now + REFRESH_SECONDS
        if now >= self._summarise_at:
            self.queues["summaries"].update(dict.fromkeys(self._summaries))
            self._summaries.clear()
            self._summarise_at = now + SUMMARY_SECONDS
        self.has_planned_all = True

    def _enqueue_workloads(self, workloads: Collection[Key]) -> None:
        def lacks_report(key: Key) -> bool:  # these go last, so that at the cap a restart keeps the reports that exist
            return (
                report_key(FOOTPRINT.kind, key.namespace, self._cluster.index(Names).of(key))
                not in self._write_queue.observed
            )

        queue_name: QueueName = "changes" if len(workloads) < _BULK and self.evaluations else "backlog"
        self.queues[queue_name].update(dict.fromkeys(sorted(workloads, key=lacks_report)))

    def _collect_dirty(self) -> None:
        """Queues the objects whose output someone else has changed, or whose write has to be tried again."""
        dirty, self._write_queue.dirty = self._write_queue.dirty, set()
        workloads = []
        for key in dirty:
            if key.kind == POD.kind:
                self.queues["annotations"][key] = None
            elif key.kind != FOOTPRINT.kind:
                self._summaries.add(key)
            elif (desired := self.index.desired.get(key)) is None:
                self._write_queue.offer(Write(key, None), "backlog")
            elif desired.state == self._write_queue.current(key):
                self._write_queue.withdraw(key)
            else:
                workloads.append(desired.workload)
        self._enqueue_workloads(workloads)

    def _work_one_slice(self) -> bool:
        """Works on the most urgent queue for one slice of time, and returns whether there was anything to do."""
        queue_name = next((queue_name for queue_name, queue in self.queues.items() if queue), None)
        if queue_name is None:
            return False
        queue, started = self.queues[queue_name], self._clock.now()
        while queue and self._clock.now() - started < _SLICE_SECONDS:
            key, _ = queue.popitem(last=False)
            try:
                self._plan(key, queue_name)
            except Exception:  # a fault of ours with one object must stop nothing else
                log.exception("fault while evaluating an object", extra={"object": str(key)})
        if queue_name == "backlog":
            self._refresh_at += (self._clock.now() - started) / _REFRESH_CPU_SHARE * self.has_planned_all
        return True

    def _plan(self, key: Key, queue_name: QueueName) -> None:
        if queue_name == "annotations":
            self._plan_annotations(key)
        elif queue_name == "summaries":
            self._plan_summary(key)
        else:
            self._plan_workload(key, queue_name)

    def _plan_workload(self, key: Key, queue_name: QueueName) -> None:
        self.evaluations += 1
        if key.namespace in self._options.excluded_namespaces:
            return
        self._summaries.add(report_key(NAMESPACE_FOOTPRINT.kind, key.namespace, key.namespace))
        former = self.index.remove(key)
        try:
            if evaluation := self._reporter.workload(key):
                write = report_write(evaluation.report)
                if self.index.add(key, write, evaluation.topics):
                    self._write_queue.offer(write, queue_name)
                elif self._throttle.allows("cap"):
                    log.warning("--max-reports is reached; some workloads get no Footprint", extra={"object": str(key)})
        finally:  # also after a fault: no report is better than one that is out of date
            if former and former not in self.index.desired:
                self._write_queue.offer(Write(former, None), queue_name)

    def _plan_summary(self, key: Key) -> None:
        if key.kind == NODE_FOOTPRINT.kind:
            report: Report | None = self._reporter.node(key.name)
        else:
            is_wanted = key.name == key.namespace and key.name not in self._options.excluded_namespaces
            report = self._reporter.namespace(key.name) if is_wanted else None
        self._write_queue.offer(report_write(report) if report else Write(key, None), "summaries")

    def _plan_annotations(self, key: Key) -> None:
        pod, stored = self._cluster.get(key), self._write_queue.observed.get(key)
        if (
            not isinstance(stored, PodState)
            or pod is None
            or pod.uid != stored.uid
            or pod.terminating
            or key.namespace in self._options.excluded_namespaces
            or (isinstance(pod, Pod) and pod.finished)
        ):
            self._write_queue.withdraw(key)
            return
        # A pod that can no longer be read loses its annotations.
        annotations = pod_report.annotations(self._cluster, pod) if isinstance(pod, Pod) else NO_LABELS
        self._write_queue.offer(Write(key, PodState(pod.uid, annotations)), "annotations")
