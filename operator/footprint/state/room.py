"""The nodes, what is bound to each, and how many more pods of a shape they can take."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from footprint.model import HostPort, Key, Node, Placement, Pod
from footprint.resources import Resources, Sum
from footprint.rules import scheduler
from footprint.rules.resize import Held
from footprint.rules.scheduler import ONE_POD, Ask

T = TypeVar("T")

_MAX_REMEMBERED = 512


class Load:
    """The unfinished pods bound to one node. `reserved` counts them too, as `pods`."""

    __slots__ = ("limits", "pods", "ports", "reserved")

    def __init__(self) -> None:
        self.pods: dict[Key, Pod] = {}
        self.reserved = Sum()
        self.limits = Sum()
        self.ports: list[HostPort] = []


_EMPTY = Load()


class Survey:
    """For one ask: each node that could ever take the pod, and how many it can take now."""

    __slots__ = ("notes", "slots", "tick", "total")

    def __init__(self, tick: int) -> None:
        self.slots: dict[str, int] = {}
        self.total = 0
        self.tick = tick
        self.notes: dict[str, Any] = {}  # for what callers derive from it; emptied when it goes stale


class Room:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self._loads: dict[str, Load] = {}
        self._surveys: dict[Ask, Survey] = {}
        self._from_nodes: dict[Hashable, Any] = {}
        # Node name to the tick of its last change, oldest first, so a survey catches up on just those since its own.
        self._changed: dict[str, int] = {}
        self._tick = 0

    def load(self, node: str) -> Load:
        return self._loads.get(node, _EMPTY)

    def put_node(self, node: Node) -> None:
        self.nodes[node.key.name] = node
        self._from_nodes.clear()
        self._touch(node.key.name)

    def remove_node(self, name: str) -> None:
        del self.nodes[name], self._changed[name]
        self._from_nodes.clear()
        for survey in self._surveys.values():
            survey.total -= survey.slots.pop(name, 0)
            survey.notes.clear()

    def bind(self, pod: Pod, held: Held) -> None:
        load = self._loads.get(pod.node) or self._loads.setdefault(pod.node, Load())
        load.pods[pod.key] = pod
        load.ports.extend(pod.spec.host_ports)
        self._count(pod.node, load, held, 1)

    def unbind(self, pod: Pod, held: Held) -> None:
        load = self._loads[pod.node]
        del load.pods[pod.key]
        for port in pod.spec.host_ports:
            load.ports.remove(port)
        self._count(pod.node, load, held, -1)
        if not load.pods:
            del self._loads[pod.node]

    def _count(self, node: str, load: Load, held: Held, sign: int) -> None:
        load.reserved.add(held.reserved, sign)
        load.reserved.add(ONE_POD, sign)
        load.limits.add(held.limits, sign)
        if node in self.nodes:
            self._touch(node)

    def _touch(self, node: str) -> None:
        self._tick += 1
        self._changed.pop(node, None)
        self._changed[node] = self._tick

    def derived(self, name: Hashable, compute: Callable[[], T]) -> T:
        """A value that depends on the Node objects alone, kept until one of them changes."""
        return _remember(self._from_nodes, name, compute)

    def accepting(self, placement: Placement) -> list[Node]:
        """The nodes whose labels and taints allow the pod, by name."""

        def search() -> list[Node]:
            pin = placement.node_name or scheduler.pinned_node(placement)
            nodes = (self.nodes[name] for name in ([pin] if pin else sorted(self.nodes)) if name in self.nodes)
            return [
                node for node in nodes if not scheduler.objection(placement, node, running=bool(placement.node_name))
            ]

        return self.derived(placement, search)

    def sizes(self, ask: Ask) -> list[Resources]:
        """The distinct allocatables of the nodes that could ever take the pod."""

        def distinct() -> set[Resources]:
            return {node.allocatable for node in self.accepting(ask.placement)}

        return [size for size in self.derived(("sizes", ask.placement), distinct) if scheduler.slots(ask, size, {})]

    def survey(self, ask: Ask) -> Survey:
        survey = _remember(self._surveys, ask, lambda: self._new_survey(ask))
        for name, tick in reversed(self._changed.items()):
            if tick <= survey.tick:
                break
            survey.total -= survey.slots.pop(name, 0)
            survey.notes.clear()
            if not scheduler.objection(ask.placement, self.nodes[name]):
                self._measure(survey, ask, self.nodes[name])
        survey.tick = self._tick
        return survey

    def free(self, placement: Placement, name: str) -> Counter[int]:
        """How many of the accepting nodes have each amount of a resource free. Shared by all asks that go there."""
        survey = self.survey(Ask(Resources({name: 1}), placement, ()))
        return _remember(survey.notes, "amounts", lambda: Counter(survey.slots.values()))

    def _new_survey(self, ask: Ask) -> Survey:
        survey = Survey(self._tick)
        for node in self.accepting(ask.placement):
            self._measure(survey, ask, node)
        return survey

    def _measure(self, survey: Survey, ask: Ask, node: Node) -> None:
        load = self.load(node.key.name)
        slots = scheduler.slots(ask, node.allocatable, load.reserved, load.ports)
        if slots or scheduler.slots(ask, node.allocatable, {}):
            survey.slots[node.key.name] = slots
            survey.total += slots


def _remember(memory: dict[Any, Any], key: Hashable, compute: Callable[[], T]) -> T:
    """Forgets the least recently used."""
    value = memory.pop(key) if key in memory else compute()
    memory[key] = value
    if len(memory) > _MAX_REMEMBERED:
        del memory[next(iter(memory))]
    return cast(T, value)
