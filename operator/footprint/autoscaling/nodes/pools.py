"""The nodes that each node pool could add for a pod, and how far its limits let it grow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from footprint.autoscaling.nodes import karpenter
from footprint.autoscaling.nodes.karpenter import Rules
from footprint.autoscaling.nodes.new_nodes import NodeTemplate, template_of
from footprint.autoscaling.nodes.reader import DEFAULT_POD_SLOTS
from footprint.autoscaling.nodes.records import NODE_POOL, NODES, NodePool
from footprint.core.model import Key, Labels, Node, Pod, Requirement
from footprint.core.model.kind import NODE
from footprint.core.model.node_labels import INSTANCE_TYPE, ZONE
from footprint.core.quantity import MILLI, UNIT
from footprint.core.resources import CPU, EPHEMERAL_STORAGE, MEMORY, Resources, gpus, is_gpu, total
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.scheduling.filter import UNLIMITED

_GIB = UNIT << 30
# What any provider is assumed to offer: to a pool that may take any instance type, and to one that names its types.
_ORDINARY = DEFAULT_POD_SLOTS + {CPU: 64 * UNIT, MEMORY: 256 * _GIB, EPHEMERAL_STORAGE: 20 * _GIB}
_SMALL = _ORDINARY.at_most({CPU: 8 * UNIT, MEMORY: 32 * _GIB})
_KEPT_BACK = {CPU: MILLI, MEMORY: UNIT << 20}  # at least, for the system: pods never get a whole instance
_USUAL_LABELS = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
_OF_A_ZONE = ("/region", "/zone-id")
_MAX_SIZES = 4  # tried in one pool
_MAX_ZONES = 8
_MAX_TERMS = 4  # of a pod's node affinity


def pools_of(cluster: Cluster) -> list[NodePool]:
    """Returns the node pools, in the order in which they are tried.

    A pool in the config file stands in for Karpenter's of the same name.
    """
    pools = {pool.key.name: pool for pool in (*cluster.objects(NodePool, NODE_POOL), *cluster.settings.node_pools)}
    return sorted(pools.values(), key=lambda pool: (-pool.weight, pool.key.name))


def by_size(nodes: Iterable[Node]) -> list[list[Node]]:
    """One node of each size in each zone, the largest size first. Machines of one type differ a little in memory."""
    sizes: defaultdict[tuple[int, int, int], dict[str, Node]] = defaultdict(dict)
    for node in sorted(nodes, key=lambda node: (node.allocatable.get(MEMORY, 0), node.key.name)):
        size = gpus(node.allocatable), node.allocatable.get(CPU, 0), round(node.allocatable.get(MEMORY, 0) / _GIB)
        sizes[size].setdefault(node.labels.get(ZONE, ""), node)
    return [[node for _, node in sorted(sizes[size].items())] for size in sorted(sizes, reverse=True)]


class _Members(NamedTuple):
    capacity: Resources  # of them all, with their number as `nodes`
    models: list[list[Node]]  # as `by_size` gives them


class PoolSupply:
    """The supply of new nodes from the cluster's pools.

    It goes by the nodes that the cluster has when it is made, so they can be removed afterwards.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self.pools = cluster, pools_of(cluster)
        self._members = {pool.key: _members_of(cluster, pool) for pool in self.pools}
        self._of_zone, self._of_type = _first_of_each(cluster, ZONE), _first_of_each(cluster, INSTANCE_TYPE)
        self._used = {pool.key: self._members[pool.key].capacity.at_least(pool.used) for pool in self.pools}

    def offers(self, pod: Pod) -> Iterator[Sequence[NodeTemplate]]:
        """Yields the nodes that the pools could add for a pod.

        Sizes that are known come before those that are assumed, and doubtful ones come last.
        """
        active = [pool for pool in self.pools if not pool.inactive]
        doubtful = []
        for pool in active:
            yield from self.known_sizes(pool)
            for templates in self._to_order(pool, pod) if pool.chooses_sizes else ():
                if templates[0].doubtful:
                    doubtful.append(templates)
                else:
                    yield templates
        yield from doubtful

    def known_sizes(self, pool: NodePool) -> list[list[NodeTemplate]]:
        """What the config file says that the pool's nodes are, or else the nodes that it has."""
        models = self._members[pool.key].models
        if pool.chooses_sizes:
            allowed = ([node for node in nodes if _still_allows(pool, node)] for nodes in models)
            return [[self._like(pool, node) for node in nodes] for nodes in filter(None, allowed)][:_MAX_SIZES]
        rules = karpenter.rules_of(pool)
        if pool.allocatable:
            return [self._in_each_zone(pool, rules, pool.allocatable)]
        if ZONE in rules:
            return [self._in_each_zone(pool, rules, nodes[0].allocatable) for nodes in models[:_MAX_SIZES]]
        return [[self._like(pool, node) for node in nodes] for nodes in models[:_MAX_SIZES]]

    def may_reach_other_zones(self, pool: NodePool) -> bool:
        """Whether a pool may have zones in which the cluster has no node yet. Its NodeClass would say."""
        return pool.chooses_sizes and not any(rule.key == ZONE and rule.operator == "In" for rule in pool.requirements)

    def room_for(self, template: NodeTemplate) -> int:
        return min(self._rooms(template).values(), default=UNLIMITED)

    def exhausted_limit(self, template: NodeTemplate) -> str:
        """The resource whose limit leaves the least room for such nodes."""
        rooms = self._rooms(template)
        return min(sorted(rooms), key=rooms.__getitem__)

    def take(self, template: NodeTemplate, count: int) -> None:
        assert template.pool is not None
        self._used[template.pool.key] += _charge(template) * count

    def _rooms(self, template: NodeTemplate) -> dict[str, int]:
        assert template.pool is not None
        left, size = self._left(template.pool), _charge(template)
        return {name: left[name] // size[name] for name in left if size.get(name, 0) > 0}

    def _left(self, pool: NodePool) -> Resources:
        used = self._used[pool.key]
        return Resources({name: max(limit - used.get(name, 0), 0) for name, limit in pool.limits.items()})

    def _like(self, pool: NodePool, model: Node) -> NodeTemplate:
        return NodeTemplate(_with_taints(template_of(model).node, pool), pool)

    def _to_order(self, pool: NodePool, pod: Pod) -> Iterator[list[NodeTemplate]]:
        """The nodes that Karpenter could choose to suit the pod: first within what is left of the pool's limits."""
        need = scheduler.need_of(pod.spec, self._cluster.settings.ignored_resources)
        for rules in islice(karpenter.alternatives(pool, pod.spec.placement), _MAX_TERMS):
            types = karpenter.named_types(rules)
            seen = {name: node for name in types if (node := self._of_type.get(name))}
            for name, node in islice(seen.items(), _MAX_SIZES):
                of_type = rules | {INSTANCE_TYPE: [Requirement(INSTANCE_TYPE, "In", (name,))]}
                yield self._in_each_zone(pool, of_type, node.allocatable)
            if types and len(seen) == len(types):
                continue
            size, doubtful = self._assumed_size(pool, rules, need)
            sizes = karpenter.known_sizes(rules)
            left = karpenter.rounded_down(self._left(pool).only(size.__contains__), sizes)
            for allocatable in dict.fromkeys((size.at_most(left), size)):
                templates = self._in_each_zone(pool, rules, allocatable)
                yield [template._replace(is_assumed=True, sizes=sizes, doubtful=doubtful) for template in templates]

    def _assumed_size(self, pool: NodePool, rules: Rules, need: Resources) -> tuple[Resources, tuple[str, ...]]:
        """The largest node that the pool is taken to make, stretched where a pod needs more, and what was stretched."""
        size, bounds = _SMALL if karpenter.named_types(rules) else _ORDINARY, karpenter.largest_size(rules)
        for nodes in self._members[pool.key].models:
            size = size.at_least(nodes[0].allocatable)
        devices = {*pool.limits, *(taint.key for taint in pool.taints or ())} - _ORDINARY.keys()
        size = size.at_least(dict.fromkeys(devices & need.keys(), 8 * UNIT))
        bounds |= {name: bounds[karpenter.GPUS] for name in filter(is_gpu, need) if karpenter.GPUS in bounds}
        if karpenter.GPUS not in bounds and karpenter.asks_for_gpus(rules):
            size = size.at_least(dict.fromkeys(filter(is_gpu, need), 8 * UNIT))
        doubtful = tuple(name for name in sorted(need) if name not in bounds and need[name] > size.get(name, 0))
        roomy = need.only(_ORDINARY.__contains__) * 2  # the DaemonSets need room too
        bounds |= {name: max(bounds[name] - least, 0) for name, least in _KEPT_BACK.items() if name in bounds}
        size = Resources(size.at_least(need).at_least(roomy) | bounds)
        return size.only(lambda name: name in _ORDINARY or name in need), doubtful

    def _in_each_zone(self, pool: NodePool, rules: Rules, allocatable: Resources) -> list[NodeTemplate]:
        models = self._members[pool.key].models
        model = template_of(models[0][0]).node if models and not pool.chooses_sizes else None
        zones = [node.labels[ZONE] for nodes in models for node in nodes if ZONE in node.labels]
        labels = _USUAL_LABELS | (model.labels if model else {})
        for key, found in rules.items():
            value = next(iter(karpenter.allowed_values(found, [labels[key]] if key in labels else [])), None)
            labels = {name: text for name, text in (labels | {key: value}).items() if text is not None}
        known = sorted(self._of_zone if pool.chooses_sizes or not zones else set(zones))
        node = Node(
            key=model.key if model else Key(*NODE.id, "", f"{pool.key.name}+"),
            labels=Labels(labels),
            taints=model.taints if model else (),
            allocatable=allocatable,
            capacity=allocatable,
        )
        templates = []
        for zone in karpenter.allowed_values(rules.get(ZONE, ()), known)[:_MAX_ZONES] or [None]:
            place = _labels_of_zone(zone, self._of_zone.get(zone)) if zone else {}
            in_zone = replace(node, labels=Labels(labels | place))
            templates.append(NodeTemplate(_with_taints(in_zone, pool), pool))
        return templates


def _first_of_each(cluster: Cluster, label: str) -> dict[str, Node]:
    """One node for each value of a label."""

    def find() -> dict[str, Node]:
        domains = sorted(cluster.nodes.domains(label).items())
        nodes = _read(cluster, [cluster.nodes.first(members) for _, members in domains])
        return {node.labels[label]: node for node in nodes}

    return cluster.cached(("a node of each", label), find)


def _read(cluster: Cluster, names: Iterable[str]) -> list[Node]:
    """Returns nodes by name, without recording a read of each.

    The caller has recorded one read of all nodes instead.
    """
    with cluster.tracker.recording() as topics:
        nodes = [cluster.nodes[name] for name in names]
        topics.clear()
    return nodes


def _labels_of_zone(zone: str, node: Node | None) -> dict[str, str]:
    """Returns a zone's label, with the related labels of one of its nodes: region, and drivers' names for the zone."""
    labels = node.labels.items() if node else ()
    return {key: value for key, value in labels if value == zone or key.endswith(_OF_A_ZONE)} | {ZONE: zone}


def _members_of(cluster: Cluster, pool: NodePool) -> _Members:
    def find() -> _Members:
        matching = cluster.nodes.matching(
            tuple(Requirement(key, "In", (value,)) for key, value in pool.members.items())
        )
        nodes = _read(cluster, cluster.nodes.names(matching))
        return _Members(total(map(_capacity, nodes)), by_size(nodes))

    return cluster.cached(("members of a pool", pool.members), find)


def _still_allows(pool: NodePool, node: Node) -> bool:
    """Whether a node meets its pool's requirements. One from before they changed may not."""
    return all(
        scheduler.satisfies(node.labels[rule.key], rule) for rule in pool.requirements if rule.key in node.labels
    )


def _with_taints(node: Node, pool: NodePool) -> Node:
    return node if pool.taints is None else replace(node, taints=pool.taints)


def _charge(template: NodeTemplate) -> Resources:
    """What a new node takes of its pool's limits."""
    return karpenter.rounded_up(_capacity(template.node), template.sizes)


def _capacity(node: Node) -> Resources:
    return node.allocatable.at_least(node.capacity) + {NODES: UNIT}
