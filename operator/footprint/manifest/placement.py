"""Reading where a pod may run."""

from collections.abc import Iterator

from footprint.manifest.field import Field
from footprint.manifest.sharing import shared
from footprint.model import NodeTerm, Placement, Requirement, Toleration

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
# Volumes that the scheduler checks for their zone, their other users or the node's limit on attachments.
_ATTACHED = frozenset({
    "persistentVolumeClaim", "ephemeral", "awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk", "iscsi",
    "portworxVolume", "rbd", "vsphereVolume",
})  # fmt: skip


def read_placement(spec: Field) -> Placement:
    required = spec["affinity"]["nodeAffinity"][_REQUIRED]
    terms = tuple(
        NodeTerm(read_requirements(term["matchExpressions"]), read_requirements(term["matchFields"]))
        for term in required["nodeSelectorTerms"]
    )
    return shared(
        Placement(
            node_name=spec["nodeName"].text(),
            selector=spec["nodeSelector"].labels(),
            affinity=terms if required else None,
            tolerations=read_tolerations(spec["tolerations"]),
            unmodelled=tuple(_unmodelled(spec)),
        )
    )


def read_requirements(items: Field, key: str = "key") -> tuple[Requirement, ...]:
    return tuple(Requirement(item[key].text(), item["operator"].text(), item["values"].texts()) for item in items)


def read_tolerations(items: Field) -> tuple[Toleration, ...]:
    return tuple(
        Toleration(item["key"].text(), item["operator"].text() or "Equal", item["value"].text(), item["effect"].text())
        for item in items
    )


def crosses_namespaces(affinity: Field) -> bool:
    """Whether quotas with the CrossNamespacePodAffinity scope apply."""
    return bool(affinity) and any(
        term["namespaces"].value or term["namespaceSelector"]
        for rules in (affinity["podAffinity"], affinity["podAntiAffinity"])
        for term in (*rules[_REQUIRED], *(weighted["podAffinityTerm"] for weighted in rules[_PREFERRED]))
    )


def _unmodelled(spec: Field) -> Iterator[str]:
    if spec["affinity"]["podAffinity"][_REQUIRED].value:
        yield "required pod affinity"
    if spec["affinity"]["podAntiAffinity"][_REQUIRED].value:
        yield "required pod anti-affinity"
    if any(item["whenUnsatisfiable"].value != "ScheduleAnyway" for item in spec["topologySpreadConstraints"]):
        yield "DoNotSchedule topology spread"
    if any(volume[source] for volume in spec["volumes"] for source in _ATTACHED.intersection(volume.mapping())):
        yield "persistent volumes"
    if spec["resourceClaims"].value:
        yield "resource claims"
    if (scheduler := spec["schedulerName"].text()) not in ("", "default-scheduler"):
        yield f"scheduler {scheduler}"
