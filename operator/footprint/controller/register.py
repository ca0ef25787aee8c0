"""Which workload has which Footprint, what each depends on, and the cap on their number."""

from collections.abc import Iterable

from footprint.controller.targets import State, Write
from footprint.model import Key, Record
from footprint.state.changes import Topic


class _Entry(Record, frozen=True):
    report: Key
    topics: tuple[Topic, ...]


class Claim(Record, frozen=True):
    workload: Key
    state: State | None  # that the report should have


class Register:
    def __init__(self, cap: int) -> None:
        self.claims: dict[Key, Claim] = {}  # by report, for those within the cap
        self.over_cap: dict[Key, None] = {}  # workloads, oldest first
        self._cap = cap
        self._entries: dict[Key, _Entry] = {}
        self._followers: dict[Topic, set[Key]] = {}

    @property
    def vacancies(self) -> int:
        return self._cap - len(self.claims)

    def add(self, workload: Key, write: Write, topics: Iterable[Topic]) -> bool:
        """Returns whether the report is within the cap."""
        entry = self._entries[workload] = _Entry(write.key, tuple(topics))
        for topic in entry.topics:
            self._followers.setdefault(topic, set()).add(workload)
        if write.key in self.claims or self.vacancies > 0:
            self.claims[write.key] = Claim(workload, write.state)
            return True
        self.over_cap[workload] = None
        return False

    def remove(self, workload: Key) -> Key | None:
        """Returns the report that it had, if any."""
        entry = self._entries.pop(workload, None)
        if entry is None:
            return None
        self.over_cap.pop(workload, None)
        for topic in entry.topics:
            self._followers[topic].discard(workload)
            if not self._followers[topic]:
                del self._followers[topic]
        if (claim := self.claims.get(entry.report)) and claim.workload == workload:
            del self.claims[entry.report]
        return entry.report

    def is_followed(self, topic: Topic) -> bool:
        return topic in self._followers

    def followers(self, topics: Iterable[Topic]) -> list[Key]:
        return list({workload for topic in topics for workload in self._followers.get(topic, ())})
