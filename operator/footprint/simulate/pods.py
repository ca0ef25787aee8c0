"""Removing stored pods from the snapshot, with what they own."""

from msgspec.structs import replace

from footprint.core.model import Plan, Pod, PodSet, Workload
from footprint.core.model.kind import MAIN
from footprint.core.resources import NOTHING
from footprint.core.state.cluster import Cluster
from footprint.devices.index import claims_of
from footprint.devices.records import RESOURCE_CLAIM, ResourceClaim
from footprint.kueue.records import KueueWorkload
from footprint.quota import controller as quota_controller
from footprint.workloads.view import View


def delete(cluster: Cluster, pods: list[Pod]) -> None:
    """Removes pods of one namespace, and frees their quota."""
    if unfinished := [pod for pod in pods if not pod.finished]:
        quota_controller.release(cluster, unfinished)
    for pod in pods:
        remove(cluster, pod)


def remove(cluster: Cluster, pod: Pod, *, comes_back: bool = False) -> None:
    """Removes a pod. If it has no template and `comes_back`, a manifest of it stands in, so that it is still wanted."""
    for child in cluster.ownership.children(pod.key):
        if isinstance(child, KueueWorkload):
            cluster.remove(child.key)
    _release_claims(cluster, pod)
    cluster.remove(pod.key)
    if comes_back:
        _stand_in(cluster, pod)


def restart(cluster: Cluster, view: View) -> None:
    """Deletes all of a workload's pods, so that it lacks them."""
    delete(cluster, view.pods)
    for pod in (pod for group in view.groups if group.shape.template is None for pod in group.pods):
        _stand_in(cluster, pod)


def _stand_in(cluster: Cluster, pod: Pod) -> None:
    template = replace(pod.spec, overhead=NOTHING, labels=pod.all_labels, volumes=pod.volumes)
    plan = Plan((PodSet(MAIN, 1, template),))
    cluster.put(Workload(key=pod.key, owner=pod.owner, plan=plan, role=pod.role, queue=pod.queue))


def _release_claims(cluster: Cluster, pod: Pod) -> None:
    """A pod's own ResourceClaims go with it. A shared one gives up its devices when its last pod has gone."""
    for own in claims_of(cluster, pod):
        cluster.remove(own.key)
    for name in sorted({entry.claim for entry in pod.spec.claims if entry.claim}):
        claim = cluster.find(ResourceClaim, RESOURCE_CLAIM, name, pod.key.namespace)
        if claim and pod.key.name in claim.reserved_for:
            others = tuple(other for other in claim.reserved_for if other != pod.key.name)
            cluster.put(replace(claim, reserved_for=others, allocation=claim.allocation if others else None))
