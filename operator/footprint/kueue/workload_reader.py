"""Reading a Kueue Workload, in v1beta1 and v1beta2."""

import sys
from collections.abc import Iterator

from footprint.core.manifest.field import Field, InputError
from footprint.core.manifest.meta import ADMISSION_GATES, Meta, read_owner
from footprint.core.manifest.sharing import shared
from footprint.core.manifest.spec import read_template
from footprint.core.model import Labels, Owner, TopologyRequest
from footprint.core.model.meta import pod_group_key
from footprint.core.quantity import divide_up
from footprint.core.resources import Resources
from footprint.kueue.records import (
    GROUP,
    AskedPodSet,
    BookedPodSet,
    KueueWorkload,
    OutOfQueue,
    UnreadableWorkload,
    usage_of,
)

_MAX_MESSAGE = 400
_EVICTIONS_THAT_LOSE_THE_PLACE = ("PodsReadyTimeout", "AdmissionCheck")


def read_kueue_workload(obj: Field, meta: Meta) -> KueueWorkload | UnreadableWorkload:
    meta["owner"] = _owner(obj, meta)
    try:
        return _read(obj, meta, with_templates=True)
    except InputError as error:
        rest = _read(obj, meta, with_templates=False)
        return UnreadableWorkload(**meta, path=error.path, message=str(error), finished=rest.finished, rest=rest)


def _read(obj: Field, meta: Meta, *, with_templates: bool) -> KueueWorkload:
    spec, status = obj["spec"], obj["status"]
    conditions = {item["type"].text(): item for item in status["conditions"]}
    true = {name for name, item in conditions.items() if item["status"].value == "True"}
    false = {name for name, item in conditions.items() if item["status"].value == "False"}
    asked = tuple(_asked(spec["podSets"], status, with_templates))
    pod_sets = tuple(_booked(status["admission"], {item.name: item.count for item in asked}))
    queued_at = meta["created"]
    if "Evicted" in true and conditions["Evicted"]["reason"].value in _EVICTIONS_THAT_LOSE_THE_PLACE:
        queued_at = conditions["Evicted"]["lastTransitionTime"].timestamp()
    reservation = conditions.get("QuotaReserved", Field(None))
    refusal = (reservation["message"].text() or reservation["reason"].text()) if "QuotaReserved" in false else ""
    checks = status["admissionChecks"]
    annotations, limit = obj["metadata"]["annotations"], spec["maximumExecutionTimeSeconds"]
    namespace, _, replaces = annotations[f"{GROUP}/workload-slice-replacement-for"].text().partition("/")
    held = None
    if gates := annotations[ADMISSION_GATES].text():
        held = OutOfQueue("AdmissionGate", gates[:_MAX_MESSAGE])
    elif "QuotaReserved" in false and reservation["reason"].value == "OnHold":
        held = OutOfQueue("OnHold")
    elif "WaitingForReplacementPods" in true:
        held = OutOfQueue("WaitingForReplacementPods")
    elif "Requeued" in false and status["requeueState"]["requeueAt"]:
        held = OutOfQueue("BackingOff")
    # v1beta1 misspells this field.
    past = status["accumulatedPastExecutionTimeSeconds"] or status["accumulatedPastExexcutionTimeSeconds"]
    return KueueWorkload(
        **meta,
        queue=sys.intern(spec["queueName"].text()),
        priority=spec["priority"].integer(),
        asked=shared(asked),
        queued_at=queued_at,
        active=spec["active"].flag(True),
        finished="Finished" in true,
        held=held,
        replaces=replaces if namespace == meta["key"].namespace else "",
        seconds_left=max(limit.count() - past.count(), 0) if limit else None,
        refusal=shared(refusal[:_MAX_MESSAGE]),
        cluster_queue=sys.intern(status["admission"]["clusterQueue"].text()),
        pod_sets=shared(pod_sets),
        usage=usage_of(pod_sets),
        reserved_at=reservation["lastTransitionTime"].timestamp() if "QuotaReserved" in true else "",
        admitted="Admitted" in true,
        admitted_at=conditions["Admitted"]["lastTransitionTime"].timestamp() if "Admitted" in true else "",
        evicted="Evicted" in true,
        pending_checks=tuple(item["name"].text() for item in checks if item["state"].value != "Ready"),
    )


def _asked(pod_sets: Field, status: Field, with_templates: bool) -> Iterator[AskedPodSet]:
    reclaimed = {item["name"].text(): item["count"].count() for item in status["reclaimablePods"]}
    totals = {item["name"].text(): item["resources"].resources() for item in status["resourceRequests"]}
    for item in pod_sets:
        name = item["name"].text("main")
        count = max(item["count"].count(1) - reclaimed.get(name, 0), 0)
        has_template = with_templates and item["template"]["spec"]["containers"].value
        yield AskedPodSet(
            name,
            count,
            item["minCount"].count() if item["minCount"] else None,
            read_template(item["template"]) if has_template else None,
            _topology_request(item["topologyRequest"]),
            _per_pod(totals[name], count) if name in totals and count else None,
        )


def _topology_request(field: Field) -> TopologyRequest | None:
    layers = field["podsetSliceRequiredTopologyConstraints"]
    slices = [(item["topology"].text(), item["size"].count(1)) for item in layers]
    if level := field["podSetSliceRequiredTopology"].text():
        slices = [(level, field["podSetSliceSize"].count(1))]
    request = TopologyRequest(
        field["required"].text(), field["preferred"].text(), tuple(slices), field["podSetGroupName"].text()
    )
    return request if request.levels or field["unconstrained"] else None


def _booked(admission: Field, remaining: dict[str, int]) -> Iterator[BookedPodSet]:
    for item in admission["podSetAssignments"]:
        name = item["name"].text("main")
        if count := item["count"].count(remaining.get(name, 0)):
            yield BookedPodSet(
                name,
                min(count, remaining.get(name, count)),
                _per_pod(item["resourceUsage"].resources(), count),
                item["flavors"].labels(),
                tuple(_domains(item["topologyAssignment"])),
            )


def _per_pod(total: Resources, count: int) -> Resources:
    return Resources({resource: divide_up(value, count) for resource, value in total.items()})


def _domains(assignment: Field) -> Iterator[tuple[Labels, int]]:
    """Yields the node labels and pod count of each domain in a topology assignment.

    v1beta1 lists the domains. v1beta2 lists columns, and writes a value that all share only once.
    """
    levels = assignment["levels"].texts()
    for domain in assignment["domains"]:
        yield Labels(zip(levels, domain["values"].texts(), strict=False)), domain["count"].count()
    for part in assignment["slices"]:
        columns = [_column(values) for values in part["valuesPerLevel"]]
        pods = part["podCounts"]
        counts = [item.count() for item in pods["individual"]] or [pods["universal"].count()]
        for index in range(max(len(counts), *map(len, columns), 1)):
            values = (column[index % len(column)] for column in columns)
            yield Labels(zip(levels, values, strict=False)), counts[index % len(counts)]


def _column(values: Field) -> list[str]:
    each = values["individual"]
    prefix, suffix = each["prefix"].text(), each["suffix"].text()
    return [prefix + root + suffix for root in each["roots"].texts()] or [values["universal"].text()]


def _owner(obj: Field, meta: Meta) -> Owner | None:
    """Returns the owner of a Kueue Workload.

    A group's Workload is owned by all its pods, and by their StatefulSet or LeaderWorkerSet if they have one.
    """
    key = meta["key"]
    owners = [read_owner(ref, key.namespace) for ref in obj["metadata"]["ownerReferences"]]
    if above_pods := next((owner for owner in owners if owner.key.kind != "Pod"), None):
        return above_pods
    if obj["metadata"]["annotations"]["kueue.x-k8s.io/is-group-workload"].text() == "true":
        return Owner(pod_group_key(key.namespace, key.name), "v1")
    return meta["owner"]
