"""LimitRanges: the defaults that they give, and the bounds that they enforce."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from footprint.admission.provenance import ResourceHolder, Sources, container_holder
from footprint.admission.records import LimitItem, LimitRange
from footprint.admission.refusals import OutOfRange, Side
from footprint.core.model import PodSpec, Requirements
from footprint.core.quantity import MILLI
from footprint.core.resources import Resources, is_compute
from footprint.core.rules import totals


class Default(NamedTuple):
    value: int
    limit_range: str
    is_max: bool


Offers = dict[tuple[Side, str], list[Default]]
Conflict = tuple[tuple[Side, str], list[Default]]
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


def violations(spec: PodSpec, sources: Sources, limit_ranges: Sequence[LimitRange]) -> Iterator[OutOfRange]:
    for limit_range in limit_ranges:
        for item in limit_range.items:
            if item.type == "Pod":
                subjects = [_whole_pod(spec)]
            else:
                subjects = [container_holder(container, sources) for container in spec.containers]
            for subject in subjects:
                yield from _breaches(subject, item, limit_range.key.name)


def _whole_pod(spec: PodSpec) -> ResourceHolder:
    """Returns a pod's totals as a LimitRange checks them.

    Unlike the scheduler's total, this leaves out overhead and pod-level hugepages.
    """
    own = spec.pod_level or Requirements()
    requests = own.requests.only(is_compute).filled_from(totals.container_requests(spec))
    limits = own.limits.only(is_compute).filled_from(totals.container_limits(spec))
    return ResourceHolder(None, requests, limits, {})


def _breaches(subject: ResourceHolder, item: LimitItem, limit_range: str) -> Iterator[OutOfRange]:
    requests, limits, breach = subject.requests, subject.limits, partial(OutOfRange, subject, limit_range)
    for name, bound in sorted(item.min.items()):
        if name not in requests or requests[name] < bound:
            yield breach("min", bound, name, "requests", is_missing=name not in requests)
        elif limits.get(name, bound) < bound:
            yield breach("min", bound, name, "limits")
    for name, bound in sorted(item.max.items()):
        if name not in limits or limits[name] > bound:
            yield breach("max", bound, name, "limits", is_missing=name not in limits)
        elif requests.get(name, bound) > bound:
            yield breach("max", bound, name, "requests")
    for name, bound in sorted(item.ratio.items()):
        if not requests.get(name) or not limits.get(name):
            yield breach("ratio", bound, name, "limits" if requests.get(name) else "requests", is_missing=True)
        elif _ratio_in_milli(limits[name], requests[name]) > bound // MILLI:
            yield breach("ratio", bound, name, "limits")


def _ratio_in_milli(limit: int, request: int) -> float:
    """Returns the ratio of limit to request, in thousandths.

    It uses floating point, as the API server does, so a ratio right on the bound can go either way.
    """
    return float(limit // MILLI) / float(request // MILLI) * 1000
