"""Reading claims, volumes and storage classes."""

import sys

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta
from footprint.core.manifest.placement import read_node_terms, read_selector
from footprint.core.manifest.sharing import shared
from footprint.core.manifest.volumes import claim_spec_of, read_claim_spec
from footprint.core.model import NodeTerm, Requirement
from footprint.core.model.spec import claim_key
from footprint.storage.records import AttachLimit, Claim, CSIDriver, CSINode, StorageCapacity, StorageClass, Volume

_NO_PROVISIONER = "kubernetes.io/no-provisioner"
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
        offers=claim_spec_of(obj, spec["capacity"]["storage"]),
        labels=shared(obj["metadata"]["labels"].labels()),
        affinity=shared(read_node_terms(spec["nodeAffinity"]["required"])),
        driver=sys.intern(spec["csi"]["driver"].text(migrated)),
        handle=spec["csi"]["volumeHandle"].text(meta["key"].name),
        claim=claim_key(sys.intern(ref["namespace"].text()), ref["name"].text()) if ref else None,
        claim_uid=ref["uid"].text(),
        available=obj["status"]["phase"].text("Available") == "Available" and not meta["terminating"],
        released=obj["status"]["phase"].value in ("Released", "Failed"),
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
        **meta,
        attaches=spec["attachRequired"].flag(True),
        reports_capacity=spec["storageCapacity"].flag(),
        must_be_on_node=spec["preventPodSchedulingIfMissing"].flag(),
    )


def read_csi_node(obj: Field, meta: Meta) -> CSINode:
    limits = tuple(
        AttachLimit(driver["name"].text(), driver["allocatable"]["count"].count())
        for driver in obj["spec"]["drivers"]
        if driver["allocatable"]["count"]
    )
    drivers = tuple(driver["name"].text() for driver in obj["spec"]["drivers"])
    return CSINode(**meta, limits=shared(limits), drivers=shared(drivers))


def read_storage_capacity(obj: Field, meta: Meta) -> StorageCapacity:
    return StorageCapacity(
        **meta,
        storage_class=obj["storageClassName"].text(),
        nodes=read_selector(obj["nodeTopology"]),
        largest=(obj["maximumVolumeSize"] or obj["capacity"]).quantity(),
    )
