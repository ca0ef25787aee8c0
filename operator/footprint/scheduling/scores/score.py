"""What every score provides, and the arithmetic on tiers of nodes that they share."""

from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar, TypeVar

from footprint.core.model import Pod
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet

N = TypeVar("N", int, float)

Tiers = dict[int, NodeSet]  # the nodes that have each number of points; every node that was asked about is in one

FULL_MARKS = 100
_MAX_PAIRS = 4096  # of tiers, in one addition


class TooCostlyError(Exception):
    """Other pods' terms, or the distinct sums, are too many to score the nodes. Any node may then be the best."""


class Score:
    """One preference, prepared for one shape of pod. It is then told of each pod that comes or goes."""

    weight: ClassVar[int]
    applies = True  # or else it gives all nodes the same, wherever pods come or go

    def __init__(self, cluster: Cluster, pod: Pod) -> None:
        raise NotImplementedError

    def count(self, other: Pod, sign: int) -> None:
        """Counts another pod on its node, or with a sign of -1 stops counting it."""

    def tiers(self, nodes: NodeSet) -> Tiers:
        """Gives the nodes from 0 to FULL_MARKS, in comparison with each other."""
        raise NotImplementedError


def plus(tiers: Mapping[N, NodeSet], more: Iterable[tuple[N, NodeSet]]) -> dict[N, NodeSet]:
    """Adds points to some of the nodes. The sets in `more` must not overlap."""
    result: dict[N, NodeSet] = {}
    added = list(more)
    if len(added) * len(tiers) > _MAX_PAIRS:
        raise TooCostlyError
    for points, nodes in tiers.items():
        rest = nodes
        for extra, others in added:
            if both := rest & others:
                result[points + extra] = result.get(points + extra, 0) | both
                rest ^= both
        if rest:
            result[points] = result.get(points, 0) | rest
    return result


def rescaled(tiers: Mapping[N, NodeSet], scale: Callable[[N], int]) -> Tiers:
    result: Tiers = {}
    for points, nodes in tiers.items():
        scaled = scale(points)
        result[scaled] = result.get(scaled, 0) | nodes
    return result


def share_of_most(nodes: NodeSet, awards: Iterable[tuple[int, NodeSet]]) -> Tiers:
    """Sums the awards of each node, as a percentage of the highest sum."""
    tiers = {0: nodes}
    for award in awards:
        tiers = plus(tiers, [award])
    most = max(tiers) or 1
    return rescaled(tiers, lambda points: FULL_MARKS * points // most)
