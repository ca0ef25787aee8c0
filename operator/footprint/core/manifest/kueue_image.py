"""Recognising the pods of Kueue itself."""

from footprint.core.manifest.field import Field
from footprint.core.model import Key, kueue_versions
from footprint.core.model.kueue_versions import KueueVersion

_TRUSTED_NAMESPACES = ("kueue-system", "kube-system")


def read_own_version(pod_spec: Field, key: Key) -> KueueVersion | None:
    """Reads Kueue's version from the image of its controller.

    It trusts only namespaces where no tenant could put a look-alike.
    """
    if key.namespace not in _TRUSTED_NAMESPACES:
        return None
    images = (container["image"].text().partition("@")[0].rpartition("/")[2] for container in pod_spec["containers"])
    tags = (image.removeprefix("kueue:") for image in images if image.startswith("kueue:"))
    return next(filter(None, map(kueue_versions.parse, tags)), None)
