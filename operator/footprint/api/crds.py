"""The CustomResourceDefinitions, generated from the report types."""

from typing import Any, NamedTuple

from msgspec import inspect as types

from footprint.api import GROUP, VERSION
from footprint.api.namespace import NamespaceFootprint
from footprint.api.node import NodeFootprint
from footprint.api.workload import Footprint

Json = dict[str, Any]


class PrinterColumn(NamedTuple):
    name: str
    path: str
    type: str = "string"
    wide: bool = False


class Definition(NamedTuple):
    report: type
    short_name: str
    namespaced: bool
    columns: tuple[PrinterColumn, ...]
    selectable: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        return self.report.__name__

    @property
    def plural(self) -> str:
        return f"{self.kind.lower()}s"


FOOTPRINT = Definition(
    Footprint,
    "fp",
    namespaced=True,
    columns=(
        PrinterColumn("Pods", ".status.count", "integer"),
        PrinterColumn("CPU", ".status.reserved.cpu"),
        PrinterColumn("Memory", ".status.reserved.memory"),
        PrinterColumn("GPU", ".status.gpu"),
        PrinterColumn("Kueue-CPU", ".status.requests.cpu", wide=True),
        PrinterColumn("Kueue-Memory", ".status.requests.memory", wide=True),
        PrinterColumn("Live", ".status.live.pods", "integer", wide=True),
        PrinterColumn("QoS", ".status.podSets[0].qosClass", wide=True),
        PrinterColumn("Queue", ".status.kueue.queue", wide=True),
        PrinterColumn("Resize", ".status.resize.state", wide=True),
        PrinterColumn("Finding", ".status.findings[0].reason", wide=True),
        PrinterColumn("Verdict", ".status.verdict"),
        PrinterColumn("Why", ".status.message"),
    ),
    selectable=(".status.verdict", ".spec.workloadRef.kind", ".spec.workloadRef.name", ".status.resize.stuck"),
)
NODE_FOOTPRINT = Definition(
    NodeFootprint,
    "nfp",
    namespaced=False,
    columns=(
        PrinterColumn("Pool", ".status.summary.pool"),
        PrinterColumn("CPU", ".status.summary.cpu"),
        PrinterColumn("Memory", ".status.summary.memory"),
        PrinterColumn("GPU", ".status.summary.gpu"),
        PrinterColumn("Pods", ".status.summary.pods"),
        PrinterColumn("Free-CPU", ".status.free.cpu", wide=True),
        PrinterColumn("Free-Memory", ".status.free.memory", wide=True),
        PrinterColumn("CPU-Limits", ".status.limits.cpu", wide=True),
        PrinterColumn("Memory-Limits", ".status.limits.memory", wide=True),
        PrinterColumn("State", ".status.state"),
        PrinterColumn("Finding", ".status.findings[0].reason"),
    ),
    selectable=(".status.overcommitted",),
)
NAMESPACE_FOOTPRINT = Definition(
    NamespaceFootprint,
    "nsfp",
    namespaced=True,
    columns=(
        PrinterColumn("Workloads", ".status.workloads", "integer"),
        PrinterColumn("Blocked", ".status.blocked", "integer"),
        PrinterColumn("Queued", ".status.queued.workloads", "integer"),
        PrinterColumn("CPU", ".status.summary.cpu"),
        PrinterColumn("Memory", ".status.summary.memory"),
        PrinterColumn("GPU", ".status.summary.gpu"),
        PrinterColumn("Queued-CPU", ".status.queued.reserved.cpu", wide=True),
        PrinterColumn("Queued-Memory", ".status.queued.reserved.memory", wide=True),
        PrinterColumn("Live", ".status.live.pods", "integer", wide=True),
        PrinterColumn("Live-CPU", ".status.live.reserved.cpu", wide=True),
        PrinterColumn("Live-Memory", ".status.live.reserved.memory", wide=True),
        PrinterColumn("Default-CPU", ".status.defaults.requests.cpu", wide=True),
        PrinterColumn("Default-Memory", ".status.defaults.requests.memory", wide=True),
        PrinterColumn("Finding", ".status.findings[0].reason", wide=True),
        PrinterColumn("Quota", ".status.tightestQuota"),
    ),
)
DEFINITIONS = (FOOTPRINT, NODE_FOOTPRINT, NAMESPACE_FOOTPRINT)


def crd(definition: Definition) -> Json:
    schema = _schema(types.type_info(definition.report))
    schema["properties"]["metadata"] = {"type": "object"}
    # No status subresource, so that a report costs one write.
    version: Json = {"name": VERSION, "served": True, "storage": True}
    version["additionalPrinterColumns"] = [
        {"name": column.name, "type": column.type, "jsonPath": column.path} | ({"priority": 1} if column.wide else {})
        for column in definition.columns
    ]
    if definition.selectable:
        version["selectableFields"] = [{"jsonPath": path} for path in definition.selectable]
    version["schema"] = {"openAPIV3Schema": {"description": definition.report.__doc__} | schema}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{definition.plural}.{GROUP}", "labels": {"app.kubernetes.io/name": "kube-footprint"}},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced" if definition.namespaced else "Cluster",
            "names": {
                "kind": definition.kind,
                "plural": definition.plural,
                "singular": definition.kind.lower(),
                "shortNames": [definition.short_name],
            },
            "versions": [version],
        },
    }


def _schema(info: types.Type) -> Json:
    """Returns the OpenAPI schema of a type.

    Nothing is required and no value is enumerated, so that reports stay valid across upgrades and rollbacks.
    """
    match info:
        case types.Metadata(inner, {"description": description}):
            return {"description": description} | _schema(inner)
        case types.UnionType(choices):
            (present,) = (choice for choice in choices if not isinstance(choice, types.NoneType))
            return _schema(present)
        case types.StructType(fields=fields):
            return {"type": "object", "properties": {field.encode_name: _schema(field.type) for field in fields}}
        case types.VarTupleType(item_type=item):
            return {"type": "array", "items": _schema(item)}
        case types.DictType(value_type=value):
            return {"type": "object", "additionalProperties": _schema(value)}
        case types.StrType() | types.LiteralType():
            return {"type": "string"}
        case types.IntType():
            return {"type": "integer", "format": "int64"}
        case types.BoolType():
            return {"type": "boolean"}
    raise TypeError(f"no schema for {info}")
