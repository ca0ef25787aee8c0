"""In-place resize: a running pod's desired, allocated and actual resources, and what the scheduler holds."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, get_args

from msgspec.structs import replace

from footprint.api.workload import ResizeState
from footprint.core.model import Container, ContainerStatus, Pod, PodSpec, Requirements, ResizeStatus, Version
from footprint.core.model.spec import SHAPES_CACHED
from footprint.core.resources import NOTHING, Resources, is_compute
from footprint.core.rules import totals

_CONDITIONS_SINCE = (1, 33)
_POD_LEVEL_RESIZE_SINCE = (1, 36)
_LARGEST_TOTAL_SINCE = (1, 37)

# (desired, status, status.actual) to the figures that count
_View = Callable[[Requirements, ContainerStatus, Requirements], Requirements]


class Held(NamedTuple):
    """One pod's totals, as the scheduler counts them."""

    reserved: Resources
    limits: Resources
    assumed: Resources  # beyond `reserved`, only when it scores nodes

    @property
    def names_a_device(self) -> bool:
        """Whether it has a resource that a DeviceClass could back."""
        return any("/" in name for name in self.reserved)


class Progress(NamedTuple):
    state: ResizeState
    since: str = ""
    message: str = ""
    failing: bool = False

    @property
    def stuck(self) -> bool:
        return self.failing or self.state in ("Infeasible", "Deferred")


@lru_cache(maxsize=SHAPES_CACHED)
def held_by_spec(spec: PodSpec) -> Held:
    return Held(totals.requests(spec).to_units(), totals.limits(spec).to_units(), totals.assumed_requests(spec))


def held(pod: Pod, version: Version) -> Held:
    return held_by_spec(scheduler_view(pod, version))


def scheduler_view(pod: Pod, version: Version) -> PodSpec:
    """A spec whose totals are what the scheduler holds for the pod. Only its totals have a meaning."""
    status = pod.resize
    if status is None:
        return pod.spec
    modern = version >= _CONDITIONS_SINCE
    infeasible = (status.pending and status.pending.reason if modern else status.legacy_state) == "Infeasible"

    def largest(desired: Requirements, reported: ContainerStatus, actual: Requirements) -> Requirements:
        wanted = Requirements() if infeasible else desired
        allocated = reported.allocated if modern and reported.allocated else NOTHING
        return Requirements(
            actual.requests.at_least(wanted.requests).at_least(allocated), actual.limits.at_least(wanted.limits)
        )

    if version >= _LARGEST_TOTAL_SINCE:
        own = _view(pod.spec, status, largest).pod_level
        return replace(pod.spec, containers=(_largest_total(pod.spec, status, infeasible),), pod_level=own)

    # Even where a plain init container can be resized, the scheduler goes by its spec.
    by_spec = ("InitContainer",) if modern else ("InitContainer", "Sidecar")
    return _view(pod.spec, status, largest, by_spec=by_spec, pod_level=version >= _POD_LEVEL_RESIZE_SINCE)


def _largest_total(spec: PodSpec, status: ResizeStatus, infeasible: bool) -> Container:
    """One container with the largest of the desired, allocated and actual totals of all the pod's containers."""
    allocated, actual = [], []
    for container in spec.containers:
        reported = status.container(container.name) or ContainerStatus(container.name, None, None)
        wanted = Requirements() if infeasible else container
        in_force = reported.actual or Requirements()
        granted = reported.allocated or wanted.requests
        allocated.append(replace(container, requests=granted))
        actual.append(
            replace(container, requests=in_force.requests or granted, limits=in_force.limits or wanted.limits)
        )
    allocated_spec, actual_spec = (replace(spec, containers=tuple(items)) for items in (allocated, actual))
    requests = totals.container_requests(allocated_spec).at_least(totals.container_requests(actual_spec))
    limits = totals.container_limits(actual_spec)
    if (whole := status.container("")) and whole.actual:
        if whole.allocated and whole.actual.requests:
            requests = whole.allocated.at_least(whole.actual.requests)
        limits = whole.actual.limits or limits
    if not infeasible:
        requests, limits = (
            requests.at_least(totals.container_requests(spec)),
            limits.at_least(totals.container_limits(spec)),
        )
    return Container("", requests=requests, limits=limits)


def allocated_view(pod: Pod) -> PodSpec:
    """Returns the spec with the resources that the kubelet has accepted.

    The status has no allocated limits: they are the old ones until it accepts.
    """
    if pod.resize is None:
        return pod.spec
    current = progress(pod)
    accepted = current is None or current.state == "InProgress"

    def allocated(desired: Requirements, reported: ContainerStatus, actual: Requirements) -> Requirements:
        if accepted:
            return desired
        return _resized(desired, actual.requests if reported.allocated is None else reported.allocated, actual.limits)

    return _view(pod.spec, pod.resize, allocated)


def actual_view(pod: Pod) -> PodSpec:
    if pod.resize is None:
        return pod.spec
    return _view(pod.spec, pod.resize, lambda desired, _, actual: _resized(desired, actual.requests, actual.limits))


def _resized(desired: Requirements, requests: Resources, limits: Resources) -> Requirements:
    """Returns the desired resources, with the cpu and memory from a status.

    Only cpu and memory can be resized, and a status need not repeat the rest.
    """

    def merged(spec: Resources, status: Resources) -> Resources:
        return spec.only(lambda name: not is_compute(name)) + status.only(is_compute)

    return Requirements(merged(desired.requests, requests), merged(desired.limits, limits))


def _view(
    spec: PodSpec, status: ResizeStatus, view: _View, *, by_spec: tuple[str, ...] = (), pod_level: bool = True
) -> PodSpec:
    containers = []
    for container in spec.containers:
        reported = status.container(container.name)
        if container.type not in by_spec and reported and reported.actual:
            seen = view(Requirements(container.requests, container.limits), reported, reported.actual)
            container = replace(container, requests=seen.requests, limits=seen.limits)
        containers.append(container)
    own, reported = spec.pod_level, status.container("")
    if pod_level and own and reported and reported.actual:
        seen = view(own, reported, reported.actual)
        own = Requirements(
            Resources({name: seen.requests.get(name, 0) for name in own.requests}),
            Resources({name: seen.limits.get(name, 0) for name in own.limits}),
        )
    return replace(spec, containers=tuple(containers), pod_level=own)


def progress(pod: Pod) -> Progress | None:
    """Returns the state of a pod's unfinished resize, or None if it has none."""
    status = pod.resize
    if status is None:
        return None
    if pending := status.pending:
        return Progress("Infeasible" if pending.reason == "Infeasible" else "Deferred", pending.since, pending.message)
    if started := status.in_progress:
        return Progress("InProgress", started.since, started.message, failing=started.reason == "Error")
    for state in get_args(ResizeState):
        if status.legacy_state == state:
            return Progress(state)
    return Progress("Proposed") if _is_proposed(pod, status) else None


def _is_proposed(pod: Pod, status: ResizeStatus) -> bool:
    if status.observed:
        return False

    def sizes(spec: PodSpec) -> list[Resources]:
        parts: list[Container | Requirements] = [*spec.containers, spec.pod_level or Requirements()]
        return [side.only(is_compute).nonzero() for part in parts for side in (part.requests, part.limits)]

    return sizes(actual_view(pod)) != sizes(pod.spec)
