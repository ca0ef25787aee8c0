"""Saying why pods do not fit: what binds, and by how much."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from footprint.model import HostPort, Node
from footprint.quantity import MILLI, UNIT, round_up
from footprint.resources import CPU, PODS, show
from footprint.rules import scheduler
from footprint.rules.scheduler import Ask
from footprint.state.room import Room


class _Supply(NamedTuple):
    """One resource, over the nodes that accept the pod."""

    pods: int  # that it alone would allow
    name: str
    free: int
    largest: int


def never(room: Room, ask: Ask) -> str:
    """For an ask that no node could take even when empty."""
    return room.derived(("never", ask), lambda: _never(room, ask))


def _never(room: Room, ask: Ask) -> str:
    for name in sorted(ask.need):
        if not any(name in node.allocatable or name in node.capacity for node in room.nodes.values()):
            return "no node lists pod slots in status.allocatable" if name == PODS else f"no node lists {name}"
    nodes = room.accepting(ask.placement)
    if not nodes:
        objections = Counter(scheduler.objection(ask.placement, node) for node in room.nodes.values())
        worst = sorted(objections.items(), key=lambda item: (-item[1], item[0]))[:3]
        return "no node accepts the pod: " + ", ".join(f"{why} ({count})" for why, count in worst)
    among = "node" if len(nodes) == len(room.nodes) else "node that accepts it"
    for name, need in sorted(ask.need.items()):
        largest = max(node.allocatable.get(name, 0) for node in nodes)
        if largest < need:
            message = f"a pod needs {show(name, need)} {name}; the largest {among} has {show(name, largest)}"
            return message + _withheld(nodes, name) + _refusing_but_large(room, ask)
    needs = ask.need.only(lambda name: name != PODS)
    return f"no {among} has all of {needs}{_refusing_but_large(room, ask)}"


def _refusing_but_large(room: Room, ask: Ask) -> str:
    large = (node for node in room.nodes.values() if scheduler.slots(ask, node.allocatable, {}))
    objections = sorted({scheduler.objection(ask.placement, node) for node in large})
    return f"; those large enough refuse it: {', '.join(objections[:2])}" if objections else ""


def _withheld(nodes: Iterable[Node], name: str) -> str:
    withheld = sum(unallocatable_devices(node).get(name, 0) for node in nodes) if "/" in name else 0
    return f"; {show(name, withheld)} more present but not allocatable" if withheld else ""


def unallocatable_devices(node: Node) -> dict[str, int]:
    gaps = {name: present - node.allocatable.get(name, 0) for name, present in node.capacity.items() if "/" in name}
    return {name: gap for name, gap in gaps.items() if gap > 0}


def not_now(room: Room, ask: Ask, wanted: int) -> str:
    """For an ask of which fewer than `wanted` fit now."""
    survey = room.survey(ask)
    if "supply" not in survey.notes:
        survey.notes["supply"] = min(_supply(room, ask, name) for name in ask.need)
    supply: _Supply = survey.notes["supply"]
    name, need = supply.name, show(supply.name, ask.need[supply.name])
    if survey.total >= wanted:
        return "the workload's other pods need the same room"
    if supply.pods >= wanted or (supply.pods and not survey.total):  # no one resource explains it
        wants = [f"{show(name, amount)} {name}" for name, amount in sorted(ask.need.items()) if name != PODS]
        wants += [f"host port {port}" for port in sorted({port.port for port in ask.ports})]
        nodes = "too few nodes have" if survey.total else "no node has"
        return f"{nodes} {', '.join(wants)} and a pod slot free together"
    if name == PODS:
        return "the nodes have no more pod slots"
    if "/" in name:
        largest = show(name, supply.largest)
        withheld = room.derived(
            ("withheld", ask.placement, name), lambda: _withheld(room.accepting(ask.placement), name)
        )
        return f"{show(name, supply.free)} {name} free, at most {largest} on one node; a pod needs {need}{withheld}"
    # The total of cpu or memory moves with every pod, and saying it would rewrite every waiting report.
    if supply.pods:
        return f"each needs {need} {name}"
    largest = show(name, _coarse(name, supply.largest, below=ask.need[name]))
    return f"at most {largest} {name} free on one node; a pod needs {need}"


def _coarse(name: str, amount: int, below: int) -> int:
    """Up to two digits, or to as few as keep it below the need: easy to read, and seldom moved by a small pod."""
    units = [MILLI] if name == CPU else [UNIT << 30, UNIT << 20, UNIT << 10]
    unit = next((unit for unit in units if amount >= 10 * unit or not amount % unit), UNIT)
    steps = (unit * 10**power for power in reversed(range(max(len(str(amount // unit)) - 1, 1))))
    return next((rounded for step in steps if (rounded := round_up(amount, step)) < below), amount)


def _supply(room: Room, ask: Ask, name: str) -> _Supply:
    need, free = ask.need[name], room.free(ask.placement, name)
    pods = sum(amount // need * nodes for amount, nodes in free.items())
    return _Supply(pods, name, sum(amount * nodes for amount, nodes in free.items()), max(free, default=0))


def on_node(ask: Ask, node: Node, used: Mapping[str, int], ports: Iterable[HostPort]) -> str:
    """For an ask that does not fit one node. What could never fit there is named first."""
    for taken in ({}, used):
        for name, need in sorted(ask.need.items()):
            free = max(node.allocatable.get(name, 0) - taken.get(name, 0), 0)
            if free < need:
                if name == PODS:
                    return "has no pod slot free"
                if name not in node.allocatable:
                    return f"does not list {name}"
                state = "free" if taken else "allocatable"
                return f"has {show(name, free)} {name} {state}; a pod needs {show(name, need)}{_withheld([node], name)}"
    port = scheduler.port_in_use(ask.ports, ports)
    return f"has host port {port.port} in use" if port else ""
