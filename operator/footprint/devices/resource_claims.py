"""The ResourceClaims, templates and DeviceClasses that a pod refers to."""

import re
from typing import NamedTuple

from footprint.core.model import Pod, PodClaim, PodSpec
from footprint.core.resources import DEVICE_CLASS_PREFIX, is_gpu
from footprint.core.rules.resize import held_by_spec
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.devices.allocator import Offering
from footprint.devices.index import DeviceIndex, claims_of
from footprint.devices.records import (
    CLAIM_TEMPLATE,
    DEVICE_CLASS,
    DEVICE_TAINT_RULE,
    RESOURCE_CLAIM,
    DeviceClaim,
    DeviceClass,
    DeviceTaintRule,
    ResourceClaim,
    ResourceClaimTemplate,
)

EXTENDED_RESOURCES_SINCE = (1, 36)
_ZERO_IS_NONE_SINCE = (1, 35)
_DRIVER = re.compile(r"""device\.driver\s*==\s*["']([^"']+)""")
_GPU_WORD = re.compile(r"(?<![a-z])(?:v?gpus?|mig)(?![a-z])")


class ResolvedClaim(NamedTuple):
    """One of a pod's claims. `spec` is None where neither the claim nor its template is known."""

    entry: PodClaim
    spec: DeviceClaim | None
    claim: ResourceClaim | None = None  # None where it has yet to be made from the template


def resolve(cluster: Cluster, namespace: str, spec: PodSpec, pod: Pod | None = None) -> list[ResolvedClaim]:
    """The claims of a pod that is yet to be made, or else of the stored `pod`. A claim that is named twice is one."""
    made = {claim.pod_claim: claim for claim in claims_of(cluster, pod)} if pod and spec.claims else {}
    found = []
    for entry in {entry.claim or entry: entry for entry in spec.claims}.values():
        claim = (
            cluster.find(ResourceClaim, RESOURCE_CLAIM, entry.claim, namespace) if entry.claim else made.get(entry.name)
        )
        template = (
            None
            if claim or entry.claim
            else cluster.find(ResourceClaimTemplate, CLAIM_TEMPLATE, entry.template, namespace)
        )
        source = claim or template
        found.append(ResolvedClaim(entry, source.spec if source else None, claim))
    return found


def device_classes(cluster: Cluster) -> dict[str, DeviceClass]:
    return cluster.cached(
        device_classes, lambda: {item.key.name: item for item in cluster.objects(DeviceClass, DEVICE_CLASS)}
    )


def offering(cluster: Cluster) -> Offering:
    rules = cluster.objects(DeviceTaintRule, DEVICE_TAINT_RULE)
    return Offering(cluster.index(DeviceIndex).inventory, device_classes(cluster), rules, cluster.settings.version)


def backing_classes(cluster: Cluster) -> dict[str, str]:
    """Each extended resource that devices can serve, with the name of their class. The newest class wins a name."""

    def find() -> dict[str, str]:
        classes = sorted(device_classes(cluster).values(), key=lambda item: item.created, reverse=True)
        named = {item.extended_resource: item.key.name for item in reversed(classes) if item.extended_resource}
        if not named and cluster.settings.version < EXTENDED_RESOURCES_SINCE:  # a name is stored only with the gate on
            return {}
        return {DEVICE_CLASS_PREFIX + item.key.name: item.key.name for item in classes} | named

    return cluster.cached(backing_classes, find)


def backed_resources(cluster: Cluster, spec: PodSpec) -> dict[str, str]:
    """Those of `backing_classes` that a pod asks for."""
    asked = [name for name, amount in held_by_spec(spec).reserved.items() if amount and "/" in name]
    backing = backing_classes(cluster) if asked else {}
    return {name: backing[name] for name in sorted(asked) if name in backing}


def may_be_backed(cluster: Cluster, resource: str) -> bool:
    """Whether no node lists a resource, and a DeviceClass that we may not read could back it."""
    is_possible = "/" in resource and cluster.settings.version >= EXTENDED_RESOURCES_SINCE
    return bool(is_possible and cluster.unlisted(DEVICE_CLASS) and not cluster.nodes.lists(resource))


def left_to_devices(cluster: Cluster, resource: str) -> NodeSet:
    """The nodes where the scheduler looks for devices to serve a resource: those where no device plugin offers it."""
    nodes = cluster.nodes
    if "/" not in resource or resource not in backing_classes(cluster):
        return nodes.all if may_be_backed(cluster, resource) else 0
    if cluster.settings.version >= _ZERO_IS_NONE_SINCE:
        return nodes.all & ~nodes.allocatable(resource).at_least(1, nodes.all)
    listed = nodes.column(("lists", resource), lambda node: resource in node.allocatable)
    return nodes.all & ~listed.at_least(1, nodes.all)


def is_gpu_class(cluster: Cluster, name: str) -> bool:
    """Whether a DeviceClass holds GPUs.

    The config decides, or else the word gpu or mig in the name of the class or of the driver that it selects.
    """
    if cluster.settings.gpu_device_classes is not None:
        return name in cluster.settings.gpu_device_classes
    found = device_classes(cluster).get(name)
    drivers = _DRIVER.findall(" ".join(found.selectors)) if found else []
    return any(map(_GPU_WORD.search, (name, *drivers))) or bool(found and is_gpu(found.extended_resource))
