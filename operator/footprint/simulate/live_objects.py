"""What applying a manifest does to the stored object of the same name, beyond replacing the fields that it has."""

from collections.abc import Callable, Container, Iterable
from typing import Any

from msgspec.structs import replace

from footprint.core.manifest.field import Field, InputError
from footprint.core.model import Key, Labels, Namespace, Node, Object, Pod, Unreadable, Workload
from footprint.core.model.other import OtherObject
from footprint.core.state.cluster import Cluster
from footprint.devices.records import ResourceClaim
from footprint.disruption.records import Budget
from footprint.quota.controller import without_pod_usage
from footprint.quota.records import Quota
from footprint.simulate.apply import Proposal
from footprint.simulate.immutable import changed_field
from footprint.simulate.merge import last_applied, merged
from footprint.simulate.templates import has_same_pods, removes_from_pods
from footprint.simulate.withheld import as_withheld_in
from footprint.storage.records import Claim
from footprint.workloads.demands import ordinal

_ROLLING = {("apps", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet")}
_FOR_NEW_PODS_ONLY = {("apps", "ReplicaSet"), ("", "ReplicationController")}
_JOB = ("batch", "Job")


class LiveObjects:
    """The live objects that manifests will replace, and their ReplicaSets, in full."""

    def __init__(self, cluster: Cluster, wanted: Container[Key]) -> None:
        self._cluster, self._wanted = cluster, wanted
        self._documents: dict[Key, Field] = {}

    def offer(self, record: Object, document: Field) -> None:
        is_revision = record.key.kind == "ReplicaSet" and record.owner and record.owner.key in self._wanted
        if record.key in self._wanted or is_revision:
            self._documents[record.key] = document

    def store(self, objects: Iterable[tuple[Object, Field]]) -> list[tuple[Object, Field]]:
        """Takes as the cluster the stored objects among these. Returns the manifests that are to be applied to it.

        A manifest of a rule or a node is part of that cluster too, unless it changes a stored one.
        """
        manifests = []
        for record, document in sorted(objects, key=lambda item: not is_stored_object(item[0])):
            earlier = self._cluster.get(record.key)
            changes_stored = earlier is not None and is_stored_object(earlier)
            if is_stored_object(record) or not (isinstance(record, Workload) or changes_stored):
                self._cluster.put(record)
                self._documents[record.key] = document
            else:
                manifests.append((record, document))
                self._documents.setdefault(record.key, document)
        return manifests

    def proposal(self, record: Object, manifest: Field) -> Proposal:
        """Returns the proposal that applying a manifest makes. `record` is the manifest as read."""
        live, stored = self._cluster.get(record.key), self._documents.get(record.key)
        if stored and isinstance(live, Workload | Pod) and not record.uid:
            manifest = Field(as_withheld_in(stored.value, manifest.value))
        last = (
            last_applied(stored)
            if stored and not record.uid and not isinstance(live, Pod | Node | OtherObject)
            else None
        )
        if stored and last and not isinstance(record, Unreadable):
            is_builtin = self._cluster.catalog.resources[record.key[:2]].builtin
            manifest = Field(merged(last, manifest, stored, is_builtin=is_builtin))
            written, record = record, self._read(record.key, manifest.value)
            if isinstance(written, Workload) and isinstance(record, Workload):
                record = replace(record, misspellings=written.misspellings)
        if isinstance(record, Node) and not manifest["status"]["allocatable"]:
            if not isinstance(live, Node):
                raise InputError(f"no node is known as {record.key.name}, and it has no allocatable")
            return Proposal(self._read(record.key, _patched_node(manifest, self._documents[record.key])))
        if isinstance(record, Workload) and isinstance(live, Pod):
            is_same = has_same_pods(manifest, self._documents[record.key], amended=True)
            return Proposal(live if is_same else self._with_refusal(record, manifest, has_other_pods=True))
        if isinstance(record, Workload) and isinstance(live, Workload):
            proposal = self._update(record, manifest, live, is_merged=last is not None)
            record = self._with_refusal(proposal.record, manifest, has_other_pods=proposal.recreated)
            return proposal._replace(record=superseding(live, record))
        return Proposal(superseding(live, record))

    def patched(self, live: Workload, stored: Field, new: Field) -> Proposal:
        """Returns the proposal that patching a stored workload makes. `new` is all of it, with no uid or status."""
        self._documents[live.key] = stored
        if not isinstance(written := self._read(live.key, new.value), Workload):
            return Proposal(written)
        proposal = self._update(written, new, live, is_merged=True)
        record = self._with_refusal(proposal.record, new, has_other_pods=proposal.recreated)
        return proposal._replace(record=superseding(live, record))

    def stored(self, key: Key) -> Field | None:
        """Returns the stored object that a manifest replaces, in full."""
        return self._documents.get(key)

    def _with_refusal(self, record: Object, manifest: Field, *, has_other_pods: bool) -> Object:
        """Marks a workload that changes a field which may not change. Its figures are those after a new start."""
        key, version = record.key, self._cluster.settings.version
        field = changed_field(key, manifest, self._documents[key], version, has_other_pods=has_other_pods)
        return replace(record, immutable_field=field) if field and isinstance(record, Workload) else record

    def _update(self, written: Workload, new: Field, live: Workload, *, is_merged: bool) -> Proposal:
        """A manifest that `is_merged` has all the live fields that stay, so whatever it lacks is removed."""
        key, old = live.key, self._documents[live.key]
        is_same = has_same_pods(new, old, amended=_is_amended_by_kueue(live))
        is_same &= not is_merged or not removes_from_pods(new, old)
        if new["metadata"]["annotations"]["helm.sh/hook"]:  # Helm deletes it first
            return Proposal(written, restarts=True)
        if key[:2] == _JOB and not is_same:
            return Proposal(written, restarts=True, recreated=True)
        record = self._read(key, _with_live_state(new, old, live, is_same=is_same, keeps_count=not is_merged))
        if not isinstance(record, Workload):
            return Proposal(record)
        if record.plan == live.plan:
            record = replace(record, uid=live.uid)
        stops = record.plan.suspended and not live.plan.suspended
        restarts = stops or (key[:2] in _ROLLING and not is_same)
        return Proposal(record, restarts, self._left_alone(record, new, is_same=is_same))

    def _left_alone(self, workload: Workload, manifest: Field, *, is_same: bool) -> Callable[[Pod], bool]:
        key = workload.key
        strategy = manifest["spec"]["updateStrategy"] if key.kind in ("StatefulSet", "DaemonSet") else Field(None)
        if workload.plan.by_children or key[:2] in _FOR_NEW_PODS_ONLY or strategy["type"].value == "OnDelete":
            return lambda _: True
        if partition := strategy["rollingUpdate"]["partition"].count():
            return lambda pod: ordinal(pod) < workload.plan.first_ordinal + partition
        # A rollback finds some of its pods still there.
        revisions = (child.key for child in self._cluster.ownership.children(key) if child.key in self._documents)
        current = {other for other in revisions if not is_same and has_same_pods(manifest, self._documents[other])}
        return lambda pod: pod.owner is not None and pod.owner.key in current

    def _read(self, key: Key, data: dict[str, Any]) -> Object:
        return self._cluster.catalog.read(data, key)


def is_stored_object(record: Object) -> bool:
    return bool(record.uid) or isinstance(record, Pod)


def superseding(old: Object | None, new: Object) -> Object:
    """Returns a manifest with what it inherits from the stored object that it replaces.

    Quotas have counted that object already.
    """
    if old is None or not old.uid or new.uid:
        return new
    if isinstance(new, Workload):
        return replace(new, updates_stored=True)
    if isinstance(new, Claim) and isinstance(old, Claim):  # it keeps its volume, and only its size can change
        return old
    if isinstance(new, ResourceClaim) and isinstance(old, ResourceClaim):  # it keeps its devices, and cannot change
        return old
    if isinstance(new, Namespace) and isinstance(old, Namespace):  # applying it leaves other people's labels
        new = replace(new, labels=Labels(old.labels | new.labels))
    if isinstance(new, Quota) and isinstance(old, Quota) and new.used is None:
        new = without_pod_usage(new, old.used)
    if isinstance(new, Budget) and isinstance(old, Budget):
        counted = replace(new, disruptions_allowed=old.disruptions_allowed, disrupted_pods=old.disrupted_pods)
        if replace(counted, uid=old.uid, created=old.created) == old:  # the same rule, so its status still holds
            return old
    return new if isinstance(new, Node | Pod) else replace(new, uid=old.uid, created=old.created)


def _with_live_state(
    manifest: Field, stored: Field, live: Workload, *, is_same: bool, keeps_count: bool
) -> dict[str, Any]:
    spec, stored_spec = manifest["spec"].mapping(), stored["spec"].mapping()
    if keeps_count and not manifest["spec"]["replicas"]:  # as it must under an autoscaler
        spec = spec | {"replicas": stored_spec.get("replicas")}
    if not is_same:
        return manifest.mapping() | {"spec": spec}
    if _is_amended_by_kueue(live):
        amended = ("template", "suspend") if "template" in spec else stored_spec
        spec = spec | {name: stored_spec.get(name) for name in amended}
    return manifest.mapping() | {"spec": spec, "status": stored["status"].value}


def _is_amended_by_kueue(live: Workload) -> bool:
    """Whether Kueue edits a stored workload.

    It unsuspends a job, and adds the node selectors and tolerations of its flavors.
    """
    return bool(live.queue) and live.key.group != "apps" and not live.plan.by_children


def _patched_node(manifest: Field, live: Field) -> dict[str, Any]:
    """Merges a Node manifest into the live Node. One with no allocatable is meant to label, taint or cordon it."""
    labels = live["metadata"]["labels"].mapping() | manifest["metadata"]["labels"].mapping()
    return manifest.mapping() | {
        "metadata": manifest["metadata"].mapping() | {"labels": labels},
        "spec": live["spec"].mapping() | manifest["spec"].mapping(),
        "status": live["status"].value,
    }
