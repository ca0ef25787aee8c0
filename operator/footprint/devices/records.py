"""Dynamic Resource Allocation: the devices that drivers publish, and the claims that ask for them."""

from functools import partial
from typing import NamedTuple

from footprint.core.model.context import Taint
from footprint.core.model.kind import ApiResource
from footprint.core.model.meta import Object, Record
from footprint.core.model.spec import NodeTerm, Toleration
from footprint.core.resources import NOTHING, Resources

MAX_DEVICES_PER_CLAIM = 32
MAX_PODS_PER_CLAIM = 256

# The type (int, bool, string or version) and the value. Values of different types are never equal.
Attribute = tuple[str, int | bool | str]


class Attributes(dict[str, Attribute]):
    """A device's attributes, by `domain/name`. Hashable and widely shared, so never changed once built."""

    __slots__ = ()

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


class DeviceId(NamedTuple):
    driver: str
    pool: str
    name: str


class NodeSelection(Record, frozen=True):
    """One node, the nodes that match any of the terms, or with neither, all nodes."""

    name: str = ""
    terms: tuple[NodeTerm, ...] | None = None


ALL_NODES = NodeSelection()


class RequestPolicy(Record, frozen=True):
    """The amounts in which a shared device hands out one capacity."""

    default: int | None = None
    values: tuple[int, ...] = ()
    minimum: int | None = None
    maximum: int | None = None
    step: int | None = None


class Capacity(Record, frozen=True):
    name: str  # as the driver wrote it, with or without a domain
    value: int
    policy: RequestPolicy | None = None


class CounterSet(Record, frozen=True):
    """What the partitions of one physical device share, or what one partition takes of that."""

    name: str
    counters: Resources


class Device(Record, frozen=True, cache_hash=True):
    name: str
    attributes: Attributes
    capacity: tuple[Capacity, ...] = ()
    consumes: tuple[CounterSet, ...] = ()
    taints: tuple[Taint, ...] = ()  # those that repel claims
    shareable: bool = False  # allowMultipleAllocations
    nodes: NodeSelection | None = None  # only in a slice with perDeviceNodeSelection
    binds_to_node: bool = False
    unmodelled: tuple[str, ...] = ()  # fields whose effect we cannot judge


class ResourceSlice(Object, frozen=True, kw_only=True):
    driver: str
    pool: str
    generation: int
    slices_in_pool: int
    nodes: NodeSelection | None  # None where each device has its own
    devices: tuple[Device, ...]
    counter_sets: tuple[CounterSet, ...] = ()


class DeviceClass(Object, frozen=True, kw_only=True, cache_hash=True):
    selectors: tuple[str, ...]  # CEL expressions
    extended_resource: str = ""


class DeviceTaintRule(Object, frozen=True, kw_only=True):
    """Taints the devices that match all of its other fields. An empty field matches any device."""

    taint: Taint | None  # None where it repels nothing
    driver: str = ""
    pool: str = ""
    device: str = ""
    device_class: str = ""
    selectors: tuple[str, ...] = ()


class DeviceRequest(Record, frozen=True, cache_hash=True):
    name: str  # `request/subrequest` for an option of firstAvailable
    device_class: str
    count: int | None = 1  # None for all matching devices
    selectors: tuple[str, ...] = ()
    admin_access: bool = False
    tolerations: tuple[Toleration, ...] = ()
    capacity: Resources = NOTHING


class MatchAttribute(Record, frozen=True):
    attribute: str
    requests: tuple[str, ...] = ()  # empty for all

    def covers(self, request: DeviceRequest) -> bool:
        return not self.requests or request.name in self.requests or request.name.partition("/")[0] in self.requests


class DeviceClaim(Record, frozen=True, cache_hash=True):
    """What a ResourceClaim asks for."""

    requests: tuple[tuple[DeviceRequest, ...], ...]  # each request's options, in the order in which they are tried
    constraints: tuple[MatchAttribute, ...] = ()
    unmodelled: tuple[str, ...] = ()  # fields whose effect we cannot judge

    @property
    def options(self) -> list[DeviceRequest]:
        return [option for request in self.requests for option in request]


class AllocatedDevice(Record, frozen=True):
    request: str
    id: DeviceId
    admin_access: bool = False
    share: Resources | None = None  # what it consumes of a shareable device; None where it has the device alone


class Allocation(Record, frozen=True):
    devices: tuple[AllocatedDevice, ...]
    nodes: NodeSelection = ALL_NODES


class ResourceClaim(Object, frozen=True, kw_only=True):
    spec: DeviceClaim
    allocation: Allocation | None = None
    reserved_for: tuple[str, ...] = ()  # the names of its consumers
    pod_claim: str = ""  # for one made from a template: its name in the spec of the pod that owns it

    def indexed_by(self) -> tuple[str, ...]:
        """Indexes the claim by the pod that it was made for."""
        return (self.owner.key.name,) if self.owner and self.owner.key[:2] == ("", "Pod") else ()


class ResourceClaimTemplate(Object, frozen=True, kw_only=True):
    spec: DeviceClaim


_dra = partial(ApiResource, group="resource.k8s.io", versions=("v1", "v1beta2", "v1beta1"))
DEVICE_CLASS = _dra(kind="DeviceClass", plural="deviceclasses", namespaced=False)
RESOURCE_SLICE = _dra(kind="ResourceSlice", plural="resourceslices", namespaced=False)
RESOURCE_CLAIM = _dra(kind="ResourceClaim", plural="resourceclaims", crosses_namespaces=True)
CLAIM_TEMPLATE = _dra(kind="ResourceClaimTemplate", plural="resourceclaimtemplates")
DEVICE_TAINT_RULE = _dra(
    kind="DeviceTaintRule", plural="devicetaintrules", versions=("v1", "v1beta2", "v1alpha3"), namespaced=False
)
