"""Reading a pod's volumes, and the claims that they ask for."""

import sys
from collections.abc import Iterator

from footprint.core.manifest.field import Field
from footprint.core.manifest.placement import read_selector
from footprint.core.manifest.sharing import shared
from footprint.core.model import ClaimSpec, PodVolume

_LEGACY_CLASS = "volume.beta.kubernetes.io/storage-class"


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
    return claim_spec_of(claim, claim["spec"]["resources"]["requests"]["storage"])


def claim_spec_of(obj: Field, size: Field) -> ClaimSpec:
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
