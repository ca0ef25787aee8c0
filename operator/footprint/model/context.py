"""The objects around a workload that change its figures."""

from footprint.model.meta import NO_LABELS, Labels, Object, Record
from footprint.model.spec import Requirement, Selector, Toleration
from footprint.resources import NOTHING, Resources


class Taint(Record, frozen=True):
    key: str
    value: str
    effect: str


CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name"  # the API server puts it on every Namespace


class Node(Object, frozen=True, kw_only=True):
    labels: Labels
    taints: tuple[Taint, ...]  # those that repel pods; a cordon is one of them
    allocatable: Resources
    capacity: Resources
    declared_features: tuple[str, ...] = ()
    lacks_cordon_taint: bool = False  # it is cordoned, and no controller has added the taint that says so


class LimitItem(Record, frozen=True):
    """One Container or Pod item, with the defaults that the API server gives it."""

    type: str
    min: Resources
    max: Resources
    ratio: Resources
    default: Resources
    default_request: Resources


class LimitRange(Object, frozen=True, kw_only=True, cache_hash=True):
    items: tuple[LimitItem, ...]


class RuntimeClass(Object, frozen=True, kw_only=True, cache_hash=True):
    overhead: Resources = NOTHING
    selector: Labels = NO_LABELS
    tolerations: tuple[Toleration, ...] = ()


class PriorityClass(Object, frozen=True, kw_only=True):
    global_default: bool
    value: int
    never_preempts: bool = False


class Budget(Object, frozen=True, kw_only=True):
    """A PodDisruptionBudget. Its bounds are a number of pods, or a percentage such as "50%"."""

    selector: Selector | None
    min_available: int | str | None
    max_unavailable: int | str | None
    disruptions_allowed: int | None  # None until the disruption controller has counted
    disrupted_pods: tuple[str, ...] = ()

    def indexed_by(self) -> tuple[str, ...]:
        """Labels, as key=value, one of which each of its pods has. An empty value stands for any pod."""
        rule = next((rule for rule in self.selector or () if rule.operator == "In"), None)
        return tuple(f"{rule.key}={value}" for value in rule.values) if rule else ("",)


class Quota(Object, frozen=True, kw_only=True, cache_hash=True):
    hard: Resources
    used: Resources | None  # None until the quota controller has counted
    scopes: tuple[Requirement, ...]


class Namespace(Object, frozen=True, kw_only=True):
    labels: Labels = NO_LABELS


class TemplateSource(Object, frozen=True, kw_only=True):
    """An object that workloads take their templates from, such as a TrainingRuntime."""

    document: bytes


class Unreadable(Object, frozen=True, kw_only=True):
    """Stands in for an object that could not be read, so that what depends on it can say so."""

    path: tuple[str | int, ...]
    message: str
    node: str = ""  # where a pod holds resources that we cannot count
    finished: bool = False
