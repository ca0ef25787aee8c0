"""The snapshot of a cluster: every record and the indexes over them. It forks, and records what is read."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import TypeVar

from msgspec.structs import replace

from footprint.kinds.base import ApiResource
from footprint.model import Key, LimitRange, Node, Object, Pod, PriorityClass, Quota, Unreadable, Version, Workload
from footprint.model.devices import Allocation, ResourceClaim
from footprint.model.other import is_uncounted
from footprint.model.storage import CSINode
from footprint.resources import Resources, Sum
from footprint.rules import downward, resize, scheduler
from footprint.rules.quota import is_counted
from footprint.settings import Settings
from footprint.state.catalog import (
    CSI_NODE,
    DEVICE_CLASS,
    KUEUE_WORKLOAD,
    LIMIT_RANGE,
    NAMESPACE,
    NODE,
    PRIORITY_CLASS,
    QUOTA,
    RESOURCE_CLAIM,
    RESOURCE_SLICE,
    Catalog,
)
from footprint.state.changes import Changes, Topic, quota_usage, workloads_in
from footprint.state.devices import DeviceIndex
from footprint.state.gaps import Access, Gap, Unlisted, UnreadableContext
from footprint.state.kueue_evidence import KueueEvidence
from footprint.state.loads import Loads
from footprint.state.names import Names
from footprint.state.nodes import NodeIndex
from footprint.state.objects import ObjectStore
from footprint.state.ownership import Ownership
from footprint.state.pods import PodIndex
from footprint.state.tracker import Tracker
from footprint.state.unsubmitted import Unsubmitted

T = TypeVar("T")
R = TypeVar("R", bound=Object)
Scope = tuple[str, str, str]  # group, kind, namespace (empty for all)

_DAEMON_SETS = Topic("apps/DaemonSet", "*", "", "")


@dataclass
class NamespaceState:
    tops: dict[Key, None] = field(default_factory=dict)  # top-level workloads, in order of arrival
    limit_ranges: tuple[LimitRange, ...] = ()
    quotas: tuple[Quota, ...] = ()
    live_pods: int = 0
    live_reserved: Sum = field(default_factory=Sum)
    held_on_nodes: Sum = field(default_factory=Sum)  # the part of `live_reserved` whose pods have a node


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalog = Catalog(settings.kinds)
        self.tracker = Tracker()
        self.nodes = NodeIndex(self.tracker)
        self.loads = Loads(self.tracker, self.nodes)
        self.devices = DeviceIndex(self.tracker, self.nodes, self.loads)
        self.pods = PodIndex(self.tracker)
        self.ownership = Ownership()
        self.unsubmitted = Unsubmitted(self.tracker, self.ownership)
        self.names = Names()
        self.namespaces: dict[str, NamespaceState] = {}
        self.waiting: dict[Key, Pod] = {}  # the pods that want a node
        self.failing: dict[Key, Workload] = {}  # the workloads that say they cannot create pods
        self._daemon_sets: dict[Key, Workload] = {}
        self.env_history: dict[Key, downward.EnvHistory] = {}
        self.default_priority_class = ""
        self.all_pods_known = True
        self._objects = ObjectStore(self.tracker)  # all but pods and workloads
        self._unreadable: dict[Scope, dict[Key, Unreadable]] = {}
        self._watched: set[Scope] = set()
        self._unlisted: dict[Scope, Access] = {}
        self._undo: list[Callable[[], object]] | None = None  # of the innermost fork
        self._arrivals: dict[Key, int] = {}  # of the top-level workloads
        self._serials = count()
        self._kueue_evidence = None if settings.kueue.version else KueueEvidence()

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

    def claims_of(self, pod: Pod) -> list[ResourceClaim]:
        """The ResourceClaims that were made for a stored pod, and that go when it does."""
        if not (pod.key.name and (pod.spec.claims or resize.held_by_spec(pod.spec).names_a_device)):
            return []
        claims = self.indexed(ResourceClaim, RESOURCE_CLAIM, pod.key.name, pod.key.namespace)
        return [claim for claim in claims if claim.owner and claim.owner.uid in ("", pod.uid)]

    def allocations_of(self, pod: Pod) -> list[Allocation]:
        """The devices that are freed when a pod goes."""
        return pod.own_allocations or [claim.allocation for claim in self.claims_of(pod) if claim.allocation]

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
        outer, undo = self._undo, list[Callable[[], object]]()
        with self.tracker.forked():
            self._undo = undo
            try:
                yield
            finally:
                self._undo = []  # undoing is itself a change
                for step in reversed(undo):
                    step()
                self._undo = outer

    def assume(self, pod: Pod, sign: int = 1) -> None:
        """Counts a pod on its node, or with a sign of -1 stops counting it, without telling its workload."""
        of_claims = [] if pod.placed_claims else self.allocations_of(pod)
        self._count_on_node(pod, sign)
        self.devices.count(of_claims, sign)
        if self._undo is not None:
            self._undo.append(partial(self._count_on_node, pod, -sign))
            self._undo.append(partial(self.devices.count, of_claims, -sign))

    def keep_knowing(self, obj: Object) -> None:
        """Before a stored object is deleted on paper: its kind stays known in full, though none of it may be left."""
        if obj.uid and obj.key[:2] not in self.catalog.kinds:
            self._objects.count_stored(obj.key[:2], 1)
            if self._undo is not None:
                self._undo.append(partial(self._objects.count_stored, obj.key[:2], -1))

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
            self._outdate_all()

    def set_access(self, resource: ApiResource, namespace: str, access: Access) -> None:
        """Records whether a kind can be read in a namespace.

        Where a kind is watched, an object that we lack does not exist. Elsewhere, we cannot tell.
        """
        scope = (*resource.id, namespace)
        if access == ("watched" if scope in self._watched else self._unlisted.get(scope)):
            return
        if access == "watched":
            self._watched.add(scope)
            self._unlisted.pop(scope, None)
        else:
            self._watched.discard(scope)
            self._unlisted[scope] = access
        self._outdate_all()

    def _swap(self, key: Key, new: Object | None) -> None:
        is_workload = key[:2] in self.catalog.kinds
        old = (self.ownership.members if is_workload else self._objects.by_key).get(key)
        if old == new:
            return
        if self._undo is not None:
            self._undo.append(partial(self._swap, key, old))
        if isinstance(old, Unreadable) or isinstance(new, Unreadable):
            self._swap_unreadable(key, old, new)
        if not is_workload:
            self._objects.swap(key, new)
        if is_workload or key[:2] == KUEUE_WORKLOAD.id:
            with self._editing(key.namespace) as state:
                self._swap_member(state, key, old, new)
        elif is_uncounted(old) or is_uncounted(new):
            with self._editing(key.namespace) as state:
                self._swap_member(state, key, old if is_uncounted(old) else None, new if is_uncounted(new) else None)
        elif key[:2] in (LIMIT_RANGE.id, QUOTA.id):
            with self._editing(key.namespace) as state:
                self._swap_namespace_rule(state, key, old, new)
        elif key[:2] in (RESOURCE_SLICE.id, RESOURCE_CLAIM.id):
            self.devices.swap(old, new)
        else:
            self._follow_context(key, new)
        if self._kueue_evidence and self._undo is None:
            self._follow_kueue_version(self._kueue_evidence, key, old, new)

    def _follow_kueue_version(self, evidence: KueueEvidence, key: Key, old: Object | None, new: Object | None) -> None:
        limit_ranges = self.namespace(key.namespace).limit_ranges
        evidence.observe(key, new, limit_ranges)
        if isinstance(new, LimitRange) and old is None:  # its namespace's Workloads may have been read first
            for kueue_workload in self._objects.listed(KUEUE_WORKLOAD.id, key.namespace):
                evidence.observe(kueue_workload.key, kueue_workload, limit_ranges)
        if (version := evidence.version) != self.settings.kueue.version:
            self.settings = replace(self.settings, kueue=replace(self.settings.kueue, version=version))
            self._outdate_all()

    @contextmanager
    def _editing(self, namespace: str) -> Iterator[NamespaceState]:
        state = self.namespaces.get(namespace) or self.namespaces.setdefault(namespace, NamespaceState())
        yield state
        self.changes.namespaces.add(namespace)
        if not (state.tops or state.limit_ranges or state.quotas or state.live_pods):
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

    def _swap_member(self, state: NamespaceState, key: Key, old: Object | None, new: Object | None) -> None:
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
            if self._undo is None:  # no container restarts in a simulation
                self._follow_env(key, old, new)
        if not all(isinstance(obj, Pod) and obj.owner for obj in (old, new) if obj):
            self.tracker.changed(workloads_in(key.namespace))
        for top in affected:
            self.unsubmitted.update(top)
            if self.ownership.is_top(top):
                self.changes.workloads.add(top)
                if top not in state.tops:
                    self._swap_top(state, top, next(self._serials))
            elif top in state.tops:
                self._swap_top(state, top, None)
        if not all(map(is_counted, state.quotas)):
            self.tracker.changed(quota_usage(key.namespace))

    def _swap_top(self, state: NamespaceState, top: Key, arrival: int | None) -> None:
        self.changes.workloads.update(self.names.update(top, exists=arrival is not None), [top])
        if arrival is not None:
            state.tops[top], self._arrivals[top] = None, arrival
            return
        del state.tops[top]
        former = self._arrivals.pop(top)
        if self._undo:  # after the step that brings it back, it gets its place in the order back too
            self._undo.insert(-1, partial(self._arrivals.__setitem__, top, former))

    def _count(self, obj: Object, sign: int) -> None:
        if isinstance(obj, Workload) and obj.plan.on_every_node:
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
        self.devices.count_pod(pod, sign)

    def _follow_env(self, key: Key, old: Object | None, new: Object | None) -> None:
        was_followed, history = key in self.env_history, self.env_history.pop(key, {})
        # Until a pod's spec has changed, the spec itself says what its environment is.
        if not isinstance(new, Pod) or not (
            was_followed or new.spec_changes or new.downward_annotation or (new.resize and new.runs)
        ):
            return
        if isinstance(old, Pod) and old.uid == new.uid:
            carried = downward.carry_history(old, new, self.allocatable(new.node), history)
            self.env_history[key] = history | carried
        else:
            self.env_history[key] = downward.recall_history(new.downward_annotation)

    def _follow_context(self, key: Key, new: Object | None) -> None:
        kind = key[:2]
        if kind == NODE.id:
            self._swap_node(key.name, new if isinstance(new, Node) else None)
        elif kind == CSI_NODE.id:
            self.loads.set_attach_limits(key.name, new.limits if isinstance(new, CSINode) else ())
        elif kind == DEVICE_CLASS.id:
            self.changes.nodes.update(self.nodes)
        elif kind == PRIORITY_CLASS.id:
            self._choose_default_priority_class()
        elif kind == NAMESPACE.id:
            self._outdate_namespace(key.name)

    def _swap_node(self, name: str, new: Node | None) -> None:
        had_nodes = bool(self.nodes)
        self.nodes.swap(name, new)
        self.devices.swap_node(name)
        if self._undo is None:
            self.changes.nodes.add(name)
            self.changes.pods.update(
                (key, None) for key, pod in self.loads.on(name).pods.items() if pod.spec.field_refs
            )
        if had_nodes != bool(self.nodes):
            self._outdate_all()

    def _swap_namespace_rule(self, state: NamespaceState, key: Key, old: Object | None, new: Object | None) -> None:
        others: list[Object] = [obj for obj in (*state.limit_ranges, *state.quotas) if obj.key != key]
        rules = sorted([*others, new] if new else others, key=lambda obj: obj.key)
        state.limit_ranges = tuple(obj for obj in rules if isinstance(obj, LimitRange))
        state.quotas = tuple(obj for obj in rules if isinstance(obj, Quota))
        if isinstance(old, Quota) and isinstance(new, Quota) and replace(old, used=new.used) == new:
            self.tracker.changed(quota_usage(key.namespace))
        else:
            self._outdate_namespace(key.namespace)

    def _choose_default_priority_class(self) -> None:
        defaults = (obj for obj in self.objects(PriorityClass, PRIORITY_CLASS) if obj.global_default)
        _, default = min(((obj.value, obj.key.name) for obj in defaults), default=(0, ""))
        if default != self.default_priority_class:
            self.default_priority_class = default
            self._outdate_all()

    def _outdate_namespace(self, name: str) -> None:
        self.tracker.changed(quota_usage(name))
        if self._undo is None:
            self.changes.namespaces.add(name)
            self.changes.workloads.update(self.namespace(name).tops)

    def _outdate_all(self) -> None:
        self.tracker.clear_cache()
        self.changes.nodes.update(self.nodes, (key.name for key in self._unreadable.get((*NODE.id, ""), ())))
        for name in self.namespaces:
            self._outdate_namespace(name)


def _keep(index: dict[Key, R], obj: R, sign: int) -> None:
    if sign > 0:
        index[obj.key] = obj
    else:
        del index[obj.key]


def _unreadable_in(scope: Scope) -> Topic:
    return Topic(*scope, "#unreadable")
