"""NodeResourcesFit: how much cpu and memory a node would have free with the pod, or for MostAllocated, in use."""

from collections.abc import Iterable

from footprint.scheduling.scores.score import FULL_MARKS


def least_allocated(usage: Iterable[tuple[int, int]]) -> int:
    """Scores a node by what is requested and what is allocatable, of each resource that it has."""
    return _mean([max(offered - used, 0) * FULL_MARKS // offered for used, offered in usage])


def most_allocated(usage: Iterable[tuple[int, int]]) -> int:
    return _mean([min(used, offered) * FULL_MARKS // offered for used, offered in usage])


def _mean(scores: list[int]) -> int:
    return sum(scores) // len(scores) if scores else 0
