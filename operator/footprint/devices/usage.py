"""Which devices allocated claims hold."""

from collections.abc import Iterable

from footprint.core.resources import NOTHING, Resources
from footprint.devices.records import AllocatedDevice, DeviceId


class DeviceUsage:
    """The devices that claims have to themselves, and what they consume of shareable ones."""

    def __init__(self) -> None:
        self.taken: dict[DeviceId, int] = {}  # by how many claims
        self.shared: dict[DeviceId, int] = {}
        self.consumed: dict[DeviceId, Resources] = {}

    def add(self, devices: Iterable[AllocatedDevice], times: int = 1) -> None:
        """Counts the devices as held, or releases them if `times` is -1. Admin access holds nothing."""
        for device in devices:
            if device.admin_access:
                continue
            holders = self.taken if device.share is None else self.shared
            holders[device.id] = holders.get(device.id, 0) + times
            if device.share is not None:
                self.consumed[device.id] = self.consumed.get(device.id, NOTHING) + device.share * times
            if not holders[device.id]:
                del holders[device.id]
                if device.share is not None:
                    del self.consumed[device.id]
