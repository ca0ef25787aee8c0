"""The kubelet's own admission of a pod bound by `nodeName`."""

from collections.abc import Iterable

from msgspec.structs import replace

from footprint.model import Node, Pod, PodSpec
from footprint.resources import Resources, is_extended, total
from footprint.rules import resize, scheduler


def ignored_resources(spec: PodSpec, node: Node) -> dict[str, str]:
    """Extended resources that the node does not list, each with a container that asks for it."""
    return {
        name: container.name
        for container in reversed(spec.containers)
        for name, value in container.requests.items()
        if value and is_extended(name) and name not in node.allocatable
    }


def ask_of(spec: PodSpec, node: Node) -> scheduler.Ask:
    """Ignored resources are dropped from containers of every type, but not from the overhead."""
    if ignored := ignored_resources(spec, node):
        containers = (
            replace(container, requests=container.requests.only(lambda name: name not in ignored))
            for container in spec.containers
        )
        spec = replace(spec, containers=tuple(containers))
    return scheduler.ask_of(spec, frozenset())


def used_by(neighbours: Iterable[Pod]) -> Resources:
    """A neighbour counts with what it was allocated, so its Deferred resize takes no room here."""
    return total(resize.held_by_spec(resize.allocated_view(pod)).reserved + scheduler.ONE_POD for pod in neighbours)
