"""Reading the objects around a workload."""

import re

from footprint.manifest.field import Field
from footprint.manifest.meta import Meta
from footprint.manifest.placement import read_requirements, read_selector, read_tolerations
from footprint.manifest.sharing import shared
from footprint.model import (
    Budget,
    Labels,
    LimitItem,
    LimitRange,
    Namespace,
    Node,
    PriorityClass,
    Quota,
    Requirement,
    RuntimeClass,
    Taint,
    TemplateSource,
)
from footprint.model.context import CORDON, NAMESPACE_NAME_LABEL

_LIMIT_KEYS = ("type", "min", "max", "maxLimitRequestRatio", "default", "defaultRequest")


def read_node(obj: Field, meta: Meta) -> Node:
    status = obj["status"]
    taints = [Taint(item["key"].text(), item["value"].text(), item["effect"].text()) for item in obj["spec"]["taints"]]
    if lacks_cordon_taint := obj["spec"]["unschedulable"].flag() and CORDON not in taints:
        taints.append(CORDON)
    capacity = status["capacity"].resources().to_units()
    return Node(
        **meta,
        labels=obj["metadata"]["labels"].labels(),
        taints=tuple(taint for taint in taints if taint.effect != "PreferNoSchedule"),
        allocatable=shared(status["allocatable"].resources().to_units() if status["allocatable"] else capacity),
        capacity=shared(capacity),
        declared_features=shared(status["declaredFeatures"].texts()),
        lacks_cordon_taint=lacks_cordon_taint,
    )


def read_limit_range(obj: Field, meta: Meta) -> LimitRange:
    items = (_limit_item(item) for item in obj["spec"]["limits"])
    return LimitRange(**meta, items=tuple(item for item in items if item.type in ("Container", "Pod")))


def _limit_item(item: Field) -> LimitItem:
    item.only_keys(*_LIMIT_KEYS)
    kind = item["type"].required().text()
    if "/" not in kind and kind not in ("Container", "Pod", "PersistentVolumeClaim"):
        raise item["type"].error("must be Container, Pod or PersistentVolumeClaim")
    least, most, ratio, default, default_request = (item[key].resources().to_milli() for key in _LIMIT_KEYS[1:])
    if kind == "Container":
        default = default.filled_from(most)
        default_request = default_request.filled_from(default).filled_from(least)
    return LimitItem(kind, least, most, ratio, default, default_request)


def read_runtime_class(obj: Field, meta: Meta) -> RuntimeClass:
    obj["overhead"].only_keys("podFixed")
    return RuntimeClass(
        **meta,
        overhead=obj["overhead"]["podFixed"].resources().to_milli(),
        selector=obj["scheduling"]["nodeSelector"].labels(),
        tolerations=read_tolerations(obj["scheduling"]["tolerations"]),
    )


def read_priority_class(obj: Field, meta: Meta) -> PriorityClass:
    return PriorityClass(
        **meta,
        global_default=obj["globalDefault"].flag(),
        value=obj["value"].integer(),
        never_preempts=obj["preemptionPolicy"].value == "Never",
    )


def read_budget(obj: Field, meta: Meta) -> Budget:
    spec, allowed = obj["spec"], obj["status"]["disruptionsAllowed"]
    return Budget(
        **meta,
        selector=read_selector(spec["selector"]),
        min_available=_count_or_percentage(spec["minAvailable"]),
        max_unavailable=_count_or_percentage(spec["maxUnavailable"]),
        disruptions_allowed=allowed.integer() if allowed else None,
        disrupted_pods=tuple(obj["status"]["disruptedPods"].mapping()),
    )


def _count_or_percentage(bound: Field) -> int | str | None:
    if not isinstance(bound.value, str):
        return bound.count() if bound else None
    if not re.fullmatch(r"[0-9]{1,3}%", bound.value):
        raise bound.error("must be a whole number or a percentage, such as 1 or 25%")
    return bound.value


def read_quota(obj: Field, meta: Meta) -> Quota:
    spec, used = obj["spec"], obj["status"]["used"]
    spec.only_keys("hard", "scopes", "scopeSelector")
    scopes = tuple(Requirement(name, "Exists") for name in spec["scopes"].texts())
    return Quota(
        **meta,
        hard=spec["hard"].resources().to_milli(),
        used=used.resources() if used else None,
        scopes=scopes + read_requirements(spec["scopeSelector"]["matchExpressions"], key="scopeName"),
    )


def read_namespace(obj: Field, meta: Meta) -> Namespace:
    labels = obj["metadata"]["labels"].labels()
    return Namespace(**meta, labels=Labels(labels | {NAMESPACE_NAME_LABEL: meta["key"].name}))


def read_template_source(obj: Field, meta: Meta) -> TemplateSource:
    key = meta["key"]
    document = {
        "apiVersion": meta["api_version"],
        "kind": key.kind,
        "metadata": {"name": key.name, "namespace": key.namespace},
        "spec": obj["spec"].value,
    }
    return TemplateSource(**meta, document=Field(document).json())
