"""The words for why a pod's volumes rule out a node."""

from footprint.core.model import PodVolume
from footprint.core.resources import show
from footprint.core.state.cluster import Cluster
from footprint.scheduling import Demand, Stall
from footprint.storage.attach_limits import TooManyVolumes
from footprint.storage.filter import ClaimPending, ClaimUnusable, NoVolume, OutOfReach, VolumesUsedUp
from footprint.storage.installed_drivers import DriverMissing
from footprint.storage.single_pod_claims import ClaimInUse
from footprint.workloads.rejections import cause, phrase

_StorageRejection = (
    ClaimUnusable | ClaimPending | ClaimInUse | OutOfReach | NoVolume | VolumesUsedUp | TooManyVolumes | DriverMissing
)


def _claim(volume: PodVolume) -> str:
    return f"claim {volume.claim}" if volume.claim else f"the new claim for volume {volume.name}"


@phrase.register
def _phrase(rejection: _StorageRejection) -> str:
    match rejection:
        case ClaimUnusable(volume, fault, detail):
            return {
                "ClaimMissing": f"PersistentVolumeClaim {volume.claim} was not found",
                "ClaimDeleted": f"{_claim(volume)} is being deleted",
                "VolumeMissing": f"the PersistentVolume of {_claim(volume)} was not found",
                "VolumeUnfit": f"{_claim(volume)} cannot be bound: PersistentVolume {detail}",
                "NodeGone": f"{_claim(volume)} is pinned to node {detail}, which is gone (annotation selected-node)",
                "ClassMissing": f"StorageClass {detail} was not found, so {_claim(volume)} cannot be bound",
                "NoDefaultClass": f"{_claim(volume)} names no StorageClass, and there is no default one",
            }[fault]
        case ClaimPending(volume):
            return f"{_claim(volume)} is not bound yet"
        case ClaimInUse(claim):
            return f"claim {claim} is ReadWriteOncePod, and so allows only one pod"
        case OutOfReach(volume):
            return f"cannot reach the volume of {_claim(volume)}"
        case NoVolume(volume, storage_class, size, obstacle):
            of_class = f"StorageClass {storage_class}"
            return {
                "NoProvisioner": f"no free volume {f'of {of_class} ' if storage_class else ''}suits {_claim(volume)}",
                "Topology": f"{of_class} cannot make a volume for {_claim(volume)} there",
                "Capacity": f"{of_class} reports no room for the {show('storage', size)} of {_claim(volume)}",
            }[obstacle]
        case VolumesUsedUp():
            return "too few free volumes for its claims"
        case DriverMissing(driver):
            return f"CSI driver {driver} is not installed"
        case TooManyVolumes():
            return "no more volumes can be attached"


@cause.register
def _cause(rejection: _StorageRejection, cluster: Cluster, demand: Demand, stall: Stall, pods: int) -> str:
    match rejection:
        case TooManyVolumes():
            return "the nodes that have room can attach no more volumes"
        case OutOfReach(volume):
            return f"no node that accepts the pod can reach the volume of {_claim(volume)}"
        case NoVolume(volume, storage_class, obstacle="Topology"):
            return (
                f"StorageClass {storage_class} can make a volume for {_claim(volume)} on no node that accepts the pod"
            )
    return phrase(rejection)
