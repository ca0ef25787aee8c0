"""How a subject keeps an index of its own in step with the snapshot."""

from typing import TYPE_CHECKING, Generic, TypeVar, cast

from footprint.core.model import Key, Object, Pod, Unreadable
from footprint.core.model.kind import ApiResource

if TYPE_CHECKING:
    from footprint.core.state.cluster import Cluster

R = TypeVar("R", bound=Object)


class Index:
    """Override the methods for the changes that matter. A fork undoes its changes by making the opposite ones."""

    kinds: tuple[ApiResource, ...] = ()  # those that `swap` is told of
    follows_forks = True  # or else `swap` is told only of real changes

    def __init__(self, cluster: "Cluster") -> None:
        self.cluster = cluster

    def swap(self, key: Key, old: Object | None, new: Object | None) -> None:
        """Follows an object that is added, changed or removed."""

    def count_pod(self, pod: Pod, sign: int) -> None:
        """Follows a pod that comes to its node, or with a sign of -1 leaves it."""

    def assume_pod(self, pod: Pod, sign: int) -> None:
        """Follows a pod that is counted on its node, or no longer, while the objects that it owns stay as they are."""

    def workload_changed(self, top: Key) -> None:
        """Follows a change to a top-level workload, or to anything under it."""

    def swap_top(self, top: Key, *, exists: bool) -> None:
        """Follows a key that becomes a top-level workload, or stops being one."""


class NamespaceRules(Index, Generic[R]):
    """Objects that bear on every workload of their namespace, such as LimitRanges."""

    def __init__(self, cluster: "Cluster") -> None:
        super().__init__(cluster)
        self._by_namespace: dict[str, tuple[R, ...]] = {}

    def of(self, namespace: str) -> tuple[R, ...]:
        """The rules of a namespace, by name. No read is recorded: a change puts all its workloads out of date."""
        return self._by_namespace.get(namespace, ())

    def swap(self, key: Key, old: Object | None, new: Object | None) -> None:
        before = self._by_namespace.pop(key.namespace, ())
        rules = [rule for rule in before if rule.key != key]
        if new and not isinstance(new, Unreadable):
            rules.append(cast(R, new))
        if rules:
            self._by_namespace[key.namespace] = tuple(sorted(rules, key=lambda rule: rule.key))
        self.cluster.count_rules(key.namespace, len(rules) - len(before))
        self.outdate(key.namespace, old, new)

    def outdate(self, namespace: str, old: Object | None, new: Object | None) -> None:
        self.cluster.outdate_namespace(namespace)
