"""Why the API server refuses a pod for its resources, or might. `checks/admission.py` has the words."""

from typing import Literal, NamedTuple

from footprint.admission.provenance import ResourceHolder
from footprint.admission.records import RuntimeClass
from footprint.core.model import FieldRef
from footprint.core.resources import Resources

Side = Literal["requests", "limits"]
ResourceFault = Literal[
    "UnknownName", "Negative", "Fractional", "PartOfAPage", "NoLimit", "UnequalLimit", "AboveLimit", "HugepagesAlone",
    "NotForPods", "NotOnWindows", "InitResizePolicy",
]  # fmt: skip


class InvalidResource(NamedTuple):
    subject: ResourceHolder
    fault: ResourceFault
    resource: str = ""
    value: int = 0


class BelowContainers(NamedTuple):
    """A pod-level request or limit is less than the containers' total."""

    pod: ResourceHolder
    side: Side
    resource: str
    total: int
    limit_ranges: tuple[str, ...] = ()  # whose defaults are in the total


class BelowContainerLimit(NamedTuple):
    """A pod-level limit is less than one container's."""

    pod: ResourceHolder
    container: ResourceHolder
    resource: str


class RepeatedName(NamedTuple):
    name: str
    containers: int


class InvalidPort(NamedTuple):
    fault: str  # as in `PodSpec.port_faults`


class InvalidFieldRef(NamedTuple):
    ref: FieldRef
    fault: Literal["NoContainerName", "Resource", "Divisor"]


class OutOfRange(NamedTuple):
    """A LimitRange's bound is broken. For a ratio, `side` matters only where it is the one that is missing."""

    subject: ResourceHolder
    limit_range: str
    bound: Literal["min", "max", "ratio"]
    amount: int
    resource: str
    side: Side
    is_missing: bool = False


class RuntimeClassMissing(NamedTuple):
    name: str


class OverheadWritten(NamedTuple):
    """The template has an overhead that its RuntimeClass, if it has one, does not."""

    overhead: Resources
    runtime_class: RuntimeClass | None


class SelectorConflict(NamedTuple):
    key: str
    written: str
    runtime_class: RuntimeClass


Refusal = (
    InvalidResource
    | BelowContainers
    | BelowContainerLimit
    | RepeatedName
    | InvalidPort
    | InvalidFieldRef
    | OutOfRange
    | RuntimeClassMissing
    | OverheadWritten
    | SelectorConflict
)
