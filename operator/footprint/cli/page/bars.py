"""The page's bars: how much of something is taken."""

from typing import NamedTuple

from footprint.core.resources import approximate


class Segment(NamedTuple):
    """One pod's part of a bar. Lengths are percentages of the bar."""

    name: str
    figure: str
    start: float
    length: float


class Bar(NamedTuple):
    """Amounts are in nano-units."""

    resource: str
    used: int
    limit: int
    segments: tuple[Segment, ...] = ()

    @property
    def share(self) -> float:
        return self.used / self.limit if self.limit > 0 else float(self.used > 0)

    @property
    def percent(self) -> int:
        return self.used * 100 // self.limit if self.limit > 0 else 100 * (self.used > 0)

    @property
    def figure(self) -> str:
        return f"{approximate(self.resource, self.used)} of {approximate(self.resource, self.limit)}"
