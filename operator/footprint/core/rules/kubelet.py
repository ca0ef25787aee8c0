"""The kubelet's own admission of a pod bound by `nodeName`."""

from collections.abc import Iterable

from msgspec.structs import replace

from footprint.core.model import Node, Pod, PodSpec
from footprint.core.resources import Resources, is_extended, total
from footprint.core.rules import resize, scheduler


def ignored_resources(spec: PodSpec, node: Node) -> dict[str, str]:
    """Extended resources that the node does not list, each with a container that asks for it."""
    return {
        name: container.name
        for container in reversed(spec.containers)
        for name, value in container.requests.items()
        if value and is_extended(name) and name not in node.allocatable
    }


def need_of(spec: PodSpec, node: Node) -> Resources:
    """What the kubelet looks for. It drops ignored resources from containers of every type, but not from overhead."""
    if ignored := ignored_resources(spec, node):
        containers = (
            replace(container, requests=container.requests.only(lambda name: name not in ignored))
            for container in spec.containers
        )
        spec = replace(spec, containers=tuple(containers))
    return scheduler.need_of(spec)


def used_by(neighbours: Iterable[Pod]) -> Resources:
    """What pods take, as the kubelet counts: what each was allocated, so that a Deferred resize takes no room."""
    return total(scheduler.need_of(resize.allocated_view(pod)) * pod.copies for pod in neighbours)


def used_before(pod: Pod, neighbours: Iterable[Pod]) -> Resources:
    """What is taken on a node by the time the kubelet looks at a pod."""
    return used_by(neighbour for neighbour in neighbours if not comes_later(neighbour, pod))


def comes_later(neighbour: Pod, pod: Pod) -> bool:
    """Whether the kubelet will look at a neighbour only after this pod. It takes pods in the order of creation."""
    return not neighbour.accepted and bool(pod.node) and (neighbour.created, neighbour.key) > (pod.created, pod.key)
