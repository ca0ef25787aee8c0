"""What would come of resizing a pod in place."""

from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from footprint.admission import downward
from footprint.admission.findings import admission_problems
from footprint.admission.index import limit_ranges_in
from footprint.admission.records import LIMIT_RANGE
from footprint.admission.rules import POD_LEVEL_DEFAULTS_LAST_SINCE, AdmissionContext, admit
from footprint.api.common import Quantities, Type
from footprint.core.manifest.field import Field
from footprint.core.model import Container, Node, Pod, PodSpec, Version
from footprint.core.model.kind import NODE
from footprint.core.quantity import UNIT
from footprint.core.resources import CPU, MEMORY, NOTHING, Resources, is_compute, show
from footprint.core.rules import kubelet, resize, totals
from footprint.core.state.cluster import Cluster
from footprint.quota import rules as quota_rules
from footprint.quota.findings import Ledger
from footprint.quota.records import QUOTA
from footprint.workloads import fit
from footprint.workloads.gaps import doubts_about
from footprint.workloads.naming import label

Outcome = Literal["Refused", "Infeasible", "Deferred", "Unknown", "Done"]

_ENABLED_SINCE = (1, 33)
_MEMORY_LIMIT_MAY_SHRINK_SINCE = (1, 34)
_POD_LEVEL_AND_INIT_SINCE = (1, 36)
_NODE_CHECKED_SINCE = (1, 36)
_DEFAULT_EVICTION_THRESHOLD = 100 * 2**20 * UNIT


class ResizePreview(Type, frozen=True, kw_only=True):
    outcome: Outcome
    reasons: tuple[str, ...]
    reserved_before: Quantities
    reserved_after: Quantities  # once it is carried out
    restarts: tuple[str, ...]  # containers
    notes: tuple[str, ...]


def preview(cluster: Cluster, pod: Pod, document: Field, edited: Container) -> ResizePreview:
    """Predicts the outcome of an in-place resize.

    `document` is the pod as stored, and `edited` one of its containers as the patch would leave it.
    """
    version, namespace = cluster.settings.version, pod.key.namespace
    containers = tuple(edited if item.name == edited.name else item for item in pod.spec.containers)
    # A resize is defaulted and bounded as a new pod is, but keeps the overhead that it has.
    # A resize policy that new pods may not have stops only the resize of its own container.
    without_policies = tuple(replace(item, restarts_on_resize=()) for item in containers)
    patched = replace(pod.spec, containers=without_policies, overhead=NOTHING, runtime_class="")
    admission = admit(patched, AdmissionContext(version, limit_ranges_in(cluster, namespace)))
    admitted = tuple(
        replace(old, requests=item.requests, limits=item.limits)
        for old, item in zip(containers, admission.spec.containers, strict=True)
    )
    new = replace(
        pod.spec,
        containers=admitted,
        pod_level=admission.spec.pod_level if version >= POD_LEVEL_DEFAULTS_LAST_SINCE else pod.spec.pod_level,
    )
    problems = list(admission_problems(admission))
    refusals = [
        *_pod_refusals(pod, new, document, version),
        *(problem.message for problem in problems if problem.verdict == "Rejected"),
        *_node_refusals(cluster, pod, new),
        *_quota_refusals(cluster, pod, new),
    ]
    doubts = [*problems, *doubts_about(cluster, LIMIT_RANGE, namespace), *doubts_about(cluster, QUOTA, namespace)]
    unknowns = [doubt.message for doubt in doubts if doubt.verdict == "Unknown"]
    outcome: Outcome = "Refused"
    reasons = refusals
    if not refusals:
        outcome, reasons = _on_node(cluster, pod, new, unknowns)
    takes_effect = pod.node and outcome not in ("Refused", "Infeasible")
    restarts = _restarts(pod, new, document) if takes_effect else ()
    return ResizePreview(
        outcome=outcome,
        reasons=tuple(dict.fromkeys(reasons)),
        reserved_before=resize.held(pod, version).reserved.to_text(),
        reserved_after=resize.held_by_spec(new).reserved.to_text(),
        restarts=restarts,
        notes=tuple(_notes(cluster, pod, new, restarts)) if takes_effect else (),
    )


def _pod_refusals(pod: Pod, new: PodSpec, document: Field, version: Version) -> Iterator[str]:
    own = pod.spec.pod_level
    if version < _ENABLED_SINCE:
        yield "in-place resize is off by default before Kubernetes 1.33"
    if document["metadata"]["annotations"]["kubernetes.io/config.mirror"]:
        yield "a static pod cannot be resized"
    if pod.spec.windows:
        yield "a Windows pod cannot be resized"
    if own and (own.requests or own.limits) and version < _POD_LEVEL_AND_INIT_SINCE:
        yield "a pod with pod-level resources cannot be resized before Kubernetes 1.36"
    running = (status for status in document["status"]["containerStatuses"] if status["state"]["running"])
    if (first := next(running, None)) is not None and not first["resources"]:
        yield f"the kubelet of node {pod.node} does not support resize"
    if (was := pod.qos_class or totals.qos_class(pod.spec)) != (becomes := totals.qos_class(new)):
        yield f"the QoS class may not change from {was} to {becomes}"
    for old, changed in zip(pod.spec.containers, new.containers, strict=True):
        if old != changed:
            yield from (f"{label(old)}: {fault}" for fault in _container_refusals(old, changed, version))


def _container_refusals(old: Container, new: Container, version: Version) -> Iterator[str]:
    if old.type == "InitContainer" and version < _POD_LEVEL_AND_INIT_SINCE:
        yield "only containers and sidecars can be resized before Kubernetes 1.36"
    elif old.type == "InitContainer" and old.restarts_on_resize:
        yield "it cannot be resized, because it has the RestartContainer resize policy"
    for side, before, after in (("request", old.requests, new.requests), ("limit", old.limits, new.limits)):
        yield from (f"its {name} {side} cannot be removed" for name in sorted(before.keys() - after.keys()))
        # The API server does not look at what is added to a container that had no requests, or no limits.
        for name in sorted(after) if before else ():
            if not is_compute(name) and before.get(name) != after[name]:
                yield f"only cpu and memory can be resized, not {name}"
    if version < _MEMORY_LIMIT_MAY_SHRINK_SINCE and _tightens_memory(old, new):
        yield "before Kubernetes 1.34, adding or lowering a memory limit needs the RestartContainer resize policy"


def _node_refusals(cluster: Cluster, pod: Pod, new: PodSpec) -> Iterator[str]:
    """Yields why the API server would refuse a resize because of the pod's node.

    From 1.36, the API server holds a bound pod's resize against its node.
    """
    if cluster.settings.version < _NODE_CHECKED_SINCE or not pod.node or new == pod.spec:
        return
    node = cluster.nodes.get(pod.node)
    if node is None:
        if cluster.is_watched(NODE) and not cluster.gaps(NODE, name=pod.node):
            yield f"node {pod.node} was not found"
        return
    if (system := node.labels.get("kubernetes.io/os", "linux")) != "linux":
        yield f"node {pod.node} runs {system}, and only pods on Linux can be resized"
    pairs = list(zip(pod.spec.containers, new.containers, strict=True))
    needed = {
        "InPlacePodVerticalScalingInitContainers": any(
            old != item for old, item in pairs if old.type == "InitContainer"
        ),
        "InPlacePodLevelResourcesVerticalScaling": new.pod_level != pod.spec.pod_level,
    }
    for feature in (name for name, is_needed in needed.items() if is_needed and name not in node.declared_features):
        yield f"node {pod.node} does not declare the feature {feature}"
    if any(old.requests != changed.requests for old, changed in pairs):
        for name, need in sorted(totals.requests(new).only(is_compute).items()):
            if need > (allocatable := node.allocatable.get(name, 0)):
                has = f"node {pod.node} has {show(name, allocatable)} allocatable"
                yield f"it needs {show(name, need)} {name}, and {has}"


def _tightens_memory(old: Container, new: Container) -> bool:
    before, after = old.limits.get(MEMORY), new.limits.get(MEMORY)
    return MEMORY not in old.restarts_on_resize and bool(after) and (not before or (after or 0) < before)


def _changed(old: Container, new: Container) -> set[str]:
    return {
        name for name, _ in (old.requests.items() ^ new.requests.items()) | (old.limits.items() ^ new.limits.items())
    }


def _quota_refusals(cluster: Cluster, pod: Pod, new: PodSpec) -> Iterator[str]:
    """Yields why a quota would refuse a resize. Only what the resize adds has to fit."""
    version = cluster.settings.version
    before, after = (quota_rules.usage(resize.scheduler_view(item, version)) for item in (pod, replace(pod, spec=new)))
    for rule, used in Ledger(cluster, pod.key.namespace).total.items():
        if not quota_rules.applies(rule, new):
            continue
        name = f"ResourceQuota {rule.key.name}"
        yield from (f"{label(item)} must set {entry} for {name}" for item, entry in quota_rules.unspecified(rule, new))
        for entry, more in sorted((after - before).only(rule.hard.__contains__).items()):
            if more > (free := max(rule.hard[entry] - used.get(entry, 0), 0)):
                yield f"it needs {show(entry, more)} more {entry}, and {name} has {show(entry, free)} free"


def _on_node(cluster: Cluster, pod: Pod, new: PodSpec, unknowns: list[str]) -> tuple[Outcome, list[str]]:
    if not pod.node:
        return ("Unknown", unknowns) if unknowns else ("Done", ["the pod is on no node yet, so only its spec changes"])
    node = cluster.nodes.get(pod.node)
    if node is None:
        return "Unknown", [f"node {pod.node} is not known", *(doubt.message for doubt in doubts_about(cluster, NODE))]
    if shortage := _shortage(cluster, pod, new, node):
        return shortage[0], [shortage[1]]
    unknowns += (doubt.message for doubt in fit.unseen_pods(cluster, pod.node))
    return ("Unknown", unknowns) if unknowns else ("Done", [f"node {pod.node} has room"])


def _shortage(cluster: Cluster, pod: Pod, new: PodSpec, node: Node) -> tuple[Outcome, str] | None:
    if new.containers == resize.allocated_view(pod).containers:
        return None
    need = kubelet.need_of(new, node)

    def against(name: str, amount: int, state: str) -> str:
        return f"it needs {show(name, need[name])} {name}, and node {pod.node} has {show(name, amount)} {state}"

    for name in (CPU, MEMORY):
        if need.get(name, 0) > _feasible(node).get(name, 0):
            return "Infeasible", against(name, node.allocatable.get(name, 0), "allocatable")
    used = kubelet.used_by(other for other in cluster.loads.on(pod.node).pods.values() if other.key != pod.key)
    for name, amount in sorted(need.items()):
        allocatable = node.allocatable.get(name, 0)
        if amount > allocatable:
            return "Deferred", against(name, allocatable, "allocatable, so it waits for ever")
        if amount > (free := max(allocatable - used.get(name, 0), 0)):
            return "Deferred", against(name, free, "beside its other pods")
    return None


def _feasible(node: Node) -> Resources:
    """Returns the most that the kubelet would ever grant to a resize.

    The kubelet judges by allocatable before the eviction threshold, which the API does not show.
    """
    return (node.allocatable + {MEMORY: _DEFAULT_EVICTION_THRESHOLD}).at_most(node.capacity)


def _restarts(pod: Pod, new: PodSpec, document: Field) -> tuple[str, ...]:
    statuses = (*document["status"]["initContainerStatuses"], *document["status"]["containerStatuses"])
    stopped = {item["name"].text() for item in statuses if item["state"]["waiting"] or item["state"]["terminated"]}
    return tuple(
        old.name
        for old, changed in zip(resize.actual_view(pod).containers, new.containers, strict=True)
        if old.name not in stopped and _changed(old, changed) & set(old.restarts_on_resize)
    )


def _notes(cluster: Cluster, pod: Pod, new: PodSpec, restarts: tuple[str, ...]) -> Iterator[str]:
    actual, allocatable = resize.actual_view(pod), cluster.allocatable(pod.node)
    for old, changed in zip(actual.containers, new.containers, strict=True):
        if _tightens_memory(old, changed):
            yield f"it stays InProgress for as long as {label(old)} uses more memory than its new limit"
        if any(value and changed.limits.get(name) == 0 for name, value in old.limits.items()):
            yield f"a limit of 0 looks done, but {label(old)} keeps its old one"
    for ref in new.field_refs:
        if ref.env and ref.container not in restarts and not downward.is_dangling(ref, new):
            before, after = (downward.resolve(ref, spec, allocatable).value for spec in (actual, new))
            if before != after:
                yield f"{ref.env} in container {ref.container} keeps its value until a restart, which gives {after}"
    if pod.qos_class == "Guaranteed":
        yield "it is Infeasible if the kubelet has a static CPU or memory manager policy, which the API does not show"
