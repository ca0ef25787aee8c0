"""A pod's totals from its containers, as the API server, the scheduler and Kueue all add them."""

from collections.abc import Callable
from operator import attrgetter

from footprint.core.model import Container, PodSpec
from footprint.core.quantity import MILLI, UNIT
from footprint.core.resources import CPU, MEMORY, NOTHING, Resources, is_compute, is_pod_level

_ASSUMED = Resources({CPU: 100 * MILLI, MEMORY: 200 * 2**20 * UNIT})


def container_requests(spec: PodSpec) -> Resources:
    return _peak(spec, attrgetter("requests"))


def container_limits(spec: PodSpec) -> Resources:
    return _peak(spec, attrgetter("limits"))


def _peak(spec: PodSpec, figure: Callable[[Container], Resources]) -> Resources:
    """The larger of the running pod, and each init container beside the sidecars started before it."""
    running = starting = NOTHING
    for container in spec.containers:
        if container.type == "InitContainer":
            starting = starting.at_least(running + figure(container))
        else:
            running += figure(container)
    return running.at_least(starting) if starting else running


def requests(spec: PodSpec) -> Resources:
    result = container_requests(spec)
    if spec.pod_level:
        result = spec.pod_level.requests.only(is_pod_level).filled_from(result)
    return result + spec.overhead


def assumed_requests(spec: PodSpec) -> Resources:
    """What the scheduler adds to a pod's requests when it scores nodes, for containers that request nothing."""
    if all(CPU in container.requests and MEMORY in container.requests for container in spec.containers):
        return NOTHING
    assumed = _peak(spec, lambda container: container.requests.filled_from(_ASSUMED)) - container_requests(spec)
    return assumed.only(lambda name: not (spec.pod_level and name in spec.pod_level.requests)).nonzero()


def limits(spec: PodSpec) -> Resources:
    result = container_limits(spec)
    if spec.pod_level:
        result = spec.pod_level.limits.only(is_pod_level).filled_from(result)
    return result + spec.overhead.only(lambda name: bool(result.get(name)))


def unbounded(spec: PodSpec) -> list[str]:
    """Returns the resources of which some container can use the whole node, whatever the sum of limits suggests."""
    pod_limits = spec.pod_level.limits if spec.pod_level else NOTHING
    return [
        name
        for name in (CPU, MEMORY)
        if not pod_limits.get(name) and not all(container.limits.get(name) for container in spec.containers)
    ]


def qos_class(spec: PodSpec) -> str:
    """Returns a pod's QoS class. Pod-level resources decide it alone, even when they are empty."""
    parts = [
        (part.requests.only(is_compute).nonzero(), part.limits.only(is_compute).nonzero())
        for part in ([spec.pod_level] if spec.pod_level else spec.containers)
    ]
    if not any(requested or limited for requested, limited in parts):
        return "BestEffort"
    if all(len(limited) == 2 and requested == limited for requested, limited in parts):
        return "Guaranteed"
    return "Burstable"


def peak_init_container(spec: PodSpec, name: str) -> Container:
    """The plain init container during which the pod needs the most of a resource. There must be one."""
    sidecars, peaks = 0, []
    for container in spec.containers:
        if container.type == "InitContainer":
            peaks.append((sidecars + container.requests.get(name, 0), container))
        else:
            sidecars += container.requests.get(name, 0)
    return max(peaks, key=lambda peak: peak[0])[1]
