"""Consumable capacity: what a request takes of a device."""

from footprint.core.quantity import round_up
from footprint.core.resources import NOTHING, Resources
from footprint.devices.records import Capacity, Device, DeviceRequest


def consumption(request: DeviceRequest, device: Device) -> Resources | None:
    """What the request would consume of each capacity, or None where even the unused device cannot serve it."""
    if not request.capacity and not device.shareable:
        return NOTHING
    amounts = {item.name: _rounded(request.capacity.get(item.name), item) for item in device.capacity}
    if request.capacity.keys() - amounts.keys() or not all(
        _allows(item, amounts[item.name]) for item in device.capacity
    ):
        return None
    return Resources(amounts)


def _rounded(asked: int | None, capacity: Capacity) -> int:
    policy = capacity.policy
    if asked is None:
        return capacity.value if policy is None or policy.default is None else policy.default
    if policy is None:
        return asked
    if policy.minimum is not None:
        return policy.minimum + round_up(max(asked - policy.minimum, 0), policy.step or 1)
    return next((value for value in policy.values if value >= asked), asked)


def _allows(capacity: Capacity, amount: int) -> bool:
    policy = capacity.policy
    if policy and (
        (policy.values and amount not in policy.values) or (policy.maximum is not None and amount > policy.maximum)
    ):
        return False
    return amount <= capacity.value
