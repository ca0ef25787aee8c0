"""A pod that the API server has stored."""

from footprint.model.meta import NO_LABELS, Labels, Object, Record
from footprint.model.spec import PodSpec, Requirements
from footprint.resources import Resources


class ContainerStatus(Record, frozen=True):
    name: str  # empty for the pod-level resources
    allocated: Resources | None
    actual: Requirements | None


class ResizeCondition(Record, frozen=True):
    reason: str
    message: str
    since: str


class ResizeStatus(Record, frozen=True):
    """Kept only for a pod whose status differs from its spec, or that reports a resize."""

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


class Pod(Object, frozen=True, kw_only=True):
    spec: PodSpec
    labels: Labels = NO_LABELS
    node: str = ""
    accepted: bool = False  # a scheduler or a kubelet has agreed to `node`
    finished: bool = False
    succeeded: bool = False
    qos_class: str = ""
    resize: ResizeStatus | None = None
    role: PodGroupRole | None = None
    queue: str = ""

    # Only for pods with a resourceFieldRef in their environment.
    runs: Labels = NO_LABELS  # running container to "restarts@start time"
    spec_changes: int = 0  # how many changes to the spec may have been resizes
    downward_annotation: str = ""  # what we wrote earlier, kept only where there may have been a resize
