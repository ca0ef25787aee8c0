"""The workloads that name a queue, and may not have all their Kueue Workloads yet."""

from footprint.core.model import Key, Pod, Workload
from footprint.core.state.changes import Topic
from footprint.core.state.cluster import Cluster
from footprint.core.state.index import Index
from footprint.kueue.records import GROUP, KueueWorkload


def _topic(namespace: str, queue: str) -> Topic:
    return Topic(GROUP, "unsubmitted", namespace, queue)


class Unsubmitted(Index):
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
        if isinstance(obj, Workload | Pod) and obj.queue and not obj.owner and self._may_lack_kueue_workloads(obj):
            topic = self._queue_of[top] = _topic(top.namespace, obj.queue)
            self._by_queue.setdefault(topic, set()).add(top)
            self._tracker.changed(topic)

    def _may_lack_kueue_workloads(self, obj: Workload | Pod) -> bool:
        if isinstance(obj, Pod):
            return obj.gated and not any(
                isinstance(child, KueueWorkload) for child in self._ownership.children(obj.key)
            )
        if obj.plan.finished or obj.plan.by_children:  # a CronJob's next run takes nothing from others yet
            return False
        return obj.queued_as in ("Replicas", "Pods") or not any(
            isinstance(child, KueueWorkload) for child in self._ownership.descendants(obj.key)
        )
