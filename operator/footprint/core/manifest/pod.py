"""Reading a pod that the API server has stored."""

import re
import sys
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from footprint.api import ANNOTATION_PREFIX
from footprint.core.manifest.field import Field
from footprint.core.manifest.kueue_image import read_own_version
from footprint.core.manifest.meta import QUEUE_LABEL, Meta, has_condition
from footprint.core.manifest.sharing import Remembered, shared
from footprint.core.manifest.spec import read_spec
from footprint.core.manifest.trouble import read_trouble
from footprint.core.manifest.volumes import read_pod_volumes
from footprint.core.model import (
    NO_LABELS,
    ContainerStatus,
    Labels,
    Pod,
    PodGroupRole,
    PodSpec,
    Requirements,
    ResizeCondition,
    ResizeStatus,
)
from footprint.core.model.pod import PER_POD_LABELS, Leaving

FINISHED_PHASES = ("Succeeded", "Failed")

_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"
_DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_CREATED_PATHS = ("DirectoryOrCreate", "FileOrCreate")
_RESIZE_CONDITIONS = ("PodResizePending", "PodResizeInProgress")
_PER_POD_LABELS = sorted(PER_POD_LABELS)
# The volume of the ServiceAccount's token, and the claims.
_NAMES_OF_ONE_POD = re.compile(
    rb'"(?:name":"kube-api-access-[a-z0-9]{5}|persistentVolumeClaim":\{"claimName":"[-.a-z0-9]*)"'
)

_specs = Remembered["_Shared"]()


def is_stored(pod: Field) -> bool:
    return bool(pod["metadata"]["uid"].value or pod["status"]["phase"].value)


def read_pod(pod: Field, meta: Meta, role: PodGroupRole | None) -> Pod:
    metadata, status = pod["metadata"], pod["status"]
    node, phase = sys.intern(pod["spec"]["nodeName"].text()), status["phase"].text()
    statuses = [*status["initContainerStatuses"], *status["containerStatuses"]]
    accepted = bool(node) and (phase not in ("", "Pending") or bool(statuses) or has_condition(pod, "PodScheduled"))
    spec, local_volumes, on_disk, has_claims, grace_seconds = _read_shared(pod["spec"], placed=accepted)
    if accepted and spec.placement.affinity and meta["owner"] and meta["owner"].key.kind == "DaemonSet":
        # Each of its pods names its own node there. Without that they share one record.
        spec = shared(replace(spec, placement=replace(spec.placement, affinity=None)))
    if spec.pod_level == Requirements() and status["qosClass"].text() not in ("", "BestEffort"):
        spec = replace(spec, pod_level=None)  # from 1.37, empty pod-level resources mean nothing
    labels = metadata["labels"].labels()
    has_env_refs = any(ref.env for ref in spec.field_refs)
    spec_changes = _spec_changes(metadata) if has_env_refs else 0
    # 1.32 keeps no trace of a finished resize, so our annotation is the only record that there was one.
    untraced = has_env_refs and not metadata["generation"] and any(item["resources"] for item in statuses)
    remembered = metadata["annotations"][f"{ANNOTATION_PREFIX}downward"].text() if spec_changes or untraced else ""
    readiness = next((item for item in status["conditions"] if item["type"].value == "Ready"), Field(None))
    is_running = bool(node) and phase not in ("Pending", *FINISHED_PHASES)
    ready = is_running and (not readiness or readiness["status"].value in ("True", True))
    is_troubled = meta["terminating"] or (node and not ready and phase not in FINISHED_PHASES)
    failures = metadata["annotations"][_INDEX_FAILURES].text()
    annotations = metadata["annotations"].mapping()
    gates = () if node else shared(tuple(gate["name"].text() for gate in pod["spec"]["schedulingGates"]))
    leaving = Leaving(
        local_volumes=local_volumes,
        kept_volumes=on_disk and _kept_volumes(on_disk, annotations),
        pinned_by=_pinned_by(annotations) if annotations else "",
        safe_to_evict=annotations.get(_SAFE_TO_EVICT) == "true",
        grace_seconds=grace_seconds,
        deletion_cost=_deletion_cost(annotations[_DELETION_COST]) if _DELETION_COST in annotations else 0,
        index_failures=int(failures) if failures and re.fullmatch(r"[0-9]{1,10}", failures) else 0,
    )
    return Pod(
        **meta,
        spec=spec,
        labels=shared(Labels({name: value for name, value in labels.items() if name not in PER_POD_LABELS})),
        own_labels=tuple((name, labels[name]) for name in _PER_POD_LABELS if name in labels),
        volumes=tuple(read_pod_volumes(pod["spec"], meta["key"].name)) if has_claims else (),
        leaving=shared(leaving),
        static=bool(metadata["annotations"]["kubernetes.io/config.mirror"]),
        node=node,
        accepted=accepted,
        started=sys.intern(status["startTime"].timestamp()),
        gates=gates,
        nominated="" if node else status["nominatedNodeName"].text(),
        unschedulable="" if node else _why_unschedulable(status),
        pending=phase == "Pending",
        ready=ready,
        trouble=read_trouble(pod, readiness) if is_troubled else None,
        finalizers=shared(metadata["finalizers"].texts()) if metadata["finalizers"] else (),
        finished=phase in FINISHED_PHASES,
        succeeded=phase == "Succeeded",
        qos_class=sys.intern(status["qosClass"].text()),
        resize=_resize(pod, spec, statuses),
        role=role,
        queue=sys.intern(labels.get(QUEUE_LABEL, "")),
        kueue_version=None if phase in FINISHED_PHASES else read_own_version(pod["spec"], meta["key"]),
        runs=_runs(statuses) if has_env_refs else NO_LABELS,
        spec_changes=spec_changes,
        downward_annotation=remembered,
    )


class _Shared(NamedTuple):
    """What replicas have in common."""

    spec: PodSpec
    local_volumes: tuple[str, ...]
    on_disk: tuple[str, ...]
    has_claims: bool
    grace_seconds: int


def _read_shared(spec: Field, *, placed: bool) -> _Shared:
    """Reads what a pod has in common with its replicas.

    Replicas differ only in a few names, so without those one reading of the spec serves them all.
    """

    def read() -> _Shared:
        grace_seconds = spec["terminationGracePeriodSeconds"].integer(30)
        return _Shared(
            read_spec(spec, placed=placed), *_local_volumes(spec), any(read_pod_volumes(spec)), grace_seconds
        )

    unread = {"hostname": None, "nodeName": None} if placed else {"hostname": None}
    return _specs.get(_NAMES_OF_ONE_POD.sub(b"", Field((placed, spec.mapping() | unread)).json()), read)


def _local_volumes(spec: Field) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Returns the names of the volumes whose data is on the node, and of those among them that are not in memory.

    Of hostPath volumes, only those that the pod has the kubelet create count: the rest are taken to be the node's own.
    """
    local = [item for item in spec["volumes"] if item["emptyDir"] or item["hostPath"]["type"].value in _CREATED_PATHS]
    on_disk = (item["name"].text() for item in local if item["emptyDir"]["medium"].value != "Memory")
    return shared(tuple(item["name"].text() for item in local)), shared(tuple(on_disk))


def _kept_volumes(on_disk: tuple[str, ...], annotations: Mapping[str, object]) -> tuple[str, ...]:
    if annotations.get(_SAFE_TO_EVICT) == "true":
        return ()
    given_up = annotations.get(f"{_SAFE_TO_EVICT}-local-volumes")
    return tuple(name for name in on_disk if name not in str(given_up).split(",")) if given_up else on_disk


def _deletion_cost(text: object) -> int:
    return int(text) if isinstance(text, str) and re.fullmatch(r"-?[0-9]{1,10}", text) else 0


def _pinned_by(annotations: Mapping[str, object]) -> str:
    if annotations.get(_DO_NOT_DISRUPT, "false") != "false":  # "true", or a duration that may not have passed
        return _DO_NOT_DISRUPT
    return _SAFE_TO_EVICT if annotations.get(_SAFE_TO_EVICT) == "false" else ""


def _why_unschedulable(status: Field) -> str:
    for condition in status["conditions"]:
        is_failure = (condition["type"].value, condition["status"].value) == ("PodScheduled", "False")
        if is_failure and (reason := condition["reason"].text()) != "SchedulingGated":
            return shared(condition["message"].text() or reason or "PodScheduled is False")
    return ""


def _resize(pod: Field, spec: PodSpec, statuses: list[Field]) -> ResizeStatus | None:
    status = pod["status"]
    if _runs_as_written(pod, statuses):
        return None
    conditions = {
        item.value["type"]: ResizeCondition(
            item["reason"].text(), item["message"].text(), item["lastTransitionTime"].timestamp()
        )
        for item in status["conditions"]
        if item.mapping().get("type") in _RESIZE_CONDITIONS
    }
    containers = [_container_status(item["name"].text(), item) for item in statuses]
    if spec.pod_level or status["resources"]:
        containers.append(_container_status("", status))
    legacy_state = status["resize"].text()
    if not conditions and not legacy_state and all(_as_desired(item, spec) for item in containers):
        return None
    generation = pod["metadata"]["generation"].integer()
    return ResizeStatus(
        containers=tuple(containers),
        pending=conditions.get("PodResizePending"),
        in_progress=conditions.get("PodResizeInProgress"),
        legacy_state=legacy_state,
        observed=0 < generation <= max(status["observedGeneration"].integer(), 1),
    )


def _runs_as_written(pod: Field, statuses: list[Field]) -> bool:
    """Whether the status repeats the spec to the letter, as nearly every pod's does. Nothing need be parsed then."""
    status = pod["status"].mapping()
    if status.get("resize") or status.get("resources"):
        return False
    if any(item.mapping().get("type") in _RESIZE_CONDITIONS for item in pod["status"]["conditions"]):
        return False
    containers = (*pod["spec"]["initContainers"], *pod["spec"]["containers"])
    written = {item.value.get("name"): item.value.get("resources") or {} for item in containers}
    return all(
        (resources := written.get(item["name"].text())) is not None
        and item.value.get("resources", resources) == resources
        and item.value.get("allocatedResources") in (None, resources.get("requests"))
        for item in statuses
    )


def _container_status(name: str, status: Field) -> ContainerStatus:
    allocated, actual = status["allocatedResources"], status["resources"]
    return ContainerStatus(
        name,
        allocated.resources() if allocated else None,
        Requirements(actual["requests"].resources(), actual["limits"].resources()) if actual else None,
    )


def _as_desired(status: ContainerStatus, spec: PodSpec) -> bool:
    desired = spec.container(status.name) if status.name else spec.pod_level
    return desired is None or (
        status.allocated in (None, desired.requests)
        and status.actual in (None, Requirements(desired.requests, desired.limits))
    )


def _runs(statuses: list[Field]) -> Labels:
    return Labels(
        {
            item["name"].text(): f"{item['restartCount'].integer()}@{item['state']['running']['startedAt'].timestamp()}"
            for item in statuses
            if not item["state"]["waiting"] and not item["state"]["terminated"]
        }
    )


def _spec_changes(metadata: Field) -> int:
    """Counts the changes to a pod's spec that may have been resizes.

    The generation also counts changes that are no resize; field managers, where present, tell them apart.
    """
    generation = metadata["generation"].integer()
    subresources = {entry["subresource"].text() for entry in metadata["managedFields"]}
    if "resize" in subresources:
        return generation - 1 if generation > 1 else 2  # a pod from before 1.33 was not counted from its start
    return 0 if subresources else max(generation - 1, 0)
