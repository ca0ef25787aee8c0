"""Reading the annotations by which a pod template asks Kueue to place it by topology."""

import msgspec

from footprint.core.manifest.field import Field
from footprint.core.model import TopologyRequest

_PREFIX = "kueue.x-k8s.io/podset-"


def read_topology_request(annotations: Field) -> TopologyRequest | None:
    if not any(str(key).startswith(_PREFIX) for key in annotations.mapping()):
        return None
    required, preferred = (annotations[f"{_PREFIX}{name}-topology"].text() for name in ("required", "preferred"))
    group = annotations[f"{_PREFIX}group-name"].text() if required or preferred else ""
    request = TopologyRequest(required, "" if required else preferred, _slices(annotations), group)
    return request if request.levels or annotations[f"{_PREFIX}unconstrained-topology"] else None


def _slices(annotations: Field) -> tuple[tuple[str, int], ...]:
    if layers := annotations[f"{_PREFIX}slice-required-topology-constraints"]:
        try:
            items = Field(msgspec.json.decode(layers.text()))
            return tuple((item["topology"].text(), item["size"].count(1)) for item in items)
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise layers.error('must be JSON such as [{"topology": "rack", "size": 4}]') from None
    level, size = annotations[f"{_PREFIX}slice-required-topology"].text(), annotations[f"{_PREFIX}slice-size"]
    return ((level, size.count_in_text()),) if level and size else ()
