"""Every kind of object that the engine reads, and the reading of one."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from footprint.kinds import REGISTRY
from footprint.kinds.apps import POD, read_create_failure, read_revision_number
from footprint.kinds.base import ApiResource, Kind
from footprint.kinds.pod_group import read_group
from footprint.kinds.queued import read_queued
from footprint.manifest import autoscaler, context, devices, kueue, resource_claims, storage
from footprint.manifest.field import Field, InputError
from footprint.manifest.kueue_workload import read_kueue_workload
from footprint.manifest.meta import Meta, group_of, read_meta
from footprint.manifest.misspelt import find_misspellings
from footprint.manifest.pod import FINISHED_PHASES, is_stored, read_pod
from footprint.manifest.pools import read_node_pool
from footprint.model import Key, Object, Owner, Unreadable, Workload
from footprint.model.kueue import GROUP as KUEUE_GROUP
from footprint.model.meta import pod_group_key
from footprint.model.other import ServiceAccount

_STORAGE = "storage.k8s.io"

NODE = ApiResource(group="", kind="Node", plural="nodes", short_names=("no",), namespaced=False, builtin=True)
NAMESPACE = ApiResource(
    group="", kind="Namespace", plural="namespaces", short_names=("ns",), namespaced=False, builtin=True
)
LIMIT_RANGE = ApiResource(group="", kind="LimitRange", plural="limitranges", short_names=("limits",), builtin=True)
QUOTA = ApiResource(group="", kind="ResourceQuota", plural="resourcequotas", short_names=("quota",), builtin=True)
RUNTIME_CLASS = ApiResource(
    group="node.k8s.io", kind="RuntimeClass", plural="runtimeclasses", namespaced=False, builtin=True
)
PRIORITY_CLASS = ApiResource(
    group="scheduling.k8s.io",
    kind="PriorityClass",
    plural="priorityclasses",
    short_names=("pc",),
    namespaced=False,
    builtin=True,
)
_kueue_resource = partial(ApiResource, group=KUEUE_GROUP, versions=("v1beta2", "v1beta1"), namespaced=False)
KUEUE_WORKLOAD = _kueue_resource(kind="Workload", plural="workloads", namespaced=True, crosses_namespaces=True)
LOCAL_QUEUE = _kueue_resource(kind="LocalQueue", plural="localqueues", namespaced=True, crosses_namespaces=True)
CLUSTER_QUEUE = _kueue_resource(kind="ClusterQueue", plural="clusterqueues")
COHORT = _kueue_resource(kind="Cohort", plural="cohorts")
FLAVOR = _kueue_resource(kind="ResourceFlavor", plural="resourceflavors")
WORKLOAD_PRIORITY_CLASS = _kueue_resource(kind="WorkloadPriorityClass", plural="workloadpriorityclasses")
TOPOLOGY = _kueue_resource(kind="Topology", plural="topologies")
ADMISSION_CHECK = _kueue_resource(kind="AdmissionCheck", plural="admissionchecks")
CLAIM = ApiResource(
    group="",
    kind="PersistentVolumeClaim",
    plural="persistentvolumeclaims",
    short_names=("pvc",),
    builtin=True,
    crosses_namespaces=True,
)
VOLUME = ApiResource(
    group="", kind="PersistentVolume", plural="persistentvolumes", short_names=("pv",), namespaced=False, builtin=True
)
STORAGE_CLASS = ApiResource(
    group=_STORAGE, kind="StorageClass", plural="storageclasses", short_names=("sc",), namespaced=False, builtin=True
)
CSI_DRIVER = ApiResource(group=_STORAGE, kind="CSIDriver", plural="csidrivers", namespaced=False, builtin=True)
CSI_NODE = ApiResource(group=_STORAGE, kind="CSINode", plural="csinodes", namespaced=False, builtin=True)
STORAGE_CAPACITY = ApiResource(
    group=_STORAGE, kind="CSIStorageCapacity", plural="csistoragecapacities", builtin=True, crosses_namespaces=True
)
BUDGET = ApiResource(
    group="policy",
    kind="PodDisruptionBudget",
    plural="poddisruptionbudgets",
    short_names=("pdb",),
    builtin=True,
    crosses_namespaces=True,
)
NODE_POOL = ApiResource(
    group="karpenter.sh", kind="NodePool", plural="nodepools", versions=("v1", "v1beta1"), namespaced=False
)
SERVICE_ACCOUNT = ApiResource(
    group="", kind="ServiceAccount", plural="serviceaccounts", short_names=("sa",), builtin=True
)
POD_AUTOSCALER = ApiResource(
    group="autoscaling",
    kind="HorizontalPodAutoscaler",
    plural="horizontalpodautoscalers",
    short_names=("hpa",),
    versions=("v2",),
    builtin=True,
)
SCALED_OBJECT = ApiResource(group="keda.sh", kind="ScaledObject", plural="scaledobjects", versions=("v1alpha1",))
OTHER_KINDS = ApiResource(group="", kind="#Other", plural="")  # `Cluster.objects` lists every OtherObject under this
_dra = partial(ApiResource, group="resource.k8s.io", versions=("v1", "v1beta2", "v1beta1"))
DEVICE_CLASS = _dra(kind="DeviceClass", plural="deviceclasses", namespaced=False)
RESOURCE_SLICE = _dra(kind="ResourceSlice", plural="resourceslices", namespaced=False)
RESOURCE_CLAIM = _dra(kind="ResourceClaim", plural="resourceclaims", crosses_namespaces=True)
CLAIM_TEMPLATE = _dra(kind="ResourceClaimTemplate", plural="resourceclaimtemplates")
DEVICE_TAINT_RULE = _dra(
    kind="DeviceTaintRule", plural="devicetaintrules", versions=("v1", "v1beta2", "v1alpha3"), namespaced=False
)

_MULTIKUEUE = "kueue.x-k8s.io/multikueue"

_Reader = Callable[[Field, Meta], Object]
_CONTEXT: tuple[tuple[ApiResource, _Reader], ...] = (
    (NODE, context.read_node),
    (NAMESPACE, context.read_namespace),
    (LIMIT_RANGE, context.read_limit_range),
    (QUOTA, context.read_quota),
    (RUNTIME_CLASS, context.read_runtime_class),
    (PRIORITY_CLASS, context.read_priority_class),
    (KUEUE_WORKLOAD, read_kueue_workload),
    (LOCAL_QUEUE, kueue.read_local_queue),
    (CLUSTER_QUEUE, kueue.read_cluster_queue),
    (COHORT, kueue.read_cohort),
    (FLAVOR, kueue.read_flavor),
    (WORKLOAD_PRIORITY_CLASS, kueue.read_priority_class),
    (TOPOLOGY, kueue.read_topology),
    (ADMISSION_CHECK, kueue.read_admission_check),
    (CLAIM, storage.read_claim),
    (VOLUME, storage.read_volume),
    (STORAGE_CLASS, storage.read_storage_class),
    (CSI_DRIVER, storage.read_csi_driver),
    (CSI_NODE, storage.read_csi_node),
    (STORAGE_CAPACITY, storage.read_storage_capacity),
    (BUDGET, context.read_budget),
    (NODE_POOL, read_node_pool),
    (SERVICE_ACCOUNT, lambda _, meta: ServiceAccount(**meta)),
    (POD_AUTOSCALER, autoscaler.read_horizontal_pod_autoscaler),
    (SCALED_OBJECT, autoscaler.read_scaled_object),
    (DEVICE_CLASS, devices.read_device_class),
    (RESOURCE_SLICE, devices.read_slice),
    (RESOURCE_CLAIM, resource_claims.read_claim),
    (CLAIM_TEMPLATE, resource_claims.read_claim_template),
    (DEVICE_TAINT_RULE, devices.read_taint_rule),
)


class Catalog:
    def __init__(self, extra_kinds: tuple[Kind, ...] = ()) -> None:
        self.kinds = {kind.id: kind for kind in (*REGISTRY, *extra_kinds)}
        template_sources = [
            (resource, context.read_template_source) for kind in REGISTRY for resource in kind.template_sources
        ]
        self._readers = {resource.id: reader for resource, reader in (*_CONTEXT, *template_sources)}
        self.resources = {resource.id: resource for resource, _ in (*_CONTEXT, *template_sources)} | self.kinds

    def resource_of(self, obj: Field) -> ApiResource | None:
        """Returns an object's kind, or None for a kind that has no bearing on any footprint."""
        return self.resources.get((group_of(obj["apiVersion"].required().text()), obj["kind"].required().text()))

    def key_of(self, obj: Field, resource: ApiResource, default_namespace: str = "", generated_name: str = "") -> Key:
        metadata = obj["metadata"]
        namespace = (metadata["namespace"].text() or default_namespace) if resource.namespaced else ""
        name = generated_name or metadata["name"].required().text()
        return Key(resource.group, resource.kind, sys.intern(namespace), name)

    def read(self, data: Any, key: Key) -> Object:
        """Reads an object into its record. It never raises for bad content: the record is then `Unreadable`."""
        obj = Field(data)
        meta = Meta(key=key, api_version=data["apiVersion"], uid="", owner=None, created="", terminating=False)
        try:
            meta = read_meta(obj, key)
            if kind := self.kinds.get(key[:2]):
                return self._read_workload(obj, meta, kind)
            return self._readers[key[:2]](obj, meta)
        except InputError as error:
            return _unreadable(obj, meta, error)

    def _read_workload(self, obj: Field, meta: Meta, kind: Kind) -> Object:
        role, owner = None, meta["owner"]
        if kind is POD:
            # Kueue also puts the pods of some kinds in groups, but those count under their owner.
            if not (owner and owner.key[:2] in self.kinds) and (group := read_group(obj)):
                name, role = group
                meta["owner"] = Owner(pod_group_key(meta["key"].namespace, name), "v1")
            if is_stored(obj):
                return read_pod(obj, meta, role)
        plan, is_deployment = kind.read(obj), kind.id == ("apps", "Deployment")
        return Workload(
            **meta,
            plan=plan,
            **read_queued(obj, kind, plan),
            kueue_version=kueue.read_own_version(obj["spec"]["template"]["spec"], meta["key"])
            if is_deployment
            else None,
            remote=_is_remote(obj),
            role=role,
            misspellings=() if meta["uid"] else find_misspellings(obj.value, kind.id),
            revision_number=read_revision_number(obj) if kind.kind == "ReplicaSet" else 0,
            create_failure=read_create_failure(obj) if kind.builtin else "",
        )


def _is_remote(obj: Field) -> bool:
    with suppress(InputError):  # a kind from the config file may have any shape
        return _MULTIKUEUE in (obj["spec"]["managedBy"].value, obj["spec"]["runPolicy"]["managedBy"].value)
    return False


def _unreadable(obj: Field, meta: Meta, error: InputError) -> Unreadable:
    node, finished = "", False
    if meta["key"][:2] == POD.id:
        with suppress(InputError):
            node, finished = obj["spec"]["nodeName"].text(), obj["status"]["phase"].text() in FINISHED_PHASES
    return Unreadable(**meta, path=error.path, message=str(error), node=node, finished=finished)
