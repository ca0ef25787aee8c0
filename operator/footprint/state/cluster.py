"""The cache: every record, the sums over them, and what each change puts out of date."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from footprint.api.reasons import Problem, Reason
from footprint.kinds.base import ApiResource
from footprint.model import Key, LimitRange, Node, Object, Pod, PriorityClass, Quota, Unreadable, Version
from footprint.resources import Resources, Sum
from footprint.rules import downward, resize, scheduler
from footprint.rules.quota import is_counted
from footprint.settings import Settings
from footprint.state.catalog import BOOKING, LIMIT_RANGE, NAMESPACE, NODE, PRIORITY_CLASS, QUOTA, Catalog
from footprint.state.changes import NODES, ROOM, Changes, quota_usage
from footprint.state.names import Names
from footprint.state.ownership import Ownership
from footprint.state.room import Room

Scope = tuple[str, str, str]  # group, kind, namespace (empty for all)


@dataclass
class NamespaceState:
    tops: dict[Key, None] = field(default_factory=dict)  # top-level workloads, in order of arrival
    limit_ranges: tuple[LimitRange, ...] = ()
    quotas: tuple[Quota, ...] = ()
    live_pods: int = 0
    live_reserved: Sum = field(default_factory=Sum)


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalog = Catalog(settings.kinds)
        self.room = Room()
        self.ownership = Ownership()
        self.names = Names()
        self.namespaces: dict[str, NamespaceState] = {}
        self.unreadable: dict[Key, Unreadable] = {}
        self.env_history: dict[Key, downward.EnvHistory] = {}
        self.default_priority_class = ""
        self.all_pods_known = True
        self.revision = 0
        self.changes = Changes()
        self._context: dict[Key, Object] = {}
        self._priority_classes: dict[Key, PriorityClass] = {}
        self._watched: set[Scope] = set()
        self._forbidden: set[Scope] = set()

    def copy(self) -> "Cluster":
        """Records are frozen, so the two share them."""
        other = Cluster(self.settings)
        other.all_pods_known = self.all_pods_known
        other._watched, other._forbidden = set(self._watched), set(self._forbidden)
        for obj in (*self._context.values(), *self.ownership.members.values()):
            other.put(obj)
        return other

    def get(self, key: Key) -> Object | None:
        return self.ownership.members.get(key) or self._context.get(key)

    def namespace(self, name: str) -> NamespaceState:
        return self.namespaces.get(name) or NamespaceState()

    def allocatable(self, node: str) -> Resources | None:
        return self.room.nodes[node].allocatable if node in self.room.nodes else None

    def put(self, obj: Object) -> None:
        self._swap(obj.key, obj)

    def remove(self, key: Key) -> None:
        self._swap(key, None)

    def take_changes(self) -> Changes:
        changes, self.changes = self.changes, Changes()
        return changes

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

    def set_access(self, resource: ApiResource, namespace: str, *, watched: bool, forbidden: bool) -> None:
        """Where a kind is `watched`, an object that we lack does not exist. Where `forbidden`, we cannot tell."""
        scope = (*resource.id, namespace)
        if (scope in self._watched, scope in self._forbidden) != (watched, forbidden):
            (self._watched.add if watched else self._watched.discard)(scope)
            (self._forbidden.add if forbidden else self._forbidden.discard)(scope)
            self._outdate_all()

    def is_gone(self, key: Key) -> bool:
        return self.get(key) is None and not self._watched.isdisjoint({key[:3], (*key[:2], "")})

    def doubts(self, resource: ApiResource, namespace: str = "", name: str = "") -> list[Problem]:
        """Why we may not know all objects of a kind, or the one of that name."""
        found = [
            Problem(Reason.Unreadable, f"{key.kind} {key.name} cannot be read: {obj.message}", "Unknown")
            for key, obj in self.unreadable.items()
            if key[:3] == (*resource.id, namespace) and name in ("", key.name)
        ]
        if not self._forbidden.isdisjoint({(*resource.id, namespace), (*resource.id, "")}):
            found.append(Problem(Reason.IncompleteData, f"listing {resource.qualified_name} is forbidden", "Unknown"))
        return found

    def _swap(self, key: Key, new: Object | None) -> None:
        old = self.get(key)
        if old == new:
            return
        self.revision += 1
        if isinstance(old, Unreadable) or isinstance(new, Unreadable):
            self._swap_unreadable(key, old, new)
        if key.namespace and key.namespace not in self.namespaces:
            self.namespaces[key.namespace] = NamespaceState()
        if key[:2] in self.catalog.kinds or key[:2] == BOOKING.id:
            self._swap_member(key, old, new)
        else:
            self._swap_context(key, old, new)
        if key.namespace:
            self.changes.namespaces.add(key.namespace)
            state = self.namespaces[key.namespace]
            if not (state.tops or state.limit_ranges or state.quotas or state.live_pods):
                del self.namespaces[key.namespace]

    def _swap_unreadable(self, key: Key, old: Object | None, new: Object | None) -> None:
        self.unreadable.pop(key, None)
        if isinstance(new, Unreadable) and not new.finished:
            self.unreadable[key] = new
        for obj in (old, new):
            if isinstance(obj, Unreadable) and obj.node:
                self.changes.nodes.add(obj.node)
                self.changes.topics.add(ROOM)

    def _swap_member(self, key: Key, old: Object | None, new: Object | None) -> None:
        affected = {key: None, self.ownership.top(key): None}
        if old:
            self.ownership.remove(old)
            self._count(old, -1)
        if new:
            self.ownership.add(new)
            self._count(new, 1)
        affected[self.ownership.top(key)] = None
        if isinstance(old, Pod) or isinstance(new, Pod):
            self._follow_env(key, old, new)
            self.changes.pods[key] = None

        state = self.namespaces[key.namespace]
        for top in affected:
            is_top = self.ownership.is_top(top)
            if is_top != (top in state.tops):
                self.changes.workloads.update(self.names.update(top, exists=is_top), [top])
            if is_top:
                state.tops[top] = None
                self.changes.workloads.add(top)
            else:
                state.tops.pop(top, None)
        if not all(map(is_counted, state.quotas)):
            self.changes.topics.add(quota_usage(key.namespace))

    def _count(self, obj: Object, sign: int) -> None:
        if not isinstance(obj, Pod) or obj.finished:
            return
        held = resize.held(obj, self.settings.version)
        state = self.namespaces[obj.key.namespace]
        state.live_pods += sign
        state.live_reserved.add(held.reserved, sign)
        if obj.node:
            if obj.spec.host_ports:
                obj = replace(obj, spec=scheduler.with_known_ports(obj.spec, self.settings.version))
            (self.room.bind if sign > 0 else self.room.unbind)(obj, held)
            self.changes.nodes.add(obj.node)
            self.changes.topics.add(ROOM)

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

    def _swap_context(self, key: Key, old: Object | None, new: Object | None) -> None:
        if new:
            self._context[key] = new
        else:
            del self._context[key]
        kind = key[:2]
        if kind == NODE.id:
            self._swap_node(key.name, new)
        elif kind in (LIMIT_RANGE.id, QUOTA.id):
            self._swap_namespace_rule(key, old, new)
        elif kind == PRIORITY_CLASS.id:
            self._swap_priority_class(key, new)
        elif kind == NAMESPACE.id:
            self._outdate_namespace(key.name)
        else:
            self.changes.topics.add(key)

    def _swap_node(self, name: str, new: Object | None) -> None:
        had_nodes = bool(self.room.nodes)
        if isinstance(new, Node):
            self.room.put_node(new)
        elif name in self.room.nodes:
            self.room.remove_node(name)
        self.changes.nodes.add(name)
        self.changes.pods.update((key, None) for key, pod in self.room.load(name).pods.items() if pod.spec.field_refs)
        self.changes.topics.update((NODES, ROOM))
        if had_nodes != bool(self.room.nodes):
            self._outdate_all()

    def _swap_namespace_rule(self, key: Key, old: Object | None, new: Object | None) -> None:
        state = self.namespaces[key.namespace]
        others: list[Object] = [obj for obj in (*state.limit_ranges, *state.quotas) if obj.key != key]
        rules = sorted([*others, new] if new else others, key=lambda obj: obj.key)
        state.limit_ranges = tuple(obj for obj in rules if isinstance(obj, LimitRange))
        state.quotas = tuple(obj for obj in rules if isinstance(obj, Quota))
        if isinstance(old, Quota) and isinstance(new, Quota) and replace(old, used=new.used) == new:
            self.changes.topics.add(quota_usage(key.namespace))
        else:
            self._outdate_namespace(key.namespace)

    def _swap_priority_class(self, key: Key, new: Object | None) -> None:
        self._priority_classes.pop(key, None)
        if isinstance(new, PriorityClass) and new.global_default:
            self._priority_classes[key] = new
        _, default = min(((obj.value, obj.key.name) for obj in self._priority_classes.values()), default=(0, ""))
        if default != self.default_priority_class:
            self.default_priority_class = default
            self._outdate_all()

    def _outdate_namespace(self, name: str) -> None:
        self.changes.namespaces.add(name)
        self.changes.workloads.update(self.namespace(name).tops)

    def _outdate_all(self) -> None:
        self.revision += 1
        self.changes.nodes.update(self.room.nodes, (key.name for key in self.unreadable if key[:2] == NODE.id))
        for name in self.namespaces:
            self._outdate_namespace(name)
