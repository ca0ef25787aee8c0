"""What changes a workload's number of replicas."""

from footprint.core.model.kind import ApiResource
from footprint.core.model.meta import Key, Object, Record


class UtilizationTarget(Record, frozen=True):
    """A metric that is a percentage of a request."""

    resource: str
    container: str = ""  # empty for the whole pod


class Autoscaler(Object, frozen=True, kw_only=True):
    """A HorizontalPodAutoscaler, or a KEDA ScaledObject."""

    target: Key
    minimum: int
    maximum: int
    utilization: tuple[UtilizationTarget, ...] = ()

    def indexed_by(self) -> tuple[str, ...]:
        return (target_name(self.target),)


def target_name(workload: Key) -> str:
    """Returns the value by which a workload's autoscalers are indexed, which has no API group.

    Their references often give an outdated API group, or none.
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
