"""The devices that the scheduler would give to one pod's claims on a node."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from footprint.core.model import NodeTerm, Taint, Version
from footprint.core.resources import NOTHING
from footprint.core.rules.scheduler import tolerates
from footprint.devices.capacity import consumption
from footprint.devices.inventory import SKIPS_BAD_POOLS_SINCE, Inventory, Published, Reachable
from footprint.devices.records import (
    ALL_NODES,
    AllocatedDevice,
    Allocation,
    Attribute,
    Device,
    DeviceClaim,
    DeviceClass,
    DeviceRequest,
    DeviceTaintRule,
    NodeSelection,
)
from footprint.devices.search import MAX_STEPS, Candidate, Option, Pick, SearchBudget, search
from footprint.devices.selectors import MAX_TOTAL_COST, Matcher
from footprint.devices.supplies import Supplies
from footprint.devices.undecided import Obstacle, Undecided
from footprint.devices.usage import DeviceUsage

_CHECKS_OWN_CAPACITY_SINCE = (1, 35)
_OPTIONS_KEPT_APART_SINCE = (1, 36)


class Offering(NamedTuple):
    """The devices, classes and taint rules that drivers and administrators have published."""

    inventory: Inventory
    classes: Mapping[str, DeviceClass]
    taint_rules: Sequence[DeviceTaintRule]
    version: Version


class Allocator:
    """Allocates devices to one pod's claims.

    It is prepared once, and then asked about many nodes. Every class that they name must exist.

    Its work is bounded: past the limits of `Matcher` and `Budget`, it raises `Undecided`.
    """

    def __init__(self, claims: Sequence[DeviceClaim], offering: Offering) -> None:
        self._claims, self._offering = claims, offering
        self._constraints = [(index, rule) for index, claim in enumerate(claims) for rule in claim.constraints]
        self._asked: list[DeviceRequest] = []  # by the number of the option
        self._requests = [
            [self._option(index, option, is_first=not place) for place, option in enumerate(request)]
            for index, claim in enumerate(claims)
            for request in claim.requests
        ]
        self._selectors = [
            (*offering.classes[item.device_class].selectors, *item.selectors)
            for claim in claims
            for request in claim.requests
            for item in _selecting_options(request, offering.version)
        ]
        self._matcher, self._budget = Matcher(), SearchBudget()
        self._candidates: dict[tuple[str, Device, tuple[Taint, ...]], Candidate | None] = {}
        self._on_node: dict[str, list[tuple[Published, Candidate]]] = {}
        self._found: dict[tuple[tuple[Candidate, ...], tuple[int, ...]], tuple[Pick, ...] | None] = {}

    def allocate(self, node: str, usage: DeviceUsage) -> list[Allocation] | None:
        """Returns an allocation for each claim, or None where the node cannot serve them all."""
        found = self._search(node, usage)
        if found is None:
            return None
        return [
            self._allocation([(option, device) for option, device in found if option.claim == claim], node)
            for claim in range(len(self._claims))
        ]

    @property
    def work(self) -> int:
        """What its searches and selectors have taken so far, in the units of the work budget."""
        return min(self._budget.spent, MAX_STEPS) // 2 + min(self._matcher.spent, MAX_TOTAL_COST) // 300

    def reaches_shared_devices(self, node: str) -> bool:
        """Whether, on a node that it was asked about, it may pick a device that other nodes can use too."""
        return any(not published.nodes.name for published, _ in self._on_node.get(node, ()))

    def usable_on(self, node: str) -> int:
        """On a node that it was asked about, how many devices some request selects and tolerates."""
        return sum(any(map(all, zip(item.selected, item.tolerated, strict=True))) for _, item in self._on_node[node])

    def fits(self, node: str, usage: DeviceUsage) -> bool:
        return self._search(node, usage) is not None

    def _option(self, claim: int, request: DeviceRequest, *, is_first: bool) -> Option:
        covering = (
            place for place, (owner, rule) in enumerate(self._constraints) if owner == claim and rule.covers(request)
        )
        self._asked.append(request)
        strays = request.count is None and not is_first and self._offering.version < _OPTIONS_KEPT_APART_SINCE
        return Option(len(self._asked) - 1, claim, request.count, request.admin_access, tuple(covering), strays)

    def _search(self, node: str, usage: DeviceUsage) -> list[tuple[Option, Published]] | None:
        relevant = self._on_node.get(node)
        if relevant is None:
            relevant = self._on_node[node] = self._relevant(
                self._offering.inventory.reachable(node, self._offering.version)
            )
        supplies = Supplies(self._offering.inventory, usage)
        candidates = []
        for published, candidate in relevant:
            if published.device.consumes or published.device.shareable:
                candidate = candidate._replace(draws=tuple(supplies.draws(published, item) for item in self._asked))
            candidates.append(Candidate(*candidate[:-1], True) if published.id in usage.taken else candidate)
        key = tuple(candidates), tuple(supplies.left)
        if key not in self._found:
            self._found[key] = search(self._requests, *key, self._budget)
        picks = self._found[key]
        if picks is None:
            return None
        found = [(option, relevant[place][0]) for option, place in picks]
        self._refuse_unmodelled(found, usage)
        return found

    def _relevant(self, reachable: Reachable) -> list[tuple[Published, Candidate]]:
        """The devices that some option may select."""
        for claim in self._claims:
            if claim.unmodelled:
                raise Undecided(Obstacle.UNMODELLED, claim.unmodelled[0])
        wants_all = any(request.count is None for request in self._asked)
        if reachable.incomplete_pool and wants_all:
            raise Undecided(Obstacle.INCOMPLETE_POOL, reachable.incomplete_pool)
        if reachable.invalid_pool and (wants_all or self._offering.version < SKIPS_BAD_POOLS_SINCE):
            raise Undecided(Obstacle.INVALID_POOL, reachable.invalid_pool)
        relevant, numbers = [], dict[Attribute, Attribute]()
        for published in reachable.devices:
            key = published.id.driver, published.device, self._taints(published)
            if key not in self._candidates:
                self._candidates[key] = self._candidate(*key)
            if candidate := self._candidates[key]:
                if candidate.values:  # only which are equal matters, so nodes that differ in serial numbers are alike
                    values = (value and numbers.setdefault(value, ("int", len(numbers))) for value in candidate.values)
                    candidate = candidate._replace(values=tuple(values))
                relevant.append((published, candidate))
        return relevant

    def _candidate(self, driver: str, device: Device, taints: tuple[Taint, ...]) -> Candidate | None:
        self._budget.spend(sum(len(selectors) + 1 for selectors in self._selectors) // 8)  # nothing for a small claim
        selected = tuple(
            [
                self._matcher.matches(selectors, driver, device) if consumption(request, device) is not None else False
                for request, selectors in zip(self._asked, self._selectors, strict=True)
            ]
        )
        if not any(selected):
            return None
        values = tuple([device.attributes.get(rule.attribute) for _, rule in self._constraints])
        if ("list", "") in values:
            raise Undecided(Obstacle.UNMODELLED, "an attribute that is a list")
        tolerated = tuple([not taints or _tolerates_all(request, taints) for request in self._asked])
        return Candidate(selected, tolerated, ((),) * len(selected), values, device.shareable)

    def _taints(self, published: Published) -> tuple[Taint, ...]:
        taints = published.device.taints
        for rule in self._offering.taint_rules:
            if rule.taint and self._applies(rule, published):
                taints += (rule.taint,)
        return taints

    def _applies(self, rule: DeviceTaintRule, published: Published) -> bool:
        wanted = (rule.driver, rule.pool, rule.device)
        if any(name and name != actual for name, actual in zip(wanted, published.id, strict=True)):
            return False
        device_class = self._offering.classes.get(rule.device_class)
        if rule.device_class and device_class is None:
            return False
        selectors = (*(device_class.selectors if device_class else ()), *rule.selectors)
        answer = self._matcher.matches(selectors, published.id.driver, published.device)
        if isinstance(answer, Undecided) and answer.obstacle is not Obstacle.FAILED_SELECTOR:
            raise Undecided(*answer.args)
        return answer is True  # here the scheduler takes an error for no match

    def _refuse_unmodelled(self, found: list[tuple[Option, Published]], usage: DeviceUsage) -> None:
        for position, (option, published) in enumerate(found):
            device = published.device
            if device.unmodelled:
                raise Undecided(Obstacle.UNMODELLED, device.unmodelled[0])
            if device.shareable and device.consumes:
                raise Undecided(Obstacle.UNMODELLED, "allowMultipleAllocations beside consumesCounters")
            if self._offering.version < _CHECKS_OWN_CAPACITY_SINCE and (
                device.shareable or self._asked[option.number].capacity
            ):
                self._refuse_misplaced_check(found[:position], option, published, usage)

    def _refuse_misplaced_check(
        self, earlier: list[tuple[Option, Published]], option: Option, published: Published, usage: DeviceUsage
    ) -> None:
        """Raises `Undecided` where a defect of the 1.34 scheduler could change the outcome.

        For a request's nth device, 1.34 also demands capacity of the slice's nth device, whichever it allocates.
        """
        devices = published.slice.devices[sum(other == option for other, _ in earlier) :]
        if devices and (amounts := consumption(self._asked[option.number], devices[0])) is not None:
            checked = published.id._replace(name=devices[0].name)
            amounts += usage.consumed.get(checked, NOTHING)
            for other, picked in earlier:
                if picked.id == checked:
                    amounts += consumption(self._asked[other.number], picked.device) or NOTHING
            if all(amounts.get(item.name, 0) <= item.value for item in devices[0].capacity):
                return
        raise Undecided(Obstacle.CAPACITY_DEFECT, published.slice.key.name)

    def _allocation(self, found: list[tuple[Option, Published]], node: str) -> Allocation:
        devices = []
        for option, published in found:
            request = self._asked[option.number]
            share = consumption(request, published.device) if published.device.shareable else None
            devices.append(AllocatedDevice(request.name, published.id, request.admin_access, share))
        return Allocation(tuple(devices), _common_nodes([published for _, published in found], node))


def _tolerates_all(request: DeviceRequest, taints: tuple[Taint, ...]) -> bool:
    return all(any(tolerates(toleration, taint) for toleration in request.tolerations) for taint in taints)


def _selecting_options(options: tuple[DeviceRequest, ...], version: Version) -> tuple[DeviceRequest, ...]:
    """For each option of a request, the option whose class and selectors the scheduler really uses for it."""
    if version < _OPTIONS_KEPT_APART_SINCE and [option.count for option in options[:2]] == [None, None]:
        return options[0], options[0], *options[2:]
    return options


def _common_nodes(devices: list[Published], node: str) -> NodeSelection:
    """The nodes that reach all of these devices. A slice's selector has exactly one term."""
    if any(item.nodes.name or item.device.binds_to_node for item in devices):
        return NodeSelection(node)
    terms = list(dict.fromkeys(term for item in devices for term in item.nodes.terms or ()))
    labels, fields = (rule for term in terms for rule in term.labels), (rule for term in terms for rule in term.fields)
    return NodeSelection(terms=(NodeTerm(tuple(labels), tuple(fields)),)) if terms else ALL_NODES
