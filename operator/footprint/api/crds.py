"""The CustomResourceDefinitions, generated from the report types."""

from typing import Any, NamedTuple

from msgspec import inspect as types

from footprint.api import GROUP, VERSION
from footprint.api.namespace import NamespaceFootprint
from footprint.api.node import NodeFootprint
from footprint.api.workload import Footprint

Json = dict[str, Any]


class Column(NamedTuple):
    name: str
    path: str
    type: str = "string"
    wide: bool = False


class Definition(NamedTuple):
    report: type
    short_name: str
    namespaced: bool
    columns: tuple[Column, ...]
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
        Column("Pods", ".status.count", "integer"),
        Column("CPU", ".status.reserved.cpu"),
        Column("Memory", ".status.reserved.memory"),
        Column("GPU", ".status.gpu"),
        Column("Kueue-CPU", ".status.requests.cpu", wide=True),
        Column("Kueue-Memory", ".status.requests.memory", wide=True),
        Column("Live", ".status.live.pods", "integer", wide=True),
        Column("QoS", ".status.podSets[0].qosClass", wide=True),
        Column("Queue", ".status.kueue.queue", wide=True),
        Column("Resize", ".status.resize.state", wide=True),
        Column("Finding", ".status.findings[0].reason", wide=True),
        Column("Verdict", ".status.verdict"),
        Column("Why", ".status.message"),
    ),
    selectable=(".status.verdict", ".spec.workloadRef.kind", ".spec.workloadRef.name", ".status.resize.stuck"),
)
NODE_FOOTPRINT = Definition(
    NodeFootprint,
    "nfp",
    namespaced=False,
    columns=(
        Column("Pool", ".status.summary.pool"),
        Column("CPU", ".status.summary.cpu"),
        Column("Memory", ".status.summary.memory"),
        Column("GPU", ".status.summary.gpu"),
        Column("Pods", ".status.summary.pods"),
        Column("Free-CPU", ".status.free.cpu", wide=True),
        Column("Free-Memory", ".status.free.memory", wide=True),
        Column("CPU-Limits", ".status.limits.cpu", wide=True),
        Column("Memory-Limits", ".status.limits.memory", wide=True),
        Column("State", ".status.state"),
        Column("Finding", ".status.findings[0].reason"),
    ),
    selectable=(".status.overcommitted",),
)
NAMESPACE_FOOTPRINT = Definition(
    NamespaceFootprint,
    "nsfp",
    namespaced=True,
    columns=(
        Column("Workloads", ".status.workloads", "integer"),
        Column("Blocked", ".status.blocked", "integer"),
        Column("Queued", ".status.queued.workloads", "integer"),
        Column("CPU", ".status.summary.cpu"),
        Column("Memory", ".status.summary.memory"),
        Column("GPU", ".status.summary.gpu"),
        Column("Queued-CPU", ".status.queued.reserved.cpu", wide=True),
        Column("Queued-Memory", ".status.queued.reserved.memory", wide=True),
        Column("Live", ".status.live.pods", "integer", wide=True),
        Column("Live-CPU", ".status.live.reserved.cpu", wide=True),
        Column("Live-Memory", ".status.live.reserved.memory", wide=True),
        Column("Default-CPU", ".status.defaults.requests.cpu", wide=True),
        Column("Default-Memory", ".status.defaults.requests.memory", wide=True),
        Column("Finding", ".status.findings[0].reason", wide=True),
        Column("Quota", ".status.tightestQuota"),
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
