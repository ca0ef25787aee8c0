"""Simulated time. How long each actor takes decides who wins a race."""

import heapq
import math
from collections.abc import Callable
from enum import Enum
from itertools import count
from random import Random


class Delay(Enum):
    """What takes time, each with the least and the most seconds that it typically takes in a cluster."""

    SCHEDULING = 0.002, 0.02
    CONTROLLER = 0.005, 0.05
    REQUEST = 0.003, 0.5  # between one apply or eviction and the next
    RETRY = 0.005, 2.0  # of a pod that found no node, or that a quota refused
    STOPPING = 0.02, 6.0
    STARTING = 0.03, 7.0
    DRAIN_RETRY = 0.2, 5.0


class SimulatedTime:
    """Runs actions in order of time.

    Each play draws a typical length for every delay, and each single delay varies around that. With no `chance`, every
    delay is as long as it typically can be.
    """

    def __init__(self, chance: Random | None) -> None:
        self._chance, self._now, self._order = chance, 0.0, count()
        self._actions: list[tuple[float, int, Callable[[], object]]] = []
        self._typical = {
            delay: math.exp(chance.uniform(*map(math.log, delay.value))) if chance else delay.value[1]
            for delay in Delay
        }

    @property
    def is_still(self) -> bool:
        return not self._actions

    def after(self, delay: Delay, action: Callable[[], object]) -> None:
        heapq.heappush(self._actions, (self._now + self._draw(delay), next(self._order), action))

    def run(self, length: Delay | None = None) -> None:
        """Runs the actions, and those that they start, for so long or until none is left."""
        end = self._now + self._draw(length) if length else math.inf
        while self._actions and self._actions[0][0] <= end:
            self._now, _, action = heapq.heappop(self._actions)
            action()
        if length:
            self._now = end

    def _draw(self, delay: Delay) -> float:
        return self._typical[delay] * (self._chance.uniform(0.2, 1.8) if self._chance else 1)
