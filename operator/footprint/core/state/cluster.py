"""The snapshot of a cluster: every record and the indexes over them. It forks, and records what is read."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, TypeVar, cast

from msgspec.structs import replace

from footprint.core.effort import Effort
from footprint.core.model import Key, Node, Object, Pod, Unreadable, Version, Workload
from footprint.core.model.kind import NAMESPACE, NODE, ApiResource
from footprint.core.model.other import is_uncounted
from footprint.core.resources import Resources, Sum
from footprint.core.rules import resize, scheduler
from footprint.core.state.catalog import Catalog
from footprint.core.state.changes import Changes, Topic, quota_usage, workloads_in
from footprint.core.state.gaps import Access, Gap, Unlisted, UnreadableContext
from footprint.core.state.index import Index
from footprint.core.state.loads import Loads
from footprint.core.state.nodes import NodeIndex
from footprint.core.state.objects import ObjectStore
from footprint.core.state.ownership import Ownership
from footprint.core.state.pods import PodIndex
from footprint.core.state.tracker import Tracker
from footprint.core.subject import Subject

if TYPE_CHECKING:
    from footprint.settings import Settings

T = TypeVar("T")
R = TypeVar("R", bound=Object)
X = TypeVar("X", bound=Index)
Scope = tuple[str, str, str]  # group, kind, namespace (empty for all)
_DAEMON_SETS = Topic("apps/DaemonSet", "*", "", "")


@dataclass
class NamespaceState:
    tops: dict[Key, None] = field(default_factory=dict)  # top-level workloads, in order of arrival
    rules: int = 0  # how many objects it has that bear on all its workloads
    live_pods: int = 0
    live_reserved: Sum = field(default_factory=Sum)
    held_on_nodes: Sum = field(default_factory=Sum)  # the part of `live_reserved` whose pods have a node


class Cluster:
    """Knows nodes, namespaces, workloads and pods. All else is kept by key, and indexed by the subjects."""

    def __init__(self, settings: "Settings", subjects: Sequence[Subject]) -> None:
        self.settings, self.subjects = settings, subjects
        self.catalog = Catalog(subjects)
        self.filters = sorted((each for subject in subjects for each in subject.filters), key=lambda each: each.order)
        self.tracker = Tracker()
        self.effort = Effort()
        self.nodes = NodeIndex(self.tracker)
        self.loads = Loads(self.tracker, self.nodes)
        self.pods = PodIndex(self.tracker, self.effort)
        self.ownership = Ownership()
        self.namespaces: dict[str, NamespaceState] = {}
        self.waiting: dict[Key, Pod] = {}  # the pods that want a node
        self.failing: dict[Key, Workload] = {}  # the workloads that say they cannot create pods
        self._daemon_sets: dict[Key, Workload] = {}
        self.all_pods_known = True
        self._objects = ObjectStore(self.tracker)  # all but pods and workloads
        self._unreadable: dict[Scope, dict[Key, Unreadable]] = {}
        self._watched: set[Scope] = set()
        self._access: dict[Scope, Access] = {}
        self._unlisted: dict[Scope, Access] = {}
        self._forks: list[list[Callable[[], object]]] = []  # the steps that undo each, innermost last
        self._arrivals: dict[Key, int] = {}  # of the top-level workloads
        self._serials = count()
        self._owned_kinds = {key for key, kind in self.catalog.resources.items() if kind.belongs_to_workload}
        self._indexes = {kind: kind(self) for subject in subjects for kind in subject.indexes}
        self._following: dict[tuple[str, str], list[Index]] = {}
        for index in self._indexes.values():
            for resource in index.kinds:
                self._following.setdefault(resource.id, []).append(index)
        self._counting_pods, self._following_workloads = (
            self._overriding("count_pod"),
            self._overriding("workload_changed"),
        )

    def _overriding(self, method: str) -> list[Index]:
        """The indexes that have a method of their own, for those that are called for every pod."""
        return [index for kind, index in self._indexes.items() if getattr(kind, method) is not getattr(Index, method)]

    def index(self, kind: type[X]) -> X:
        """The index that a subject has registered."""
        return cast(X, self._indexes[kind])

    # Reading. What is read of other objects than pods and workloads is recorded.

    def get(self, key: Key) -> Object | None:
        if key[:2] in self.catalog.kinds:
            return self.ownership.members.get(key)
        self.tracker.read(key)
        return self._objects.by_key.get(key)

    def find(self, record: type[R], resource: ApiResource, name: str, namespace: str = "") -> R | None:
        """The object of that name, if it exists and could be read."""
        obj = self.get(Key(resource.group, resource.kind, namespace, name))
        return obj if isinstance(obj, record) else None

    def objects(self, record: type[R], resource: ApiResource, namespace: str = "") -> list[R]:
        """The objects of a kind that is no workload, in order of key: those of one namespace, or else all."""
        return [obj for obj in self._objects.listed(resource.id, namespace) if isinstance(obj, record)]

    def indexed(self, record: type[R], resource: ApiResource, value: str, namespace: str = "") -> list[R]:
        """As `objects`, but only those whose `indexed_by` has this value."""
        return [obj for obj in self._objects.listed(resource.id, namespace, value) if isinstance(obj, record)]

    def has_any(self, resource: ApiResource, namespace: str = "") -> bool:
        """Whether a namespace has objects of a kind.

        Unlike a list of them, this is out of date only when the answer changes.
        """
        return self._objects.has_any(resource.id, namespace)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A value that is worked out from recorded reads, and kept until one of them changes."""
        return self.tracker.cached(key, compute)

    def namespace(self, name: str) -> NamespaceState:
        """Returns a namespace's state.

        This records no read: a change to its rules puts all its workloads out of date.
        """
        return self.namespaces.get(name) or NamespaceState()

    def arrival(self, workload: Key) -> int:
        """Returns a number that orders top-level workloads by when they were first put here."""
        return self._arrivals[workload]

    def daemon_sets(self) -> list[Workload]:
        """Returns the DaemonSets of all namespaces, in order of key."""
        self.tracker.read(_DAEMON_SETS)
        return [self._daemon_sets[key] for key in sorted(self._daemon_sets)]

    def allocatable(self, node: str) -> Resources | None:
        found = self.nodes.get(node)
        return found.allocatable if found else None

    @property
    def unreadable(self) -> list[Key]:
        return [key for scope in self._unreadable.values() for key in scope]

    def is_gone(self, key: Key) -> bool:
        """Whether an object does not exist, though its kind is read from the cluster."""
        return self.get(key) is None and not self._watched.isdisjoint({key[:3], (*key[:2], "")})

    def knows_all(self, resource: ApiResource, namespace: str = "") -> bool:
        """Whether an object of this kind that is not here can be called missing.

        It can if the kind was read from the cluster, or if the files hold a stored object of the kind.
        """
        scopes = {(*resource.id, namespace), (*resource.id, "")}
        if not self._unlisted.keys().isdisjoint(scopes):
            return False
        if not self._watched.isdisjoint(scopes):
            return True
        # A live cluster of which only other namespaces were read says nothing about this one.
        return self._objects.has_stored(resource.id) and not self.is_partly_seen(resource)

    def is_partly_seen(self, resource: ApiResource) -> bool:
        """Whether a kind cannot be listed somewhere, or is read in only some namespaces."""
        is_unlisted = any(scope[:2] == resource.id for scope in self._unlisted)
        return is_unlisted or any(scope[:2] == resource.id and scope[2] for scope in self._watched)

    def is_watched(self, resource: ApiResource, namespace: str = "") -> bool:
        """Whether the kind is read from the cluster: in this namespace, or with none given, in all."""
        return not self._watched.isdisjoint({(*resource.id, namespace), (*resource.id, "")})

    def is_absent(self, resource: ApiResource) -> bool:
        """Whether the API server does not serve a kind that is read across the cluster."""
        return self._access.get((*resource.id, "")) == "absent"

    def unlisted(self, resource: ApiResource, namespace: str = "") -> Unlisted | None:
        """Why the kind cannot be listed, if listing it is forbidden or fails."""
        access = self._unlisted.get((*resource.id, namespace)) or self._unlisted.get((*resource.id, ""))
        return Unlisted(resource, access) if access else None

    def gaps(self, resource: ApiResource, namespace: str = "", name: str = "") -> list[Gap]:
        """Why we may not know all objects of a kind, or the one of that name."""
        scope = (*resource.id, namespace)
        unreadable = self._unreadable.get(scope, {})
        self.tracker.read(Key(*scope, name) if name else _unreadable_in(scope))
        keys = [key for key in [Key(*scope, name)] if key in unreadable] if name else sorted(unreadable)
        found: list[Gap] = [UnreadableContext(unreadable[key]) for key in keys]
        return [*found, unlisted] if (unlisted := self.unlisted(resource, namespace)) else found

    # Changing.

    def put(self, obj: Object) -> None:
        self._swap(obj.key, obj)

    def remove(self, key: Key) -> None:
        self._swap(key, None)

    @contextmanager
    def fork(self) -> Iterator[None]:
        """Undoes, at the end of the block, every change that was made in it. It costs what it changes, and may nest."""
        with self.tracker.forked():
            self._forks.append(undo := list[Callable[[], object]]())
            try:
                yield
            finally:
                self._forks[-1] = []  # undoing is itself a change
                for step in reversed(undo):
                    step()
                self._forks.pop()

    @property
    def is_forked(self) -> bool:
        return bool(self._forks)

    def on_undo(self, step: Callable[[], object]) -> None:
        """Has the innermost fork, if there is one, run a step when it ends."""
        if self._forks:
            self._forks[-1].append(step)

    def assume(self, pod: Pod, sign: int = 1) -> None:
        """Counts a pod on its node, or with a sign of -1 stops counting it, without telling its workload."""
        self._count_on_node(pod, sign)
        self.on_undo(partial(self._count_on_node, pod, -sign))
        for index in self._counting_pods:
            index.assume_pod(pod, sign)

    def keep_knowing(self, obj: Object) -> None:
        """Before a stored object is deleted on paper: its kind stays known in full, though none of it may be left."""
        if obj.uid and obj.key[:2] not in self.catalog.kinds:
            self._objects.count_stored(obj.key[:2], 1)
            self.on_undo(partial(self._objects.count_stored, obj.key[:2], -1))

    def new_name(self) -> str:
        """A name for a simulated object, which no real one can have."""
        return f"#{next(self._serials):09}"

    def take_changes(self) -> Changes:
        changes, self.tracker.changes = self.tracker.changes, Changes()
        return changes

    @property
    def changes(self) -> Changes:
        return self.tracker.changes

    def set_version(self, version: Version) -> None:
        if version != self.settings.version:
            pods = [obj for obj in self.ownership.members.values() if isinstance(obj, Pod)]
            for pod in pods:
                self._count(pod, -1)
            self.settings = replace(self.settings, version=version)
            for pod in pods:
                self._count(pod, 1)
            self.changes.pods.update((pod.key, None) for pod in pods)
            self.outdate_all()

    def set_access(self, resource: ApiResource, namespace: str, access: Access) -> None:
        """Records whether a kind can be read in a namespace.

        Where a kind is watched or absent, an object that we lack does not exist. Elsewhere, we cannot tell.
        """
        scope = (*resource.id, namespace)
        if access == self._access.get(scope):
            return
        self._access[scope] = access
        if access in ("watched", "absent"):
            self._watched.add(scope)
            self._unlisted.pop(scope, None)
        else:
            self._watched.discard(scope)
            self._unlisted[scope] = access
        self.outdate_all()

    def count_rules(self, namespace: str, change: int) -> None:
        with self._editing(namespace) as state:
            state.rules += change

    def outdate_namespace(self, name: str) -> None:
        """Puts the reports of a namespace, and of all its workloads, out of date."""
        self.tracker.changed(quota_usage(name))
        if not self.is_forked:
            self.changes.namespaces.add(name)
            self.changes.workloads.update(self.namespace(name).tops)

    def outdate_all(self) -> None:
        self.tracker.clear_cache()
        self.changes.nodes.update(self.nodes, (key.name for key in self._unreadable.get((*NODE.id, ""), ())))
        for name in self.namespaces:
            self.outdate_namespace(name)

    def _swap(self, key: Key, new: Object | None) -> None:
        kind = key[:2]
        is_workload = kind in self.catalog.kinds
        old = (self.ownership.members if is_workload else self._objects.by_key).get(key)
        if old == new:
            return
        if self._forks:
            self._forks[-1].append(partial(self._swap, key, old))
        if isinstance(old, Unreadable) or isinstance(new, Unreadable):
            self._swap_unreadable(key, old, new)
        if not is_workload:
            self._objects.swap(key, new)
        if is_workload or kind in self._owned_kinds:
            self._swap_member(key, old, new)
        elif is_uncounted(old) or is_uncounted(new):
            self._swap_member(key, old if is_uncounted(old) else None, new if is_uncounted(new) else None)
        elif kind == NODE.id:
            self._swap_node(key.name, new if isinstance(new, Node) else None)
        elif kind == NAMESPACE.id:
            self.outdate_namespace(key.name)
        for index in self._following.get(kind, ()):
            if index.follows_forks or not self._forks:
                index.swap(key, old, new)

    @contextmanager
    def _editing(self, namespace: str) -> Iterator[NamespaceState]:
        state = self.namespaces.get(namespace) or self.namespaces.setdefault(namespace, NamespaceState())
        yield state
        self.changes.namespaces.add(namespace)
        if not (state.tops or state.rules or state.live_pods):
            del self.namespaces[namespace]

    def _swap_unreadable(self, key: Key, old: Object | None, new: Object | None) -> None:
        scope = self._unreadable.setdefault(key[:3], {})
        for obj, sign in ((old, -1), (new, 1)):
            if isinstance(obj, Unreadable) and not obj.finished:
                _keep(scope, obj, sign)
                if obj.node:
                    self.loads.count_unreadable(key, obj.node, sign)
        if not scope:
            del self._unreadable[key[:3]]
        self.tracker.changed(_unreadable_in(key[:3]))

    def _swap_member(self, key: Key, old: Object | None, new: Object | None) -> None:
        with self._editing(key.namespace) as state:
            affected = {key: None, self.ownership.top(key): None}
            if old:
                self.ownership.remove(old)
                self._count(old, -1)
            if new:
                self.ownership.add(new)
                self._count(new, 1)
            affected[self.ownership.top(key)] = None
            if isinstance(old, Pod) or isinstance(new, Pod):
                self.changes.pods[key] = None
            if not all(isinstance(obj, Pod) and obj.owner for obj in (old, new) if obj):
                self.tracker.changed(workloads_in(key.namespace))
            for top in affected:
                for index in self._following_workloads:
                    index.workload_changed(top)
                if self.ownership.is_top(top):
                    self.changes.workloads.add(top)
                    if top not in state.tops:
                        self._swap_top(state, top, next(self._serials))
                elif top in state.tops:
                    self._swap_top(state, top, None)

    def _swap_top(self, state: NamespaceState, top: Key, arrival: int | None) -> None:
        self.changes.workloads.add(top)
        for index in self._indexes.values():
            index.swap_top(top, exists=arrival is not None)
        if arrival is not None:
            state.tops[top], self._arrivals[top] = None, arrival
            return
        del state.tops[top]
        former = self._arrivals.pop(top)
        if self._forks and self._forks[-1]:  # after the step that brings it back, it gets its place in the order too
            self._forks[-1].insert(-1, partial(self._arrivals.__setitem__, top, former))

    def _count(self, obj: Object, sign: int) -> None:
        if isinstance(obj, Workload) and obj.plan.counted_by == "Nodes":
            _keep(self._daemon_sets, obj, sign)
            self.tracker.changed(_DAEMON_SETS)
        if isinstance(obj, Workload) and obj.create_failure:
            _keep(self.failing, obj, sign)
        if not isinstance(obj, Pod) or obj.finished:
            return
        state = self.namespaces[obj.key.namespace]
        state.live_pods += sign
        reserved = resize.held(obj, self.settings.version).reserved
        state.live_reserved.add(reserved, sign)
        if obj.node:
            state.held_on_nodes.add(reserved, sign)
            self._count_on_node(obj, sign)
        elif not obj.terminating:
            _keep(self.waiting, obj, sign)
            if obj.nominated:
                self.loads.count_nominated(obj, sign)

    def _count_on_node(self, pod: Pod, sign: int) -> None:
        if pod.spec.host_ports:
            pod = replace(pod, spec=scheduler.with_known_ports(pod.spec, self.settings.version))
        self.loads.count(pod, resize.held(pod, self.settings.version), sign)
        self.pods.count(pod, sign)
        for index in self._counting_pods:
            index.count_pod(pod, sign)

    def _swap_node(self, name: str, new: Node | None) -> None:
        had_nodes = bool(self.nodes)
        self.nodes.swap(name, new)
        if not self.is_forked:
            self.changes.nodes.add(name)
            self.changes.pods.update(
                (key, None) for key, pod in self.loads.on(name).pods.items() if pod.spec.field_refs
            )
        if had_nodes != bool(self.nodes):
            self.outdate_all()


def _keep(index: dict[Key, R], obj: R, sign: int) -> None:
    if sign > 0:
        index[obj.key] = obj
    else:
        del index[obj.key]


def _unreadable_in(scope: Scope) -> Topic:
    return Topic(*scope, "#unreadable")
