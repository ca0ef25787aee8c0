"""However large the input, a report or an annotation is small, keeps what matters, and says what was cut."""

import json

import msgspec
import pytest

from footprint.api.common import Type
from footprint.report import bounds
from tests.support import builders as b
from tests.support import engine as s
from tests.support.oversized import invented_resources, overflowing_job_set

WANTED = {"cpu": "1", "memory": "1Gi", b.GPU: "2"}


def size(value):
    return len(msgspec.json.encode(value))


@pytest.mark.parametrize("pattern", ["{long}.com/x", "a{n}.io/x", "vendor{n}.example/gpu"])
def test_every_kind_of_report_keeps_cpu_memory_and_gpus(pattern):
    limits = WANTED | invented_resources(1100, pattern)
    hard = {f"requests.{name}": value for name, value in limits.items()}
    pod = s.running("work", b.container(requests=limits, limits=limits))

    reports = s.reports(pod, b.node("a", allocatable=limits), b.limit_range(default=limits), b.quota(hard=hard))

    assert len(reports) == 3
    for report in reports:
        assert size(report) <= bounds.MAX_REPORT_BYTES
        assert report["status"]["reserved"].items() >= WANTED.items()
        assert len(report["status"]["reserved"]) <= bounds.MAX_MAP
        assert "reserved" in report["status"]["truncated"]
    workload, _, namespace = (report["status"] for report in reports)
    assert {"limits.cpu", f"requests.{b.GPU}"} <= workload["podSets"][0]["containers"][0]["sources"].keys()
    assert {"requests.cpu", "requests.memory", f"requests.{b.GPU}"} <= namespace["quotas"][0]["hard"].keys()
    assert "quotas.hard" in namespace["truncated"]


def test_lists_are_cut_too_when_maps_are_not_enough():
    limits = WANTED | invented_resources(12)
    status = s.status(b.job("work", *(b.container(f"c{n}", limits=limits) for n in range(200))), b.node("a"))

    assert size(status) <= bounds.MAX_REPORT_BYTES
    assert "podSets.containers" in status["truncated"]
    assert (status["reserved"]["cpu"], status["gpu"], status["verdict"]) == ("200", "400", "NoNodeFits")
    assert len(status["conditions"]) >= 4


def test_an_ordinary_report_is_whole():
    limits = WANTED | invented_resources(20, "example.com/device-{n}")
    status = s.status(b.job("work", *(b.container(f"c{n}", limits=limits) for n in range(20))))

    assert size(status) > bounds.WHOLE_BYTES
    assert "truncated" not in status
    assert len(status["reserved"]) == len(limits)


def test_an_owner_with_an_endless_name():
    (report, *_) = s.reports(s.pending("pod", owner=s.foreign("x" * 100_000)))

    assert size(report) < bounds.WHOLE_BYTES
    assert "spec.workloadRef.name" in report["status"]["truncated"]
    assert "ownerReferences" not in report["metadata"]


def test_a_count_above_int64():
    status = s.status(overflowing_job_set("work"))

    assert status["count"] == 2**63 - 1
    assert "count" in status["truncated"]
    s.assert_finding(status, "CountTooLarge", str(3 * (2**31 - 1) ** 2))


def test_fields_that_no_report_has_yet():
    class Later(Type, frozen=True):
        some_names: tuple[str, ...]
        nested: dict[str, tuple["Later", ...]]

    inner = Later(("x" * 9000,) * 1000, {"y" * 9000: ()})
    kept, was_cut = bounds.bounded_annotation(Later((), {"cpu": (inner,) * 3}))

    assert was_cut and size(kept) <= bounds.MAX_ANNOTATION_BYTES
    assert kept.nested["cpu"][0].some_names[0].endswith("x...")
    assert kept.nested["cpu"][0].nested == {}


def test_annotations():
    limits = WANTED | invented_resources(1100)
    env = [b.downward_env(f"{'V' * 200}{n}\u202e", "limits.cpu") for n in range(300)]

    values = s.annotations(s.running("work", b.container(requests=limits, limits=limits, env=env)))

    assert json.loads(values["truncated"]) == ["requests", "reserved", "limits", "downward"]
    assert json.loads(values["reserved"]).items() >= WANTED.items()
    assert all(len(value) <= bounds.MAX_ANNOTATION_BYTES and value.isprintable() for value in values.values())
    assert "truncated" not in s.annotations(s.running("work", b.container(limits=WANTED)))
