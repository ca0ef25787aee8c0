"""What a workload asks of its ClusterQueue, and the answers that it can get."""

from typing import Literal

from msgspec import field

from footprint.core.model import NO_LABELS, Key, Labels, PodSpec, Record, Taint, TopologyRequest
from footprint.core.model.kind import ApiResource
from footprint.core.resources import Resources
from footprint.kueue.records import BookedPodSet, FlavorResource, KueueWorkload, OutOfQueue, Usage

Outlook = Literal["Now", "ByPreemption", "Later", "Never"]  # best first

UNSUBMITTED = "~"  # as a time, it sorts after every timestamp


class PodSetRequest(Record, frozen=True, cache_hash=True):
    name: str
    count: int
    charge: Resources  # for one pod
    spec: PodSpec
    min_count: int | None = None
    topology: TopologyRequest | None = None
    booked: BookedPodSet | None = None  # in the Workload that this one replaces, whose flavors and quota it keeps


class AdmissionRequest(Record, frozen=True, cache_hash=True):
    """What Kueue admits as a whole. Equal requests get equal answers from equal queues."""

    cluster_queue: str
    priority: int
    pod_sets: tuple[PodSetRequest, ...]
    least: Resources  # the quota that it needs in all, at the smallest counts that it accepts
    replaces: Key | None = None  # for a slice of an elastic job


class Entry(Record, frozen=True):
    """A request's place in its queue."""

    key: Key  # of its Workload, or of the workload that is yet to get one
    queued_at: str
    request: AdmissionRequest
    unit: int = 0  # tells apart the different requests of one workload
    copies: int = 1  # equal Workloads, as for the pods of a Deployment
    seconds_left: int | None = None  # of its maximum execution time
    is_unreadable: bool = False  # so it may ask for more than `request` says

    @property
    def id(self) -> tuple[Key, int]:
        return self.key, self.unit


def queue_order(entry: Entry) -> tuple[int, str, Key, int]:
    return -entry.request.priority, entry.queued_at, entry.key, entry.unit


class PodSetAssignment(Record, frozen=True):
    pod_set: PodSetRequest
    count: int
    flavors: Labels  # resource to flavor
    domain: Labels = NO_LABELS  # the node label of the domain that its required topology confines it to
    provisioned: bool = False  # an admission check provides its nodes, so Kueue does not look for them


class Uncovered(Record, frozen=True):
    """No resource group of the ClusterQueue has the resource."""

    pod_set: str
    resource: str


class UntoleratedTaint(Record, frozen=True):
    pod_set: str
    flavor: str
    taint: Taint


class SelectorMismatch(Record, frozen=True):
    """The pods' node selector or affinity contradicts the flavor's labels."""

    pod_set: str
    flavor: str
    labels: Labels


class TopologyMismatch(Record, frozen=True):
    """The flavor and the pod set disagree about topology."""

    pod_set: str
    flavor: str
    cause: Literal["FlavorHasNone", "PodSetHasNone", "NoSuchLevel", "SeveralFlavors"]
    level: str = ""


class FlavorKept(Record, frozen=True):
    """An elastic job grows only on the flavors that it has."""

    pod_set: str
    flavor: str


class Shortfall(Record, frozen=True):
    pod_set: str
    quota: FlavorResource
    needed: int  # with what the workload's earlier pod sets take
    available: int
    maximum: int


class NoDomain(Record, frozen=True):
    """The flavor's nodes cannot hold the pods as their topology request demands."""

    pod_set: str
    flavor: str
    level: str  # empty where any nodes will do
    count: int
    room: int  # in the best domain


class Behind(Record, frozen=True):
    """The head of a StrictFIFO queue waits, and holds up those behind it and those that would borrow its quota."""

    head: Entry


class Closed(Record, frozen=True):
    """Something other than quota keeps the workload out of its queue. `name` is that of the object at fault."""

    cause: Literal[
        "LocalQueueMissing", "LocalQueueStopped", "ClusterQueueMissing", "ClusterQueueStopped",
        "ClusterQueueTerminating", "FlavorMissing", "TopologyMissing", "CheckMissing", "CheckInactive", "CohortCycle",
        "NoNamespaceSelector", "NamespaceNotSelected", "PriorityClassMissing", "Deactivated", "BadSparkSize",
        "SharedResourceClaim", "VariableDeviceRequest", "DeviceClassUnmapped", "SeveralMultiKueueChecks",
        "MultiKueueForSomeFlavors", "MultiKueueWithProvisioning", "KueueMissing", "IntegrationOff",
        "NamespaceUnmanaged", "NoQueueName",
    ]  # fmt: skip
    name: str


class UnseenObject(Record, frozen=True):
    """An object that bears on the answer, and that may exist though it is not known."""

    resource: ApiResource
    name: str


Obstacle = (
    Uncovered
    | UntoleratedTaint
    | SelectorMismatch
    | TopologyMismatch
    | Shortfall
    | NoDomain
    | Behind
    | Closed
    | OutOfQueue
    | FlavorKept
)


class AdmissionOutcome(Record, frozen=True):
    """What Kueue does with one Workload."""

    outlook: Outlook
    assignments: tuple[PodSetAssignment, ...] = ()  # for Later, those that empty queues would give
    usage: Usage = field(default_factory=dict)
    victims: tuple[KueueWorkload, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()


class UnknownTurn(Record, frozen=True):
    """There is quota for a Workload, and it is not known whether others take that first."""

    cause: Literal["TooMuchWork", "Unreadable"]
