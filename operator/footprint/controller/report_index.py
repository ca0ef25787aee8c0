"""Indexes which workload has which Footprint and what each depends on, and keeps the cap on their number."""

from collections.abc import Iterable

from footprint.controller.outputs import State, Write
from footprint.core.model import Key, Record
from footprint.core.state.changes import Topic


class _Entry(Record, frozen=True):
    report: Key
    topics: tuple[Topic, ...]


class DesiredReport(Record, frozen=True):
    workload: Key
    state: State | None


class ReportIndex:
    def __init__(self, cap: int) -> None:
        self.desired: dict[Key, DesiredReport] = {}  # by report, for those within the cap
        self.over_cap: dict[Key, None] = {}  # workloads, oldest first
        self._cap = cap
        self._entries: dict[Key, _Entry] = {}
        self._dependents: dict[Topic, set[Key]] = {}
        self._topics: dict[Topic, Topic] = {}  # one copy of each, or copies would be most of what the collector walks

    @property
    def vacancies(self) -> int:
        return self._cap - len(self.desired)

    def add(self, workload: Key, write: Write, topics: Iterable[Topic]) -> bool:
        """Records a workload's evaluation, and returns whether its report is within the cap."""
        shared_topics = tuple(self._topics.setdefault(topic, topic) for topic in topics)
        entry = self._entries[workload] = _Entry(write.key, shared_topics)
        for topic in entry.topics:
            self._dependents.setdefault(topic, set()).add(workload)
        if write.key in self.desired or self.vacancies > 0:
            self.desired[write.key] = DesiredReport(workload, write.state)
            return True
        self.over_cap[workload] = None
        return False

    def remove(self, workload: Key) -> Key | None:
        """Forgets a workload, and returns the key of the report that it had, if any."""
        entry = self._entries.pop(workload, None)
        if entry is None:
            return None
        self.over_cap.pop(workload, None)
        for topic in entry.topics:
            self._dependents[topic].discard(workload)
            if not self._dependents[topic]:
                del self._dependents[topic], self._topics[topic]
        if (desired := self.desired.get(entry.report)) and desired.workload == workload:
            del self.desired[entry.report]
        return entry.report

    def has_dependents(self, topic: Topic) -> bool:
        return topic in self._dependents

    def dependents(self, topics: Iterable[Topic]) -> list[Key]:
        """Returns the workloads whose last evaluation read any of these."""
        return list({workload for topic in topics for workload in self._dependents.get(topic, ())})
