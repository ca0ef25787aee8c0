"""Evaluates what the cache has marked as changed, and queues the writes. Short slices keep the event loop free."""

from collections.abc import Callable, Collection
from itertools import islice

from footprint.api.crds import FOOTPRINT, NAMESPACE_FOOTPRINT, NODE_FOOTPRINT
from footprint.controller.clock import Clock
from footprint.controller.evaluation_queue import EvaluationQueue, Turn
from footprint.controller.logs import LogThrottle, log
from footprint.controller.options import Options
from footprint.controller.outputs import PodState, Write, report_key, report_write
from footprint.controller.refreshes import REFRESH_SECONDS, Refreshes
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
_SLICE_SECONDS = 0.004  # of one namespace's turn, unless a single evaluation takes longer
_PAUSE_SECONDS = 0.05  # enough for a watch event to reach the cache, or for a write to go out
_BULK = 100  # workloads changed at once, from which they count as a backlog


class Planner:
    def __init__(
        self, reporter: Reporter, write_queue: WriteQueue, options: Options, is_synced: Callable[[], bool], clock: Clock
    ) -> None:
        self.index = ReportIndex(options.max_reports)
        self.evaluations = 0
        self._queue, self._refreshes = EvaluationQueue(), Refreshes()
        self._unplanned: set[Key] | None = None  # the workloads from the start that have yet to be evaluated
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
        deferred = (self._summaries, self._refreshable, self._write_queue.dirty)
        return len(self._queue) + len(self._refreshes) + sum(map(len, (*uncollected, *deferred)))

    @property
    def has_planned_all(self) -> bool:
        """Whether every workload that was there at the start has been evaluated."""
        return self._unplanned is not None and not self._unplanned

    async def run(self) -> None:
        while True:
            await self.run_round()

    async def run_round(self) -> None:
        """Collects the changes since the last round, and evaluates them until the next round is due."""
        next_round = self._clock.now() + DEBOUNCE_SECONDS
        if self._is_synced():
            self._collect()
        while self._queue and self._clock.now() < next_round and self._is_synced():
            turn = self._queue.next_turn(self._clock.now())
            await self._clock.sleep(self._work(turn) if turn else _PAUSE_SECONDS)
        await self._clock.sleep(next_round - self._clock.now())

    def _collect(self) -> None:
        """Moves changes into the work queues. Summaries and refreshes wait for their interval."""
        changes, now = self._cluster.take_changes(), self._clock.now()
        topics = set(filter(self.index.has_dependents, changes.topics))  # a later dependent sees the change anyway
        self._refreshable.update(filter(moves_with_cluster, topics))
        changes.workloads.update(self.index.dependents(topics - self._refreshable))
        changes.workloads.update(islice(self.index.over_cap, max(self.index.vacancies, 0)))
        if self._unplanned is None:
            self._unplanned = set(changes.workloads)
            self._keep_stored_reports(changes.workloads)
        self._enqueue_workloads(changes.workloads)
        self._summaries.update(report_key(NODE_FOOTPRINT.kind, "", name) for name in changes.nodes)
        self._summaries.update(report_key(NAMESPACE_FOOTPRINT.kind, name, name) for name in changes.namespaces)
        if self._options.annotate:
            self._queue.put("annotations", changes.pods)
        self._collect_dirty()
        if now >= self._refresh_at:
            self._refreshes.add(self.index.dependents(self._refreshable))
            self._refreshable.clear()
            self._queue.put("backlog", self._refreshes.take_due(now, self._queue.has_backlog))
            self._refresh_at = now + REFRESH_SECONDS
        if now >= self._summarise_at:
            self._queue.put("summaries", self._summaries)
            self._summaries.clear()
            self._summarise_at = now + SUMMARY_SECONDS

    def _keep_stored_reports(self, workloads: Collection[Key]) -> None:
        """Takes each stored Footprint as right until its workload is evaluated.

        So it does not look like an orphan meanwhile, and keeps its place under the cap.
        """
        names, excluded = self._cluster.index(Names), self._options.excluded_namespaces
        for key in workloads:
            report = report_key(FOOTPRINT.kind, key.namespace, names.of(key))
            if key.namespace not in excluded and (state := self._write_queue.observed.get(report)):
                self.index.add(key, Write(report, state), ())

    def _enqueue_workloads(self, workloads: Collection[Key]) -> None:
        self._queue.put("changes" if len(workloads) < _BULK and self.evaluations else "backlog", workloads)

    def _collect_dirty(self) -> None:
        """Queues the objects whose output someone else has changed, or whose write has to be tried again."""
        dirty, self._write_queue.dirty = self._write_queue.dirty, set()
        workloads = []
        for key in dirty:
            if key.kind == POD.kind:
                self._queue.put("annotations", [key])
            elif key.kind != FOOTPRINT.kind:
                self._summaries.add(key)
            elif (desired := self.index.desired.get(key)) is None:
                self._write_queue.offer(Write(key, None), "backlog")
            elif desired.state == self._write_queue.current(key):
                self._write_queue.withdraw(key)
            else:
                workloads.append(desired.workload)
        self._enqueue_workloads(workloads)

    def _work(self, turn: Turn) -> float:
        """Evaluates for one slice of time, and returns how long to pause afterwards.

        An evaluation cannot be interrupted. After a long one, its namespace rests for as long as it took, and all
        evaluation pauses for a moment, so that others' changes come in and their writes go out.
        """
        started = self._clock.now()
        while turn.keys and self._clock.now() - started < _SLICE_SECONDS:
            key, _ = turn.keys.popitem(last=False)
            try:
                self._plan(key, turn.queue_name)
            except Exception:  # a fault of ours with one object must stop nothing else
                log.exception("fault while evaluating an object", extra={"object": str(key)})
        self._queue.end_turn(turn)
        seconds = self._clock.now() - started
        if turn.queue_name == "backlog":
            self._refreshes.charge(turn.namespace, seconds)
        if seconds > _PAUSE_SECONDS:
            self._queue.rest(turn.namespace, started + 2 * seconds)
        return min(seconds, _PAUSE_SECONDS) if seconds > 3 * _SLICE_SECONDS else 0

    def _plan(self, key: Key, queue_name: QueueName) -> None:
        if queue_name == "annotations":
            self._plan_annotations(key)
        elif queue_name == "summaries":
            self._plan_summary(key)
        else:
            self._plan_workload(key, queue_name)

    def _plan_workload(self, key: Key, queue_name: QueueName) -> None:
        self.evaluations += 1
        if self._unplanned:
            self._unplanned.discard(key)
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
