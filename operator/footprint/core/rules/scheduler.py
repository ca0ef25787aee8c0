"""The scheduler's smallest rules: what a pod needs, and how selectors, tolerations and ports compare."""

import re
from collections.abc import Mapping
from functools import lru_cache

from msgspec.structs import replace

from footprint.core.model import (
    HostPort,
    Placement,
    PodSpec,
    PodTerm,
    Requirement,
    Selector,
    Spread,
    Taint,
    Toleration,
    Version,
)
from footprint.core.model.spec import SHAPES_CACHED
from footprint.core.quantity import UNIT
from footprint.core.resources import PODS, Resources, is_extended
from footprint.core.rules.resize import held_by_spec

ONE_POD = Resources({PODS: UNIT})
_SIDECAR_PORTS_SINCE = (1, 34)


@lru_cache(maxsize=SHAPES_CACHED)
def need_of(spec: PodSpec, ignored: frozenset[str] = frozenset()) -> Resources:
    """Returns what a node must have free for the pod: its requests that are not zero, and one pod slot."""
    need = held_by_spec(spec).reserved.nonzero().only(lambda name: not (name in ignored and is_extended(name)))
    return need + ONE_POD


def with_known_ports(spec: PodSpec, version: Version) -> PodSpec:
    """The spec without the host ports that the scheduler overlooks: before 1.34, those of sidecars."""
    if version >= _SIDECAR_PORTS_SINCE or not any(port.of_sidecar for port in spec.host_ports):
        return spec
    return replace(spec, host_ports=tuple(port for port in spec.host_ports if not port.of_sidecar))


def pinned_node(placement: Placement) -> str:
    """The one node that the affinity names, as it does on a DaemonSet's pods."""
    terms = placement.affinity or ()
    pins = {
        next((rule.values[0] for rule in term.fields if rule.operator == "In" and len(rule.values) == 1), "")
        for term in terms
    }
    return pins.pop() if len(pins) == 1 else ""


def ports_clash(one: HostPort, other: HostPort) -> bool:
    return (one.port, one.protocol) == (other.port, other.protocol) and (
        not one.ip or not other.ip or one.ip == other.ip
    )


def tolerates(toleration: Toleration, taint: Taint) -> bool:
    return (
        toleration.effect in ("", taint.effect)
        and toleration.key in ("", taint.key)
        and (toleration.operator == "Exists" or _tolerates_value(toleration, taint.value))
    )


def _tolerates_value(toleration: Toleration, value: str) -> bool:
    if toleration.operator in ("Gt", "Lt"):
        return satisfies(value, Requirement("", toleration.operator, (toleration.value,)))
    return toleration.operator == "Equal" and toleration.value == value


def selector_of(rule: PodTerm | Spread, labels: Mapping[str, str]) -> Selector | None:
    """A rule's selector, narrowed by `matchLabelKeys` and `mismatchLabelKeys` to the labels of the pod that has it."""
    keys = dict.fromkeys(rule.match_label_keys, "In")
    if isinstance(rule, PodTerm):
        keys |= dict.fromkeys(rule.mismatch_label_keys, "NotIn")
    if rule.selector is None or not keys:
        return rule.selector
    merged = {requirement.key for requirement in rule.selector}  # the API server has done this for a stored pod
    added = (Requirement(key, keys[key], (labels[key],)) for key in keys if key in labels and key not in merged)
    return (*rule.selector, *added)


def matches(selector: Selector | None, labels: Mapping[str, str]) -> bool:
    """Whether labels meet a label selector. None, for an absent selector, matches nothing."""
    if selector is None:
        return False
    for rule in selector:  # noqa: SIM110 - a loop is twice as quick here, on the placer's hottest path
        if not satisfies(labels.get(rule.key), rule):
            return False
    return True


def satisfies(value: str | None, rule: Requirement) -> bool:
    """Whether a label's value, or its absence, meets a selector requirement."""
    match rule.operator:
        case "In":
            return value in rule.values
        case "NotIn":
            return value not in rule.values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case "Gt" | "Lt" if value and len(rule.values) == 1 and is_integer(value) and is_integer(rule.values[0]):
            return int(value) > int(rule.values[0]) if rule.operator == "Gt" else int(value) < int(rule.values[0])
    return False


def is_integer(text: str) -> bool:
    return re.fullmatch(r"[+-]?[0-9]{1,63}", text) is not None and abs(int(text)) < 2**63
