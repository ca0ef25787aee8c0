"""Reading HorizontalPodAutoscalers and KEDA's ScaledObjects."""

import re
from collections.abc import Iterator

from footprint.autoscaling.replicas.records import (
    AMBIGUOUS_SELECTOR,
    CHECKED_BY_KEDA,
    SCALED_TO_ZERO,
    Autoscaler,
    Mode,
    UtilizationTarget,
)
from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta, group_of, has_condition
from footprint.core.model import Key
from footprint.core.resources import CPU, MEMORY
from footprint.kinds.keda import KEDA_DEFAULT_MAXIMUM, is_set

_PAUSED = "autoscaling.keda.sh/paused"


def read_horizontal_pod_autoscaler(obj: Field, meta: Meta) -> Autoscaler:
    spec = obj["spec"]
    minimum, maximum = _bounds(spec["minReplicas"].count(1), spec["maxReplicas"].required())
    # With no metric, as always in autoscaling/v1, it goes by cpu utilization.
    targets = tuple(_utilization_metrics(spec["metrics"])) if spec["metrics"].value else (UtilizationTarget(CPU),)
    needs_pods = not any(metric["object"] or metric["external"] for metric in spec["metrics"])
    return Autoscaler(
        **meta,
        target=_target(spec, meta, default_version=""),
        minimum=minimum,
        maximum=maximum,
        utilization=targets,
        mode=_mode(spec["behavior"]),
        stored=bool(meta["uid"]),
        invalid="minReplicas 0 needs an Object or External metric" if needs_pods and not minimum else "",
        conditions=frozenset(_conditions(obj)),
        tolerated_by_keda=obj["metadata"]["annotations"]["validations.keda.sh/hpa-ownership"].value == "false",
    )


def read_scaled_object(obj: Field, meta: Meta) -> Autoscaler:
    spec, annotations = obj["spec"], obj["metadata"]["annotations"]
    target, config = _target(spec, meta, default_version="apps/v1"), spec["advanced"]["horizontalPodAutoscalerConfig"]
    minimum, maximum = _bounds(spec["minReplicaCount"].count(), spec["maxReplicaCount"])
    idle = spec["idleReplicaCount"].count() if spec["idleReplicaCount"] else None
    triggers = list(spec["triggers"])
    by_usage = [trigger for trigger in triggers if trigger["type"].text() in (CPU, MEMORY)]

    invalid = ""
    if idle is not None and idle >= (max(minimum, 1) if spec["minReplicaCount"] else 0):
        invalid, idle = f"idleReplicaCount {idle} is not below minReplicaCount {minimum}", None
    if by_usage and len(by_usage) == len(triggers):  # with no pod there is no usage, so it never goes to zero
        if not minimum and target[:2] in CHECKED_BY_KEDA:
            invalid = "with only cpu and memory triggers, minReplicaCount must be at least 1"
        minimum, idle = min(max(minimum, 1), maximum), None

    mode: Mode = "ScalesDown" if is_set(annotations[f"{_PAUSED}-scale-out"]) else _mode(config["behavior"])
    held_at = annotations[f"{_PAUSED}-replicas"]
    if re.fullmatch(r"\+?[0-9]{1,9}", str(held_at.value)):
        minimum = maximum = int(held_at.value)
        mode, idle = "Scales", None
    elif held_at or is_set(annotations[_PAUSED]):
        mode = "Paused"

    transfers = annotations["scaledobject.keda.sh/transfer-hpa-ownership"].value == "true"
    return Autoscaler(
        **meta,
        target=target,
        minimum=minimum,
        maximum=maximum,
        utilization=tuple(
            _measured(trigger)
            for trigger in by_usage
            if (trigger["metricType"].text() or trigger["metadata"]["type"].text()) == "Utilization"
        ),
        mode=mode,
        stored=bool(meta["uid"]),
        invalid=invalid,
        idle=idle,
        usage_triggers=tuple(map(_measured, by_usage)),
        adopts=config["name"].text() if transfers else "",
    )


def _measured(trigger: Field) -> UtilizationTarget:
    return UtilizationTarget(trigger["type"].text(), trigger["metadata"]["containerName"].text())


def _mode(behavior: Field) -> Mode:
    return "ScalesDown" if behavior["scaleUp"]["selectPolicy"].value == "Disabled" else "Scales"


def _conditions(obj: Field) -> Iterator[str]:
    if has_condition(obj, SCALED_TO_ZERO):
        yield SCALED_TO_ZERO
    if any(item["reason"].value == AMBIGUOUS_SELECTOR for item in obj["status"]["conditions"]):
        yield AMBIGUOUS_SELECTOR


def _bounds(minimum: int, written_maximum: Field) -> tuple[int, int]:
    maximum = written_maximum.count(KEDA_DEFAULT_MAXIMUM)
    if maximum < minimum:
        raise written_maximum.error(f"must be at least the minimum, {minimum}")
    return minimum, maximum


def _target(spec: Field, meta: Meta, default_version: str) -> Key:
    reference = spec["scaleTargetRef"].required()
    group = group_of(reference["apiVersion"].text() or default_version)
    return Key(
        group, reference["kind"].text() or "Deployment", meta["key"].namespace, reference["name"].required().text()
    )


def _utilization_metrics(metrics: Field) -> Iterator[UtilizationTarget]:
    for metric in metrics:
        for source in (metric["resource"], metric["containerResource"]):
            # The controller goes by the value that is set, whatever `target.type` says.
            if source["target"]["averageUtilization"] and not source["target"]["averageValue"]:
                yield UtilizationTarget(source["name"].text(), source["container"].text())
