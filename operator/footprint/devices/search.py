"""First fit with backtracking, on a node's devices reduced to the little that decides the outcome.

The reduced form names no node and no device, so nodes that are alike share one search.
"""

from collections.abc import Iterator
from typing import NamedTuple

from footprint.devices.records import MAX_DEVICES_PER_CLAIM, Attribute
from footprint.devices.undecided import Obstacle, Undecided

MAX_STEPS = 200_000  # devices looked at, in all the searches for one question
_MAX_DEPTH = 200  # devices and requests of one pod; Python's stack is limited

# (the position of a counter or a capacity in the list of what is left, the amount taken from it)
Draws = tuple[tuple[int, int], ...]


class Option(NamedTuple):
    """A request, or one option of a firstAvailable request."""

    number: int  # its place among all the pod's options
    claim: int
    wanted: int | None  # how many devices; None for all
    admin_access: bool
    constraints: tuple[int, ...]  # the places, among all the pod's constraints, of those that cover it
    strays: bool = False  # after its first device, the scheduler goes on with the request's first option instead


class Candidate(NamedTuple):
    """A device, as the search sees it. The first three fields have an item for each option."""

    selected: tuple[bool | Undecided, ...]
    tolerated: tuple[bool, ...]
    draws: tuple[Draws, ...]
    values: tuple[Attribute | None, ...]  # of each constraint's attribute
    shareable: bool
    taken: bool = False


Pick = tuple[Option, int]  # with the place of its candidate


class SearchBudget:
    def __init__(self) -> None:
        self.spent = 0

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > MAX_STEPS:
            raise Undecided(Obstacle.LONG_SEARCH)


class _Search:
    """Finds the allocation that the scheduler finds first: requests in order, each trying devices in order."""

    def __init__(
        self,
        requests: list[list[Option]],
        candidates: tuple[Candidate, ...],
        left: tuple[int, ...],
        budget: SearchBudget,
    ) -> None:
        self._requests, self._candidates, self._left, self._budget = requests, candidates, list(left), budget
        self._picks: list[Pick] = []

    def run(self) -> tuple[Pick, ...] | None:
        for options in self._requests:
            for option in options:
                if option.wanted is None:  # the scheduler works out what `All` means before it starts
                    self._all_selected(option)
        return tuple(self._picks) if self._satisfy(0) else None

    def _satisfy(self, request: int) -> bool:
        """Whether this request, and all after it, can be met beside the picks so far."""
        if request == len(self._requests):
            return True
        if request + len(self._picks) > _MAX_DEPTH:
            raise Undecided(Obstacle.LONG_SEARCH)
        for option in self._requests[request]:
            self._budget.spend(len(self._candidates) + 1)
            room = MAX_DEVICES_PER_CLAIM - sum(picked.claim == option.claim for picked, _ in self._picks)
            if option.wanted is None:
                places = self._all_selected(option)
                if 0 < len(places) <= room and self._take_all(request, option, places):
                    return True
            elif option.wanted <= room and self._take(request, option, option.wanted, list(self._available(option))):
                return True
        return False

    def _all_selected(self, option: Option) -> list[int]:
        return [place for place in range(len(self._candidates)) if self._is_selected(option, place)]

    def _available(self, option: Option) -> Iterator[int]:
        for place, candidate in enumerate(self._candidates):
            if candidate.selected[option.number] is not False and self._is_free(option, place):
                yield place

    def _take(self, request: int, option: Option, count: int, places: list[int]) -> bool:
        """Picks `count` more of these places. Only rising orders are tried, since the others give the same sets."""
        if count == 0:
            return self._satisfy(request + 1)
        self._budget.spend(len(places))
        usable = [
            place
            for place in places
            if isinstance(self._candidates[place].selected[option.number], Undecided)
            or (self._has_room(option, place) and self._tolerates(option, place) and self._agrees(option, place))
        ]
        if len(usable) < count and not any(self._candidates[place].shareable for place in usable):
            for place in usable:  # the scheduler would have come to each of them
                self._is_selected(option, place)
            return False
        failed: set[Candidate] = set()
        held = {place for _, place in self._picks}
        for index, place in enumerate(usable):
            candidate = self._candidates[place]
            if (candidate in failed and place not in held) or not self._is_selected(option, place):
                continue
            self._pick(option, place)
            if self._take(request, option, count - 1, usable[index + (not candidate.shareable) :]):
                return True
            self._unpick()
            if place not in held:  # an equal device would fail in the same way
                failed.add(candidate)
        return False

    def _take_all(self, request: int, option: Option, places: list[int]) -> bool:
        before = len(self._picks)
        for place in places[:1] if option.strays else places:
            if not (self._is_free(option, place) and self._has_room(option, place) and self._tolerates(option, place)):
                break
            if not self._agrees(option, place):
                raise Undecided(Obstacle.ALL_AGAINST_CONSTRAINT)
            self._pick(option, place)
        else:
            if self._finish_as_first_option(request) if option.strays else self._satisfy(request + 1):
                return True
        while len(self._picks) > before:
            self._unpick()
        return False

    def _finish_as_first_option(self, request: int) -> bool:
        """Takes all but the first of the devices that a request's first option asks for."""
        first = self._requests[request][0]
        if first.wanted is None:
            places = self._all_selected(first)
            return bool(places) and self._take_all(request, first, places[1:])
        return self._take(request, first, first.wanted - 1, list(self._available(first)))

    def _is_selected(self, option: Option, place: int) -> bool:
        selected = self._candidates[place].selected[option.number]
        if isinstance(selected, Undecided):
            raise Undecided(*selected.args)  # a copy, since a cached exception would keep its traceback alive
        return selected

    def _is_free(self, option: Option, place: int) -> bool:
        candidate = self._candidates[place]
        holders = [] if candidate.shareable else [picked.claim for picked, other in self._picks if other == place]
        return option.claim not in holders if option.admin_access else not (candidate.taken or holders)

    def _has_room(self, option: Option, place: int) -> bool:
        return all(self._left[source] >= amount for source, amount in self._candidates[place].draws[option.number])

    def _tolerates(self, option: Option, place: int) -> bool:
        return self._candidates[place].tolerated[option.number]

    def _agrees(self, option: Option, place: int) -> bool:
        """Whether the device has each constrained attribute, with the value of the devices picked so far."""
        for constraint in option.constraints:
            value = self._candidates[place].values[constraint]
            first = next((other for picked, other in self._picks if constraint in picked.constraints), place)
            if value is None or value != self._candidates[first].values[constraint]:
                return False
        return True

    def _pick(self, option: Option, place: int) -> None:
        self._picks.append((option, place))
        self._draw(option, place, 1)

    def _unpick(self) -> None:
        self._draw(*self._picks.pop(), -1)

    def _draw(self, option: Option, place: int, times: int) -> None:
        for source, amount in self._candidates[place].draws[option.number]:
            self._left[source] -= amount * times


class _SearchWithLostCounters(_Search):
    """The scheduler's own order of trials, for partitions that a taint or a constraint can rule out.

    It takes a partition's counters before it looks at those two, and does not return them if it then passes the
    partition over. So what it tried matters, and it can miss an allocation that exists.
    """

    def _take(self, request: int, option: Option, count: int, places: list[int]) -> bool:
        if count == 0:
            return self._satisfy(request + 1)
        self._budget.spend(len(places))
        for place in places:
            if not (
                self._is_free(option, place) and self._is_selected(option, place) and self._has_room(option, place)
            ):
                continue
            if not (self._tolerates(option, place) and self._agrees(option, place)):
                if not self._candidates[place].shareable:
                    self._draw(option, place, 1)
                continue
            self._pick(option, place)
            if self._take(request, option, count - 1, places):
                return True
            self._unpick()
        return False


def search(
    requests: list[list[Option]], candidates: tuple[Candidate, ...], left: tuple[int, ...], budget: SearchBudget
) -> tuple[Pick, ...] | None:
    """The devices that the scheduler picks, or None where it finds no allocation."""
    picks = _Search(requests, candidates, left, budget).run()
    can_lose_counters = any(
        any(item.draws) and not item.shareable and (item.values or not all(item.tolerated)) for item in candidates
    )
    if picks is not None and can_lose_counters:
        return _SearchWithLostCounters(requests, candidates, left, budget).run()
    return picks
