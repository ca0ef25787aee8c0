"""Reading the annotations by which a pod template asks Kueue to place it by topology."""

from itertools import pairwise

import msgspec
from msgspec.structs import replace

from footprint.core.manifest.field import Field
from footprint.core.model import TopologyRequest

_PREFIX = "kueue.x-k8s.io/podset-"


def read_topology_request(annotations: Field) -> TopologyRequest | None:
    if not any(str(key).startswith(_PREFIX) for key in annotations.mapping()):
        return None
    required, preferred = (annotations[f"{_PREFIX}{name}-topology"].text() for name in ("required", "preferred"))
    group = annotations[f"{_PREFIX}group-name"].text() if required or preferred else ""
    request = TopologyRequest(required, "" if required else preferred, _slices(annotations), group)
    if fault := _fault(annotations, request):
        return replace(request, fault=fault)
    return request if request.levels or annotations[f"{_PREFIX}unconstrained-topology"] else None


def _fault(annotations: Field, request: TopologyRequest) -> str:
    """Says why Kueue's webhook refuses the annotations, if it does."""
    written = {str(key).removeprefix(_PREFIX) for key in annotations.mapping() if str(key).startswith(_PREFIX)}
    modes = sorted(written & {"required-topology", "preferred-topology", "unconstrained-topology"})
    one_layer = written & {"slice-required-topology", "slice-size"}
    has_layers, sizes = "slice-required-topology-constraints" in written, [size for _, size in request.slices]
    faults = {
        f"podset-{' and podset-'.join(modes)} exclude each other": len(modes) > 1,
        "podset-slice-required-topology and podset-slice-size must be set together": len(one_layer) == 1,
        "podset-slice-required-topology-constraints excludes the other slice annotations": has_layers and one_layer,
        "slice constraints need 1 to 3 different levels": has_layers
        and not 0 < len(dict(request.slices)) == len(sizes) <= 3,
        "a slice size must be at least 1, and divide the one above it": 0 in sizes
        or any(outer % inner for outer, inner in pairwise(sizes)),
        "podset-group-name needs a required or preferred topology, and no slices": "group-name" in written
        and (sizes or not (request.required or request.preferred)),
    }
    return next((text for text, holds in faults.items() if holds), "")


def _slices(annotations: Field) -> tuple[tuple[str, int], ...]:
    if layers := annotations[f"{_PREFIX}slice-required-topology-constraints"]:
        try:
            items = Field(msgspec.json.decode(layers.text()))
            return tuple((item["topology"].text(), item["size"].count(1)) for item in items)
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise layers.error('must be JSON such as [{"topology": "rack", "size": 4}]') from None
    level, size = annotations[f"{_PREFIX}slice-required-topology"].text(), annotations[f"{_PREFIX}slice-size"]
    return ((level, size.count_in_text()),) if level and size else ()
