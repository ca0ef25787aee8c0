"""The nodes that the node pools could add for a pod, and how far their limits let them grow."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from footprint.autoscaling.nodes import karpenter
from footprint.autoscaling.nodes.instance_types import Evidence, InstanceType
from footprint.autoscaling.nodes.karpenter import DeadEnd, NoNode, Provisioner, Term
from footprint.autoscaling.nodes.label_rules import allow_all, by_label, labels_meeting, listed_values
from footprint.autoscaling.nodes.members import charge_of, labels_of_zone, members_of, one_of_each
from footprint.autoscaling.nodes.new_nodes import NodeTemplate, lasting_taints, template_of
from footprint.autoscaling.nodes.providers import ARCH, OS
from footprint.autoscaling.nodes.records import NODE_POOL, NODES, NodePool
from footprint.core.model import NO_LABELS, Key, Labels, Node, Pod
from footprint.core.model.kind import NODE
from footprint.core.model.node_labels import ZONE
from footprint.core.quantity import MILLI
from footprint.core.resources import CPU, Resources
from footprint.core.state.cluster import Cluster
from footprint.scheduling.filter import UNLIMITED
from footprint.scheduling.priority import priority_of

_USUAL_LABELS = {OS: "linux", ARCH: "amd64"}
_KUBE_PROXY = Resources({CPU: 100 * MILLI})
_EXPENDABLE_BELOW = -10  # Cluster Autoscaler's default priority cutoff


def pools_of(cluster: Cluster) -> list[NodePool]:
    """Returns the node pools, in the order in which they are tried.

    Of Karpenter's pools of equal weight, the name that is later in the alphabet comes first. A pool in the config file
    stands in for Karpenter's of the same name.
    """
    configured = {pool.key.name: pool for pool in cluster.settings.node_pools}
    own = sorted(cluster.objects(NodePool, NODE_POOL), key=lambda pool: (pool.weight, pool.key.name), reverse=True)
    return [configured.pop(pool.key.name, pool) for pool in own] + list(configured.values())


class PoolSupply:
    """The supply of new nodes from the cluster's pools.

    It goes by the nodes that the cluster has when it is made, so they can be removed afterwards.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self.pools = cluster, pools_of(cluster)
        self._members = {pool.key: members_of(cluster, pool) for pool in self.pools}
        self._of_zone = one_of_each(cluster, ZONE)
        self._used = {pool.key: self._members[pool.key].capacity.at_least(pool.used) for pool in self.pools}
        self._provisioners = {
            pool.key: Provisioner(cluster, pool) for pool in self.pools if pool.chooses_sizes and not pool.inactive
        }
        self._obstacles: dict[tuple[Key, Pod], str] = {}

    def offers(self, pod: Pod) -> Iterator[Sequence[NodeTemplate]]:
        """Yields the nodes that the pools could add for a pod, in the autoscaler's order. Doubtful ones come last."""
        doubtful = []
        for pool, wanted, volumes in self._attempts(pod):
            try:
                for templates in self._offers_of(pool, pod, wanted, volumes):
                    if templates[0].doubtful:
                        doubtful.append(templates)
                    else:
                        yield templates
            except NoNode as obstacle:
                self._obstacles[pool.key, pod] = str(obstacle)
                if isinstance(obstacle, DeadEnd):
                    break
        yield from doubtful

    def _attempts(self, pod: Pod) -> Iterator[tuple[NodePool, Term, Term]]:
        """Every pool is tried before the pod gives up a wish. A `PreferNoSchedule` taint is the last that it heeds."""
        placement, active = pod.spec.placement, [pool for pool in self.pools if not pool.inactive]
        shunned = [
            pool for pool in active if not all(karpenter.tolerates(placement, each) for each in pool.soft_taints)
        ]
        liked, attempts = [pool for pool in active if pool not in shunned], karpenter.attempts(placement)
        for index, (wanted, pools) in enumerate([*((each, liked) for each in attempts), (attempts[-1], shunned)]):
            for pool in pools:
                if pool.chooses_sizes:
                    yield from ((pool, wanted, volumes) for volumes in karpenter.volume_terms(self._cluster, pod))
                elif not index:
                    yield pool, (), ()

    def _offers_of(self, pool: NodePool, pod: Pod, wanted: Term, volumes: Term) -> Iterator[Sequence[NodeTemplate]]:
        if pool.chooses_sizes:
            return self._provisioners[pool.key].offers(pod, wanted, volumes, self._left(pool))
        is_karpenters = self._cluster.find(NodePool, NODE_POOL, pool.key.name) is not None
        if not is_karpenters and (priority_of(self._cluster, pod.spec).value or 0) < _EXPENDABLE_BELOW:
            raise NoNode(f"adds no node for a pod whose priority is below {_EXPENDABLE_BELOW}")
        if not (sizes := self.known_sizes(pool)):
            raise NoNode("has no node to take a size from, and the config file gives no allocatable")
        if is_karpenters or self._used[pool.key].get(NODES):
            return iter(sizes)
        (templates,) = sizes
        doubt = "if the pod fits although Cluster Autoscaler keeps 0.1 cpu of a pool's first node for kube-proxy"
        return iter([list(map(_beside_kube_proxy, templates)), [each._replace(doubtful=doubt) for each in templates]])

    def empty_domains(self, pod: Pod) -> list[Node]:
        growing = [each for each in self._provisioners.values() if each.pool.replicas is None]
        return karpenter.empty_domains(growing, pod.spec.placement)

    def obstacle(self, pool: NodePool, pod: Pod) -> str:
        """Why a pool has offered no node for a pod."""
        return pool.inactive or self._obstacles.get((pool.key, pod), "is not tried for it")

    def known_sizes(self, pool: NodePool) -> list[list[NodeTemplate]]:
        """What the config file says that the pool's nodes are, or else the nodes that it has."""
        models, rules = self._members[pool.key].models, by_label(pool.requirements)
        if pool.allocatable:
            return [self._in_each_zone(pool, pool.allocatable)]
        if ZONE in rules and not pool.chooses_sizes:
            return [self._in_each_zone(pool, nodes[0].allocatable) for nodes in models]
        # A node from before its pool's requirements changed may not meet them.
        allowed = ([node for node in nodes if allow_all(rules, node.labels)] for nodes in models)
        return [[_in_pool(template_of(node).node, pool) for node in nodes] for nodes in allowed if nodes]

    def may_reach_other_zones(self, pool: NodePool) -> bool:
        return pool.key in self._provisioners and self._provisioners[pool.key].may_have_other_zones

    def room_for(self, template: NodeTemplate) -> int:
        return min(self._rooms(template).values(), default=UNLIMITED)

    def exhausted_limit(self, template: NodeTemplate) -> str:
        """The resource whose limit leaves the least room for such nodes."""
        rooms = self._rooms(template)
        return min(sorted(rooms), key=rooms.__getitem__)

    def take(self, template: NodeTemplate, count: int) -> None:
        assert template.pool is not None
        self._used[template.pool.key] += charge_of(template.node) * count

    def _rooms(self, template: NodeTemplate) -> dict[str, int]:
        assert template.pool is not None
        left, size = self._left(template.pool), charge_of(template.node)
        return {name: left[name] // size[name] for name in left if size.get(name, 0) > 0}

    def _left(self, pool: NodePool) -> Resources:
        used = self._used[pool.key]
        return Resources({name: max(limit - used.get(name, 0), 0) for name, limit in pool.limits.items()})

    def _in_each_zone(self, pool: NodePool, allocatable: Resources) -> list[NodeTemplate]:
        """The nodes of a pool in the config file, which are like those that it has as far as the file does not say."""
        models, rules = self._members[pool.key].models, by_label(pool.requirements)
        model = template_of(models[0][0]).node if models else None
        labels = labels_meeting(rules, _USUAL_LABELS | (model.labels if model else {}))
        in_use = sorted({node.labels[ZONE] for nodes in models for node in nodes if ZONE in node.labels})
        zones = listed_values(rules, ZONE) or in_use or self._of_zone
        node = replace(model, allocatable=allocatable, capacity=allocatable) if model else None
        node = node or Node(
            key=Key(*NODE.id, "", f"{pool.key.name}+"),
            labels=Labels(),
            taints=(),
            allocatable=allocatable,
            capacity=allocatable,
        )
        places = [labels_of_zone(zone, self._of_zone.get(zone)) for zone in zones] or [{}]
        return [_in_pool(replace(node, labels=Labels(labels | place)), pool) for place in places]


def _beside_kube_proxy(template: NodeTemplate) -> NodeTemplate:
    """A pool's first node as most of Cluster Autoscaler's providers plan it. It comes with its full size."""
    node = template.node
    real = InstanceType(NO_LABELS, node.capacity, node.allocatable, Evidence.SEEN)
    return template._replace(node=replace(node, allocatable=node.allocatable - _KUBE_PROXY), sizes=(real,))


def _in_pool(node: Node, pool: NodePool) -> NodeTemplate:
    return NodeTemplate(node if pool.taints is None else replace(node, taints=lasting_taints(pool.taints)), pool)
