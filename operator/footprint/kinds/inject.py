"""What controllers add to a template on its way to becoming a pod."""

from msgspec.structs import replace

from footprint.core import quantity
from footprint.core.model import Container, PodSet, PodSpec, PodVolume
from footprint.core.resources import CPU, MEMORY, Resources


def compute(cpu: str, memory: str) -> Resources:
    return Resources({CPU: quantity.parse(cpu), MEMORY: quantity.parse(memory)})


def with_container(spec: PodSpec, container: Container) -> PodSpec:
    """Adds a container after the others of its type. Sidecars are among the init containers."""
    containers = sorted((*spec.containers, container), key=lambda item: item.type == "Container")
    return replace(spec, containers=tuple(containers))


def with_uncharged(pod_set: PodSet, container: Container) -> PodSet:
    """Adds a container that the pods get, and that Kueue does not charge for."""
    return replace(
        pod_set, template=with_container(pod_set.template, container), charged=pod_set.charged or pod_set.template
    )


def with_volumes(spec: PodSpec, volumes: tuple[PodVolume, ...]) -> PodSpec:
    """Adds volumes, each in place of any of the same name."""
    names = {volume.name for volume in volumes}
    return replace(spec, volumes=(*volumes, *(volume for volume in spec.volumes if volume.name not in names)))


def with_unmodelled(spec: PodSpec, constraint: str) -> PodSpec:
    unmodelled = tuple(dict.fromkeys((*spec.placement.unmodelled, constraint)))
    return replace(spec, placement=replace(spec.placement, unmodelled=unmodelled))
