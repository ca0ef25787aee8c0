"""How objects are identified and related."""

from typing import NamedTuple

from msgspec import Struct

Version = tuple[int, int]


class Record(Struct, frozen=True, kw_only=True, gc=False):
    """The base of all the engine's frozen records.

    Records never form cycles, so the garbage collector need not visit them.
    """


class Labels(dict[str, str]):
    """A map of labels. It is hashable and widely shared, so it is never changed once built."""

    __slots__ = ()

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def include(self, other: "Labels") -> bool:
        return other.items() <= self.items()


NO_LABELS = Labels()


class Key(NamedTuple):
    """Identifies an object. The namespace is empty for cluster-scoped objects."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


def pod_group_key(namespace: str, name: str) -> Key:
    """Returns the key of a Kueue pod group.

    A Kueue pod group is no object, so it takes a kind that the core group does not have.
    """
    return Key("", "PodGroup", namespace, name)


class Owner(Record, frozen=True):
    key: Key
    api_version: str
    uid: str = ""


class Object(Record, frozen=True, kw_only=True):
    """What every record of a whole Kubernetes object has. `uid` is empty for a manifest."""

    key: Key
    api_version: str = "v1"
    uid: str = ""
    owner: Owner | None = None
    created: str = ""
    terminating: bool = False

    def indexed_by(self) -> tuple[str, ...]:
        """The values under which `Cluster.indexed` finds this object."""
        return ()
