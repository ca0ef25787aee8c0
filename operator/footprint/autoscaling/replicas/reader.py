"""Reading HorizontalPodAutoscalers and KEDA's ScaledObjects."""

from collections.abc import Iterator

from footprint.autoscaling.replicas.records import Autoscaler, UtilizationTarget
from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta, group_of
from footprint.core.model import Key
from footprint.core.resources import CPU, MEMORY
from footprint.kinds.keda import KEDA_DEFAULT_MAXIMUM

_PAUSED_REPLICAS = "autoscaling.keda.sh/paused-replicas"


def read_horizontal_pod_autoscaler(obj: Field, meta: Meta) -> Autoscaler:
    spec = obj["spec"]
    minimum, maximum = _bounds(spec["minReplicas"].count(1), spec["maxReplicas"].required())
    # With no metric, as always in autoscaling/v1, it goes by cpu utilization.
    targets = tuple(_utilization_metrics(spec["metrics"])) if spec["metrics"].value else (UtilizationTarget(CPU),)
    return Autoscaler(**meta, target=_target(spec, meta), minimum=minimum, maximum=maximum, utilization=targets)


def read_scaled_object(obj: Field, meta: Meta) -> Autoscaler:
    spec = obj["spec"]
    minimum, maximum = _bounds(spec["minReplicaCount"].count(), spec["maxReplicaCount"])
    triggers = list(spec["triggers"])
    by_usage = [trigger for trigger in triggers if trigger["type"].text() in (CPU, MEMORY)]
    if by_usage and len(by_usage) == len(triggers):  # with no pod there is no usage, so it never goes to zero
        minimum = min(max(minimum, 1), maximum)
    elif spec["idleReplicaCount"]:
        minimum = min(minimum, spec["idleReplicaCount"].count())
    held_at = str(obj["metadata"]["annotations"][_PAUSED_REPLICAS].value)
    if held_at.isdecimal() and len(held_at) < 10:
        minimum = maximum = int(held_at)
    targets = tuple(
        UtilizationTarget(trigger["type"].text(), trigger["metadata"]["containerName"].text())
        for trigger in by_usage
        if (trigger["metricType"].text() or trigger["metadata"]["type"].text()) == "Utilization"
    )
    return Autoscaler(**meta, target=_target(spec, meta), minimum=minimum, maximum=maximum, utilization=targets)


def _bounds(minimum: int, written_maximum: Field) -> tuple[int, int]:
    maximum = written_maximum.count(KEDA_DEFAULT_MAXIMUM)
    if maximum < minimum:
        raise written_maximum.error(f"must be at least the minimum, {minimum}")
    return minimum, maximum


def _target(spec: Field, meta: Meta) -> Key:
    reference = spec["scaleTargetRef"].required()
    group = group_of(reference["apiVersion"].text() or "apps/v1")
    return Key(
        group, reference["kind"].text() or "Deployment", meta["key"].namespace, reference["name"].required().text()
    )


def _utilization_metrics(metrics: Field) -> Iterator[UtilizationTarget]:
    for metric in metrics:
        for source in (metric["resource"], metric["containerResource"]):
            # The controller goes by the value that is set, whatever `target.type` says.
            if source["target"]["averageUtilization"] and not source["target"]["averageValue"]:
                yield UtilizationTarget(source["name"].text(), source["container"].text())
