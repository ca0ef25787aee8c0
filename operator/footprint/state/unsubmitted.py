"""The workloads that name a queue, and may not have all their Kueue Workloads yet."""

from footprint.model import Key, Pod, Workload
from footprint.model.kueue import GROUP, KueueWorkload
from footprint.state.changes import Topic
from footprint.state.ownership import Ownership
from footprint.state.tracker import Tracker


def _topic(namespace: str, queue: str) -> Topic:
    return Topic(GROUP, "unsubmitted", namespace, queue)


class Unsubmitted:
    def __init__(self, tracker: Tracker, ownership: Ownership) -> None:
        self._tracker, self._ownership = tracker, ownership
        self._by_queue: dict[Topic, set[Key]] = {}
        self._queue_of: dict[Key, Topic] = {}

    def in_queue(self, namespace: str, queue: str) -> list[Key]:
        self._tracker.read(topic := _topic(namespace, queue))
        return sorted(self._by_queue.get(topic, ()))

    def update(self, key: Key) -> None:
        """Indexes a workload again, after it or something under it has changed."""
        if topic := self._queue_of.pop(key, None):
            self._by_queue[topic].remove(key)
            if not self._by_queue[topic]:
                del self._by_queue[topic]
            self._tracker.changed(topic)
        obj = self._ownership.members.get(key)
        if isinstance(obj, Workload | Pod) and obj.queue and not obj.owner and self._may_lack_kueue_workloads(obj):
            topic = self._queue_of[key] = _topic(key.namespace, obj.queue)
            self._by_queue.setdefault(topic, set()).add(key)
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
