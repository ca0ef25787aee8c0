"""Where the pods differ from what Kueue would charge for them, or has booked."""

from collections.abc import Iterator
from functools import lru_cache

from footprint.admission import limit_range
from footprint.admission.provenance import POD_LEVEL
from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.model import Key, Pod
from footprint.core.model.spec import SHAPES_CACHED
from footprint.core.resources import Resources, is_compute, show
from footprint.core.rules import resize
from footprint.core.state.cluster import Cluster
from footprint.kueue import charges as kueue_charges
from footprint.kueue import queued_devices
from footprint.kueue.charges import KueueSettings
from footprint.kueue.records import CLUSTER_QUEUE, KueueWorkload
from footprint.settings import Settings
from footprint.workloads.naming import about
from footprint.workloads.shape import Shape
from footprint.workloads.view import View


def has_kueue(cluster: Cluster) -> bool:
    """Whether Kueue shows in the cluster, or the settings say something of it."""
    return cluster.settings.kueue != KueueSettings() or cluster.has_any(CLUSTER_QUEUE)


def kueue_mismatches(cluster: Cluster, view: View) -> Iterator[Problem]:
    expected = [about(view, group, found) for group in view.groups for found in _of_template(group.shape)]
    if expected and (view.queue or view.kueue_workloads or has_kueue(cluster)):
        yield from expected
    yield from _of_bookings(cluster, view)


@lru_cache(maxsize=SHAPES_CACHED)
def _of_template(shape: Shape) -> tuple[Problem, ...]:
    return tuple(_differences(shape))


def _differences(shape: Shape) -> Iterator[Problem]:
    if shape.template is None:
        return
    estimate, reserved = shape.estimate.to_units(), shape.held.reserved
    for name in sorted(estimate.keys() | reserved.keys()):
        charged, held = estimate.get(name, 0), reserved.get(name, 0)
        if charged != held:
            message = f"Kueue charges {show(name, charged)} {name} for a pod that reserves {show(name, held)}"
            message += ", before its own transformations" * (shape.charge.get(name, 0) != charged)
            cause, container = _mismatch_cause(shape, name)
            yield Problem(Reason.KueueMismatch, message + cause, culprit=Culprit(container))


def _mismatch_cause(shape: Shape, name: str) -> tuple[str, str]:
    """Returns a clause that says why Kueue's figure differs, and the container that it is about. Both may be empty."""
    slot, sources = f"requests.{name}", shape.admission.sources
    own = shape.spec.pod_level
    if own and name in own.limits and sources.get(POD_LEVEL, {}).get(slot) == "Containers":
        return ": it takes the pod-level limit where no pod-level request is written", ""
    default = limit_range.largest(limit_range.offers(shape.limit_ranges)).get(("requests", name))
    takers = [taker for taker in sources if taker != POD_LEVEL and sources[taker].get(slot) == "Limit"]
    if default and takers and shape.limit_range_first:
        preferred = f"the default of LimitRange {default.limit_range}"
        return f": it prefers {preferred} to the limit of container {takers[0]}", takers[0]
    return "", ""


def _of_bookings(cluster: Cluster, view: View) -> Iterator[Problem]:
    settings = cluster.settings
    pods = {pod.key: pod for pod in view.pods}
    for kueue_workload in view.kueue_workloads:
        for pod_set in kueue_workload.pod_sets:
            name, count, booked = pod_set.name, pod_set.count, pod_set.charge
            for held in _held_under(kueue_workload, name, view, pods, settings) if count else ():
                charge = queued_devices.by_mapped_names(cluster, kueue_charges.charge(held, settings.kueue))
                if settings.kueue.ignore_undeclared:
                    charge = charge.only(booked.__contains__)
                for resource in sorted(charge.keys() | booked.only(is_compute).keys()):
                    has, has_booked = charge.get(resource, 0), booked.get(resource, 0)
                    if has != has_booked:
                        yield Problem(
                            Reason.KueueMismatch,
                            f"Kueue booked {show(resource, has_booked)} {resource} for each {name} pod, "
                            f"but one holds {show(resource, has)}",
                        )


def _held_under(
    kueue_workload: KueueWorkload, name: str, view: View, pods: dict[Key, Pod], settings: Settings
) -> set[Resources]:
    """Returns the distinct reservations of the pods in a Kueue pod set: those that exist, or else the next."""
    if kueue_workload.owner and kueue_workload.owner.key in pods:
        return {resize.held(pods[kueue_workload.owner.key], settings.version).reserved}
    if (
        kueue_workload.owner and kueue_workload.owner.key != view.key and kueue_workload.owner.key.kind == "Job"
    ):  # one run of several
        own = (pod for pod in view.pods if pod.owner and pod.owner.key == kueue_workload.owner.key)
        return {resize.held(pod, settings.version).reserved for pod in own}
    groups = [group for group in view.groups if group.name == name] or (view.groups if len(view.groups) == 1 else [])
    live = {resize.held(pod, settings.version).reserved for group in groups for pod in group.pods}
    return live or {group.shape.held.reserved for group in groups}
