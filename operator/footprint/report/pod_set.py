"""The part of a Footprint that describes one kind of pod."""

from functools import lru_cache

from footprint.admission.provenance import POD_LEVEL
from footprint.api.workload import ContainerReport, PodResources, PodSetReport
from footprint.core.model import Container, Requirements
from footprint.core.model.spec import SHAPES_CACHED
from footprint.core.rules import totals
from footprint.workloads.shape import Shape


@lru_cache(maxsize=SHAPES_CACHED)
def of_shape(shape: Shape) -> PodSetReport:
    """Returns the parts of a pod set's report that follow from the pod alone.

    The caller fills in the name and the counts.
    """
    spec, sources = shape.spec, shape.admission.sources
    own = spec.pod_level
    return PodSetReport(
        name="",
        count=0,
        admitted=shape.admission.admitted,
        qos_class=totals.qos_class(spec),
        requests=shape.charge.to_text(),
        reserved=shape.held.reserved.to_text(),
        limits=shape.held.limits.to_text(),
        unbounded=tuple(totals.unbounded(spec)),
        overhead=spec.overhead.to_text() or None,
        pod_resources=PodResources(*_values(own, sources.get(POD_LEVEL, {}))) if own else None,
        containers=tuple(
            ContainerReport(container.name, container.type, *_values(container, sources.get(container.name, {})))
            for container in spec.containers
        ),
    )


def _values(
    part: Container | Requirements, sources: dict[str, str]
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    slots = [f"limits.{name}" for name in sorted(part.limits)] + [f"requests.{name}" for name in sorted(part.requests)]
    return part.requests.to_text(), part.limits.to_text(), {slot: sources.get(slot, "Spec") for slot in slots}
