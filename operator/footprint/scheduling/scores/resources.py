"""The sum of the two scores that go by a node's cpu and memory, kept for every node and each size of pod."""

from functools import lru_cache
from typing import NamedTuple

from footprint.core.model import Node, PodSpec, Version
from footprint.core.resources import CPU, MEMORY
from footprint.core.rules.resize import held_by_spec
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import Column
from footprint.scheduling.scores.allocation import least_allocated, most_allocated
from footprint.scheduling.scores.balance import balance
from footprint.scheduling.scores.score import FULL_MARKS

MOST_POINTS = 2 * FULL_MARKS
_ALL_SCORED_UP_TO = 100  # nodes; in a larger cluster, the scheduler scores only a sample

_Pair = tuple[int, int]  # cpu and memory


class _Question(NamedTuple):
    requested: _Pair
    assumed: _Pair  # beyond that, for containers with no request; balance leaves it out
    strategy: str
    version: Version


def resource_points(cluster: Cluster, spec: PodSpec) -> Column:
    held, settings = held_by_spec(spec), cluster.settings
    requested = _pair(held.reserved)
    if len(cluster.nodes) > _ALL_SCORED_UP_TO:  # each distinct size costs a pass over all nodes
        requested = _rounded(requested[0]), _rounded(requested[1])
    question = _Question(requested, _pair(held.assumed), settings.scoring_strategy, settings.version)

    def points(node: Node) -> int:
        load = cluster.loads.on(node.key.name)
        return _points(question, _pair(node.allocatable), _pair(load.reserved), _pair(load.assumed))

    return cluster.loads.column(question, points)


def _pair(amounts: dict[str, int]) -> _Pair:
    return amounts.get(CPU, 0), amounts.get(MEMORY, 0)


def _rounded(amount: int) -> int:
    """Keeps the three highest binary digits."""
    dropped = max(amount.bit_length() - 3, 0)
    return amount >> dropped << dropped


@lru_cache(maxsize=1024)
def _points(pod: _Question, allocatable: _Pair, reserved: _Pair, assumed: _Pair) -> int:
    usage, before, after = [], [], []
    for index, offered in enumerate(allocatable):
        if offered > 0:
            requested = reserved[index] + pod.requested[index]
            usage.append((requested + assumed[index] + pod.assumed[index], offered))
            before.append(reserved[index] / offered)
            after.append(requested / offered)
    points = most_allocated(usage) if pod.strategy == "MostAllocated" else least_allocated(usage)
    return points + balance(before, after, pod.version)
