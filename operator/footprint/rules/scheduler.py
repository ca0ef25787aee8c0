"""The scheduler's filters, for one pod on one node."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from footprint.model import HostPort, Node, NodeTerm, Placement, PodSpec, Requirement, Taint, Toleration, Version
from footprint.model.context import CORDON
from footprint.model.spec import SHAPES_CACHED
from footprint.quantity import UNIT
from footprint.resources import PODS, Resources, is_extended
from footprint.rules.resize import held_by_spec

ONE_POD = Resources({PODS: UNIT})
_SIDECAR_PORTS_SINCE = (1, 34)


class Ask(NamedTuple):
    """All that decides where a pod fits."""

    need: Resources  # nothing of zero, and one pod slot
    placement: Placement
    ports: tuple[HostPort, ...]


@lru_cache(maxsize=SHAPES_CACHED)
def ask_of(spec: PodSpec, ignored: frozenset[str]) -> Ask:
    need = held_by_spec(spec).reserved.nonzero().only(lambda name: not (name in ignored and is_extended(name)))
    return Ask(need + ONE_POD, spec.placement, spec.host_ports)


def with_known_ports(spec: PodSpec, version: Version) -> PodSpec:
    """Older schedulers overlook a sidecar's host ports, on the pod that asks and on its neighbours."""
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


def objection(placement: Placement, node: Node, *, running: bool = False) -> str:
    """Why the pod may not go there whatever its size, or nothing. NoSchedule taints spare a `running` pod."""
    if not node.labels.include(placement.selector):
        unmet = (f"{key}={value}" for key, value in sorted(placement.selector.items()) if node.labels.get(key) != value)
        return f"no label {next(unmet)}"
    if placement.affinity is not None and not any(_matches(term, node) for term in placement.affinity):
        return "node affinity not met"
    for taint in node.taints:
        if (taint.effect == "NoExecute" or not running) and not _tolerated(taint, placement.tolerations):
            value = f"={taint.value}" if taint.value else ""
            return "cordoned" if taint == CORDON else f"taint {taint.key}{value}:{taint.effect}"
    return ""


def slots(ask: Ask, allocatable: Resources, used: Mapping[str, int], ports: Iterable[HostPort] = ()) -> int:
    """How many such pods fit beside what is used."""
    room = min([(allocatable.get(name, 0) - used.get(name, 0)) // need for name, need in ask.need.items()])
    if room <= 0:
        return 0
    if ask.ports:
        return 0 if port_in_use(ask.ports, ports) else 1
    return room


def port_in_use(wanted: tuple[HostPort, ...], held: Iterable[HostPort]) -> HostPort | None:
    taken = list(held)
    return next((port for port in wanted if any(_clash(port, other) for other in taken)), None)


def _clash(one: HostPort, other: HostPort) -> bool:
    return (one.port, one.protocol) == (other.port, other.protocol) and (
        not one.ip or not other.ip or one.ip == other.ip
    )


def _tolerated(taint: Taint, tolerations: tuple[Toleration, ...]) -> bool:
    return any(
        toleration.effect in ("", taint.effect)
        and toleration.key in ("", taint.key)
        and (toleration.operator == "Exists" or (toleration.operator == "Equal" and toleration.value == taint.value))
        for toleration in tolerations
    )


def _matches(term: NodeTerm, node: Node) -> bool:
    return (
        bool(term.labels or term.fields)
        and all(satisfies(node.labels.get(rule.key), rule) for rule in term.labels)
        and all(satisfies(node.key.name, rule) for rule in term.fields)
    )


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
        case "Gt" | "Lt" if value and len(rule.values) == 1 and _is_integer(value) and _is_integer(rule.values[0]):
            return int(value) > int(rule.values[0]) if rule.operator == "Gt" else int(value) < int(rule.values[0])
    return False


def _is_integer(text: str) -> bool:
    return re.fullmatch(r"[+-]?[0-9]{1,63}", text) is not None and abs(int(text)) < 2**63
