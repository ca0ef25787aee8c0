"""What changes a workload's number of replicas."""

from typing import Literal

from footprint.core.model.kind import ApiResource
from footprint.core.model.meta import Key, Object, Record

AMBIGUOUS_SELECTOR = "AmbiguousSelector"
SCALED_TO_ZERO = "ScaledToZero"


class UtilizationTarget(Record, frozen=True):
    """A metric that is a percentage of a request."""

    resource: str
    container: str = ""  # empty for the whole pod


# Whether it follows its metrics both ways, only downwards, or leaves the count as it is.
Mode = Literal["Scales", "ScalesDown", "Paused"]


class Autoscaler(Object, frozen=True, kw_only=True):
    """A HorizontalPodAutoscaler, or a KEDA ScaledObject."""

    target: Key
    minimum: int
    maximum: int
    utilization: tuple[UtilizationTarget, ...] = ()
    mode: Mode = "Scales"
    stored: bool = True  # false for a manifest, which has yet to pass validation
    invalid: str = ""  # why validation refuses it, whatever its target is

    # Only for a HorizontalPodAutoscaler:
    conditions: frozenset[str] = frozenset()  # of AMBIGUOUS_SELECTOR and SCALED_TO_ZERO, those in its status
    tolerated_by_keda: bool = False  # KEDA's webhook lets a ScaledObject have the same target

    # Only for a ScaledObject:
    idle: int | None = None  # the count, below the minimum, while no trigger is active
    usage_triggers: tuple[UtilizationTarget, ...] = ()  # the cpu and memory triggers, of any metric type
    adopts: str = ""  # the HorizontalPodAutoscaler that it takes over

    @property
    def is_keda(self) -> bool:
        """Whether it is a ScaledObject, or the HorizontalPodAutoscaler through which one works."""
        return SCALED_OBJECT.id in (self.key[:2], self.owner and self.owner.key[:2])

    @property
    def title(self) -> str:
        return "KEDA" if self.key == self.target else f"{self.key.kind} {self.key.name}"

    def indexed_by(self) -> tuple[str, ...]:
        return (target_name(self.target),)


def target_name(workload: Key) -> str:
    """Returns the value by which a workload's autoscalers are indexed, which has no API group.

    One that names the wrong group scales nothing, and has to be found to say so.
    """
    return f"{workload.kind}/{workload.name}"


POD_AUTOSCALER = ApiResource(
    group="autoscaling",
    kind="HorizontalPodAutoscaler",
    plural="horizontalpodautoscalers",
    short_names=("hpa",),
    versions=("v2",),
    builtin=True,
)
SCALED_OBJECT = ApiResource(group="keda.sh", kind="ScaledObject", plural="scaledobjects", versions=("v1alpha1",))
CHECKED_BY_KEDA = (("apps", "Deployment"), ("apps", "StatefulSet"))  # its webhook looks at their cpu and memory
