"""Surprises in one pod's resources, whatever else is in the cluster."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from msgspec.structs import replace

from footprint.admission import downward, limit_range
from footprint.admission.findings import admission_problems
from footprint.admission.provenance import LIMIT_RANGE, POD_LEVEL, Sources
from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.model import Container, PodSpec, Requirements
from footprint.core.model.spec import SHAPES_CACHED
from footprint.core.quantity import MILLI, UNIT, exact
from footprint.core.resources import CPU, EPHEMERAL_STORAGE, MEMORY, show
from footprint.core.rules import totals
from footprint.workloads.naming import describe_ref, label
from footprint.workloads.shape import Shape

_SMALLEST_LIKELY_SIZE = 10**6 * UNIT // 16  # 62.5 kB: below this, a suffix was surely forgotten
_UNLIKELY_CPUS = 500 * UNIT  # few machines have as many, and 500m is a common request


@lru_cache(maxsize=SHAPES_CACHED)
def problems(shape: Shape) -> tuple[Problem, ...]:
    return (
        *admission_problems(shape.admission),
        *_defaults_from_max(shape),
        *_pod_level(shape),
        *_dominant_init_container(shape.spec),
        *_suspicious_quantities(shape.spec, shape.admission.sources),
        *_dangling_refs(shape.spec),
    )


def _defaults_from_max(shape: Shape) -> Iterator[Problem]:
    for (side, name), default in sorted(limit_range.largest(limit_range.offers(shape.limit_ranges)).items()):
        sources = shape.admission.sources
        takers = [taker for taker in sources if sources[taker].get(f"requests.{name}", "").startswith(LIMIT_RANGE)]
        if side == "requests" and default.is_max and takers:
            yield Problem(
                Reason.DefaultFromMax,
                f"{show(name, default.value)} {name}, the max of LimitRange {default.limit_range}, "
                f"becomes the request of each container that sets none: {', '.join(takers)}",
            )


def _pod_level(shape: Shape) -> Iterator[Problem]:
    written, own = shape.template and shape.template.pod_level, shape.spec.pod_level
    if written and own is None and written != Requirements():
        dropped = f"requests: {written.requests}; limits: {written.limits}"
        yield Problem(Reason.PodResourcesDropped, f"Kubernetes before 1.34 drops the pod-level resources ({dropped})")
    without = replace(shape.spec, pod_level=None)
    if (
        own
        and totals.qos_class(shape.spec) == "BestEffort"
        and (own == Requirements() or totals.qos_class(without) != "BestEffort")
    ):
        message = "pod-level resources with no cpu or memory make the pod BestEffort, whatever its containers ask for"
        yield Problem(Reason.EmptyPodResources, message)


def _dominant_init_container(spec: PodSpec) -> Iterator[Problem]:
    lasting = tuple(container for container in spec.containers if container.type != "InitContainer")
    after_start = totals.container_requests(replace(spec, containers=lasting))
    for name, reserved in sorted(totals.container_requests(spec).items()):
        used = after_start.get(name, 0)
        if reserved > used and (spec.pod_level or Requirements()).requests.get(name, reserved) == reserved:
            peak = totals.peak_init_container(spec, name)
            yield Problem(
                Reason.InitContainerDominates,
                f"{label(peak)} keeps {show(name, reserved)} {name} reserved "
                f"for the pod's life; {show(name, used)} is used after start",
                culprit=Culprit(peak.name),
            )


def _suspicious_quantities(spec: PodSpec, sources: Sources) -> Iterator[Problem]:
    """Finds quantities that are probably slips, and names the container, LimitRange or RuntimeClass that has each."""
    parts: list[tuple[str, str, Container | Requirements]] = [
        (item.name, label(item), item) for item in spec.containers
    ]
    for key, owner, part in [*parts, (POD_LEVEL, "pod", spec.pod_level or Requirements())]:
        for side, values in (("requests", part.requests), ("limits", part.limits)):
            for name, value in values.items():
                source = sources.get(key, {}).get(f"{side}.{name}", "")
                if source.startswith(LIMIT_RANGE):
                    yield from suspicious(source.replace("/", " "), {name: value}, Culprit())
                else:
                    yield from suspicious(owner, {name: value}, Culprit(key))
    yield from suspicious(f"overhead of RuntimeClass {spec.runtime_class}", spec.overhead, Culprit())


def suspicious(author: str, values: Mapping[str, int], culprit: Culprit) -> Iterator[Problem]:
    for name, value in values.items():
        if doubt := _doubt(name, value):
            yield Problem(Reason.SuspiciousQuantity, f"{author}: {name} {doubt}", culprit=culprit)


def _doubt(name: str, value: int) -> str:
    if (
        name.removeprefix("requests.").removeprefix("limits.") in (MEMORY, EPHEMERAL_STORAGE)
        and 0 < value < _SMALLEST_LIKELY_SIZE
    ):
        if value % UNIT and value < 100 * UNIT:
            return f"{exact(value)} is {value / UNIT:g} bytes; did you mean {value // MILLI}Mi?"
        return f"{show(name, value)} is only {value / UNIT:g} bytes; did you mean Mi or Gi?"
    if name == CPU and value >= _UNLIKELY_CPUS:
        return f"{show(name, value)} is {value // UNIT} cores; did you mean m, for millicores?"
    return ""


def _dangling_refs(spec: PodSpec) -> Iterator[Problem]:
    for ref in spec.field_refs:
        if downward.is_dangling(ref, spec):
            is_ephemeral = ref.env and spec.container(ref.container) is None
            message = (
                f"{describe_ref(ref)} refers to {ref.target}, which is no container of the pod, so it never starts"
            )
            yield Problem(
                Reason.BadResourceFieldRef, message, "Ok" if is_ephemeral else "Rejected", Culprit(ref.container)
            )
