"""Kueue's objects: its queues, their quotas, and the Workloads that wait in them."""

from collections.abc import Iterable
from functools import partial
from typing import Literal, NamedTuple

from footprint.core.manifest.sharing import shared
from footprint.core.model.context import Taint, Unreadable
from footprint.core.model.kind import ApiResource
from footprint.core.model.meta import NO_LABELS, Labels, Object, Record
from footprint.core.model.spec import PodSpec, Selector, Toleration, TopologyRequest
from footprint.core.resources import Resources

GROUP = "kueue.x-k8s.io"
DEFAULT_NAME = "default"  # of the LocalQueue, and the WorkloadPriorityClass, for a workload that names none

PreemptionPolicy = Literal["Never", "LowerPriority", "LowerOrNewerEqualPriority", "Any"]


class FlavorResource(NamedTuple):
    """What one quota is for."""

    flavor: str
    resource: str


Usage = dict[FlavorResource, int]


class FlavorQuota(Record, frozen=True):
    nominal: int = 0
    borrowing_limit: int | None = None
    lending_limit: int | None = None


class ResourceGroup(Record, frozen=True):
    """Resources that a pod set takes from a single flavor, and the flavors in the order that they are tried."""

    resources: tuple[str, ...]
    flavors: tuple[str, ...]


class PreemptionRules(Record, frozen=True):
    within_queue: PreemptionPolicy = "Never"
    reclaim: PreemptionPolicy = "Never"
    while_borrowing: bool = False
    borrowing_threshold: int | None = None  # the highest priority that may be preempted while borrowing


class Fungibility(Record, frozen=True):
    stop_at_borrowing: bool = True
    stop_at_preemption: bool = False
    avoid_borrowing: bool = False  # PreemptionOverBorrowing


class CheckRule(Record, frozen=True):
    name: str
    flavors: tuple[str, ...] = ()  # empty for all


class Cohort(Object, frozen=True, kw_only=True):
    parent: str
    quotas: dict[FlavorResource, FlavorQuota]
    weight: float  # in fair sharing


class ClusterQueue(Object, frozen=True, kw_only=True):
    cohort: str
    groups: tuple[ResourceGroup, ...]
    quotas: dict[FlavorResource, FlavorQuota]
    namespaces: Selector | None  # None selects no namespace
    strict_fifo: bool
    stopped: bool
    drains: bool = False  # it also evicts what it has admitted
    fungibility: Fungibility
    preemption: PreemptionRules
    checks: tuple[CheckRule, ...]
    weight: float  # in fair sharing
    usage_based: bool  # admission fair sharing orders its workloads

    # From its status.
    fair_sharing: bool
    reserved: Usage | None  # None until Kueue has counted
    reserving_workloads: int
    pending_workloads: int

    @property
    def flavors(self) -> list[str]:
        return [flavor for group in self.groups for flavor in group.flavors]

    def covers(self, resource: str) -> bool:
        return any(resource in group.resources for group in self.groups)


class LocalQueue(Object, frozen=True, kw_only=True):
    cluster_queue: str
    stopped: bool
    drains: bool = False  # it also evicts what it has admitted


class ResourceFlavor(Object, frozen=True, kw_only=True):
    labels: Labels = NO_LABELS
    taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology: str = ""


class WorkloadPriorityClass(Object, frozen=True, kw_only=True):
    value: int


class Topology(Object, frozen=True, kw_only=True):
    levels: tuple[str, ...]  # node labels, widest first


class AdmissionCheck(Object, frozen=True, kw_only=True):
    controller: str
    inactive: bool


class AskedPodSet(Record, frozen=True):
    """A pod set in a Workload's spec."""

    name: str
    count: int  # less reclaimable pods
    min_count: int | None
    template: PodSpec | None
    topology: TopologyRequest | None
    charge: Resources | None  # for one pod, where Kueue has published it


class BookedPodSet(Record, frozen=True):
    """A pod set in a Workload's admission."""

    name: str
    count: int  # less reclaimable pods
    charge: Resources  # for one pod
    flavors: Labels  # resource to flavor
    domains: tuple[tuple[Labels, int], ...] = ()  # the node labels that topology gave its pods, and to how many


class OutOfQueue(Record, frozen=True):
    """What keeps a Workload out of its queue for the time being."""

    cause: Literal["BackingOff", "AdmissionGate", "OnHold", "WaitingForReplacementPods"]
    gates: str = ""  # the controllers that its admission-gated-by annotation names


class KueueWorkload(Object, frozen=True, kw_only=True):
    """A Kueue Workload: what its owner asks for, and what Kueue has reserved."""

    queue: str
    priority: int
    asked: tuple[AskedPodSet, ...]
    queued_at: str  # its place among those of equal priority
    active: bool
    finished: bool
    held: OutOfQueue | None = None
    refusal: str = ""  # Kueue's message, while QuotaReserved is False
    replaces: str = ""  # for a slice of an elastic job, the name of the Workload that it takes over from
    seconds_left: int | None = None  # of its maximum execution time, when it was or will be admitted

    cluster_queue: str  # empty until quota is reserved
    pod_sets: tuple[BookedPodSet, ...] = ()
    usage: Usage
    reserved_at: str
    admitted: bool = False
    admitted_at: str = ""
    evicted: bool = False
    pending_checks: tuple[str, ...] = ()

    @property
    def has_topology(self) -> bool:
        return any(pod_set.domains for pod_set in self.pod_sets)

    @property
    def is_queued(self) -> bool:
        """Whether Kueue's scheduler considers it, while it has no quota."""
        return self.active and not self.held

    def indexed_by(self) -> tuple[str, ...]:
        if self.finished:
            return ()
        return (reserved_in(self.cluster_queue) if self.cluster_queue else waiting_in(self.queue),)


class UnreadableWorkload(Unreadable, frozen=True, kw_only=True):
    """A Kueue Workload whose pod templates cannot be read. It holds quota, or a place in its queue, all the same."""

    rest: KueueWorkload


def usage_of(pod_sets: Iterable[BookedPodSet]) -> Usage:
    usage: Usage = {}
    for pod_set in pod_sets:
        for resource, flavor in pod_set.flavors.items():
            key = shared(FlavorResource(flavor, resource))
            usage[key] = usage.get(key, 0) + pod_set.charge.get(resource, 0) * pod_set.count
    return usage


def reserved_in(cluster_queue: str) -> str:
    return f"reserved/{cluster_queue}"


def waiting_in(local_queue: str) -> str:
    return f"waiting/{local_queue}"


_kueue_resource = partial(ApiResource, group=GROUP, versions=("v1beta2", "v1beta1"), namespaced=False)
KUEUE_WORKLOAD = _kueue_resource(
    kind="Workload", plural="workloads", namespaced=True, belongs_to_workload=True, crosses_namespaces=True
)
LOCAL_QUEUE = _kueue_resource(kind="LocalQueue", plural="localqueues", namespaced=True, crosses_namespaces=True)
CLUSTER_QUEUE = _kueue_resource(kind="ClusterQueue", plural="clusterqueues")
COHORT = _kueue_resource(kind="Cohort", plural="cohorts")
FLAVOR = _kueue_resource(kind="ResourceFlavor", plural="resourceflavors")
WORKLOAD_PRIORITY_CLASS = _kueue_resource(kind="WorkloadPriorityClass", plural="workloadpriorityclasses")
TOPOLOGY = _kueue_resource(kind="Topology", plural="topologies")
ADMISSION_CHECK = _kueue_resource(kind="AdmissionCheck", plural="admissionchecks")
