"""The words for why devices cannot be had, or cannot be judged."""

from collections.abc import Iterator

from footprint.api.reasons import Problem, Reason
from footprint.core.state.cluster import Cluster
from footprint.devices.filter import (
    AllocatedElsewhere,
    DeviceClaimFull,
    DeviceClaimUnusable,
    DeviceRejection,
    DevicesInUse,
    DevicesUndecided,
    NoDevices,
)
from footprint.devices.index import DeviceIndex
from footprint.devices.node_counts import NodeSupply
from footprint.devices.records import (
    DEVICE_CLASS,
    MAX_DEVICES_PER_CLAIM,
    MAX_PODS_PER_CLAIM,
    RESOURCE_CLAIM,
    RESOURCE_SLICE,
    DeviceClaim,
    DeviceRequest,
)
from footprint.devices.undecided import Obstacle, Undecided
from footprint.kueue import queued_devices
from footprint.scheduling import Demand, Stall
from footprint.workloads.rejections import cause, doubt_problems, phrase
from footprint.workloads.view import View

_MAX_REQUESTS_SHOWN = 3
_MAX_EXPRESSION_SHOWN = 100


@phrase.register
def _phrase(rejection: DeviceClaimUnusable | AllocatedElsewhere | DeviceClaimFull | NoDevices | DevicesInUse) -> str:
    match rejection:
        case DeviceClaimUnusable(name, fault):
            return {
                "ClaimMissing": f"ResourceClaim {name} was not found",
                "TemplateMissing": f"ResourceClaimTemplate {name} was not found",
                "ClassMissing": f"DeviceClass {name} was not found",
                "ClaimDeleted": f"ResourceClaim {name} is being deleted",
                "NeverScheduled": f"nodeName skips the scheduler, which alone reserves the devices of claim {name}",
            }[fault]
        case AllocatedElsewhere(claim):
            return f"cannot reach the devices of ResourceClaim {claim}"
        case DeviceClaimFull(claim):
            return f"ResourceClaim {claim} serves {MAX_PODS_PER_CLAIM} pods, the most that a claim can"
        case NoDevices():
            return "too few matching devices"
        case DevicesInUse():
            return "too few matching devices free"


@cause.register
def _cause(rejection: DeviceRejection, cluster: Cluster, demand: Demand, stall: Stall, pods: int) -> str:
    match rejection:
        case AllocatedElsewhere(claim):
            return f"no node that accepts the pod can reach the devices of ResourceClaim {claim}"
        case NoDevices(claims, most):
            if any(_fewest_devices(claim) > MAX_DEVICES_PER_CLAIM for claim in claims):
                return f"a pod claims {_wants(claims)}, and one claim can hold at most {MAX_DEVICES_PER_CLAIM}"
            if most >= sum(map(_fewest_devices, claims)):
                return f"a pod claims {_wants(claims)}; no node that accepts it can allocate these together"
            supply = (
                f"the most that match on one node is {most}" if most else "no node that accepts it has one that matches"
            )
            return f"a pod claims {_wants(claims)}; {supply}"
        case DevicesInUse(claims):
            return f"a pod claims {_wants(claims)}; on every node that has room, too many are in use"
    return phrase(rejection)


@doubt_problems.register
def _doubt_problems(doubt: DevicesUndecided, cluster: Cluster, namespace: str) -> list[Problem]:
    return [undecided_problem(doubt.why)] if doubt.why else []


def _fewest_devices(claim: DeviceClaim) -> int:
    return sum(min(option.count or 1 for option in request) for request in claim.requests)


def _wants(claims: tuple[DeviceClaim, ...]) -> str:
    requests = [" or ".join(map(_option, request)) for claim in claims for request in claim.requests]
    shown = requests[:_MAX_REQUESTS_SHOWN] + ["more"] * (len(requests) > _MAX_REQUESTS_SHOWN)
    attributes = sorted({rule.attribute for claim in claims for rule in claim.constraints})[:_MAX_REQUESTS_SHOWN]
    return " and ".join(shown) + (f" with the same {', '.join(attributes)}" if attributes else "")


def _option(option: DeviceRequest) -> str:
    selected = "selected " if option.selectors or option.capacity else ""
    return f"{option.count or 'all'} {selected}{option.device_class} {'device' if option.count == 1 else 'devices'}"


def node_doubts(cluster: Cluster, node: str, devices: NodeSupply) -> list[Problem]:
    """Why a node's devices may be miscounted. Nothing is said of a node with no sign of any."""
    messages = [f"the selectors of DeviceClass {name} cannot be evaluated" for name in devices.unjudged]
    if devices.by_class or cluster.index(DeviceIndex).has_claiming_pods(node):
        kinds = (DEVICE_CLASS, RESOURCE_SLICE, RESOURCE_CLAIM)
        messages += (f"not all {kind.qualified_name} can be read" for kind in kinds if cluster.is_partly_seen(kind))
    if (
        devices.by_class
        and not cluster.is_watched(RESOURCE_CLAIM)
        and cluster.index(DeviceIndex).has_unseen_claims(node)
    ):
        messages.append("the ResourceClaims of its pods are not in the input")
    return [Problem(Reason.IncompleteData, f"its devices may be miscounted: {why}", "Unknown") for why in messages[:1]]


def queue_doubts(cluster: Cluster, view: View) -> Iterator[Problem]:
    """Why it is not known what Kueue will charge for the devices of a workload that it has not seen yet."""
    for group in () if view.kueue_workloads else view.groups:
        if gap := queued_devices.of_claims(cluster, view.key.namespace, group.shape.spec).gap:
            why = {
                "NoConfiguration": f"give --kueue-config, whose deviceClassMappings say how {gap[1]} is charged",
                "TemplateUnknown": f"ResourceClaimTemplate {gap[1]} is not known",
                "ChargedBySource": f"the mapping of {gap[1]} has sources, which are not modelled",
            }[gap[0]]
            yield Problem(Reason.DevicesNotJudged, f"Kueue's charge for its devices is not known: {why}", "Unknown")


def undecided_problem(why: Undecided) -> Problem:
    subject = " ".join(why.subject.split())
    selector = f"selector `{subject[:_MAX_EXPRESSION_SHOWN]}{'...' * (len(subject) > _MAX_EXPRESSION_SHOWN)}`"
    stops = "which stops the scheduler"
    message = {
        Obstacle.INVALID_SELECTOR: f"{selector} cannot be compiled: {why.detail}",
        Obstacle.FAILED_SELECTOR: f"{selector} fails for a device, {stops}: {why.detail}",
        Obstacle.COSTLY_SELECTOR: f"{selector} could take too long, and is not evaluated",
        Obstacle.LONG_SEARCH: "its claims have too many combinations of devices to try",
        Obstacle.INCOMPLETE_POOL: f"it asks for all devices while pool {subject} lacks a ResourceSlice, {stops}",
        Obstacle.INVALID_POOL: f"pool {subject} repeats a device's name or lacks a counter set, {stops}",
        Obstacle.ALL_AGAINST_CONSTRAINT: f"it asks for all devices, and some break its matchAttribute, {stops}",
        Obstacle.CAPACITY_DEFECT: f"the 1.34 scheduler checks the wrong device's capacity in slice {subject}",
        Obstacle.UNMODELLED: f"not judged: {subject}, in its claims or their devices",
    }[why.obstacle]
    return Problem(Reason.DevicesNotJudged, message, "Unknown")
