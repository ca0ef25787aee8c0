"""Reading the objects around a workload."""

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta
from footprint.core.manifest.sharing import shared
from footprint.core.model import Labels, Namespace, Node, Taint, TemplateSource
from footprint.core.model.context import CORDON, NAMESPACE_NAME_LABEL, NOT_READY_KEY, UNREACHABLE_KEY
from footprint.core.times import epoch_seconds

_PINS = ("karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/scale-down-disabled")


def read_node(obj: Field, meta: Meta) -> Node:
    status = obj["status"]
    taints = [Taint(item["key"].text(), item["value"].text(), item["effect"].text()) for item in obj["spec"]["taints"]]
    if lacks_cordon_taint := obj["spec"]["unschedulable"].flag() and CORDON not in taints:
        taints.append(CORDON)
    condition = next((item for item in status["conditions"] if item["type"].value == "Ready"), Field(None))
    fault = next((taint.key for taint in taints if taint.key in (NOT_READY_KEY, UNREACHABLE_KEY)), "")
    ready = condition["status"].value in ("True", True) if condition else not fault
    fault = fault or (UNREACHABLE_KEY if condition["status"].value == "Unknown" else NOT_READY_KEY)
    if not ready and (taint := Taint(fault, "", "NoSchedule")) not in taints:
        taints.append(taint)  # as the node lifecycle controller is about to
    capacity = status["capacity"].resources().to_units()
    return Node(
        **meta,
        labels=obj["metadata"]["labels"].labels(),
        taints=tuple(taint for taint in taints if taint.effect != "PreferNoSchedule"),
        soft_taints=tuple(taint for taint in taints if taint.effect == "PreferNoSchedule"),
        allocatable=shared(status["allocatable"].resources().to_units() if status["allocatable"] else capacity),
        capacity=shared(capacity),
        declared_features=shared(status["declaredFeatures"].texts()),
        pinned_by=next((name for name in _PINS if obj["metadata"]["annotations"][name].value == "true"), ""),
        lacks_cordon_taint=lacks_cordon_taint,
        ready=ready,
        heartbeat=epoch_seconds(condition["lastHeartbeatTime"].timestamp()) or 0,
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
