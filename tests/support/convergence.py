"""Whether the operator has caught up: what the cluster stores is what the engine gives offline."""

from collections.abc import Container
from typing import Any

import msgspec

import footprint
from footprint.core.model import Pod
from footprint.library import DocumentReader
from footprint.report import pod as pod_report
from footprint.settings.documents import read_settings
from footprint.subjects import new_cluster
from tests.support import Json
from tests.support.cluster import Cluster
from tests.support.operator import Operator
from tests.support.waiting import consistently, eventually

REPORT_KINDS = ("Footprint", "NodeFootprint", "NamespaceFootprint")


def assert_converged(
    cluster: Cluster, *, annotations: bool = True, excluded: Container[str] = (), **settings: Any
) -> bool:
    """One look at all namespaces, for `eventually`.

    The `excluded` ones count, but must hold nothing of ours. `settings` are those of `footprint.inspect`.
    """
    __tracebackhide__ = True
    whole = Cluster(cluster.plane) if cluster.namespace else cluster
    settings = {"kube_version": cluster.plane.version} | settings
    objects = whole.dump()
    reports = [msgspec.json.decode(msgspec.json.encode(report)) for report in footprint.inspect(objects, **settings)]
    reports = [report for report in reports if report["metadata"].get("namespace") not in excluded]
    _assert_same(_by_name(stored_reports(whole)), _by_name(reports))
    if annotations:
        expected = _annotations(objects, settings)
        expected |= {_name(obj): {} for obj in objects if obj["metadata"].get("namespace") in excluded}
        stored = {_name(obj): our_annotations(obj) for obj in objects if _name(obj) in expected}
        _assert_same(stored, expected)
    return True


def wait_until_converged(cluster: Cluster, *, timeout: float = 120, **options: Any) -> None:
    __tracebackhide__ = True
    eventually(lambda: assert_converged(cluster, **options), timeout=timeout, interval=0.3)


def wait_until_idle(operator: Operator) -> None:
    """Until it has nothing left to do about what it has seen. A change still on its way to it is not waited for."""
    __tracebackhide__ = True

    def stays_idle() -> bool:
        consistently(lambda: _waiting_work(operator), {}, duration=0.3)
        return True

    eventually(stays_idle, timeout=120)


def stored_reports(cluster: Cluster) -> list[Json]:
    return [report for kind in REPORT_KINDS for report in cluster.list(kind)]


def our_annotations(pod: Json) -> Json:
    annotations = pod["metadata"].get("annotations", {})
    return {name: value for name, value in annotations.items() if name.startswith("kube-footprint.io/")}


def _waiting_work(operator: Operator) -> dict[str, float]:
    samples = operator.metrics()
    assert any(sample.name == "kube_footprint_ready" and sample.value for sample in samples), "it is not ready"
    depths = {s.labels["queue"]: s.value for s in samples if s.name == "kube_footprint_queue_depth"}
    assert depths
    return {queue: depth for queue, depth in depths.items() if depth}


def _annotations(objects: list[Json], settings: Json) -> dict[str, Json]:
    """Pods that have finished or are terminating keep whatever they had."""
    engine = new_cluster(read_settings(**settings))
    reader = DocumentReader(engine.catalog, "default")
    records = [(obj, record) for obj in objects for _, record in reader.read(obj)]
    for _, record in records:
        engine.put(record)
    return {
        _name(obj): dict(pod_report.annotations(engine, record)) if isinstance(record, Pod) else {}
        for obj, record in records
        if obj["kind"] == "Pod" and not (record.finished or record.terminating)
    }


def _name(obj: Json) -> str:
    return f"{obj['kind']} {obj['metadata'].get('namespace', '')}/{obj['metadata']['name']}"


def _by_name(reports: list[Json]) -> dict[str, Json]:
    return {
        _name(report): {
            "owners": report["metadata"].get("ownerReferences"),
            "spec": report.get("spec"),
            **report.get("status", {}),
        }
        for report in reports
    }


def _assert_same(stored: dict[str, Json], expected: dict[str, Json]) -> None:
    __tracebackhide__ = True
    missing, extra = sorted(expected.keys() - stored.keys()), sorted(stored.keys() - expected.keys())
    assert not missing, f"missing: {missing}"
    assert not extra, f"not expected: {extra}"
    for name, fields in expected.items():
        for field in sorted(fields.keys() | stored[name].keys()):
            have, want = stored[name].get(field), fields.get(field)
            if have != want:
                raise AssertionError(f"{name}: {field} is {have}, expected {want}")
