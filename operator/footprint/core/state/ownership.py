"""Pods, workloads and Kueue Workloads, as a forest of owners."""

from collections.abc import Iterator

from footprint.core.model import Key, Object


class Ownership:
    def __init__(self) -> None:
        self.members: dict[Key, Object] = {}
        # Owners are matched by name, so a manifest takes over the pods of its live namesake.
        self._children: dict[Key, dict[Key, Object]] = {}

    def add(self, obj: Object) -> None:
        self.members[obj.key] = obj
        if obj.owner:
            self._children.setdefault(obj.owner.key, {})[obj.key] = obj

    def remove(self, obj: Object) -> None:
        del self.members[obj.key]
        if obj.owner:
            siblings = self._children[obj.owner.key]
            del siblings[obj.key]
            if not siblings:
                del self._children[obj.owner.key]

    def top(self, key: Key) -> Key:
        """The top-most owner, which may be an object that we do not have. In a cycle, the first by key stands in."""
        path: dict[Key, int] = {}
        while (obj := self.members.get(key)) and obj.owner:
            if key in path:
                return min(list(path)[path[key] :])
            path[key] = len(path)
            key = obj.owner.key
        return key

    def is_top(self, key: Key) -> bool:
        obj = self.members.get(key)
        if obj is None:
            return key in self._children
        return obj.owner is None or (key in self._children and self.top(key) == key)

    def children(self, key: Key) -> list[Object]:
        """What an object owns, in order of key, so that a report never depends on the order of events."""
        children = self._children.get(key)
        return [children[child] for child in sorted(children) if child != key] if children else []

    def descendants(self, key: Key) -> Iterator[Object]:
        """All that an object owns, directly or not. A cycle is cut above the object that stands in as its top."""
        top, owners = self.top(key), [key]
        while level := [child for owner in owners for child in self.children(owner) if child.key != top]:
            yield from level
            owners = [obj.key for obj in level if obj.key in self._children]
