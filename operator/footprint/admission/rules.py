"""From a template to the pod that the API server stores."""

from collections.abc import Iterator
from itertools import islice, permutations
from typing import NamedTuple

from msgspec.structs import replace

from footprint.admission import limit_range, validation
from footprint.admission.provenance import LIMIT_RANGE, POD_LEVEL, Sources
from footprint.admission.records import LimitRange, RuntimeClass
from footprint.admission.refusals import OverheadWritten, Refusal, RuntimeClassMissing, SelectorConflict
from footprint.core.model import Labels, PodSpec, Requirements, Toleration, Version
from footprint.core.resources import NOTHING, Resources, is_compute, is_extended, is_hugepages, is_pod_level
from footprint.core.rules import scheduler, totals

POD_LEVEL_SINCE = (1, 34)
POD_LEVEL_DEFAULTS_LAST_SINCE = (1, 37)
_EMPTY_POD_LEVEL_IGNORED_SINCE = (1, 37)
_MAX_ORDERS = 24
_DEFAULT_TOLERATIONS = tuple(
    Toleration(f"node.kubernetes.io/{name}", "Exists", effect="NoExecute") for name in ("not-ready", "unreachable")
)


class AdmissionContext(NamedTuple):
    """All that admission depends on besides the template."""

    version: Version
    limit_ranges: tuple[LimitRange, ...] = ()
    runtime_class: RuntimeClass | None = None
    default_priority_class: str = ""
    tolerates_extended: bool = False


class Admission(NamedTuple):
    """The pod as the API server would admit it.

    The figures are given even when the pod is refused. `admitted` is None where chance decides.
    """

    spec: PodSpec
    sources: Sources
    admitted: bool | None = True
    refusals: tuple[Refusal, ...] = ()  # where chance decides, those of one unlucky order
    conflicts: tuple[limit_range.Conflict, ...] = ()  # between defaults that the pod takes


def as_stored(template: PodSpec, version: Version) -> PodSpec:
    """What the API server keeps of a pod spec or a built-in kind's template, before any pod defaulting."""
    own = template.pod_level if version >= POD_LEVEL_SINCE else None
    if own == Requirements() and version >= _EMPTY_POD_LEVEL_IGNORED_SINCE:
        own = None
    return replace(
        template,
        containers=tuple(
            replace(container, requests=container.requests.to_milli(), limits=container.limits.to_milli())
            for container in template.containers
        ),
        pod_level=own and Requirements(own.requests.to_milli(), own.limits.to_milli()),
        overhead=template.overhead.to_milli(),
    )


def admit(template: PodSpec, context: AdmissionContext) -> Admission:
    offered = limit_range.offers(context.limit_ranges)
    admission = _admit_with(template, context, limit_range.largest(offered))
    in_use = {slot for values in admission.sources.values() for slot, source in values.items() if "/" in source}
    conflicts = tuple(
        ((side, name), choices)
        for (side, name), choices in sorted(limit_range.conflicts(offered).items())
        if f"{side}.{name}" in in_use
    )
    return _with_chance(admission._replace(conflicts=conflicts), template, context) if conflicts else admission


def _with_chance(admission: Admission, template: PodSpec, context: AdmissionContext) -> Admission:
    """Works out whether conflicting LimitRange defaults could get the pod refused.

    The API server applies LimitRanges in no fixed order, so this tries the orders that it might take.
    """
    ranges = context.limit_ranges
    rotations = [ranges[start:] + ranges[:start] for start in range(len(ranges))]
    outcomes = [
        _admit_with(template, context, limit_range.first(limit_range.offers(order)))
        for order in (*rotations[:_MAX_ORDERS], *islice(permutations(ranges), _MAX_ORDERS))
    ]
    refusals = [outcome.refusals for outcome in outcomes if outcome.refusals]
    if len(refusals) == len(outcomes):
        return admission._replace(admitted=False, refusals=admission.refusals or refusals[0])
    if not refusals:
        return admission._replace(admitted=True, refusals=())
    return admission._replace(admitted=None, refusals=refusals[0])


def _admit_with(template: PodSpec, context: AdmissionContext, defaults: limit_range.Defaults) -> Admission:
    sources: Sources = {}
    spec = _limits_as_requests(as_stored(template, context.version), sources)
    pod_level_last = context.version >= POD_LEVEL_DEFAULTS_LAST_SINCE
    if pod_level_last:
        spec = _default_containers(spec, defaults, sources)
        spec = _default_pod_limits(_default_pod_level(spec, sources, needs_limit=False), sources)
    else:
        spec = _default_containers(_default_pod_level(spec, sources), defaults, sources)
    refusals = (
        *_class_faults(spec, context.runtime_class),
        *validation.refusals(spec, sources, context.version),
        *limit_range.violations(spec, sources, context.limit_ranges),
    )
    spec = scheduler.with_known_ports(_defaulted_again(spec, sources), context.version)
    return Admission(_with_cluster_additions(spec, context), sources, not refusals, refusals)


def _fill(values: Resources, defaults: Resources, side: str, source: str, record: dict[str, str]) -> Resources:
    record.update({f"{side}.{name}": source for name in defaults if name not in values})
    return values.filled_from(defaults)


def _limits_as_requests(spec: PodSpec, sources: Sources) -> PodSpec:
    containers = []
    for container in spec.containers:
        record = sources.setdefault(container.name, {})
        containers.append(
            replace(container, requests=_fill(container.requests, container.limits, "requests", "Limit", record))
        )
    return replace(spec, containers=tuple(containers))


def _default_pod_level(spec: PodSpec, sources: Sources, *, needs_limit: bool = True) -> PodSpec:
    """Fills in pod-level requests and hugepage limits. Before 1.37, requests are filled only beside some limit."""
    own = spec.pod_level
    if own is None or not (own.requests or own.limits):
        return spec
    record = sources.setdefault(POD_LEVEL, {})
    hugepages = totals.container_limits(spec).only(lambda name: is_hugepages(name) and name not in own.requests)
    requests, limits = own.requests, _fill(own.limits, hugepages, "limits", "Containers", record)
    if limits or not needs_limit:
        requests = _fill(requests, totals.container_requests(spec).only(is_compute), "requests", "Containers", record)
        requests = _fill(requests, limits.only(is_pod_level), "requests", "Limit", record)
    return replace(spec, pod_level=Requirements(requests, limits))


def _default_pod_limits(spec: PodSpec, sources: Sources) -> PodSpec:
    """Fills in pod-level limits. From 1.37, a resource that the pod requests and every container limits gets one."""
    own = spec.pod_level
    if own is None:
        return spec
    limited = totals.container_limits(spec).only(
        lambda name: (
            is_pod_level(name) and name in own.requests and all(name in item.limits for item in spec.containers)
        )
    )
    defaults = limited.at_least(own.requests.only(limited.__contains__))
    limits = _fill(own.limits, defaults, "limits", "Containers", sources.setdefault(POD_LEVEL, {}))
    return replace(spec, pod_level=Requirements(own.requests, limits))


def _defaulted_again(spec: PodSpec, sources: Sources) -> PodSpec:
    """Fills in the pod-level resources again, now with what LimitRanges added.

    The API server does so when it reads the stored pod, whose QoS class is settled by then.
    """
    again = _default_pod_level(spec, sources)
    return again if again is spec or totals.qos_class(again) == totals.qos_class(spec) else spec


def _default_containers(spec: PodSpec, defaults: limit_range.Defaults, sources: Sources) -> PodSpec:
    if not defaults:
        return spec
    values = limit_range.as_requirements(defaults)
    containers = []
    for container in spec.containers:
        for (side, name), default in defaults.items():
            if name not in getattr(container, side):
                sources[container.name][f"{side}.{name}"] = LIMIT_RANGE + default.limit_range
        requests, limits = container.requests.filled_from(values.requests), container.limits.filled_from(values.limits)
        containers.append(replace(container, requests=requests, limits=limits))
    return replace(spec, containers=tuple(containers))


def _class_faults(spec: PodSpec, runtime_class: RuntimeClass | None) -> Iterator[Refusal]:
    if spec.empty_overhead and not (runtime_class and runtime_class.overhead):
        yield OverheadWritten(NOTHING, runtime_class)
    if runtime_class is None:
        if spec.runtime_class:
            yield RuntimeClassMissing(spec.runtime_class)
        elif spec.overhead:
            yield OverheadWritten(spec.overhead, None)
        return
    if spec.overhead and spec.overhead != runtime_class.overhead:
        yield OverheadWritten(spec.overhead, runtime_class)
    for key, value in sorted(runtime_class.selector.items()):
        if (written := spec.placement.selector.get(key, value)) != value:
            yield SelectorConflict(key, written, runtime_class)


def _with_cluster_additions(spec: PodSpec, context: AdmissionContext) -> PodSpec:
    selector, tolerations = spec.placement.selector, spec.placement.tolerations + _DEFAULT_TOLERATIONS
    overhead = spec.overhead
    if runtime_class := context.runtime_class:
        overhead = runtime_class.overhead
        selector = Labels(selector | runtime_class.selector)
        tolerations += runtime_class.tolerations
    if context.tolerates_extended:
        extended = sorted(totals.container_requests(spec).only(is_extended))
        tolerations += tuple(Toleration(name, "Exists", effect="NoSchedule") for name in extended)
    return replace(
        spec,
        overhead=overhead,
        priority_class=spec.priority_class or context.default_priority_class,
        placement=replace(spec.placement, selector=selector, tolerations=tolerations),
    )
