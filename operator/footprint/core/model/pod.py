"""A pod that the API server has stored."""

from typing import TYPE_CHECKING

from footprint.core.model.kueue_versions import KueueVersion
from footprint.core.model.meta import NO_LABELS, Labels, Object, Record
from footprint.core.model.spec import PodClaim, PodSpec, PodVolume, Requirements
from footprint.core.resources import Resources

if TYPE_CHECKING:
    from footprint.devices.records import Allocation

# These differ between replicas, so they are kept apart from the labels that replicas share.
PER_POD_LABELS = frozenset(
    {"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "batch.kubernetes.io/job-completion-index"}
)
JOB_TRACKING = "batch.kubernetes.io/job-tracking"
_PROMPT_FINALIZERS = (JOB_TRACKING, "kueue.x-k8s.io/managed", "foregroundDeletion", "orphan")


class ContainerStatus(Record, frozen=True):
    name: str  # empty for the pod-level resources
    allocated: Resources | None
    actual: Requirements | None


class ResizeCondition(Record, frozen=True):
    reason: str
    message: str
    since: str


class ResizeStatus(Record, frozen=True):
    """The state of a pod's in-place resize.

    It is kept only for a pod whose status differs from its spec, or that reports a resize.
    """

    containers: tuple[ContainerStatus, ...]
    pending: ResizeCondition | None = None
    in_progress: ResizeCondition | None = None
    legacy_state: str = ""  # `status.resize`, as 1.32 reports it
    observed: bool = False  # the kubelet says that it has seen this generation

    def container(self, name: str) -> ContainerStatus | None:
        return next((status for status in self.containers if status.name == name), None)


class PodGroupRole(Record, frozen=True):
    """A pod's place in a Kueue pod group."""

    name: str
    group_size: int


class PlacedClaim(Record, frozen=True):
    """The devices that were found for a claim when its pod was placed in a simulation."""

    entry: PodClaim | None  # None for those that serve an extended resource
    allocation: "Allocation"


class Trouble(Record, frozen=True):
    """Why a pod is not ready, or has not gone."""

    cause: str
    stuck_from: int | None  # the time from which it counts as stuck: 0 for at once, None for never


class Leaving(Record, frozen=True):
    """What matters only when a pod is evicted or deleted. Replicas share one."""

    local_volumes: tuple[str, ...] = ()  # those whose data is on the node: emptyDir and hostPath
    kept_volumes: tuple[str, ...] = ()  # those of them that are on disk, and that no annotation gives up
    pinned_by: str = ""  # the annotation that asks autoscalers not to evict it
    safe_to_evict: bool = False  # as its annotation says
    grace_seconds: int = 30
    index_failures: int = 0  # for a Job with `backoffLimitPerIndex`: earlier failures of this pod's index
    deletion_cost: int = 0  # its ReplicaSet gives up the cheapest pods first


class Pod(Object, frozen=True, kw_only=True):
    spec: PodSpec
    labels: Labels = NO_LABELS
    own_labels: tuple[tuple[str, str], ...] = ()  # those of PER_POD_LABELS
    volumes: tuple[PodVolume, ...] = ()
    leaving: Leaving = Leaving()
    static: bool = False  # its kubelet runs it from a file
    copies: int = 1  # a simulated pod can stand for several on the same node
    placed_claims: tuple[PlacedClaim, ...] = ()
    node: str = ""
    accepted: bool = False  # a scheduler or a kubelet has agreed to `node`
    started: str = ""
    gates: tuple[str, ...] = ()  # the names of its scheduling gates
    nominated: str = ""  # the node where it has preempted others, while it waits for them to go
    unschedulable: str = ""  # the scheduler's own explanation, while it has one
    pending: bool = False  # its phase is Pending, with a node or without
    ready: bool = True  # a running pod that has no Ready condition counts as ready
    trouble: Trouble | None = None  # only for a pod that is terminating, or on a node and not ready
    finalizers: tuple[str, ...] = ()
    finished: bool = False
    succeeded: bool = False
    qos_class: str = ""
    resize: ResizeStatus | None = None
    role: PodGroupRole | None = None
    queue: str = ""
    kueue_version: KueueVersion | None = None  # for a pod of Kueue itself

    # Only for pods with a resourceFieldRef in their environment.
    runs: Labels = NO_LABELS  # running container to "restarts@start time"
    spec_changes: int = 0  # how many changes to the spec may have been resizes
    downward_annotation: str = ""  # what we wrote earlier, kept only where there may have been a resize

    @property
    def gated(self) -> bool:
        return bool(self.gates)

    @property
    def own_allocations(self) -> "list[Allocation]":
        """The allocations in `placed_claims` that last only as long as the pod."""
        return [item.allocation for item in self.placed_claims if not (item.entry and item.entry.claim)]

    @property
    def holding_finalizers(self) -> list[str]:
        """Its finalizers, but for those that Kubernetes and Kueue remove as a matter of course."""
        return [name for name in self.finalizers if name not in _PROMPT_FINALIZERS]

    @property
    def all_labels(self) -> Labels:
        return Labels(self.labels | dict(self.own_labels)) if self.own_labels else self.labels
