"""The words for why the API server refuses a pod's resources, and for defaults that are left to chance."""

from collections.abc import Iterator
from difflib import get_close_matches

from footprint.admission.limit_range import Default
from footprint.admission.provenance import LIMIT_RANGE, ResourceHolder
from footprint.admission.refusals import (
    BelowContainerLimit,
    BelowContainers,
    InvalidFieldRef,
    InvalidPort,
    InvalidResource,
    OutOfRange,
    OverheadWritten,
    Refusal,
    RepeatedName,
    RuntimeClassMissing,
    SelectorConflict,
    Side,
)
from footprint.admission.rules import Admission
from footprint.admission.validation import STANDARD_RESOURCES
from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.quantity import exact
from footprint.core.resources import CPU, show
from footprint.workloads.naming import describe_ref, label

_POD_LEVEL = "pod-level resources"


def describe_conflict(side: Side, name: str, choices: list[Default]) -> str:
    listed = " or ".join(f"{show(name, choice.value)} (LimitRange {choice.limit_range})" for choice in choices)
    return f"the default {name} {side.removesuffix('s')} is {listed}, at random"


def admission_problems(admission: Admission) -> Iterator[Problem]:
    if admission.admitted is None:
        first = _problem(admission.refusals[0])
        message = f"conflicting LimitRange defaults will reject some pods: {first.message}"
        yield Problem(Reason.AmbiguousDefaults, message, "Unknown", first.culprit)
    else:
        yield from map(_problem, admission.refusals)
    for (side, name), choices in admission.conflicts:
        yield Problem(Reason.AmbiguousDefaults, describe_conflict(side, name, choices))


def _problem(refusal: Refusal) -> Problem:
    reason, container = Reason.InvalidResources, ""
    match refusal:
        case InvalidResource(subject):
            message, container = f"{_name(subject, _POD_LEVEL)}: {_resource_fault(refusal)}", _container(subject)
        case BelowContainers(pod, side, name, total, limit_ranges):
            message = f"{_POD_LEVEL}: {name} {_value(pod, side, name)} is below the containers' {show(name, total)}"
            message += f" (with defaults from LimitRange {', '.join(limit_ranges)})" if limit_ranges else ""
        case BelowContainerLimit(pod, other, name):
            theirs = f"{_value(other, 'limits', name)} of {_name(other)}"
            message = f"{_POD_LEVEL}: {name} {_value(pod, 'limits', name)} is below the {theirs}"
        case RepeatedName(name, containers):
            message = f"{containers} containers are named {name}"
        case InvalidPort(fault):
            message = fault
        case InvalidFieldRef(ref):
            reason, container = Reason.BadResourceFieldRef, ref.container
            message = f"{describe_ref(ref)}: {_field_ref_fault(refusal)}"
        case OutOfRange(subject, limit_range):
            reason, container = Reason.LimitRangeViolation, _container(subject)
            message = f"{_name(subject)}: {_breach(refusal)} in LimitRange {limit_range}"
        case _:
            reason, message = Reason.RuntimeClassMismatch, _runtime_class_fault(refusal)
    return Problem(reason, message, "Rejected", Culprit(container))


def _name(subject: ResourceHolder, for_the_pod: str = "pod") -> str:
    return label(subject.container) if subject.container else for_the_pod


def _container(subject: ResourceHolder) -> str:
    return subject.container.name if subject.container else ""


def _value(subject: ResourceHolder, side: Side, resource: str) -> str:
    """Gives a request or a limit with where it came from, such as `limit 1Gi (from LimitRange defaults)`."""
    text = f"{side.removesuffix('s')} {show(resource, getattr(subject, side)[resource])}"
    source = subject.sources.get(f"{side}.{resource}", "")
    if source.startswith(LIMIT_RANGE):
        return f"{text} (from LimitRange {source.removeprefix(LIMIT_RANGE)})"
    return f"{text} (from the {source.lower()})" if source else text


def _resource_fault(refusal: InvalidResource) -> str:
    subject, fault, name, value = refusal
    match fault:
        case "UnknownName":
            likely = ["nvidia.com/gpu"] if "gpu" in name.lower() else STANDARD_RESOURCES
            close = get_close_matches(name.lower(), [*likely], n=1)
            fix = f"did you mean {close[0]}?" if close else "a device is named like nvidia.com/gpu"
            return f"{name} is not a resource; {fix}"
        case "Negative":
            return f"{name} {show(name, value)} is negative"
        case "Fractional":
            return f"{name} {show(name, value)} is not a whole number"
        case "PartOfAPage":
            return f"{name} {show(name, value)} is not a whole number of pages"
        case "NoLimit":
            return f"{name} {_value(subject, 'requests', name)} needs an equal limit"
        case "UnequalLimit":
            return f"{name} {_value(subject, 'requests', name)} must equal its {_value(subject, 'limits', name)}"
        case "AboveLimit":
            return f"{name} {_value(subject, 'requests', name)} is above its {_value(subject, 'limits', name)}"
        case "HugepagesAlone":
            return "hugepages need a cpu or memory request beside them"
        case "NotForPods":
            return f"{name} is not allowed here, only cpu, memory and hugepages"
        case "NotOnWindows":
            return "not allowed on Windows"
        case "InitResizePolicy":
            return "only a container or a sidecar may have the RestartContainer resize policy"


def _field_ref_fault(refusal: InvalidFieldRef) -> str:
    ref, fault = refusal
    match fault:
        case "NoContainerName":
            return "containerName is required"
        case "Resource":
            return f"{ref.resource} cannot be selected, only requests and limits of cpu, memory, storage and hugepages"
        case "Divisor":
            allowed = "1 or 1m" if ref.resource.partition(".")[2] == CPU else "1 or one unit, such as 1Mi"
            return f"the divisor must be {allowed}, not {ref.divisor_text}"


def _breach(refusal: OutOfRange) -> str:
    subject, _, bound, amount, name, side, is_missing = refusal
    limit = {
        "min": f"the minimum of {show(name, amount)}",
        "max": f"the maximum of {show(name, amount)}",
        "ratio": f"the ratio of {exact(amount)}",
    }[bound]
    if is_missing:
        return f"no {name} {side.removesuffix('s')}, against {limit}"
    if bound == "ratio":
        return f"{name} {_value(subject, 'limits', name)} over {_value(subject, 'requests', name)} is above {limit}"
    return f"{name} {_value(subject, side, name)} is {'below' if bound == 'min' else 'above'} {limit}"


def _runtime_class_fault(refusal: RuntimeClassMissing | OverheadWritten | SelectorConflict) -> str:
    match refusal:
        case RuntimeClassMissing(name):
            return f"RuntimeClass {name} was not found"
        case SelectorConflict(key, written, found):
            return f"nodeSelector {key}={written} conflicts with {found.selector[key]} in RuntimeClass {found.key.name}"
    overhead, runtime_class = refusal
    if not overhead:
        return "an empty overhead is written, and no RuntimeClass sets one; remove it"
    if runtime_class is None:
        return f"overhead {overhead} is written with no RuntimeClass; remove it"
    theirs = f"RuntimeClass {runtime_class.key.name} has {runtime_class.overhead}"
    return f"overhead {overhead} is written, but {theirs}; remove it"
