"""Placing a workload's pods on paper, so that its pod sets share the same room."""

from collections.abc import Mapping, Sequence

from footprint.model import HostPort, Node
from footprint.resources import NOTHING, Resources
from footprint.rules import scheduler
from footprint.rules.scheduler import Ask
from footprint.state.room import Room


class Packing:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._used: dict[str, Resources] = {}
        self._ports: dict[str, tuple[HostPort, ...]] = {}

    def beside(
        self, node: str, used: Mapping[str, int], ports: Sequence[HostPort]
    ) -> tuple[Mapping[str, int], Sequence[HostPort]]:
        """A node's load, with what has been placed there on paper."""
        if node not in self._used:
            return used, ports
        return self._used[node] + used, (*ports, *self._ports[node])

    def place_on(self, node: Node, ask: Ask, count: int, used: Mapping[str, int], ports: Sequence[HostPort]) -> int:
        name = node.key.name
        placed = min(count, scheduler.slots(ask, node.allocatable, *self.beside(name, used, ports)))
        if placed:
            self._used[name] = self._used.get(name, NOTHING) + ask.need * placed
            self._ports[name] = self._ports.get(name, ()) + ask.ports
        return placed

    def place_anywhere(self, demands: Sequence[tuple[Ask, int]]) -> list[int]:
        """How many of each fit. Greedy: the scarcest go first, to the nodes that the rest need least."""
        room = self._room
        surveys = [room.survey(ask) for ask, _ in demands]
        if len(demands) == 1 and not self._used:
            return [min(demands[0][1], surveys[0].total)]
        placed = [0] * len(demands)
        waiting = sorted(range(len(demands)), key=lambda index: surveys[index].total)
        while waiting:
            index = waiting.pop(0)
            (ask, count), rest = demands[index], [surveys[other].slots for other in waiting[:2]]
            candidates = [
                ([others.get(name, 0) // slots for others in rest], name)
                for name, slots in surveys[index].slots.items()
                if slots
            ]
            for _, name in sorted(candidates):
                if placed[index] == count:
                    break
                load = room.load(name)
                placed[index] += self.place_on(room.nodes[name], ask, count - placed[index], load.reserved, load.ports)
        return placed
