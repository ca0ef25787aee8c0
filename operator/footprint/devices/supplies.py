"""What is left of the counters that partitions share, and of the capacity of shareable devices."""

from footprint.core.resources import NOTHING
from footprint.devices.capacity import consumption
from footprint.devices.inventory import Inventory, Published
from footprint.devices.records import DeviceId, DeviceRequest
from footprint.devices.search import Draws
from footprint.devices.undecided import Obstacle, Undecided
from footprint.devices.usage import DeviceUsage


class Supplies:
    """Numbers the counters and capacities that a node's devices draw on, and says what is left of each."""

    def __init__(self, inventory: Inventory, usage: DeviceUsage) -> None:
        self._inventory, self._usage = inventory, usage
        self._places: dict[tuple[object, ...], int] = {}
        self._counters: dict[tuple[str, str], tuple[str, dict[str, int]]] = {}
        self.left: list[int] = []

    def draws(self, published: Published, request: DeviceRequest) -> Draws:
        device, draws = published.device, []
        if device.shareable:
            amounts = consumption(request, device) or NOTHING
            consumed = self._usage.consumed.get(published.id, NOTHING)
            for item in device.capacity:
                place = self._place((published.id, item.name), item.value - consumed.get(item.name, 0))
                draws.append((place, amounts.get(item.name, 0)))
        for wanted in device.consumes:
            owner, left = self._counter_set(published, wanted.name)
            for name in wanted.counters.keys() & left.keys():
                draws.append((self._place((owner, wanted.name, name), left[name]), wanted.counters[name]))
        return tuple(draws)

    def has_counters_for(self, published: Published) -> bool:
        """Whether a partition could be allocated beside those that are."""
        try:
            return all(
                self._counter_set(published, wanted.name)[1].get(name, amount) >= amount
                for wanted in published.device.consumes
                for name, amount in wanted.counters.items()
            )
        except Undecided:  # its pool is invalid
            return False

    def _place(self, key: tuple[object, ...], left: int) -> int:
        if key not in self._places:
            self._places[key] = len(self.left)
            self.left.append(left)
        return self._places[key]

    def _counter_set(self, published: Published, name: str) -> tuple[str, dict[str, int]]:
        key = published.slice.key.name, name
        if key not in self._counters:
            self._counters[key] = _counters_left(self._inventory, self._usage, published, name)
        return self._counters[key]


def _counters_left(
    inventory: Inventory, usage: DeviceUsage, published: Published, name: str
) -> tuple[str, dict[str, int]]:
    """The slice that defines a device's counter set, and what is left of that set.

    Through 1.34 a counter set serves the devices of its own slice. Later it has a slice apart, and serves the pool.
    """
    own = published.slice
    slices = [own] if any(item.name == name for item in own.counter_sets) else inventory.pool_of(own)
    defined = next(((item, found) for item in slices for found in item.counter_sets if found.name == name), None)
    if defined is None:
        raise Undecided(Obstacle.INVALID_POOL, own.pool)
    left = defined[1].counters
    for device in (device for item in slices for device in item.devices):
        if DeviceId(own.driver, own.pool, device.name) in usage.taken:
            for taken in device.consumes:
                left -= taken.counters.only(left.__contains__) if taken.name == name else NOTHING
    return defined[0].key.name, left
