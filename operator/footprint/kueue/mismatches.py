"""Where the pods that exist differ from what Kueue booked."""

from collections.abc import Iterator

from footprint.api.reasons import Problem, Reason
from footprint.core.model import Key, Pod
from footprint.core.resources import Resources, is_compute, show
from footprint.core.rules import resize
from footprint.core.state.cluster import Cluster
from footprint.kueue import charges as kueue_charges
from footprint.kueue import queued_devices
from footprint.kueue.records import KueueWorkload
from footprint.settings import Settings
from footprint.workloads.view import View


def kueue_mismatches(cluster: Cluster, view: View) -> Iterator[Problem]:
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
