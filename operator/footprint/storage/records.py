"""Claims, volumes and the storage objects that decide which nodes can reach them."""

from footprint.core.model.kind import ApiResource
from footprint.core.model.meta import Key, Labels, Object, Record
from footprint.core.model.spec import ClaimSpec, NodeTerm, Selector


class Claim(Object, frozen=True, kw_only=True):
    """A PersistentVolumeClaim."""

    spec: ClaimSpec
    stored: bool = True  # false for a manifest, which nothing has had the chance to bind yet
    bound: bool = False
    lost: bool = False
    selected_node: str = ""

    def indexed_by(self) -> tuple[str, ...]:
        """The name without its ordinal, which all of a StatefulSet's claims from one template share."""
        stem, _, ordinal = self.key.name.rpartition("-")
        return (stem,) if stem and ordinal.isdecimal() else ()


class Volume(Object, frozen=True, kw_only=True):
    """A PersistentVolume. `offers` describes it in the terms that a claim asks in."""

    offers: ClaimSpec
    labels: Labels
    affinity: tuple[NodeTerm, ...] | None = None
    driver: str = ""  # the CSI driver, where it has one
    handle: str = ""
    claim: Key | None = None  # the claim that it is bound to, or reserved for
    claim_uid: str = ""
    available: bool = False
    released: bool = False  # its claim was deleted, and it takes no other until its `claimRef` is removed

    def indexed_by(self) -> tuple[str, ...]:
        if not self.available:
            return ()
        if self.claim:
            return (f"reserved/{self.claim.namespace}/{self.claim.name}",)
        return (f"free/{self.offers.storage_class or ''}",)


class StorageClass(Object, frozen=True, kw_only=True):
    provisioner: str  # empty where volumes are made by hand
    waits_for_consumer: bool
    allowed_topologies: tuple[NodeTerm, ...] | None
    is_default: bool


class CSIDriver(Object, frozen=True, kw_only=True):
    attaches: bool
    reports_capacity: bool
    must_be_on_node: bool = False  # `preventPodSchedulingIfMissing`


class AttachLimit(Record, frozen=True):
    driver: str
    volumes: int


class CSINode(Object, frozen=True, kw_only=True):
    limits: tuple[AttachLimit, ...]
    drivers: tuple[str, ...] = ()


class StorageCapacity(Object, frozen=True, kw_only=True):
    """A CSIStorageCapacity: the largest volume of a class that can be made for some nodes."""

    storage_class: str
    nodes: Selector | None
    largest: int

    def indexed_by(self) -> tuple[str, ...]:
        return (self.storage_class,)


_STORAGE = "storage.k8s.io"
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
