"""What Kueue charges for devices, by its `deviceClassMappings`."""

from typing import Literal, NamedTuple

from footprint.core.model import PodSpec
from footprint.core.quantity import UNIT
from footprint.core.resources import NOTHING, Resources
from footprint.core.state.cluster import Cluster
from footprint.devices.resource_claims import backing_classes, resolve

Refusal = Literal["SharedResourceClaim", "VariableDeviceRequest", "DeviceClassUnmapped"]
Gap = Literal["NoConfiguration", "TemplateUnknown", "ChargedBySource"]


class DeviceCharge(NamedTuple):
    """What one pod's claims add to its charge. The name beside a refusal or a gap is that of the object concerned."""

    amounts: Resources = NOTHING
    refusal: tuple[Refusal, str] | None = None  # Kueue would never admit it
    gap: tuple[Gap, str] | None = None  # the charge cannot be worked out


def of_claims(cluster: Cluster, namespace: str, spec: PodSpec) -> DeviceCharge:
    settings, amounts = cluster.settings.kueue, NOTHING
    for entry, claim, _ in resolve(cluster, namespace, spec):
        if entry.claim:
            return DeviceCharge(refusal=("SharedResourceClaim", entry.claim))
        if claim is None:
            return DeviceCharge(gap=("TemplateUnknown", entry.template))
        for option in (option for option in claim.options if not option.admin_access):
            if option.count is None or "/" in option.name:
                return DeviceCharge(refusal=("VariableDeviceRequest", entry.template))
            if settings.device_classes is None:
                return DeviceCharge(gap=("NoConfiguration", option.device_class))
            if option.device_class not in settings.device_classes:
                return DeviceCharge(refusal=("DeviceClassUnmapped", option.device_class))
            if option.device_class in settings.classes_with_sources:
                return DeviceCharge(gap=("ChargedBySource", option.device_class))
            amounts += {settings.device_classes[option.device_class]: option.count * UNIT}
    return DeviceCharge(amounts)


def with_devices(cluster: Cluster, namespace: str, spec: PodSpec, charge: Resources) -> Resources:
    return by_mapped_names(cluster, charge) + of_claims(cluster, namespace, spec).amounts


def by_mapped_names(cluster: Cluster, charge: Resources) -> Resources:
    """Renames each extended resource that a mapped class backs to the mapping's name, as Kueue charges it."""
    mapped = cluster.settings.kueue.device_classes
    if not mapped:
        return charge
    backing = backing_classes(cluster)
    renamed = NOTHING
    for resource, amount in charge.items():
        renamed += {mapped.get(backing.get(resource, ""), resource): amount}
    return renamed
