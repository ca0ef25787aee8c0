"""What is said of a single pod: its annotations, and its resize."""

from functools import lru_cache

import msgspec

from footprint.admission import downward_findings
from footprint.api import ANNOTATION_PREFIX
from footprint.api.workload import PodResize
from footprint.core import escaping
from footprint.core.model import Labels, Pod, Version
from footprint.core.model.spec import SHAPES_CACHED
from footprint.core.rules import resize
from footprint.core.state.cluster import Cluster
from footprint.devices import workload_counts
from footprint.report.bounds import bounded_annotation
from footprint.report.findings import one_line
from footprint.workloads import shape

MAX_DOWNWARD = 256
REQUESTS, RESERVED, LIMITS, DEVICES, RESIZE, DOWNWARD, TRUNCATED = ANNOTATIONS = tuple(
    ANNOTATION_PREFIX + name
    for name in ("requests", "reserved", "limits", "devices", "resize", "downward", "truncated")
)


def annotations(cluster: Cluster, pod: Pod) -> Labels:
    settings = cluster.settings
    figures = shape.of_stored(pod.spec, resize.held(pod, settings.version), settings.kueue)
    others: dict[str, object] = {}
    if devices := workload_counts.held_by(cluster, pod):
        others[DEVICES] = dict(devices)
    if unfinished := resize_of(pod, settings.version):
        others[RESIZE] = unfinished
    if pod.spec.field_refs:
        others[DOWNWARD] = downward_findings.of_pod(cluster, pod)
    return _encoded(_figures(figures) | others) if others else _encoded_figures(figures)


def _figures(figures: shape.Shape) -> dict[str, object]:
    values = {REQUESTS: figures.charge, RESERVED: figures.held.reserved, LIMITS: figures.held.limits}
    return {name: resources.to_text() for name, resources in values.items()}


@lru_cache(maxsize=SHAPES_CACHED)
def _encoded_figures(figures: shape.Shape) -> Labels:
    return _encoded(_figures(figures))


def _encoded(values: dict[str, object]) -> Labels:
    encoded, truncated = {}, []
    for name, value in values.items():
        kept, was_cut = bounded_annotation(value)
        encoded[name] = _compact(kept)
        if was_cut:
            truncated.append(name.removeprefix(ANNOTATION_PREFIX))
    return Labels(encoded | ({TRUNCATED: _compact(truncated)} if truncated else {}))


def _compact(value: object) -> str:
    return escaping.for_json(msgspec.json.encode(value, order="sorted").decode())


def resize_of(pod: Pod, version: Version) -> PodResize | None:
    progress = resize.progress(pod)
    if progress is None:
        return None
    desired, actual = resize.held_by_spec(pod.spec), resize.held_by_spec(resize.actual_view(pod))
    return PodResize(
        state=progress.state,
        since=one_line(progress.since),
        message=one_line(progress.message),
        desired=desired.reserved.to_text(),
        allocated=resize.held_by_spec(resize.allocated_view(pod)).reserved.to_text(),
        actual=actual.reserved.to_text(),
        reserved=resize.held(pod, version).reserved.to_text(),
        desired_limits=desired.limits.to_text(),
        actual_limits=actual.limits.to_text(),
    )
