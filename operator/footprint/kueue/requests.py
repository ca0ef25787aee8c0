"""What workloads ask of their queues: as Kueue has recorded it, or as it will once they are submitted."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from footprint.admission import limit_range
from footprint.admission.records import LIMIT_RANGE, RUNTIME_CLASS, LimitRange, RuntimeClass
from footprint.core.model import Container, Placement, PodSpec, Workload
from footprint.core.model.kueue_versions import Change
from footprint.core.model.meta import pod_group_key
from footprint.core.model.workload import NO_TERMS
from footprint.core.quantity import divide_up
from footprint.core.resources import NOTHING, Resources, total
from footprint.core.state.cluster import Cluster
from footprint.kinds.apps import POD
from footprint.kinds.queued import PRIORITY_CLASS_LABEL, is_suspendable
from footprint.kueue import charges as kueue_charges
from footprint.kueue import queued_devices
from footprint.kueue.charges import KueueSettings
from footprint.kueue.records import (
    DEFAULT_NAME,
    KUEUE_WORKLOAD,
    WORKLOAD_PRIORITY_CLASS,
    AskedPodSet,
    KueueWorkload,
    OutOfQueue,
    WorkloadPriorityClass,
)
from footprint.kueue.results import UNSUBMITTED, AdmissionRequest, Closed, Entry, PodSetRequest, UnseenObject
from footprint.kueue.webhook import Handover
from footprint.scheduling.priority import SYSTEM_CLASSES, DefaultPriorityClass
from footprint.scheduling.records import PRIORITY_CLASS, PriorityClass
from footprint.workloads.view import Group, View

_WAITING_CACHED = 16_384  # a whole queue is read again when one of its Workloads changes


class Unit(NamedTuple):
    """Pod sets that Kueue admits together."""

    groups: list[Group]
    parts: int  # how many equal Workloads they are divided into
    missing: int  # of those, how many are yet to be submitted
    priority_class: str
    replaces: KueueWorkload | None = None  # the admitted slice of an elastic job that has grown


class Submission(NamedTuple):
    """What Kueue will make of the parts of a workload that it has not seen yet."""

    entries: list[Entry]
    closed: Closed | None = None
    unseen: UnseenObject | None = None
    held: OutOfQueue | None = None


def entry_of(cluster: Cluster, kueue_workload: KueueWorkload, cluster_queue: str) -> Entry:
    limit_ranges, settings = _limit_ranges(cluster, kueue_workload.key.namespace), cluster.settings.kueue
    overheads = tuple(_overhead(cluster, item.template) for item in kueue_workload.asked)
    request = _recorded_request(
        cluster_queue, kueue_workload.priority, kueue_workload.asked, overheads, limit_ranges, settings
    )
    if kueue_workload.replaces:
        replaced = cluster.find(KueueWorkload, KUEUE_WORKLOAD, kueue_workload.replaces, kueue_workload.key.namespace)
        request = _replacing(request, replaced)
    return Entry(kueue_workload.key, kueue_workload.queued_at, request, seconds_left=kueue_workload.seconds_left)


def _replacing(request: AdmissionRequest, replaced: KueueWorkload | None) -> AdmissionRequest:
    """Returns the request of a slice that needs only what it adds to another, if that holds quota in the same queue."""
    if replaced is None or replaced.finished or replaced.cluster_queue != request.cluster_queue:
        return request
    booked = {item.name: item for item in replaced.pod_sets}
    pod_sets = tuple(replace(item, booked=booked.get(item.name)) for item in request.pod_sets)
    least = request.least - total(item.charge * item.count for item in replaced.pod_sets)
    return replace(request, pod_sets=pod_sets, least=least, replaces=replaced.key)


@lru_cache(maxsize=_WAITING_CACHED)
def _recorded_request(
    cluster_queue: str,
    priority: int,
    asked: tuple[AskedPodSet, ...],
    overheads: tuple[Resources, ...],
    limit_ranges: tuple[LimitRange, ...],
    settings: KueueSettings,
) -> AdmissionRequest:
    pod_sets = []
    for item, overhead in zip(asked, overheads, strict=True):
        template = item.template or PodSpec(())
        estimate = _estimate(template, overhead, limit_ranges, settings)
        charge = kueue_charges.charge(estimate, settings) if item.charge is None else item.charge
        spec = bare_spec(template, estimate)
        pod_sets.append(PodSetRequest(item.name, item.count, charge, spec, item.min_count, item.topology))
    return _request(cluster_queue, priority, pod_sets)


def estimate_of(cluster: Cluster, namespace: str, template: PodSpec) -> Resources:
    """What Kueue takes a pod of a Workload's template to request."""
    return _estimate(template, _overhead(cluster, template), _limit_ranges(cluster, namespace), cluster.settings.kueue)


def _estimate(
    template: PodSpec, overhead: Resources, limit_ranges: tuple[LimitRange, ...], settings: KueueSettings
) -> Resources:
    defaults = limit_range.as_requirements(limit_range.largest(limit_range.offers(limit_ranges)))
    return kueue_charges.template_requests(template, defaults, overhead, settings.defaulting)


def _limit_ranges(cluster: Cluster, namespace: str) -> tuple[LimitRange, ...]:
    return tuple(cluster.objects(LimitRange, LIMIT_RANGE, namespace))


def _overhead(cluster: Cluster, template: PodSpec | None) -> Resources:
    found = template and template.runtime_class and cluster.find(RuntimeClass, RUNTIME_CLASS, template.runtime_class)
    return found.overhead if found else NOTHING


def bare_spec(template: PodSpec, requests: Resources) -> PodSpec:
    """A pod with only what Kueue looks at: its total requests, node selector, node affinity and tolerations."""
    written = template.placement
    placement = Placement(selector=written.selector, affinity=written.affinity, tolerations=written.tolerations)
    return PodSpec((Container("", requests=requests),), placement=placement)


def _request(cluster_queue: str, priority: int, pod_sets: Sequence[PodSetRequest]) -> AdmissionRequest:
    least = total(item.charge * min(item.count, item.min_count or item.count) for item in pod_sets)
    return AdmissionRequest(cluster_queue, priority, tuple(pod_sets), least)


def unsubmitted_units(cluster: Cluster, view: View, handover: Handover) -> list[Unit]:
    """The parts of a workload that neither have a Kueue Workload nor run."""
    units = list(_units(view, handover.by_pods))
    if len(units) > 1 and view.kueue_workloads:  # no telling whose they are
        return []
    if units and (outgrown := _outgrown_slice(cluster, view)):
        return [units[0]._replace(replaces=outgrown)]
    found = []
    for unit in units:
        pods = sum(group.count for group in unit.groups)
        if not (unit.parts and pods) or (not handover.by_pods and _has_been_resumed(cluster, unit.groups[0].workload)):
            continue
        running = sum(not pod.gated for group in unit.groups for pod in group.pods)
        missing = unit.parts - max(len(view.kueue_workloads), divide_up(running * unit.parts, pods))
        if missing > 0:
            found.append(unit._replace(missing=missing))
    return found


def _outgrown_slice(cluster: Cluster, view: View) -> KueueWorkload | None:
    """Returns the admitted Workload of an elastic job that now wants more pods, until Kueue has made the next slice."""
    workload = view.groups[0].workload
    is_elastic = workload and workload.terms.elastic and cluster.settings.kueue.has(Change.ElasticJobs)
    if not (is_elastic and len(view.kueue_workloads) == 1 and (only := view.kueue_workloads[0]).cluster_queue):
        return None
    counts = {item.name: item.count for item in only.asked}
    return only if any(group.count > counts.get(group.name, 0) for group in view.groups) else None


def _units(view: View, by_pods: bool) -> Iterator[Unit]:
    is_pod_group = view.key == pod_group_key(view.key.namespace, view.key.name)
    by_workload: dict[object, list[Group]] = {}
    for group in view.groups:
        owner = view.key if is_pod_group else group.workload.key if group.workload and not by_pods else id(group)
        by_workload.setdefault(owner, []).append(group)
    for groups in by_workload.values():
        first = groups[0]
        workload = first.workload
        priority_class = (
            workload.queue_priority_class if workload else first.pods[0].labels.get(PRIORITY_CLASS_LABEL, "")
        )
        parts = 1 if is_pod_group else first.count if by_pods else _parts(first)
        yield Unit(groups, parts, parts, priority_class)


def _parts(first: Group) -> int:
    workload = first.workload
    if workload is None or workload.key[:2] == POD.id or workload.queued_as == "Pods":
        return first.count
    if workload.queued_as == "Replicas":
        return first.count // workload.plan.pods_per_replica[0]
    return int(workload.queued_as == "Whole")


def _has_been_resumed(cluster: Cluster, workload: Workload | None) -> bool:
    """Whether a stored job has been unsuspended, and so needs no admission.

    A manifest need not say `suspend`, since Kueue's webhook sets it.
    """
    if workload is None or not workload.uid or workload.plan.suspended or workload.queued_as != "Whole":
        return False
    return is_suspendable(cluster.catalog.kinds[workload.key[:2]])


def submission_of(cluster: Cluster, view: View, units: list[Unit], cluster_queue: str) -> Submission:
    top = cluster.get(view.key)
    queued_at = (top and top.created) or f"{UNSUBMITTED}{cluster.arrival(view.key):012}"
    entries: list[Entry] = []
    unseen, terms = None, top.terms if isinstance(top, Workload) else NO_TERMS
    for number, unit in enumerate(units):
        sizes = (group.pod_set.unreadable_size for group in unit.groups if group.pod_set)
        if (size := next(filter(None, sizes), "")) and cluster.settings.kueue.has(Change.SparkRequests):
            return Submission([], Closed("BadSparkSize", size))
        for group in unit.groups:
            devices = queued_devices.of_claims(cluster, view.key.namespace, group.shape.spec)
            if devices.refusal or devices.gap:
                return Submission([], Closed(*devices.refusal) if devices.refusal else None)
        priority = _priority(cluster, unit)
        if isinstance(priority, UnseenObject):
            if cluster.knows_all(priority.resource) and not cluster.gaps(priority.resource, name=priority.name):
                return Submission([], Closed("PriorityClassMissing", f"{priority.resource.kind} {priority.name}"))
            unseen, priority = priority, 0
        request = _request(cluster_queue, priority, [_pod_set(cluster, group, unit.parts) for group in unit.groups])
        request = _replacing(request, unit.replaces)
        entries.append(Entry(view.key, queued_at, request, number, unit.missing, terms.max_seconds))
    is_gated = terms.gates and cluster.settings.kueue.has(Change.AdmissionGates)
    return Submission(entries, None, unseen, OutOfQueue("AdmissionGate", terms.gates) if is_gated else None)


def _pod_set(cluster: Cluster, group: Group, parts: int) -> PodSetRequest:
    shape, workload = group.shape, group.workload
    is_from_pods = (
        workload is None or workload.queued_as == "Pods" or cluster.catalog.kinds[workload.key[:2]].charged_from_pods
    )
    seen = shape.spec if is_from_pods or shape.template is None else shape.template
    min_count = group.pod_set.min_count if group.pod_set else None
    spec = bare_spec(seen, shape.estimate)
    return PodSetRequest(group.name, group.count // parts, shape.charge, spec, min_count, seen.topology)


def _priority(cluster: Cluster, unit: Unit) -> int | UnseenObject:
    """Returns a unit's priority: that of its own or the default WorkloadPriorityClass, or else of its pods."""
    if name := unit.priority_class:
        own = cluster.find(WorkloadPriorityClass, WORKLOAD_PRIORITY_CLASS, name)
        return own.value if own else UnseenObject(WORKLOAD_PRIORITY_CLASS, name)
    if _gets_default_class(cluster, unit) and (
        own := cluster.find(WorkloadPriorityClass, WORKLOAD_PRIORITY_CLASS, DEFAULT_NAME)
    ):
        return own.value
    written = ((group.shape.template or group.shape.spec).priority_class for group in unit.groups)
    if not (name := next(filter(None, written), cluster.index(DefaultPriorityClass).name)):
        return 0
    of_pods = cluster.find(PriorityClass, PRIORITY_CLASS, name)
    return of_pods.value if of_pods else SYSTEM_CLASSES.get(name) or UnseenObject(PRIORITY_CLASS, name)


def _gets_default_class(cluster: Cluster, unit: Unit) -> bool:
    """Whether Kueue's webhook is yet to see the unit, and would give it the default WorkloadPriorityClass."""
    workload = unit.groups[0].workload
    is_new = workload and (not workload.uid or workload.plan.by_children)
    return bool(is_new) and cluster.settings.kueue.has(Change.DefaultPriorityClass)
