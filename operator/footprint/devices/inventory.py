"""Which published devices each node can reach."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from footprint.core.model import Version
from footprint.devices.records import Device, DeviceId, NodeSelection, ResourceSlice

SKIPS_BAD_POOLS_SINCE = (1, 35)

K = TypeVar("K")
_PoolId = tuple[str, str]  # driver, pool
_Slices = dict[str, ResourceSlice]


class Published(NamedTuple):
    id: DeviceId
    device: Device
    slice: ResourceSlice

    @property
    def nodes(self) -> NodeSelection:
        return self.slice.nodes or self.device.nodes or NodeSelection(terms=())


class Reachable(NamedTuple):
    """A node's devices in the order in which they are tried, and the name of a pool with each fault, if any has it."""

    devices: tuple[Published, ...] = ()
    incomplete_pool: str = ""
    invalid_pool: str = ""


class Inventory:
    """An index of all ResourceSlices. `selects` says whether a selection includes the node of some name."""

    def __init__(self, selects: Callable[[NodeSelection, str], bool]) -> None:
        self._selects = selects
        self._pools: dict[_PoolId, _Slices] = {}
        self._by_node: dict[str, _Slices] = {}
        self._by_selector: dict[NodeSelection, _Slices] = {}
        self._reachable: dict[str, tuple[Version, Reachable]] = {}

    def __bool__(self) -> bool:
        return bool(self._pools)

    def count(self, item: ResourceSlice, sign: int) -> set[str]:
        """Adds a slice, or with a sign of -1 removes it. Returns the nodes that its pool names."""
        _index(self._pools, (item.driver, item.pool), item, sign)
        for selection in _selections(item):
            if selection.name:
                _index(self._by_node, selection.name, item, sign)
            else:
                _index(self._by_selector, selection, item, sign)
        pool = (item, *self._pools.get((item.driver, item.pool), {}).values())
        selections = {selection for other in pool for selection in _selections(other)}
        named = {selection.name for selection in selections}
        for node in list(self._reachable) if "" in named else named:
            self.forget(node)
        return named - {""}

    def is_shared(self, device: DeviceId) -> bool:
        """Whether the device's pool has any that several nodes can reach."""
        slices = self._pools.get(device[:2], {}).values()
        return any(not selection.name for item in slices for selection in _selections(item))

    def forget(self, node: str) -> None:
        """Forgets which devices a node reaches, since its labels may have changed."""
        self._reachable.pop(node, None)

    def reachable(self, node: str, version: Version) -> Reachable:
        known = self._reachable.get(node)
        if known is None or known[0] != version:
            known = self._reachable[node] = version, self._gather(node, version >= SKIPS_BAD_POOLS_SINCE)
        return known[1]

    def pool_of(self, item: ResourceSlice) -> list[ResourceSlice]:
        """The slices of the same pool and generation, whichever nodes they serve."""
        return [other for other in self._pools[item.driver, item.pool].values() if other.generation == item.generation]

    def _gather(self, node: str, skips_bad_pools: bool) -> Reachable:
        serving = list(self._by_node.get(node, {}).values())
        serving += (
            item for rule, items in self._by_selector.items() if self._selects(rule, node) for item in items.values()
        )
        pools: dict[_PoolId, dict[str, ResourceSlice]] = defaultdict(dict)
        for item in sorted(serving, key=lambda item: (item.driver, item.pool, item.key.name)):
            pools[item.driver, item.pool][item.key.name] = item
        devices: list[Published] = []
        incomplete = invalid = ""
        for pool, by_name in pools.items():
            newest = max(item.generation for item in by_name.values())
            slices = [item for item in by_name.values() if item.generation == newest]
            is_complete = len(slices) == slices[0].slices_in_pool
            if skips_bad_pools and not is_complete:  # the rest may serve other nodes
                if any(item.generation > newest for item in self._pools[pool].values()):
                    continue
                is_complete = len(self.pool_of(slices[0])) == slices[0].slices_in_pool
            names = Counter(device.name for item in slices for device in item.devices)
            is_valid = len(names) == names.total()
            incomplete, invalid = incomplete if is_complete else pool[1], invalid if is_valid else pool[1]
            if (is_complete and is_valid) or not skips_bad_pools:
                devices += (
                    Published(DeviceId(*pool, device.name), device, item)
                    for item in slices
                    for device in item.devices
                    if device.nodes is None or self._selects(device.nodes, node)
                )
        return Reachable(tuple(devices), incomplete, invalid)


def _selections(item: ResourceSlice) -> set[NodeSelection]:
    return {item.nodes} if item.nodes else {device.nodes for device in item.devices if device.nodes}


def _index(index: dict[K, _Slices], key: K, item: ResourceSlice, sign: int) -> None:
    slices = index.setdefault(key, {})
    if sign > 0:
        slices[item.key.name] = item
    elif slices.pop(item.key.name) and not slices:
        del index[key]
