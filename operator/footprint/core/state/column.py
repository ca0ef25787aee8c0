"""Sets of nodes, and a number for each node that can be compared and summed over such a set without visiting it."""

from collections.abc import Sequence

# One bit for each node, at the place that the NodeIndex gives it. `&`, `|` and `& ~` are the set operations.
NodeSet = int


class Column:
    """A bit-sliced index: for each binary digit, the set of nodes whose number has that digit set.

    A query costs one set operation for each digit, however many nodes there are. A negative number counts as zero.
    """

    def __init__(self, values: Sequence[int], unit: int = 1) -> None:
        """`values` are in the order of the nodes' bits, and are multiples of `unit`."""
        self._unit = unit
        self._values = [max(value, 0) // unit for value in values]
        width = max(self._values, default=0).bit_length()
        rows = {value: f"{value:0{width}b}" for value in set(self._values)}
        table = "".join(map(rows.__getitem__, reversed(self._values)))
        self._digits = [int(table[digit::width], 2) for digit in reversed(range(width))]  # lowest first

    def set(self, position: int, value: int) -> None:
        value = max(value, 0) // self._unit
        self._values += [0] * (position + 1 - len(self._values))
        flipped, self._values[position], bit = self._values[position] ^ value, value, 1 << position
        self._digits += [0] * (flipped.bit_length() - len(self._digits))
        while flipped:
            digit = flipped.bit_length() - 1
            self._digits[digit] ^= bit
            flipped ^= 1 << digit

    def at_least(self, amount: int, among: NodeSet) -> NodeSet:
        amount = -(-amount // self._unit)
        if amount.bit_length() > len(self._digits):
            return 0
        if amount <= 0:
            return among
        nodes, lowest = among, (amount & -amount).bit_length() - 1  # the digits below its lowest one decide nothing
        for digit, having in enumerate(self._digits[lowest:], lowest):
            nodes = nodes & having if amount >> digit & 1 else nodes | having
        return nodes & among

    def highest(self, among: NodeSet) -> NodeSet:
        """The nodes that share the highest number."""
        for having in reversed(self._digits):
            among = among & having or among
        return among

    def lowest(self, among: NodeSet) -> NodeSet:
        """The nodes that share the lowest number."""
        for having in reversed(self._digits):
            among = among ^ (among & having) or among
        return among

    def lowest_few(self, among: NodeSet, count: int) -> NodeSet:
        """The `count` nodes with the lowest numbers, and any that tie with the last of them."""
        found = 0
        for having in reversed(self._digits):
            if not 0 < count < among.bit_count():
                break
            lower = among & ~having
            if (size := lower.bit_count()) >= count:
                among = lower
            else:
                found, among, count = found | lower, among ^ lower, count - size
        return found | among if count > 0 else found

    def largest(self, among: NodeSet) -> int:
        return self.of_any(self.highest(among))

    def smallest(self, among: NodeSet) -> int:
        return self.of_any(self.lowest(among))

    def total(self, among: NodeSet) -> int:
        return sum((among & having).bit_count() << digit for digit, having in enumerate(self._digits)) * self._unit

    def of_any(self, nodes: NodeSet) -> int:
        """The number of one of the nodes."""
        position = nodes.bit_length() - 1
        return self._values[position] * self._unit if 0 <= position < len(self._values) else 0
