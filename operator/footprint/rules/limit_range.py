"""LimitRanges: the defaults that they give, and the bounds that they enforce."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from footprint.api.reasons import Culprit, Problem, Reason
from footprint.model import LimitItem, LimitRange, PodSpec, Requirements
from footprint.quantity import MILLI, exact
from footprint.resources import Resources, is_compute, show
from footprint.rules import totals
from footprint.rules.provenance import Sources, Subject, container_subject

Side = Literal["requests", "limits"]


class Default(NamedTuple):
    value: int
    limit_range: str
    is_max: bool


Offers = dict[tuple[Side, str], list[Default]]
Defaults = dict[tuple[Side, str], Default]


def offers(limit_ranges: Sequence[LimitRange]) -> Offers:
    """Every default for each value, in the order of the LimitRanges."""
    found: Offers = {}
    for limit_range in limit_ranges:
        for item in limit_range.items:
            sides: dict[Side, Resources] = {"requests": item.default_request, "limits": item.default}
            for side, values in sides.items() if item.type == "Container" else ():
                for name, value in values.items():
                    default = Default(value, limit_range.key.name, item.max.get(name) == value != item.min.get(name))
                    found.setdefault((side, name), []).append(default)
    return found


def largest(offered: Offers) -> Defaults:
    return {slot: max(choices, key=lambda choice: choice.value) for slot, choices in offered.items()}


def first(offered: Offers) -> Defaults:
    return {slot: choices[0] for slot, choices in offered.items()}


def conflicts(offered: Offers) -> Offers:
    return {slot: choices for slot, choices in offered.items() if len({choice.value for choice in choices}) > 1}


def as_requirements(defaults: Defaults) -> Requirements:
    def values(wanted: Side) -> Resources:
        return Resources({name: default.value for (side, name), default in defaults.items() if side == wanted})

    return Requirements(values("requests"), values("limits"))


def describe_conflict(side: Side, name: str, choices: list[Default]) -> str:
    listed = " or ".join(f"{show(name, choice.value)} (LimitRange {choice.limit_range})" for choice in choices)
    return f"the default {name} {side.removesuffix('s')} is {listed}, at random"


def violations(spec: PodSpec, sources: Sources, limit_ranges: Sequence[LimitRange]) -> Iterator[Problem]:
    for limit_range in limit_ranges:
        for item in limit_range.items:
            if item.type == "Pod":
                subjects = [_whole_pod(spec)]
            else:
                subjects = [container_subject(container, sources) for container in spec.containers]
            for subject in subjects:
                for breach in _breaches(subject, item):
                    message = f"{subject.name}: {breach} in LimitRange {limit_range.key.name}"
                    yield Problem(Reason.LimitRangeViolation, message, "Rejected", Culprit(subject.container))


def _whole_pod(spec: PodSpec) -> Subject:
    """Returns a pod's totals as a LimitRange checks them.

    Unlike the scheduler's total, this leaves out overhead and pod-level hugepages.
    """
    own = spec.pod_level or Requirements()
    requests = own.requests.only(is_compute).filled_from(totals.container_requests(spec))
    limits = own.limits.only(is_compute).filled_from(totals.container_limits(spec))
    return Subject("pod", requests, limits, {})


def _breaches(subject: Subject, item: LimitItem) -> Iterator[str]:
    requests, limits = subject.requests, subject.limits
    for name, bound in sorted(item.min.items()):
        minimum = f"the minimum of {show(name, bound)}"
        if name not in requests:
            yield f"no {name} request, against {minimum}"
        elif requests[name] < bound:
            yield f"{name} {subject.request(name)} is below {minimum}"
        elif limits.get(name, bound) < bound:
            yield f"{name} {subject.limit(name)} is below {minimum}"
    for name, bound in sorted(item.max.items()):
        maximum = f"the maximum of {show(name, bound)}"
        if name not in limits:
            yield f"no {name} limit, against {maximum}"
        elif limits[name] > bound:
            yield f"{name} {subject.limit(name)} is above {maximum}"
        elif requests.get(name, bound) > bound:
            yield f"{name} {subject.request(name)} is above {maximum}"
    for name, bound in sorted(item.ratio.items()):
        ratio = f"the ratio of {exact(bound)}"
        if not requests.get(name) or not limits.get(name):
            yield f"no {name} {'limit' if requests.get(name) else 'request'}, against {ratio}"
        elif _ratio_in_milli(limits[name], requests[name]) > bound // MILLI:
            yield f"{name} {subject.limit(name)} over {subject.request(name)} is above {ratio}"


def _ratio_in_milli(limit: int, request: int) -> float:
    """Returns the ratio of limit to request, in thousandths.

    It uses floating point, as the API server does, so a ratio right on the bound can go either way.
    """
    return float(limit // MILLI) / float(request // MILLI) * 1000
