"""What holds a workload back in Kueue, in words."""

from collections.abc import Iterable, Mapping, Sequence

from footprint.core.model import Key
from footprint.core.resources import Resources, show
from footprint.core.state.cluster import Cluster
from footprint.kueue.records import FlavorResource, OutOfQueue
from footprint.kueue.results import (
    Behind,
    Closed,
    FlavorKept,
    NoDomain,
    Obstacle,
    SelectorMismatch,
    Shortfall,
    TopologyMismatch,
    Uncovered,
    UntoleratedTaint,
)
from footprint.kueue.tree import MAX_DEPTH

_MAX_LISTED = 3

_CLOSED = {
    "LocalQueueMissing": "LocalQueue {name} does not exist in this namespace",
    "LocalQueueStopped": "LocalQueue {name} is held by its stopPolicy",
    "ClusterQueueMissing": "its LocalQueue points to ClusterQueue {name}, which does not exist",
    "ClusterQueueStopped": "ClusterQueue {name} is held by its stopPolicy",
    "ClusterQueueTerminating": "ClusterQueue {name} is being deleted",
    "FlavorMissing": "ClusterQueue {queue} is inactive, because its ResourceFlavor {name} does not exist",
    "TopologyMissing": "ClusterQueue {queue} is inactive, because the Topology {name} of a flavor does not exist",
    "CheckMissing": "ClusterQueue {queue} is inactive, because its AdmissionCheck {name} does not exist",
    "CheckInactive": "ClusterQueue {queue} is inactive, because its AdmissionCheck {name} is not active",
    "CohortCycle": f"the parents of cohort {{name}} form a cycle, or a chain of more than {MAX_DEPTH}",
    "NoNamespaceSelector": "ClusterQueue {name} has no namespaceSelector, so it takes no namespace; {{}} takes all",
    "NamespaceNotSelected": "the namespaceSelector of ClusterQueue {name} does not match this namespace",
    "PriorityClassMissing": "its {name} does not exist",
    "Deactivated": "its Workload {name} is deactivated: spec.active is false",
    "SharedResourceClaim": "Kueue does not admit pods that name ResourceClaim {name}; use a ResourceClaimTemplate",
    "VariableDeviceRequest": "Kueue does not admit firstAvailable or All, which ResourceClaimTemplate {name} uses",
    "DeviceClassUnmapped": "DeviceClass {name} is not in Kueue's deviceClassMappings",
    "SeveralMultiKueueChecks": "ClusterQueue {queue} is inactive, because {name} is its second MultiKueue check",
    "MultiKueueForSomeFlavors": "ClusterQueue {queue} is inactive, because its MultiKueue check {name} skips a flavor",
    "MultiKueueWithProvisioning": "ClusterQueue {queue} is inactive, because it has a provisioning check beside {name}",
    "KueueMissing": "Kueue is not installed, so nothing will release it",
    "IntegrationOff": "{name} is not among Kueue's integrations, so nothing will release it",
    "NamespaceUnmanaged": "Kueue's managedJobsNamespaceSelector leaves out this namespace, so nothing will release it",
    "NoQueueName": "it names no queue, and Kueue holds such workloads back under manageJobsWithoutQueueName",
    "BadSparkSize": "Kueue cannot read the size {name}; write it as Spark does, such as 512m or 4g",
}
_HELD = {
    "BackingOff": "it was evicted, and Kueue waits a while before it queues it again",
    "AdmissionGate": "its admission-gated-by annotation keeps it out of the queue until {gates} lifts that",
    "OnHold": "its Workload is on hold, and out of the queue until its controller releases it",
    "WaitingForReplacementPods": "it is out of the queue until its group's missing pods are replaced",
}
_TOPOLOGY = {
    "FlavorHasNone": "flavor {flavor} has no topology, and the pods ask for one",
    "PodSetHasNone": "flavor {flavor} takes only pods that have a topology annotation",
    "NoSuchLevel": "the topology of flavor {flavor} has no level {level}",
    "SeveralFlavors": "flavor {flavor} and another of its flavors both have a topology, and Kueue allows one",
}


def closed(fault: Closed, cluster_queue: str) -> str:
    return _CLOSED[fault.cause].format(name=fault.name, queue=cluster_queue)


def describe(
    cluster: Cluster, namespace: str, obstacles: Sequence[Obstacle], *, ever: bool, name_pod_sets: bool
) -> str:
    """Puts the obstacles to admission into words.

    With `ever`, they are those of empty queues. Shortfalls and full domains come first, since those flavors would
    otherwise do.
    """
    ranked = sorted(obstacles, key=lambda item: not isinstance(item, Behind | Shortfall | NoDomain))
    texts = []
    for item in ranked:
        text = _describe(cluster, namespace, item, ever)
        if name_pod_sets and not isinstance(item, Behind | OutOfQueue | Closed):
            text = f"for pod set {item.pod_set}, {text}"
        texts.append(text)
    return listed(texts, "; ")


def _describe(cluster: Cluster, namespace: str, obstacle: Obstacle, ever: bool) -> str:
    match obstacle:
        case Shortfall(quota=(flavor, resource), needed=needed):
            is_too_large = needed > obstacle.maximum
            has = obstacle.maximum if is_too_large else obstacle.available
            amount = f"at most {show(resource, has)}" if is_too_large else f"{show(resource, has)} free"
            needs = f"it needs {show(resource, needed)} {resource} and flavor {flavor} has {amount}"
            return f"{needs}, {show(resource, needed - has)} short"
        case Uncovered(resource=resource):
            return f"no resource group covers {resource}"
        case UntoleratedTaint(flavor=flavor, taint=taint):
            value = f"={taint.value}" if taint.value else ""
            return f"it does not tolerate the taint {taint.key}{value}:{taint.effect} of flavor {flavor}"
        case SelectorMismatch(flavor=flavor, labels=labels):
            return f"its node selector or affinity rules out flavor {flavor} ({labels_text(labels)})"
        case TopologyMismatch(flavor=flavor, cause=cause, level=level):
            return _TOPOLOGY[cause].format(flavor=flavor, level=level)
        case NoDomain(flavor=flavor, level=level, count=count, room=room):
            where = f"the best {level} of flavor {flavor} has" if level else f"the nodes of flavor {flavor} have"
            return f"{where} room for {room} of its {count} pods" + ("" if ever else " now")
        case Behind(head=head):
            who = name_of(cluster, head.key) if head.key.namespace == namespace else "a workload of another namespace"
            return (
                f"it is behind {who}, which waits at the head of StrictFIFO ClusterQueue {head.request.cluster_queue}"
            )
        case OutOfQueue(cause=cause, gates=gates):
            return _HELD[cause].format(gates=gates)
        case FlavorKept(flavor=flavor):
            return f"an elastic job keeps its flavors, and cannot move to flavor {flavor}"
        case Closed():
            return closed(obstacle, "")


def name_of(cluster: Cluster, key: Key) -> str:
    """Returns the name to show for a Kueue Workload, which is that of the workload that owns it."""
    top = cluster.ownership.top(key)
    return f"{top.kind} {top.name}"


def usage_text(usage: Mapping[FlavorResource, int]) -> str:
    flavors = sorted({key.flavor for key in usage})
    amounts = (
        Resources({key.resource: value for key, value in usage.items() if key.flavor == name}) for name in flavors
    )
    return listed((f"{amount} of flavor {name}" for name, amount in zip(flavors, amounts, strict=True)), " and ")


def labels_text(labels: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(labels.items()))


def listed(texts: Iterable[str], separator: str = ", ") -> str:
    distinct = list(dict.fromkeys(texts))
    more = len(distinct) - _MAX_LISTED
    return separator.join(distinct[:_MAX_LISTED]) + (f", and {more} more" if more > 0 else "")
