"""What could not be read or known, of the cluster or of one workload. `checks/gaps.py` has the words."""

from typing import Literal, NamedTuple

from footprint.core.model import Key, Unreadable
from footprint.core.model.kind import ApiResource

Access = Literal["watched", "absent", "forbidden", "failing"]


class Unlisted(NamedTuple):
    """A kind cannot be listed."""

    resource: ApiResource
    access: Access


class UnreadableContext(NamedTuple):
    """An object that bears on workloads, such as a LimitRange, cannot be read. A bare `Unreadable` is their own."""

    obj: Unreadable


class UnreadableTemplate(NamedTuple):
    """The workload cannot be read together with the object that holds its template."""

    source: Key
    error: str


class TemplateMissing(NamedTuple):
    source: Key


class PlanIncomplete(NamedTuple):
    note: str  # as in `Plan.incomplete`


class UnknownKind(NamedTuple):
    key: Key
    has_pods: bool


class OwnerCycle(NamedTuple):
    key: Key


class RuntimeClassUnseen(NamedTuple):
    name: str


class PodsMissingFromGroup(NamedTuple):
    present: int
    size: int


Gap = (
    Unlisted
    | Unreadable
    | UnreadableContext
    | UnreadableTemplate
    | TemplateMissing
    | PlanIncomplete
    | UnknownKind
    | OwnerCycle
    | RuntimeClassUnseen
    | PodsMissingFromGroup
    | Literal["RunsElsewhere", "NoNodeForDaemons", "NoFlavor"]
)
