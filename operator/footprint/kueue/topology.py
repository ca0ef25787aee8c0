"""Topology-aware scheduling: whether a flavor's nodes can hold a request's pods in the domains that it demands."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from footprint.core.model import NO_LABELS, Key, Labels, Pod, PodSpec, TopologyRequest
from footprint.core.model.kueue_versions import Change
from footprint.core.model.node_labels import HOSTNAME
from footprint.core.resources import Sum
from footprint.core.rules import scheduler
from footprint.core.state.changes import NODES
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.kueue import charges as kueue_charges
from footprint.kueue.flavors import Flavors, topology_groups
from footprint.kueue.holdings import held_on_nodes
from footprint.kueue.records import KueueWorkload, ResourceFlavor
from footprint.kueue.results import NoDomain, Obstacle, PodSetAssignment, TopologyMismatch
from footprint.scheduling import Demand, Placer

_MAX_DOMAINS_TRIED = 16  # for a group of pod sets, whose rooms depend on each other
_WORK_PER_NODE = 10
_SIMULATED_POD = Key("", "Pod", "", "")

_Changes = list[tuple[Pod, int]]  # pods to count on their nodes, or with a sign of -1 to stop counting


@dataclass(slots=True)
class _Domain:
    labels: Labels  # the one label that tells it from its siblings
    nodes: NodeSet
    room: int = 0  # in pods, and in whole slices
    children: list["_Domain"] = field(default_factory=list)

    def at(self, level: str) -> Iterator["_Domain"]:
        if level in self.labels:
            yield self
        else:
            for child in self.children:
                yield from child.at(level)


class TopologyNodes:
    """The nodes as Kueue counts them: as they are, or `emptied` of the Workloads that it has placed by topology."""

    def __init__(self, cluster: Cluster, flavors: Flavors, reserved: Sequence[KueueWorkload], *, emptied: bool) -> None:
        self._cluster, self._flavors, self._emptied = cluster, flavors, emptied
        self._reserved = reserved
        self._taken: dict[Key, _Changes] = {}  # by the Workloads that have started since
        self._gone: set[Key] = set()

    @cached_property
    def _holdings(self) -> dict[Key, tuple[list[Pod], list[Pod]]]:
        return {item.key: held_on_nodes(self._cluster, item) for item in self._reserved if item.has_topology}

    def misfit(self, pod_sets: Sequence[PodSetAssignment], without: Sequence[Key]) -> Obstacle | None:
        """Returns why the pods would not fit once those of the `without` Workloads had gone, or None if they fit."""
        result = self._place(pod_sets, without)
        return None if isinstance(result, tuple) else result

    def release(self, kueue_workload: Key) -> None:
        """Frees the room of a Workload that has ended, or been evicted."""
        self._gone.add(kueue_workload)

    def take(self, key: Key, pod_sets: Sequence[PodSetAssignment], without: Sequence[Key]) -> list[PodSetAssignment]:
        """Holds the pods' room for the Workload `key`, and adds to each pod set the domain that it got."""
        result = self._place(pod_sets, without)
        assert isinstance(result, tuple)
        domains, changes = result
        if changes:
            self._taken[key] = changes
        return [
            replace(item, domain=domains[index]) if index in domains else item for index, item in enumerate(pod_sets)
        ]

    def _place(
        self, pod_sets: Sequence[PodSetAssignment], without: Sequence[Key]
    ) -> tuple[dict[int, Labels], _Changes] | Obstacle:
        """The required domain of each pod set that has one, by index, and all the pods on their nodes."""
        domains: dict[int, Labels] = {}
        placed: _Changes = []
        if not (self._flavors.topologies and self._cluster.nodes):
            return domains, placed
        for indexes in topology_groups([item.pod_set for item in pod_sets]):
            group = [pod_sets[index] for index in indexes if pod_sets[index].count]
            flavors = self._flavors.with_topology({name for item in group for name in item.flavors.values()})
            if len(flavors) > 1:
                return TopologyMismatch(group[0].pod_set.name, flavors[0].key.name, "SeveralFlavors")
            if flavors and flavors[0].topology in self._flavors.topologies and not group[0].provisioned:
                result = self._place_group(group, flavors[0], [*self._changes(without), *placed])
                if isinstance(result, NoDomain):
                    return result
                domains |= dict.fromkeys(indexes, result[0])
                placed += result[1]
        return domains, placed

    def _changes(self, without: Sequence[Key]) -> Iterator[tuple[Pod, int]]:
        gone = self._gone.union(without)
        for key, (bound, unbound) in self._holdings.items():
            if self._emptied or key in gone:
                yield from ((pod, -1) for pod in bound)
            else:
                yield from ((pod, 1) for pod in unbound)
        yield from (change for key, changes in self._taken.items() if key not in gone for change in changes)

    def _place_group(
        self, group: list[PodSetAssignment], flavor: ResourceFlavor, changes: _Changes
    ) -> tuple[Labels, _Changes] | NoDomain:
        """Places the pod sets of one topology group.

        The largest pod set chooses the domain: the tightest that holds it, and the others beside it.
        """
        *leaders, workers = sorted(group, key=lambda item: item.count)
        request = workers.pod_set.topology or TopologyRequest()
        root = self._survey(workers, flavor, -1, changes)
        candidates = list(root.at(request.required)) if request.required else [root]
        fitting = sorted((item for item in candidates if item.room >= workers.count), key=lambda item: item.room)
        for domain in fitting[:_MAX_DOMAINS_TRIED]:
            if not leaders:
                return domain.labels, self._spread(workers, flavor, domain)
            for order in ([*leaders, workers], [workers, *leaders]):
                if (placed := self._in_turn(order, flavor, domain.nodes, changes)) is not None:
                    return domain.labels, placed
        count = sum(item.count for item in group)
        room = min(max((item.room for item in candidates), default=0), count - 1)
        return NoDomain(workers.pod_set.name, flavor.key.name, request.required, count, room)

    def _in_turn(
        self, order: list[PodSetAssignment], flavor: ResourceFlavor, among: NodeSet, changes: _Changes
    ) -> _Changes | None:
        placed: _Changes = []
        for item in order:
            domain = self._survey(item, flavor, among, changes + placed)
            if domain.room < item.count:
                return None
            placed += self._spread(item, flavor, domain)
        return placed

    def _survey(self, item: PodSetAssignment, flavor: ResourceFlavor, among: NodeSet, changes: _Changes) -> _Domain:
        """The flavor's domains, each with its room for the pod set."""
        nodes, levels = self._cluster.nodes, self._flavors.topologies[flavor.topology].levels
        among &= usable_nodes(self._cluster, flavor)
        for level in levels:
            among &= nodes.having(level)
        spec = kueue_charges.on_flavors(item.pod_set.spec, [flavor])
        self._cluster.effort.spend(_WORK_PER_NODE * among.bit_count() + len(changes))
        by_node = levels[-1] == HOSTNAME or self._cluster.settings.kueue.has(Change.TopologyByNode)
        rooms = self._room_on_each(spec, among, changes) if by_node else None
        slices = dict(item.pod_set.topology.slices) if item.pod_set.topology else {}

        def survey(labels: Labels, names: list[str], below: Sequence[str]) -> _Domain:
            domain = _Domain(labels, nodes.set_of(names))
            if below:
                parts: dict[str, list[str]] = {}
                for name in names:
                    parts.setdefault(nodes.known(name).labels[below[0]], []).append(name)
                domain.children = [survey(Labels({below[0]: key}), parts[key], below[1:]) for key in sorted(parts)]
                domain.room = sum(child.room for child in domain.children)
            else:
                domain.room = (
                    self._pooled_room(spec, names, changes) if rooms is None else sum(map(rooms.__getitem__, names))
                )
            for level in slices.keys() & labels.keys():
                domain.room -= domain.room % max(slices[level], 1)
            return domain

        return survey(NO_LABELS, list(nodes.names(among) if rooms is None else rooms), levels)

    def _room_on_each(self, spec: PodSpec, among: NodeSet, changes: _Changes) -> Mapping[str, int]:
        cycle = Placer(self._cluster).prepare(Demand(Pod(key=_SIMULATED_POD, spec=spec), 1, among))
        for pod, sign in changes:
            cycle.count(pod, sign)
        return {node: cycle.room(node) for node in self._cluster.nodes.names(cycle.feasible(among))}

    def _pooled_room(self, spec: PodSpec, names: list[str], changes: _Changes) -> int:
        """Returns how many pods fit in a domain of several nodes.

        Before 0.20, Kueue adds up the nodes of a lowest level that is not the node, and heeds no taint or selector.
        """
        free, members = Sum(), set(names)
        for name in names:
            free.add(self._cluster.nodes.known(name).allocatable)
            free.add(self._cluster.loads.on(name).reserved, -1)
        for pod, sign in changes:
            if pod.node in members:
                free.add(scheduler.need_of(pod.spec), -sign * pod.copies)
        return max(min(free.get(name, 0) // need for name, need in scheduler.need_of(spec).items()), 0)

    def _spread(self, item: PodSetAssignment, flavor: ResourceFlavor, domain: _Domain) -> _Changes:
        request = item.pod_set.topology or TopologyRequest()
        if request.preferred:
            levels = self._flavors.topologies[flavor.topology].levels
            wider = levels[levels.index(request.preferred) :: -1]
            tightest = (_tightest(list(domain.at(level)), item.count) for level in wider)
            domain = next(filter(None, tightest), domain)
        shares = _shares(domain, item.count, fullest_first=not (request.required or request.preferred))
        first, spec = self._cluster.nodes.first, item.pod_set.spec
        return [(Pod(key=_SIMULATED_POD, spec=spec, node=first(leaf.nodes), copies=count), 1) for leaf, count in shares]


def usable_nodes(cluster: Cluster, flavor: ResourceFlavor) -> NodeSet:
    """The flavor's nodes that are Ready and not cordoned. Kueue counts no others, whatever the pods tolerate."""
    nodes = cluster.nodes
    return nodes.with_labels(flavor.labels) & cluster.cached(_usable, lambda: nodes.set_of(_usable(cluster)))


def _usable(cluster: Cluster) -> Iterator[str]:
    cluster.tracker.read(NODES)
    return (name for name in cluster.nodes if cluster.nodes.known(name).state == "Ready")


def _tightest(domains: list[_Domain], count: int) -> _Domain | None:
    return min((domain for domain in domains if domain.room >= count), key=lambda domain: domain.room, default=None)


def _shares(domain: _Domain, count: int, *, fullest_first: bool) -> Iterator[tuple[_Domain, int]]:
    """Divides pods among the lowest domains: over as few as will do, or else filling the fullest first."""
    if not domain.children:
        yield domain, count
    rest = sorted(
        (child for child in domain.children if child.room), key=lambda child: child.room, reverse=not fullest_first
    )
    while count and rest:
        child = (_tightest(rest, count) if rest[0].room >= count else None) or rest[0]
        rest.remove(child)
        share = min(child.room, count)
        yield from _shares(child, share, fullest_first=fullest_first)
        count -= share
