"""NodeResourcesBalancedAllocation: how alike the shares of a node's cpu and memory would be that are requested."""

from footprint.core.model import Version
from footprint.scheduling.scores.score import FULL_MARKS

_SKIPS_BEST_EFFORT_SINCE = (1, 33)
_BY_IMPROVEMENT_SINCE = (1, 36)
_HALF = FULL_MARKS // 2


def balance(before: list[float], after: list[float], version: Version) -> int:
    """Scores a node by the requested share of each resource that it has, without the pod and with it."""
    if before == after and version >= _SKIPS_BEST_EFFORT_SINCE:
        return 0
    if version < _BY_IMPROVEMENT_SINCE:
        return _evenness(after)
    return _HALF + (_HALF + _evenness(after) - _evenness(before)) // 2


def _evenness(shares: list[float]) -> int:
    deviation = abs(min(shares[0], 1) - min(shares[1], 1)) / 2 if len(shares) == 2 else 0
    return int((1 - deviation) * FULL_MARKS)
