import pytest

from footprint.core.manifest.field import InputError
from tests.support import Json
from tests.support.builders import limit_range, pod_spec
from tests.unit.kinds.support import counts, lws, plan, status, template


@pytest.mark.parametrize(
    ("work", "expected", "cpu"),
    [
        (lws(3, 4, leader=template(1)), {"leader": 3, "worker": 9}, "21"),
        (lws(3, 4), {"main": 12}, "24"),
        (lws(2, 1, leader=template(1)), {"leader": 2, "worker": 0}, "2"),
        (lws(None, None), {"main": 1}, "2"),
    ],
)
def test_every_replica_is_counted(work: Json, expected: dict[str, int], cpu: str) -> None:
    report = status(work)
    assert (counts(report), report["requests"]) == (expected, {"cpu": cpu})


def test_it_is_charged_from_its_templates() -> None:
    work = lws(1, 1, leader={"spec": pod_spec(limits={"cpu": 4})})
    report = status(work, limit_range(defaultRequest={"cpu": "500m"}), kueue_defaulting="limitrange-first")
    assert (report["requests"], report["reserved"]) == ({"cpu": "500m"}, {"cpu": "4"})


@pytest.mark.parametrize(("surge", "updated", "pods"), [(1, 1, 8), (1, 3, 6), (0, 1, 6), ("50%", 1, 8), ("0%", 1, 6)])
def test_surge_is_charged_during_an_update(surge: int | str, updated: int, pods: int) -> None:
    work = lws(3, 2, rolloutStrategy={"rollingUpdateConfiguration": {"maxSurge": surge}})
    assert counts(status(work | {"status": {"replicas": 4, "updatedReplicas": updated}})) == {"main": pods}


@pytest.mark.parametrize(("version", "pods"), [("0.19.6", 6), ("0.19.7", 8)])
def test_an_older_kueue_overlooks_a_surge_in_percent(version, pods):
    work = lws(3, 2, rolloutStrategy={"rollingUpdateConfiguration": {"maxSurge": "10%"}})
    work["status"] = {"replicas": 4, "updatedReplicas": 1}
    assert counts(status(work, kueue_version=version)) == {"main": pods}


def test_a_group_cannot_be_empty() -> None:
    with pytest.raises(InputError, match="size: must be at least 1"):
        plan(lws(1, 0, leader=template()))
