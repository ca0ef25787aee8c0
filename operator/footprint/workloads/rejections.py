"""Puts into words why a node is ruled out.

A subject registers the words for its own filters with `phrase`, `cause` and `doubt_problems`. A test fails for a
rejection that has none, and mypy for one that is registered but has no case.
"""

from functools import singledispatch

from footprint.api.reasons import Problem, Reason
from footprint.core.model.context import CORDON
from footprint.core.resources import PODS
from footprint.core.state.cluster import Cluster
from footprint.core.state.nodes import union
from footprint.scheduling import Demand, Stall
from footprint.scheduling.filter import Doubt, Rejection, Unmodelled, Unseen
from footprint.scheduling.filters.anti_affinity import Avoided, Repelled
from footprint.scheduling.filters.declared_features import FeatureMissing
from footprint.scheduling.filters.host_ports import PortInUse
from footprint.scheduling.filters.node_affinity import LabelMissing, NodeAffinityUnmet, OtherNodeNamed
from footprint.scheduling.filters.pod_affinity import AffinityKeyMissing, NoPartner
from footprint.scheduling.filters.resources import Insufficient, TooSmall
from footprint.scheduling.filters.taints import Tainted
from footprint.scheduling.filters.topology_spread import Skewed, SpreadKeyMissing
from footprint.scheduling.filters.unknowns import OtherNamespacesUnseen, UnreadablePods
from footprint.scheduling.placer import Nominated
from footprint.storage.filter import NoVolume, OutOfReach
from footprint.storage.records import STORAGE_CLASS
from footprint.workloads.gaps import doubts_about

_SchedulingRejection = (
    OtherNodeNamed
    | LabelMissing
    | NodeAffinityUnmet
    | Tainted
    | FeatureMissing
    | TooSmall
    | Insufficient
    | PortInUse
    | SpreadKeyMissing
    | AffinityKeyMissing
    | Skewed
    | NoPartner
    | Avoided
    | Repelled
    | Nominated
)
_DOMAINS = {
    "kubernetes.io/hostname": "node",
    "topology.kubernetes.io/zone": "zone",
    "topology.kubernetes.io/region": "region",
}


def _domain(key: str) -> str:
    """What people call one domain of a topology key."""
    return _DOMAINS.get(key) or key.rpartition("/")[2] or "domain"


def _ports(rejection: PortInUse) -> str:
    first, *others = sorted(rejection.ports)
    return f"host port {first}" + (f" or {others[0]}" if len(others) == 1 else " or another" if others else "")


@singledispatch
def phrase(rejection: Rejection) -> str:
    """A few words on why one node is ruled out, for a table or a list."""
    raise NotImplementedError(type(rejection))


@phrase.register
def _phrase(rejection: _SchedulingRejection) -> str:
    match rejection:
        case OtherNodeNamed(name):
            return f"nodeName is {name}"
        case LabelMissing(key, value):
            return f"no label {key}={value}"
        case NodeAffinityUnmet():
            return "node affinity not met"
        case Tainted(taint):
            return (
                "cordoned" if taint == CORDON else f"taint {taint.key}{taint.value and '='}{taint.value}:{taint.effect}"
            )
        case FeatureMissing(feature):
            return f"its kubelet does not declare the feature {feature}"
        case TooSmall(resource) | Insufficient(resource):
            amount = "no pod slot" if resource == PODS else f"too little {resource}"
            return f"{amount} {'allocatable' if rejection.lasting else 'free'}"
        case PortInUse():
            return f"{_ports(rejection)} is in use"
        case SpreadKeyMissing():
            return f"no label {rejection.topology_key} to spread by"
        case AffinityKeyMissing():
            return f"no label {rejection.topology_key} for its pod affinity"
        case Skewed():
            return f"topology spread by {_domain(rejection.topology_key)}"
        case NoPartner():
            return f"pod affinity: no pod that it selects is in the {_domain(rejection.topology_key)}"
        case Avoided(selects_itself):
            domain = _domain(rejection.topology_key)
            return f"anti-affinity: {f'one pod a {domain}' if selects_itself else f'a pod to avoid is in the {domain}'}"
        case Repelled():
            return "another pod's anti-affinity"
        case Nominated():
            return "held for a pod that has preempted others"


@singledispatch
def cause(rejection: Rejection, cluster: Cluster, demand: Demand, stall: Stall, pods: int) -> str:
    """Says in a sentence why the nodes that have room are ruled out. `pods` is how many the workload wants at once."""
    domain = _domain(rejection.topology_key)
    match rejection:
        case Avoided(selects_itself=True):
            rule = f"its anti-affinity allows one pod a {domain}"
            if volume := confining_volume(stall):
                return f"{rule}, and every {domain} that can give it its volume {volume} has one"
            domains = _count_domains(cluster, rejection.topology_key, stall)
            if domains < pods:
                supply = f"is 1 {domain}" if domains == 1 else f"are {domains} {domain}s"
                return f"{rule}, and there {supply} for {pods} pods"
            return f"{rule}, and every {domain} with room has one"
        case Avoided():
            return f"its anti-affinity avoids a pod in every {domain} that has room"
        case Repelled():
            return "the anti-affinity of other pods keeps it off every node that has room"
        case NoPartner(anywhere):
            where = f"none is in a {domain} that has room" if anywhere else "no such pod is running"
            return f"its pod affinity needs another pod in the same {domain}, and {where}"
        case Skewed():
            return _skew(rejection, cluster, stall)
        case PortInUse():
            return f"{_ports(rejection)} allows one pod a node, and is in use on every node that has room"
        case Nominated():
            return "the room is held for pods that have preempted others"
        case SpreadKeyMissing() | AffinityKeyMissing():
            rule = "topology spread" if isinstance(rejection, SpreadKeyMissing) else "pod affinity"
            return f"its {rule} goes by the label {rejection.topology_key}, which no node that accepts the pod has"
    return phrase(rejection)


def confining_volume(stall: Stall) -> str:
    """The name of a volume that keeps the pod off some nodes, or an empty string."""
    volumes = (item.volume for item in stall.rejections if isinstance(item, OutOfReach | NoVolume))
    return next((volume.claim or volume.name for volume in volumes), "")


def _count_domains(cluster: Cluster, key: str, stall: Stall) -> int:
    if cluster.nodes.is_per_node(key):
        return (cluster.nodes.having(key) & stall.allowed).bit_count()
    return sum(bool(nodes & stall.allowed) for nodes in cluster.nodes.domains(key).values())


def _skew(rejection: Skewed, cluster: Cluster, stall: Stall) -> str:
    constraint, key, nodes = rejection.constraint, rejection.topology_key, cluster.nodes
    domain, rule = _domain(key), f"its topology spread allows a skew of {constraint.max_skew}"
    if rejection.domains < constraint.min_domains:
        return f"{rule} from zero, as it asks for {constraint.min_domains} {domain}s and there are {rejection.domains}"
    # A domain that the pod can never enter is the likelier surprise. In any other, the nodes that accept it say why.
    closed = rejection.emptiest & ~stall.allowed
    if not nodes.is_per_node(key):
        closed &= ~union(members for members in nodes.domains(key).values() if members & stall.allowed)
    node = nodes.first(closed or rejection.emptiest & stall.allowed or rejection.emptiest)
    obstacle = next((phrase(other) for other in stall.rejections if other.nodes & nodes.bit(node)), "")
    emptiest = f"{domain} {nodes.label(node, key)}, which has the fewest pods, takes no more"
    return f"{rule} between {domain}s, and {emptiest}" + (obstacle and f" ({obstacle})")


@singledispatch
def doubt_problems(doubt: Doubt, cluster: Cluster, namespace: str) -> list[Problem]:
    """Why it is not known whether the nodes can take a pod of this namespace."""
    raise NotImplementedError(type(doubt))


@doubt_problems.register
def _doubt_problems(
    doubt: Unmodelled | UnreadablePods | OtherNamespacesUnseen | Unseen, cluster: Cluster, namespace: str
) -> list[Problem]:
    match doubt:
        case Unmodelled(constraints):
            return [Problem(Reason.UnmodelledConstraint, f"not judged: {', '.join(sorted(constraints))}", "Unknown")]
        case UnreadablePods():
            return [unreadable_pods(cluster.nodes.first(doubt.nodes))]
        case OtherNamespacesUnseen():
            return [OTHER_NAMESPACES]
        case Unseen(resource, name):
            problems = doubts_about(cluster, resource, namespace if resource.namespaced else "", name)
            forbidden = [problem for problem in problems if problem.reason is Reason.IncompleteData]
            unnamed = "the default StorageClass" if resource is STORAGE_CLASS else f"every {resource.kind}"
            why = "is not read" if cluster.is_partly_seen(resource) else "is not in the input"
            message = f"it depends on {f'{resource.kind} {name}' if name else unnamed}, which {why}"
            return forbidden or problems or [Problem(Reason.IncompleteData, message, "Unknown")]


OTHER_NAMESPACES = Problem(Reason.IncompleteData, "pods in other namespaces are not counted", "Unknown")


def unreadable_pods(node: str) -> Problem:
    """Returns the problem of a node that has an unreadable pod.

    The pod is not named, since it may be another tenant's.
    """
    return Problem(Reason.Unreadable, f"a pod on node {node} cannot be read, so the node may be fuller", "Unknown")
