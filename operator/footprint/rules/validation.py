"""The API server's validation of a defaulted pod, as far as it concerns resources."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from footprint import quantity
from footprint.api.reasons import Culprit, Problem, Reason
from footprint.model import Container, FieldRef, PodSpec, Requirements, Version
from footprint.quantity import MILLI, UNIT
from footprint.resources import (
    CPU,
    EPHEMERAL_STORAGE,
    HUGEPAGES_PREFIX,
    MEMORY,
    is_compute,
    is_extended,
    is_hugepages,
    is_pod_level,
    show,
)
from footprint.rules import totals
from footprint.rules.provenance import LIMIT_RANGE, POD_LEVEL, Sources, Subject, container_subject, label

_STANDARD = (CPU, MEMORY, EPHEMERAL_STORAGE)
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_QUALIFIED = re.compile(rf"(?:{_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?[A-Za-z0-9](?:[-\w.]{{0,61}}[A-Za-z0-9])?", re.ASCII)
_DECIMAL_UNITS, _BINARY_UNITS = ({base**power * UNIT for power in range(7)} for base in (1000, 1024))
_MAX_DOMAIN = 253
_INIT_RESTART_POLICY_REFUSED_SINCE = (1, 36)


def problems(spec: PodSpec, sources: Sources, version: Version) -> Iterator[Problem]:
    for message in _pod_faults(spec, sources):
        yield Problem(Reason.InvalidResources, message, "Rejected")
    for container in spec.containers:
        for fault in (*_faults(container_subject(container, sources)), *_resize_policy_faults(container, version)):
            yield Problem(Reason.InvalidResources, f"{label(container)}: {fault}", "Rejected", Culprit(container.name))
    for ref in spec.field_refs:
        if fault := _field_ref_fault(ref):
            yield Problem(
                Reason.BadResourceFieldRef, f"{describe_ref(ref)}: {fault}", "Rejected", Culprit(ref.container)
            )


def describe_ref(ref: FieldRef) -> str:
    return f"{ref.env} in container {ref.container}" if ref.env else f"file {ref.path} in volume {ref.volume}"


def _pod_faults(spec: PodSpec, sources: Sources) -> Iterator[str]:
    for name, uses in Counter(container.name for container in spec.containers).items():
        if name and uses > 1:
            yield f"{uses} containers are named {name}"
    yield from spec.port_faults
    if spec.pod_level:
        yield from (f"pod-level resources: {fault}" for fault in _pod_level_faults(spec, spec.pod_level, sources))


def _resize_policy_faults(container: Container, version: Version) -> Iterator[str]:
    is_refused = version >= _INIT_RESTART_POLICY_REFUSED_SINCE and container.type == "InitContainer"
    if is_refused and container.restarts_on_resize:
        yield "only a container or a sidecar may have the RestartContainer resize policy"


def _faults(subject: Subject) -> Iterator[str]:
    requests, limits = subject.requests, subject.limits
    names = sorted(requests.keys() | limits.keys())
    for name in names:
        values = [side[name] for side in (requests, limits) if name in side]
        if fault := _name_fault(name) or next(filter(None, (_value_fault(name, value) for value in values)), ""):
            yield fault
        elif name in requests and (is_extended(name) or is_hugepages(name)):
            if name not in limits:
                yield f"{name} {subject.request(name)} needs an equal limit"
            elif requests[name] != limits[name]:
                yield f"{name} {subject.request(name)} must equal its {subject.limit(name)}"
        elif len(values) == 2 and requests[name] > limits[name]:
            yield f"{name} {subject.request(name)} is above its {subject.limit(name)}"
    if any(map(is_hugepages, names)) and not any(map(is_compute, names)):
        yield "hugepages need a cpu or memory request beside them"


def _name_fault(name: str) -> str:
    quota_name = f"requests.{name}" if is_extended(name) else name  # which must be valid too
    valid_form = len(quota_name.rpartition("/")[0]) <= _MAX_DOMAIN and _QUALIFIED.fullmatch(name)
    known = name in _STANDARD or is_hugepages(name) or is_extended(name) or "kubernetes.io/" in name
    if valid_form and known:
        return ""
    likely = ["nvidia.com/gpu"] if "gpu" in name.lower() else _STANDARD
    close = get_close_matches(name.lower(), [*likely], n=1)
    fix = f"did you mean {close[0]}?" if close else "a device is named like nvidia.com/gpu"
    return f"{name} is not a resource; {fix}"


def _value_fault(name: str, value: int) -> str:
    if value < 0:
        return f"{name} {show(name, value)} is negative"
    if is_extended(name) and value % UNIT:
        return f"{name} {show(name, value)} is not a whole number"
    if is_hugepages(name):
        page = _page_size(name)
        if page <= 0 or page % UNIT or quantity.round_up(value, UNIT) % page:
            return f"{name} {show(name, value)} is not a whole number of pages"
    return ""


def _page_size(name: str) -> int:
    try:
        return quantity.parse(name.removeprefix(HUGEPAGES_PREFIX))
    except quantity.QuantityError:
        return 0


def _pod_level_faults(spec: PodSpec, own: Requirements, sources: Sources) -> Iterator[str]:
    if spec.windows:
        yield "not allowed on Windows"
    for name in sorted(own.requests.keys() | own.limits.keys()):
        if not is_pod_level(name):
            yield f"{name} is not allowed here, only cpu, memory and hugepages"
    pod = Subject("pod", own.requests, own.limits, sources.get(POD_LEVEL, {}))
    yield from _faults(pod)
    for name, needed in sorted(totals.container_requests(spec).items()):
        if own.requests.get(name, needed) < needed:
            blame = _defaults_behind(f"requests.{name}", sources)
            yield f"{name} {pod.request(name)} is below the containers' {show(name, needed)}{blame}"
    for name, needed in sorted(totals.container_limits(spec).only(is_hugepages).items()):
        if own.limits.get(name, needed) < needed:
            yield f"{name} {pod.limit(name)} is below the containers' {show(name, needed)}"
    for container in spec.containers:
        for name, limit in sorted(container.limits.items()):
            if container.type == "Container" and own.limits.get(name, limit) < limit:
                subject = container_subject(container, sources)
                yield f"{name} {pod.limit(name)} is below the {subject.limit(name)} of {subject.name}"


def _defaults_behind(slot: str, sources: Sources) -> str:
    origins = (values.get(slot, "") for values in sources.values())
    names = sorted({origin.removeprefix(LIMIT_RANGE) for origin in origins if origin.startswith(LIMIT_RANGE)})
    return f" (with defaults from LimitRange {', '.join(names)})" if names else ""


def _field_ref_fault(ref: FieldRef) -> str:
    side, _, name = ref.resource.partition(".")
    if ref.path and not ref.target:
        return "containerName is required"
    if side not in ("requests", "limits") or not (name in _STANDARD or is_hugepages(name)):
        return f"{ref.resource} cannot be selected, only requests and limits of cpu, memory, storage and hugepages"
    if ref.divisor not in _divisors(name, ref.divisor_text):
        allowed = "1 or 1m" if name == CPU else "1 or one unit, such as 1Mi"
        return f"the divisor must be {allowed}, not {ref.divisor_text}"
    return ""


def _divisors(resource: str, written: str) -> set[int]:
    """Returns the divisors that the API server accepts for a resource.

    It compares them in the notation that they were written in: 1024Ki is 1Mi, but 1048576 and 1e6 are not units.
    """
    if re.search(r"[eE][-+]?[0-9]", written):
        return {UNIT}
    if resource == CPU:
        return {UNIT, MILLI}
    return _BINARY_UNITS if written.endswith("i") else _DECIMAL_UNITS
