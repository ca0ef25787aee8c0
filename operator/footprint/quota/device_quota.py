"""What ResourceQuotas count of ResourceClaims. They count a claim when it is created, allocated or not."""

from footprint.core.model import Pod, PodSpec
from footprint.core.quantity import UNIT
from footprint.core.resources import NOTHING, Resources, total
from footprint.core.rules.resize import held_by_spec
from footprint.core.state.cluster import Cluster
from footprint.devices import resource_claims
from footprint.devices.index import claims_of
from footprint.devices.records import MAX_DEVICES_PER_CLAIM, RESOURCE_CLAIM, DeviceClaim
from footprint.quota.object_rules import one_object
from footprint.workloads.view import Group

_BY_CLASS = ".deviceclass.resource.k8s.io/devices"
_ONE_CLAIM = one_object(RESOURCE_CLAIM.group, RESOURCE_CLAIM.plural)
_COUNTS_AS_EXTENDED_SINCE = (1, 35)


def counts_devices(entry: str) -> bool:
    return entry.endswith(_BY_CLASS) or entry in _ONE_CLAIM


def of_claim(cluster: Cluster, claim: DeviceClaim) -> Resources:
    """Returns what a quota counts for one ResourceClaim.

    `All` counts as the most that a claim can hold, and `firstAvailable` as the largest option of each class.
    """
    by_class = NOTHING
    for request in claim.requests:
        largest = NOTHING
        for option in request:
            largest = largest.at_least({option.device_class: (option.count or MAX_DEVICES_PER_CLAIM) * UNIT})
        by_class += largest
    usage = _ONE_CLAIM + {name + _BY_CLASS: amount for name, amount in by_class.items()}
    if cluster.settings.version < _COUNTS_AS_EXTENDED_SINCE:
        return usage
    backing = resource_claims.backing_classes(cluster).items()
    return usage + {f"requests.{resource}": by_class[name] for resource, name in backing if name in by_class}


def of_new_pod(cluster: Cluster, namespace: str, spec: PodSpec) -> Resources:
    """Returns the usage of the claims made for a new pod: from templates, and for resources that only devices serve."""
    resolved = resource_claims.resolve(cluster, namespace, spec)
    usage = total(of_claim(cluster, item.spec) for item in resolved if item.spec and item.entry.template)
    extended = total(
        Resources({name + _BY_CLASS: held_by_spec(spec).reserved[resource]})
        for resource, name in resource_claims.backed_resources(cluster, spec).items()
        if resource_claims.left_to_devices(cluster, resource) == cluster.nodes.all
    )
    return usage + extended + _ONE_CLAIM if extended else usage


def of_stored_pod(cluster: Cluster, pod: Pod) -> Resources:
    return total(of_claim(cluster, claim.spec) for claim in claims_of(cluster, pod))


def pods_without_claims(cluster: Cluster, group: Group) -> int:
    """Counts the waiting pods whose claims have not been made. A quota refuses the claim, and not its pod."""
    waiting = [pod for pod in group.pods if not pod.node and any(entry.template for entry in pod.spec.claims)]
    if not waiting or not cluster.knows_all(RESOURCE_CLAIM, waiting[0].key.namespace):
        return 0
    return sum(len(claims_of(cluster, pod)) < sum(bool(entry.template) for entry in pod.spec.claims) for pod in waiting)
