"""The objects around the workloads, by key, by kind and by whatever each says that it is indexed by."""

from collections import Counter
from collections.abc import Iterator

from footprint.core.model import Key, Object, Unreadable
from footprint.core.model.kind import OTHER_KINDS
from footprint.core.model.other import OtherObject
from footprint.core.state.changes import Topic
from footprint.core.state.tracker import Tracker

KindId = tuple[str, str]


def _listing(kind: KindId, namespace: str = "", value: str | None = None) -> Topic:
    """The topic of a list of objects. Lists across namespaces concern many reports, so they move with the cluster."""
    name = "" if value is None else f"={value}"
    return Topic(*kind, namespace, name) if namespace else Topic("/".join(kind), "*", "", name)


def _listings(obj: Object) -> Iterator[Topic]:
    kind, namespace = OTHER_KINDS.id if isinstance(obj, OtherObject) else obj.key[:2], obj.key.namespace
    for scope in {"", namespace}:
        yield _listing(kind, scope)
        yield from (_listing(kind, scope, value) for value in set(obj.indexed_by()))


def _any_stored(kind: KindId) -> Topic:
    return Topic(*kind, "", "#stored")


def _any_in(kind: KindId, namespace: str) -> Topic:
    return Topic(*kind, namespace, "#any")


class ObjectStore:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self.by_key: dict[Key, Object] = {}
        self._lists: dict[Topic, dict[Key, Object]] = {}
        self._stored: Counter[KindId] = Counter()

    def swap(self, key: Key, new: Object | None) -> None:
        kind = key[:2]
        everything = _listing(kind, key.namespace)
        had_any = everything in self._lists
        if old := self.by_key.pop(key, None):
            for topic in _listings(old):
                del self._lists[topic][key]
                if not self._lists[topic]:
                    del self._lists[topic]
                self._tracker.changed(topic)
        if new:
            self.by_key[key] = new
            for topic in _listings(new):
                self._lists.setdefault(topic, {})[key] = new
                self._tracker.changed(topic)
        self.count_stored(kind, bool(new and new.uid) - bool(old and old.uid))
        if had_any != (everything in self._lists):
            self._tracker.changed(_any_in(kind, key.namespace))
        self._tracker.changed(key)

    def listed(self, kind: KindId, namespace: str, value: str | None = None) -> list[Object]:
        """Returns the objects of a kind in order of key, without those that cannot be read."""
        topic = _listing(kind, namespace, value)
        self._tracker.read(topic)
        found = self._lists.get(topic, {})
        return [obj for key in sorted(found) if not isinstance(obj := found[key], Unreadable)]

    def has_any(self, kind: KindId, namespace: str) -> bool:
        self._tracker.read(_any_in(kind, namespace))
        return _listing(kind, namespace) in self._lists

    def count_stored(self, kind: KindId, change: int) -> None:
        had_stored = kind in self._stored
        self._stored[kind] += change
        if not self._stored[kind]:
            del self._stored[kind]
        if had_stored != (kind in self._stored):
            self._tracker.changed(_any_stored(kind))

    def has_stored(self, kind: KindId) -> bool:
        """Whether any object of the kind has a uid, and so was read from a cluster."""
        self._tracker.read(_any_stored(kind))
        return kind in self._stored
