"""Reading claims, volumes and storage classes."""

import sys
from collections.abc import Iterator

from footprint.manifest.field import Field
from footprint.manifest.meta import Meta
from footprint.manifest.placement import read_node_terms, read_selector
from footprint.manifest.sharing import shared
from footprint.model import ClaimSpec, NodeTerm, PodVolume, Requirement
from footprint.model.storage import (
    AttachLimit,
    Claim,
    CSIDriver,
    CSINode,
    StorageCapacity,
    StorageClass,
    Volume,
    claim_key,
)

_NO_PROVISIONER = "kubernetes.io/no-provisioner"
_LEGACY_CLASS = "volume.beta.kubernetes.io/storage-class"
_DEFAULT_CLASS = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
# Kubernetes hands its built-in disks to CSI drivers: the volume source, the provisioner and the driver of each.
_MIGRATED = (
    ("awsElasticBlockStore", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"),
    ("azureDisk", "kubernetes.io/azure-disk", "disk.csi.azure.com"),
    ("cinder", "kubernetes.io/cinder", "cinder.csi.openstack.org"),
    ("gcePersistentDisk", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"),
    ("portworxVolume", "kubernetes.io/portworx-volume", "pxd.portworx.com"),
    ("vsphereVolume", "kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com"),
)


def read_pod_volumes(spec: Field, pod_name: str = "") -> Iterator[PodVolume]:
    """The volumes that need a claim. A pod that has a name also has names for the claims of its ephemeral volumes."""
    for volume in spec["volumes"]:
        sources = volume.mapping()
        if sources.get("persistentVolumeClaim") is not None:
            yield PodVolume(sys.intern(volume["name"].text()), volume["persistentVolumeClaim"]["claimName"].text())
        elif sources.get("ephemeral") is not None:
            name = volume["name"].text()
            template = read_claim_spec(volume["ephemeral"]["volumeClaimTemplate"])
            yield PodVolume(name, pod_name and f"{pod_name}-{name}", template)


def read_claim_templates(templates: Field) -> tuple[PodVolume, ...]:
    """The volumes that `volumeClaimTemplates` give to each pod."""
    return tuple(PodVolume(item["metadata"]["name"].text(), "", read_claim_spec(item), True) for item in templates)


def read_claim_spec(claim: Field) -> ClaimSpec:
    return _claim_spec(claim, claim["spec"]["resources"]["requests"]["storage"])


def _claim_spec(obj: Field, size: Field) -> ClaimSpec:
    spec = obj["spec"]
    storage_class = obj["metadata"]["annotations"][_LEGACY_CLASS] or spec["storageClassName"]
    return shared(
        ClaimSpec(
            storage_class=storage_class.text() if storage_class else None,
            size=size.quantity(),
            access_modes=spec["accessModes"].texts(),
            block=spec["volumeMode"].value == "Block",
            attributes_class=spec["volumeAttributesClassName"].text(),
            selector=read_selector(spec["selector"]) or (),
            volume=spec["volumeName"].text(),
        )
    )


def read_claim(obj: Field, meta: Meta) -> Claim:
    annotations, phase, spec = obj["metadata"]["annotations"], obj["status"]["phase"].text(), read_claim_spec(obj)
    return Claim(
        **meta,
        spec=spec,
        stored=bool(meta["uid"] or phase),
        bound=bool(spec.volume) and (bool(annotations["pv.kubernetes.io/bind-completed"]) or phase == "Bound"),
        lost=phase == "Lost",
        selected_node=sys.intern(annotations["volume.kubernetes.io/selected-node"].text()),
    )


def read_volume(obj: Field, meta: Meta) -> Volume:
    spec, ref = obj["spec"], obj["spec"]["claimRef"]
    migrated = next((driver for source, _, driver in _MIGRATED if spec[source]), "")
    return Volume(
        **meta,
        offers=_claim_spec(obj, spec["capacity"]["storage"]),
        labels=shared(obj["metadata"]["labels"].labels()),
        affinity=shared(read_node_terms(spec["nodeAffinity"]["required"])),
        driver=sys.intern(spec["csi"]["driver"].text(migrated)),
        handle=spec["csi"]["volumeHandle"].text(meta["key"].name),
        claim=claim_key(sys.intern(ref["namespace"].text()), ref["name"].text()) if ref else None,
        claim_uid=ref["uid"].text(),
        available=obj["status"]["phase"].text("Available") == "Available" and not meta["terminating"],
    )


def read_storage_class(obj: Field, meta: Meta) -> StorageClass:
    provisioner = obj["provisioner"].text()
    provisioner = next((driver for _, name, driver in _MIGRATED if name == provisioner), provisioner)
    topologies = tuple(
        NodeTerm(
            tuple(
                Requirement(item["key"].text(), "In", item["values"].texts()) for item in term["matchLabelExpressions"]
            ),
            (),
        )
        for term in obj["allowedTopologies"]
    )
    return StorageClass(
        **meta,
        provisioner="" if provisioner == _NO_PROVISIONER else provisioner,
        waits_for_consumer=obj["volumeBindingMode"].text() == "WaitForFirstConsumer",
        allowed_topologies=topologies or None,
        is_default=any(obj["metadata"]["annotations"][name].value in ("true", True) for name in _DEFAULT_CLASS),
    )


def read_csi_driver(obj: Field, meta: Meta) -> CSIDriver:
    spec = obj["spec"]
    return CSIDriver(
        **meta, attaches=spec["attachRequired"].flag(True), reports_capacity=spec["storageCapacity"].flag()
    )


def read_csi_node(obj: Field, meta: Meta) -> CSINode:
    limits = tuple(
        AttachLimit(driver["name"].text(), driver["allocatable"]["count"].count())
        for driver in obj["spec"]["drivers"]
        if driver["allocatable"]["count"]
    )
    return CSINode(**meta, limits=shared(limits))


def read_storage_capacity(obj: Field, meta: Meta) -> StorageCapacity:
    return StorageCapacity(
        **meta,
        storage_class=obj["storageClassName"].text(),
        nodes=read_selector(obj["nodeTopology"]),
        largest=(obj["maximumVolumeSize"] or obj["capacity"]).quantity(),
    )
