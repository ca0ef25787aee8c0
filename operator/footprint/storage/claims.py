"""What stands behind a pod's volume: its claim, its StorageClass and its PersistentVolume."""

from typing import NamedTuple

from footprint.core.model import ClaimSpec, PodVolume
from footprint.core.state.cluster import Cluster
from footprint.storage.records import CLAIM, CSI_DRIVER, STORAGE_CLASS, VOLUME, Claim, CSIDriver, StorageClass, Volume


class Backing(NamedTuple):
    name: str  # of the claim; empty where each pod gets a new one
    claim: Claim | None  # None where it is yet to be made from a template
    spec: ClaimSpec
    class_name: str | None  # None where it asks for the default class, and there is none
    storage_class: StorageClass | None
    volume: Volume | None  # the one that it is bound to, or names

    @property
    def driver(self) -> str:
        if self.volume:
            return self.volume.driver
        return self.storage_class.provisioner if self.storage_class else ""


def backing_of(cluster: Cluster, namespace: str, volume: PodVolume) -> Backing | None:
    """Returns the claim, class and volume behind a pod's volume.

    It is None where the claim is not known, and nothing will make it.
    """
    claim = cluster.find(Claim, CLAIM, volume.claim, namespace) if volume.claim else None
    if (spec := claim.spec if claim else volume.template) is None:
        return None
    if spec.volume:
        return Backing(volume.claim, claim, spec, spec.storage_class, None, cluster.find(Volume, VOLUME, spec.volume))
    name = default_class(cluster) if spec.storage_class is None else spec.storage_class
    return Backing(volume.claim, claim, spec, name, cluster.find(StorageClass, STORAGE_CLASS, name or ""), None)


def default_class(cluster: Cluster) -> str | None:
    """The name of the default StorageClass. Of several, the newest wins, and a manifest is newer than any."""
    defaults = [obj for obj in cluster.objects(StorageClass, STORAGE_CLASS) if obj.is_default]
    return max(defaults, key=lambda obj: (not obj.uid, obj.created)).key.name if defaults else None


def attaches_to_one_node(cluster: Cluster, backing: Backing) -> bool:
    """Whether the volume is a disk that pods can use on only one node at a time. The scheduler does not check this."""
    modes = (backing.volume.offers if backing.volume else backing.spec).access_modes
    if set(modes) != {"ReadWriteOnce"} or not backing.driver:
        return False
    if driver := cluster.find(CSIDriver, CSI_DRIVER, backing.driver):
        return driver.attaches
    # A provisioner with a slash in its name is no CSI driver, and makes folders or shares.
    return "/" not in backing.driver
