"""What the scheduler leaves to chance: which nodes of a large cluster it scores, and which of the best it takes."""

from random import Random
from zlib import crc32

from footprint.core.state.column import Column, NodeSet
from footprint.core.state.nodes import NodeIndex

_FEWEST_SCORED = 100


def sample(nodes: NodeIndex, feasible: NodeSet, chance: Random) -> NodeSet:
    """The feasible nodes that the scheduler finds, from some starting point, before it has enough."""
    percentage = max(50 - len(nodes) // 125, 5)
    enough = max(len(nodes) * percentage // 100, _FEWEST_SCORED)
    if feasible.bit_count() <= enough:
        return feasible
    order = _mixed_order(nodes)
    found = order.lowest_few(order.at_least(chance.getrandbits(32), feasible), enough)
    return found | order.lowest_few(feasible ^ found, enough - found.bit_count())


def pick(nodes: NodeIndex, among: NodeSet, chance: Random) -> str:
    """One node of a set that is not empty, each as likely as another."""
    order = _mixed_order(nodes)
    return nodes.first(order.highest(order.lowest_few(among, 1 + chance.randrange(among.bit_count()))))


def _mixed_order(nodes: NodeIndex) -> Column:
    """An order that mixes the zones, as the scheduler's does, and does not depend on when each node was seen."""
    return nodes.column("mixed order", lambda node: crc32(node.key.name.encode(errors="replace")))
