"""The API server's validation of a defaulted pod, as far as it concerns resources."""

import re
from collections import Counter
from collections.abc import Iterator

from footprint.admission.provenance import LIMIT_RANGE, POD_LEVEL, ResourceHolder, Sources, container_holder
from footprint.admission.refusals import (
    BelowContainerLimit,
    BelowContainers,
    InvalidFieldRef,
    InvalidPort,
    InvalidResource,
    Refusal,
    RepeatedName,
    ResourceFault,
)
from footprint.core import quantity
from footprint.core.model import FieldRef, PodSpec, Requirements, Version
from footprint.core.quantity import MILLI, UNIT
from footprint.core.resources import (
    CPU,
    EPHEMERAL_STORAGE,
    HUGEPAGES_PREFIX,
    MEMORY,
    is_compute,
    is_extended,
    is_hugepages,
    is_pod_level,
)
from footprint.core.rules import totals

STANDARD_RESOURCES = (CPU, MEMORY, EPHEMERAL_STORAGE)
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_QUALIFIED = re.compile(rf"(?:{_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?[A-Za-z0-9](?:[-\w.]{{0,61}}[A-Za-z0-9])?", re.ASCII)
_DECIMAL_UNITS, _BINARY_UNITS = ({base**power * UNIT for power in range(7)} for base in (1000, 1024))
_MAX_DOMAIN = 253
_INIT_RESTART_POLICY_REFUSED_SINCE = (1, 36)


def refusals(spec: PodSpec, sources: Sources, version: Version) -> Iterator[Refusal]:
    uses = Counter(container.name for container in spec.containers)
    yield from (RepeatedName(name, count) for name, count in uses.items() if name and count > 1)
    yield from map(InvalidPort, spec.port_faults)
    if spec.pod_level:
        yield from _pod_level_faults(spec, spec.pod_level, sources)
    for container in spec.containers:
        subject = container_holder(container, sources)
        yield from _faults(subject)
        is_refused = version >= _INIT_RESTART_POLICY_REFUSED_SINCE and container.type == "InitContainer"
        if is_refused and container.restarts_on_resize:
            yield InvalidResource(subject, "InitResizePolicy")
    yield from filter(None, map(_field_ref_fault, spec.field_refs))


def _faults(subject: ResourceHolder) -> Iterator[InvalidResource]:
    requests, limits = subject.requests, subject.limits
    names = sorted(requests.keys() | limits.keys())
    for name in names:
        values = [side[name] for side in (requests, limits) if name in side]
        if not _is_valid_name(name):
            yield InvalidResource(subject, "UnknownName", name)
        elif bad := [(fault, value) for value in values if (fault := _value_fault(name, value))]:
            fault, value = bad[0]
            yield InvalidResource(subject, fault, name, value)
        elif name in requests and (is_extended(name) or is_hugepages(name)):
            if name not in limits:
                yield InvalidResource(subject, "NoLimit", name)
            elif requests[name] != limits[name]:
                yield InvalidResource(subject, "UnequalLimit", name)
        elif len(values) == 2 and requests[name] > limits[name]:
            yield InvalidResource(subject, "AboveLimit", name)
    if any(map(is_hugepages, names)) and not any(map(is_compute, names)):
        yield InvalidResource(subject, "HugepagesAlone")


def _is_valid_name(name: str) -> bool:
    quota_name = f"requests.{name}" if is_extended(name) else name  # which must be valid too
    has_valid_form = len(quota_name.rpartition("/")[0]) <= _MAX_DOMAIN and bool(_QUALIFIED.fullmatch(name))
    is_known = name in STANDARD_RESOURCES or is_hugepages(name) or is_extended(name) or "kubernetes.io/" in name
    return has_valid_form and is_known


def _value_fault(name: str, value: int) -> ResourceFault | None:
    if value < 0:
        return "Negative"
    if is_extended(name) and value % UNIT:
        return "Fractional"
    if is_hugepages(name):
        page = _page_size(name)
        if page <= 0 or page % UNIT or quantity.round_up(value, UNIT) % page:
            return "PartOfAPage"
    return None


def _page_size(name: str) -> int:
    try:
        return quantity.parse(name.removeprefix(HUGEPAGES_PREFIX))
    except quantity.QuantityError:
        return 0


def _pod_level_faults(spec: PodSpec, own: Requirements, sources: Sources) -> Iterator[Refusal]:
    pod = ResourceHolder(None, own.requests, own.limits, sources.get(POD_LEVEL, {}))
    if spec.windows:
        yield InvalidResource(pod, "NotOnWindows")
    for name in sorted(own.requests.keys() | own.limits.keys()):
        if not is_pod_level(name):
            yield InvalidResource(pod, "NotForPods", name)
    yield from _faults(pod)
    for name, needed in sorted(totals.container_requests(spec).items()):
        if own.requests.get(name, needed) < needed:
            yield BelowContainers(pod, "requests", name, needed, _limit_ranges_behind(f"requests.{name}", sources))
    for name, needed in sorted(totals.container_limits(spec).only(is_hugepages).items()):
        if own.limits.get(name, needed) < needed:
            yield BelowContainers(pod, "limits", name, needed)
    for container in spec.containers:
        for name, limit in sorted(container.limits.items()):
            if container.type == "Container" and own.limits.get(name, limit) < limit:
                yield BelowContainerLimit(pod, container_holder(container, sources), name)


def _limit_ranges_behind(slot: str, sources: Sources) -> tuple[str, ...]:
    origins = (values.get(slot, "") for values in sources.values())
    return tuple(sorted({origin.removeprefix(LIMIT_RANGE) for origin in origins if origin.startswith(LIMIT_RANGE)}))


def _field_ref_fault(ref: FieldRef) -> InvalidFieldRef | None:
    side, _, name = ref.resource.partition(".")
    if ref.path and not ref.target:
        return InvalidFieldRef(ref, "NoContainerName")
    if side not in ("requests", "limits") or not (name in STANDARD_RESOURCES or is_hugepages(name)):
        return InvalidFieldRef(ref, "Resource")
    if ref.divisor not in _divisors(name, ref.divisor_text):
        return InvalidFieldRef(ref, "Divisor")
    return None


def _divisors(resource: str, written: str) -> set[int]:
    """Returns the divisors that the API server accepts for a resource.

    It compares them in the notation that they were written in: 1024Ki is 1Mi, but 1048576 and 1e6 are not units.
    """
    if re.search(r"[eE][-+]?[0-9]", written):
        return {UNIT}
    if resource == CPU:
        return {UNIT, MILLI}
    return _BINARY_UNITS if written.endswith("i") else _DECIMAL_UNITS
