"""Adds simulated nodes, each with the pods that every such node runs."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from footprint.admission.records import LIMIT_RANGE, LimitRange
from footprint.autoscaling.nodes.instance_types import InstanceType
from footprint.autoscaling.nodes.records import NodePool
from footprint.core.model import Key, Labels, Node, Owner, Pod, Taint
from footprint.core.model.node_labels import HOSTNAME
from footprint.core.state.changes import room_on
from footprint.core.state.cluster import Cluster
from footprint.devices.index import DeviceIndex
from footprint.devices.records import NodeSelection, ResourceSlice
from footprint.scheduling import Demand, Placer
from footprint.scheduling.placer import DoubtfulNodes
from footprint.storage.records import CSI_NODE
from footprint.workloads.demands import next_pod
from footprint.workloads.grouping import view_of

DAEMON_SET = ("apps", "DaemonSet")

# Taints that tell of one node's state, and that a new node like it would not have.
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "cloud.google.com/impending-node-termination",
    "NodeWithImpairedVolumes",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    *(f"{kind}-taint.cluster-autoscaler.kubernetes.io/" for kind in ("startup", "status", "ignore")),
    "karpenter.sh/disrupted",
    "karpenter.sh/unregistered",
)


class NodeTemplate(NamedTuple):
    """What a new node would be. A `node` of the cluster brings its static pods, devices and volume limits."""

    node: Node
    pool: NodePool | None = None
    is_assumed: bool = False  # no node of this size was seen
    sizes: tuple[InstanceType, ...] = ()  # once its pods are known, it becomes the first of these that holds them
    doubtful: str = ""  # a clause that says on what it depends whether the pool makes such a node


def template_of(node: Node, pool: NodePool | None = None) -> NodeTemplate:
    taints, soft = lasting_taints(node.taints), lasting_taints(node.soft_taints)
    fresh = replace(node, taints=taints, soft_taints=soft, lacks_cordon_taint=False, terminating=False, ready=True)
    return NodeTemplate(fresh, pool)


def lasting_taints(taints: tuple[Taint, ...]) -> tuple[Taint, ...]:
    return tuple(taint for taint in taints if not taint.key.startswith(_PASSING_TAINTS))


def is_tied_to_node(pod: Pod) -> bool:
    """Whether a pod is a static one or a DaemonSet's, which comes and goes with its node."""
    return pod.static or (pod.owner is not None and pod.owner.key[:2] == DAEMON_SET)


class NodeMaker:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._serials = cluster, count(1)
        self._daemon_pods = daemon_pods(cluster)

    def add(self, template: NodeTemplate) -> str:
        """Adds a node with its DaemonSets' pods, and returns its name, which no real node can have."""
        name = self.add_without_daemons(template)
        self.start_daemons(name)
        return name

    def add_without_daemons(self, template: NodeTemplate) -> str:
        cluster, model = self._cluster, template.node
        names = (f"{model.key.name}+{serial}" for serial in self._serials)
        name = next(name for name in names if not cluster.nodes.bit(name))
        own = {model.key.name, model.labels.get(HOSTNAME)} if cluster.nodes.bit(model.key.name) else ()
        labels = {key: name if value in own else value for key, value in model.labels.items()} | {HOSTNAME: name}
        cluster.put(replace(model, key=model.key._replace(name=name), labels=Labels(labels), uid=""))
        if csi_node := cluster.get(Key(*CSI_NODE.id, "", model.key.name)):
            cluster.put(replace(csi_node, key=csi_node.key._replace(name=name)))
        for item in _own_slices(cluster, model.key.name):
            key = item.key._replace(name=f"{item.key.name}+{name}")
            cluster.put(replace(item, key=key, pool=f"{item.pool}+{name}", nodes=NodeSelection(name), owner=None))
        cluster.tracker.read(room_on(model.key.name))
        for pod in list(cluster.loads.on(model.key.name).pods.values()):
            has_template = pod.owner is not None and cluster.get(pod.owner.key) is not None
            if is_tied_to_node(pod) and not has_template and not pod.terminating:
                cluster.assume(replace(pod, key=pod.key._replace(name=cluster.new_name()), node=name))
        return name

    def start_daemons(self, node: str) -> None:
        """Gives a new node a pod of each DaemonSet that it suits, before any other pod can take the room."""
        cluster = self._cluster
        for pod in self._daemon_pods:
            if Placer(cluster, doubtful=DoubtfulNodes.USE).feasible(Demand(pod, 1, cluster.nodes.bit(node))):
                cluster.put(replace(pod, key=pod.key._replace(name=cluster.new_name()), node=node, accepted=True))


def _own_slices(cluster: Cluster, node: str) -> list[ResourceSlice]:
    """The ResourceSlices of the devices that are in a node, and not only within its reach."""
    inventory = cluster.index(DeviceIndex).inventory
    devices = (
        inventory.reachable(node, cluster.settings.version).devices if inventory and cluster.nodes.bit(node) else ()
    )
    pools = {(item.slice.driver, item.slice.pool): item.slice for item in devices}
    # A pool may keep its counters in a slice that has no devices.
    slices = (item for one in pools.values() for item in inventory.pool_of(one))
    return [item for item in slices if item.nodes == NodeSelection(node)]


def daemon_pods(cluster: Cluster) -> list[Pod]:
    """The next pod of each DaemonSet."""
    return cluster.cached("the next pod of each DaemonSet", lambda: list(_daemon_pods(cluster)))


def _daemon_pods(cluster: Cluster) -> Iterator[Pod]:
    for daemon_set in cluster.daemon_sets():
        # Records the read, since a LimitRange by itself outdates only the workloads of its own namespace.
        cluster.objects(LimitRange, LIMIT_RANGE, daemon_set.key.namespace)
        view = view_of(cluster, cluster.ownership.top(daemon_set.key))
        for group in view.groups if view else ():
            if group.workload == daemon_set:
                owner = Owner(daemon_set.key, daemon_set.api_version, daemon_set.uid)
                yield replace(next_pod(cluster, group), owner=owner)
