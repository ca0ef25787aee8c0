"""The work budget, which keeps one workload's evaluation from holding up all others.

Work is counted, and not timed, so that the same cluster always gives the same answer. A unit is about a microsecond:
looking at a pod or a term costs a few, and placing a pod about a hundred.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

OPERATOR_BUDGET = 300_000  # for one workload, while every other namespace waits
PLUGIN_BUDGET = 10 * OPERATOR_BUDGET  # for one workload in the plugin or the library, where only the asker waits


class TooMuchWork(Exception):
    """The budget is used up. Whoever set it answers Unknown."""


class Effort:
    def __init__(self) -> None:
        self._left = math.inf

    def spend(self, units: int) -> None:
        """Counts work that is about to be done, and raises TooMuchWork if that is more than is left.

        Call it only where stopping is safe: never while an index is half updated. Forks undo themselves.
        """
        self._left -= units
        if self._left < 0:
            raise TooMuchWork

    @contextmanager
    def limited(self, units: int) -> Iterator[None]:
        """Gives the block a budget. It is part of any enclosing budget, and so no larger than what that has left."""
        outer = self._left
        self._left = granted = min(outer, units)
        try:
            yield
        finally:
            self._left = outer - (granted - self._left)

    @contextmanager
    def apart(self, units: int) -> Iterator[None]:
        """Gives the block a budget that no enclosing one pays for.

        It is for a cached result that many workloads share, which must not count against whichever asks first.
        """
        outer, self._left = self._left, units
        try:
            yield
        finally:
            self._left = outer
