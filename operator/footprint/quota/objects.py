"""What quotas count besides pods: objects that exist, those in the files, and those that controllers make."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from footprint.core.model import ClaimSpec, Key, Object, Pod, Workload
from footprint.core.model.kind import OTHER_KINDS
from footprint.core.model.other import OtherObject
from footprint.core.model.spec import claim_key
from footprint.core.resources import Resources
from footprint.core.state.changes import workloads_in
from footprint.core.state.cluster import Cluster
from footprint.devices.records import RESOURCE_CLAIM, ResourceClaim
from footprint.kinds.apps import POD
from footprint.quota import device_quota
from footprint.quota import object_rules as rules
from footprint.quota.records import Quota
from footprint.quota.rules import Usage, counts_pods
from footprint.storage.claims import default_class
from footprint.storage.records import CLAIM, Claim
from footprint.workloads.view import View

REPLICA_SET = rules.one_object("apps", "replicasets")
JOB = rules.one_object("batch", "jobs")
_REVISION = rules.one_object("apps", "controllerrevisions")
_MAKES_REPLICA_SETS = (("apps", "Deployment"), ("argoproj.io", "Rollout"))
_MAKES_REVISIONS = (("apps", "StatefulSet"), ("apps", "DaemonSet"))
_MAKES_JOBS = (("batch", "CronJob"), ("keda.sh", "ScaledJob"))


class Counted(NamedTuple):
    key: Key
    is_new: bool  # it is only in the files
    needs: Usage


def limits_objects(quota: Quota) -> bool:
    return not all(map(counts_pods, quota.hard))


def unscoped(quotas: Sequence[Quota], usage: Resources) -> Usage:
    """What an object that is neither a pod nor a claim needs. No quota with a scope counts it."""
    return {quota: usage for quota in quotas if not quota.scopes}


def claim_needs(cluster: Cluster, quotas: Sequence[Quota], claim: ClaimSpec, *, is_new: bool = True) -> Usage:
    class_name = default_class(cluster) if claim.storage_class is None and is_new else claim.storage_class
    usage = rules.one_claim(claim, class_name)
    return {quota: usage for quota in quotas if rules.applies_to_claim(quota, claim)}


def claims_to_make(cluster: Cluster, pod: Pod) -> Iterator[ClaimSpec]:
    """The claims that are made from templates for a new pod."""
    for volume in pod.volumes:
        is_made = volume.made_once or (volume.claim and cluster.get(claim_key(pod.key.namespace, volume.claim)))
        if volume.template and not is_made:
            yield volume.template


def around_workloads(cluster: Cluster, namespace: str, quotas: Sequence[Quota]) -> Iterator[Counted]:
    """The known objects of a namespace that are no workloads. Only the kinds that some quota limits are read."""
    entries = {entry for quota in quotas for entry in quota.hard}
    for other in cluster.objects(OtherObject, OTHER_KINDS, namespace):
        yield Counted(other.key, not other.uid, unscoped(quotas, other.usage))
    for claim in cluster.objects(Claim, CLAIM, namespace) if any(map(rules.counts_claims, entries)) else ():
        if not claim.key.name.startswith("#"):  # a simulated one is counted with its pod
            yield Counted(
                claim.key, not claim.stored, claim_needs(cluster, quotas, claim.spec, is_new=not claim.stored)
            )
    if any(map(device_quota.counts_devices, entries)):
        for held in cluster.objects(ResourceClaim, RESOURCE_CLAIM, namespace):
            needs = unscoped(quotas, device_quota.of_claim(cluster, held.spec))
            yield Counted(held.key, not (held.uid or held.allocation), needs)
    for resource in cluster.catalog.resources.values():
        usage = rules.one_object(resource.group, resource.plural)
        if (
            resource not in (CLAIM, RESOURCE_CLAIM)
            and resource.id not in cluster.catalog.kinds
            and not entries.isdisjoint(usage)
        ):
            for obj in cluster.objects(Object, resource, namespace):
                is_stored = obj.uid or (isinstance(obj, Quota) and obj.used is not None)
                yield Counted(obj.key, not is_stored, unscoped(quotas, usage))


def stored_workloads(cluster: Cluster, namespace: str, quotas: Sequence[Quota]) -> Iterator[Counted]:
    """The workloads that exist, finished ones and those under others included."""
    cluster.tracker.read(workloads_in(namespace))
    for top in cluster.namespace(namespace).tops:
        for obj in (cluster.get(top), *cluster.ownership.descendants(top)):
            if isinstance(obj, Workload) and not _is_new(cluster, obj) and obj.key[:2] != POD.id:
                yield Counted(obj.key, False, unscoped(quotas, _one_workload(cluster, obj)))


def before_pods(cluster: Cluster, view: View) -> Iterator[tuple[str, Resources]]:
    """The kind and usage of each object that must be created before the workload gets another pod."""
    top = cluster.get(view.key)
    if not isinstance(top, Workload) or top.key[:2] == POD.id:
        return
    kind, is_new, wants_pods = top.key[:2], _is_new(cluster, top), any(group.missing for group in view.groups)
    if is_new:
        yield top.key.kind, _one_workload(cluster, top)
    for volume in top.plan.pod_sets[0].template.volumes if is_new and top.plan.pod_sets else ():
        if volume.made_once and (claim := volume.template):
            class_name = default_class(cluster) if claim.storage_class is None else claim.storage_class
            yield CLAIM.kind, rules.one_claim(claim, class_name)
    children = [child for child in cluster.ownership.children(top.key) if isinstance(child, Workload)]
    if kind in _MAKES_REPLICA_SETS and (
        top.plan.has_new_template or ((is_new or wants_pods) and not _has_current_replica_set(view, children))
    ):
        yield "ReplicaSet", REPLICA_SET
    elif kind in _MAKES_REVISIONS and is_new:
        yield "ControllerRevision", _REVISION
    elif kind in _MAKES_JOBS and wants_pods and not top.plan.suspended and all(job.plan.finished for job in children):
        yield "Job", JOB


def makes_replica_sets(workload: Key) -> bool:
    return workload[:2] in _MAKES_REPLICA_SETS


def _is_new(cluster: Cluster, workload: Workload) -> bool:
    return not (workload.uid or workload.updates_stored or cluster.ownership.children(workload.key))


def _one_workload(cluster: Cluster, workload: Workload) -> Resources:
    return rules.one_object(workload.key.group, cluster.catalog.kinds[workload.key[:2]].plural)


def _has_current_replica_set(view: View, children: list[Workload]) -> bool:
    ours = [group.pod_set.template for group in view.groups if group.pod_set]
    theirs = (pod_set.template for child in children for pod_set in child.plan.pod_sets)
    return not ours or any(replace(template, labels=ours[0].labels) == ours[0] for template in theirs)
