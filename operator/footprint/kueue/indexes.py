"""What the queues need to know of workloads, besides the Kueue Workloads that can be read."""

from footprint.core.model import Key, Object, Pod, Unreadable, Workload
from footprint.core.model.workload import NO_TERMS
from footprint.core.state.changes import Topic
from footprint.core.state.cluster import Cluster
from footprint.core.state.index import Index
from footprint.kinds import batch
from footprint.kueue.records import DEFAULT_NAME, GROUP, KUEUE_WORKLOAD, KueueWorkload

DEADLINES = Topic(GROUP, "deadlines", "", "")  # changes with the deadline or start time of any Job that has a deadline
_UNREADABLE = Topic(GROUP, "unreadable", "", "")


def _topic(namespace: str, queue: str) -> Topic:
    return Topic(GROUP, "unsubmitted", namespace, queue)


class Unsubmitted(Index):
    """The workloads that may be queued, and may not have all their Kueue Workloads yet."""

    def __init__(self, cluster: Cluster) -> None:
        self._tracker, self._ownership = cluster.tracker, cluster.ownership
        self._by_queue: dict[Topic, set[Key]] = {}
        self._queue_of: dict[Key, Topic] = {}

    def in_queue(self, namespace: str, queue: str) -> list[Key]:
        self._tracker.read(topic := _topic(namespace, queue))
        return sorted(self._by_queue.get(topic, ()))

    def workload_changed(self, top: Key) -> None:
        if topic := self._queue_of.pop(top, None):
            self._by_queue[topic].remove(top)
            if not self._by_queue[topic]:
                del self._by_queue[topic]
            self._tracker.changed(topic)
        obj = self._ownership.members.get(top)
        if not isinstance(obj, Workload | Pod) or obj.owner or (not obj.queue and (obj.uid or isinstance(obj, Pod))):
            return
        if self._may_lack_kueue_workloads(obj):
            topic = self._queue_of[top] = _topic(top.namespace, obj.queue or DEFAULT_NAME)
            self._by_queue.setdefault(topic, set()).add(top)
            self._tracker.changed(topic)

    def _may_lack_kueue_workloads(self, obj: Workload | Pod) -> bool:
        if isinstance(obj, Pod):
            return obj.gated and not any(
                isinstance(child, KueueWorkload) for child in self._ownership.children(obj.key)
            )
        if obj.plan.finished or obj.plan.by_children:  # a CronJob's next run takes nothing from others yet
            return False
        return (
            obj.queued_as in ("Replicas", "Pods")
            or obj.terms.elastic
            or not any(isinstance(child, KueueWorkload) for child in self._ownership.descendants(obj.key))
        )


class UnreadableWorkloads(Index):
    """The Kueue Workloads that cannot be read, and have not finished."""

    kinds = (KUEUE_WORKLOAD,)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._by_key: dict[Key, Unreadable] = {}

    def all(self) -> list[Unreadable]:
        self.cluster.tracker.read(_UNREADABLE)
        return [self._by_key[key] for key in sorted(self._by_key)]

    def swap(self, key: Key, old: Object | None, new: Object | None) -> None:
        if self._by_key.pop(key, None):
            self.cluster.tracker.changed(_UNREADABLE)
        if isinstance(new, Unreadable) and not new.finished:
            self._by_key[key] = new
            self.cluster.tracker.changed(_UNREADABLE)


class Deadlines(Index):
    """Says when `DEADLINES` changes, since reading a workload records nothing."""

    kinds = tuple(kind for kind in batch.KINDS if kind.kind == "Job")

    def swap(self, key: Key, old: Object | None, new: Object | None) -> None:
        before, after = (obj.terms if isinstance(obj, Workload) and obj.queue else NO_TERMS for obj in (old, new))
        if (before.deadline, before.started_at) != (after.deadline, after.started_at):
            self.cluster.tracker.changed(DEADLINES)
