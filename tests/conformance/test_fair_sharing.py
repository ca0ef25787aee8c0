"""Fair sharing and start times, against what a running Kueue did. README.md here has the method."""

import msgspec
import pytest

import footprint
from footprint.core.model import Key
from footprint.core.times import epoch_seconds
from footprint.kueue.status import queue_status_of
from footprint.library import DocumentReader
from footprint.settings.documents import read_settings
from footprint.subjects import new_cluster
from footprint.workloads.grouping import view_of
from tests.conformance.test_queueing import load

SUITES = {"fair-preemption": 130, "fair-order": 75, "start-times": 28}
LATENCY = 5  # seconds that a real Kueue may fall behind, over a chain of admissions


def statuses(case):
    reports = (item for item in footprint.inspect(case["objects"]) if item.kind == "Footprint")
    return {item.spec.workload_ref.name: msgspec.to_builtins(item.status) for item in reports}


@pytest.mark.parametrize("case", load("fair-preemption"), ids=lambda case: case["name"])
def test_outlook_and_victims(case):
    sharing = {"preemptionStrategies": case["strategies"]}
    config = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", "fairSharing": sharing}
    cluster = new_cluster(read_settings(kueue_config=config))
    for _, record in DocumentReader(cluster.catalog, "default").read(case["objects"]):
        cluster.put(record)
    (part,) = queue_status_of(cluster, view_of(cluster, Key("batch", "Job", case["name"], "work"))).parts
    expect, outcome = case["expect"], part.outcome
    assert outcome.outlook == expect["outlook"]
    assert sorted(victim.key.name for victim in outcome.victims) == expect.get("preempts", [])
    if outcome.outlook == "Now":
        assert [item.flavors for item in outcome.assignments] == [item["flavors"] for item in expect["assignments"]]


@pytest.mark.parametrize("case", load("fair-order"), ids=lambda case: case["name"])
def test_who_gets_new_quota(case):
    found = {name: status["kueue"]["outlook"] == "Now" for name, status in statuses(case).items()}
    assert found == case["expect"]["admitted"]


@pytest.mark.parametrize("case", load("start-times"), ids=lambda case: case["name"])
def test_start_times(case):
    found = statuses(case)
    for name, admitted_at in case["expect"]["admittedAt"].items():
        starts_by = found[name]["kueue"].get("startsBy")
        assert bool(starts_by) == bool(admitted_at), name
        assert not starts_by or 0 <= epoch_seconds(admitted_at) - epoch_seconds(starts_by) <= LATENCY, name


def test_no_case_is_missing():
    assert {suite: len(load(suite)) for suite in SUITES} == SUITES
