"""Decides when each namespace's reports are refreshed for what moves with the whole cluster, such as free room."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from footprint.core.model import Key

REFRESH_SECONDS = 1.0
_CPU_SHARE = 0.2


@dataclass(slots=True)
class _Refresh:
    began: float
    seconds: float = 0  # that its evaluations have taken so far


class Refreshes:
    """Keeps refreshes to about a fifth of the CPU, divided so that a costly namespace delays only its own."""

    def __init__(self) -> None:
        self._stale: defaultdict[str, set[Key]] = defaultdict(set)  # workloads, by namespace
        self._latest: dict[str, _Refresh] = {}  # by namespace, until its next one may begin

    def __len__(self) -> int:
        return sum(map(len, self._stale.values()))

    def add(self, workloads: Iterable[Key]) -> None:
        for key in workloads:
            self._stale[key.namespace].add(key)

    def charge(self, namespace: str, seconds: float) -> None:
        if namespace in self._latest:
            self._latest[namespace].seconds += seconds

    def take_due(self, now: float, is_busy: Callable[[str], bool]) -> list[Key]:
        """Removes and returns the stale workloads of the namespaces that have finished a refresh and waited since."""
        for namespace, wait in self._waits():
            if now >= self._latest[namespace].began + wait and not is_busy(namespace):
                del self._latest[namespace]
        due = [namespace for namespace in self._stale if namespace not in self._latest and not is_busy(namespace)]
        self._latest.update((namespace, _Refresh(now)) for namespace in due)
        return [key for namespace in due for key in self._stale.pop(namespace)]

    def _waits(self) -> Iterator[tuple[str, float]]:
        """Yields how long each namespace's refresh would take if all ran at once, on equal parts of the CPU share."""
        costs = sorted((refresh.seconds, namespace) for namespace, refresh in self._latest.items())
        cheaper = 0.0
        for index, (seconds, namespace) in enumerate(costs):
            yield namespace, (cheaper + seconds * (len(costs) - index)) / _CPU_SHARE
            cheaper += seconds
