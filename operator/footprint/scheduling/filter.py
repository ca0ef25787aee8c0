"""What every filter provides, and the reasons that all of them share."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import Flag, auto
from typing import ClassVar

from footprint.core.model import Pod
from footprint.core.model.kind import ApiResource
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.scheduling.priority import priority_of

UNLIMITED = 2**31
EVERYWHERE = "*"  # as a topology key: one pod's placement can rule out any node at all


@dataclass(eq=False, kw_only=True)
class Rejection:
    """A reason for which some nodes cannot take a pod. Each filter has its own kinds, and keeps `nodes` current."""

    nodes: NodeSet = 0
    topology_key: str = ""  # where it rules out whole domains

    lasting: ClassVar[bool] = False  # no pod's coming or going changes it


@dataclass(eq=False)
class Doubt(Rejection):
    """The nodes may or may not take the pod. Pods go there only if they fit nowhere else, and are then Unknown."""


@dataclass(eq=False)
class Unseen(Doubt):
    """The answer depends on objects that are forbidden, unreadable or not in the input. No name means all of a kind."""

    resource: ApiResource
    name: str = ""


@dataclass(eq=False)
class Unmodelled(Doubt):
    constraints: tuple[str, ...]


class Component(Flag):
    """What decides on a pod. One with `nodeName` skips the scheduler, and meets only the kubelet."""

    SCHEDULER = auto()
    KUBELET = auto()


class Filter:
    """One constraint, prepared for one shape of pod. It is then told of each pod that comes or goes."""

    order: ClassVar[int]  # a node that several filters rule out is said to be ruled out by the lowest
    run_by: ClassVar[Component] = Component.SCHEDULER
    is_local = True  # placing the pod on a node changes the answer for no other node, and `room` is exact
    topology_keys: frozenset[str] = frozenset()  # a pod's placement can change the answer across these domains
    opening_key = ""  # the domain of this label where the first pod goes decides where the rest can
    is_stale = False  # it has to be prepared again

    def __init__(self, cluster: Cluster, pod: Pod) -> None:
        self.cluster, self.pod = cluster, pod
        self.rejections: list[Rejection] = []  # all are made here; later only their nodes change
        self.prepare()

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        """Returns the parts of a pod that the filter depends on, or a false value if it does not apply to the pod.

        Pods with equal subjects share one prepared filter.
        """
        raise NotImplementedError

    def prepare(self) -> None:
        """Reads the cluster, and fills in `rejections`."""
        raise NotImplementedError

    def count(self, other: Pod, sign: int) -> None:
        """Counts another pod on its node, or with a sign of -1 stops counting it.

        The cluster does not show this change yet, and never will if it is only a trial, so the filter has to keep the
        difference itself.
        """

    def room(self, node: str) -> int:
        """How many of the pod a node can take at once, given that it can take one."""
        return UNLIMITED

    def reserve(self, placed: Pod) -> Pod:
        """Takes what the pod needs on its node, such as volumes, by changing the cluster. Returns the pod to count."""
        return placed

    def relief(self, priority: int) -> NodeSet:
        """The nodes where preempting pods below this priority might lift this filter's rejections."""
        return 0

    def reject(self, rejection: Rejection) -> None:
        """Adds a rejection whose nodes will not change, if it has any."""
        if rejection.nodes:
            self.rejections.append(rejection)

    def reject_missing(self, fault: Rejection, resource: ApiResource, name: str) -> None:
        """Rejects every node for an object that the pod needs, or only doubts them if it may exist unseen."""
        cluster, namespace = self.cluster, self.pod.key.namespace if resource.namespaced else ""
        fault.nodes = cluster.nodes.all
        is_certain = cluster.knows_all(resource, namespace) and not cluster.gaps(resource, namespace, name)
        self.reject(fault if is_certain else Unseen(resource, name, nodes=fault.nodes))

    def nodes_with_lower(self, pods: Iterable[Pod], priority: int) -> NodeSet:
        """The nodes of those pods that are below a priority."""
        lower = (pod.node for pod in pods if (priority_of(self.cluster, pod.spec).value or 0) < priority)
        return self.cluster.nodes.set_of(lower)
