"""Records what an evaluation reads and what a change touches, so that the one can invalidate the other."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple, TypeVar, cast

from footprint.core.state.changes import ROOM, ROOM_EVERY, Changes, Topic

T = TypeVar("T")

_MAX_CACHED = 4096


class _Cached(NamedTuple):
    value: Any
    topics: set[Topic]
    serial: int


class Tracker:
    def __init__(self) -> None:
        self.changes = Changes()
        self._reads: set[Topic] | None = None
        self._room_changes = 0
        self._cache: dict[Hashable, _Cached] = {}
        self._cached_from: dict[Topic, set[Hashable]] = {}
        self._serials = count()
        self._summaries: set[Topic] = set()
        self._dropped: list[tuple[Hashable, _Cached]] | None = None  # from the cache, within the innermost fork

    def read(self, topic: Topic) -> None:
        if self._reads is not None:
            self._reads.add(topic)

    @contextmanager
    def recording(self) -> Iterator[set[Topic]]:
        """Collects what is read in the block. What the set holds at the end also goes to any outer recording."""
        outer, reads = self._reads, set[Topic]()
        self._reads = reads
        try:
            yield reads
        finally:
            self._reads = outer
            if outer is not None:
                outer |= reads

    def changed(self, topic: Topic) -> None:
        self.changes.topics.add(topic)
        if topic in self._cached_from:
            for key in list(self._cached_from[topic]):
                if key in self._cache:  # or it went with a summary that it had read
                    self._drop(key)

    def room_changed(self, *, is_less: bool) -> None:
        """Records that the room on some node has changed.

        More room cannot overturn an answer that had room to spare, so only less counts for the slower topics.
        """
        self._room_changes += is_less
        for topic in ROOM_EVERY[: (self._room_changes & -self._room_changes).bit_length() if is_less else 1]:
            self.changed(topic)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A value that is kept until something that it read changes. Using it counts as reading the same."""
        if (entry := self._cache.get(key)) is None:
            with self.recording() as topics:
                value = compute()
            # A cached value follows every pod. It cannot wait for every 2^n-th, since a fork resets the count of pods.
            if not topics.isdisjoint(ROOM_EVERY):
                topics.add(ROOM)
            self._store(key, _Cached(value, topics, next(self._serials)))
            return value
        if self._reads is not None:
            self._reads |= entry.topics
        return cast(T, entry.value)

    def summarized(self, topic: Topic, compute: Callable[[], T]) -> T:
        """As `cached`, for a value that reads a great deal and has many users.

        They are recorded as reading only `topic`, which changes when anything that the value read does.
        """
        self._summaries.add(topic)
        self.read(topic)
        outer, self._reads = self._reads, None
        try:
            return self.cached(topic, compute)
        finally:
            self._reads = outer

    def clear_cache(self) -> None:
        while self._cache:
            self._drop(next(reversed(self._cache)))

    @contextmanager
    def forked(self) -> Iterator[None]:
        """Keeps the block's changes unpublished, and restores the cache afterwards.

        The block has to undo those changes itself.
        """
        outer, started = (self.changes, self._room_changes, self._dropped), next(self._serials)
        dropped: list[tuple[Hashable, _Cached]] = []
        self.changes, self._dropped = Changes(), dropped
        try:
            yield
        finally:
            self.changes, self._room_changes, self._dropped = outer
            for key, entry in dropped:
                if entry.serial < started and key not in self._cache:
                    self._store(key, entry)

    def _store(self, key: Hashable, entry: _Cached) -> None:
        if len(self._cache) >= _MAX_CACHED:
            self._drop(next(oldest for oldest in self._cache if oldest not in self._summaries))
        self._cache[key] = entry
        for topic in entry.topics:
            self._cached_from.setdefault(topic, set()).add(key)

    def _drop(self, key: Hashable) -> None:
        entry = self._cache.pop(key)
        for topic in entry.topics:
            self._cached_from[topic].discard(key)
            if not self._cached_from[topic]:
                del self._cached_from[topic]
        if self._dropped is not None:
            self._dropped.append((key, entry))
        if key in self._summaries:
            self.changed(key)
