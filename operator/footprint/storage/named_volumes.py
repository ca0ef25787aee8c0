"""Why a claim cannot be bound to the PersistentVolume that it names."""

from footprint.core.resources import show
from footprint.core.state.cluster import Cluster
from footprint.storage.claims import default_class
from footprint.storage.records import STORAGE_CLASS, Claim, Volume


def obstacle(cluster: Cluster, claim: Claim, volume: Volume) -> str:
    """Returns what is wrong with the volume, as a clause, or nothing if the two will be bound.

    A volume that is reserved for the claim is bound whatever its size and class. No other claim is named, since it may
    be another tenant's.
    """
    if volume.claim is None:
        return _mismatch(cluster, claim, volume)
    if volume.released:
        return "is Released, and its claimRef still holds an earlier claim"
    if volume.claim != claim.key:
        return "is bound to another claim, or reserved for one"
    is_earlier = claim.uid and volume.claim_uid not in ("", claim.uid)
    return "is bound to an earlier claim of the same name" if is_earlier else ""


def _mismatch(cluster: Cluster, claim: Claim, volume: Volume) -> str:
    wanted, offers = claim.spec, volume.offers
    if volume.terminating:
        return "is being deleted"
    if offers.size < wanted.size:
        return f"is too small, with {show('storage', offers.size)} for a claim of {show('storage', wanted.size)}"
    if (asked := _class_of(cluster, claim)) not in (None, offered := offers.storage_class or ""):
        by_default = " (the default)" if asked and wanted.storage_class is None else ""
        return f"has StorageClass {offered or 'none'}, and the claim has {asked or 'none'}{by_default}"
    if offers.attributes_class != wanted.attributes_class:
        return "has another volumeAttributesClassName"
    if offers.block != wanted.block:
        return "has another volumeMode"
    lacking = sorted(set(wanted.access_modes) - set(offers.access_modes))
    return f"does not allow {lacking[0]}" if lacking else ""


def _class_of(cluster: Cluster, claim: Claim) -> str | None:
    """Returns a claim's class, or None if that is not known. A new one gets the default, even if it names a volume."""
    if claim.spec.storage_class is not None or claim.stored:
        return claim.spec.storage_class or ""
    return default_class(cluster) or ("" if cluster.knows_all(STORAGE_CLASS) else None)
