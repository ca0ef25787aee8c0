"""Registers the storage objects, and their filters."""

from footprint.core.subject import Subject
from footprint.storage import findings, reader  # noqa: F401 - findings registers the filters' words
from footprint.storage.attach_limits import AttachLimitIndex, AttachLimits
from footprint.storage.filter import Volumes
from footprint.storage.fixes import propose
from footprint.storage.installed_drivers import InstalledDrivers
from footprint.storage.records import CLAIM, CSI_DRIVER, CSI_NODE, STORAGE_CAPACITY, STORAGE_CLASS, VOLUME
from footprint.storage.single_pod_claims import SinglePodClaims

SUBJECT = Subject(
    readers={
        CLAIM: reader.read_claim,
        VOLUME: reader.read_volume,
        STORAGE_CLASS: reader.read_storage_class,
        CSI_DRIVER: reader.read_csi_driver,
        CSI_NODE: reader.read_csi_node,
        STORAGE_CAPACITY: reader.read_storage_capacity,
    },
    indexes=(AttachLimitIndex,),
    filters=(Volumes, SinglePodClaims, InstalledDrivers, AttachLimits),
    fixes=propose,
)
