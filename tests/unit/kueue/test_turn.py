"""A waiting workload's position and start time. The recorded cases in tests/conformance cover the order in cohorts."""

import json

import pytest

from footprint.core.times import epoch_seconds, timestamp_of
from footprint.library import DocumentReader
from footprint.settings import Settings
from footprint.subjects import new_cluster
from tests.support import engine as s
from tests.support import kueue as k
from tests.support.plugin import plugin
from tests.unit.kueue.support import QUEUE, running, status, waiting

HOUR = 3600


def at(hour):
    return f"2040-01-01T{hour:02}:00:00Z"


def since_eight(name, cpu, hours=None, past=0, **options):
    job, held = running(name, cpu, **options, **({"maximumExecutionTimeSeconds": hours * HOUR} if hours else {}))
    for condition in held["status"]["conditions"]:
        condition["lastTransitionTime"] = at(8)
    held["status"]["accumulatedPastExecutionTimeSeconds"] = past * HOUR
    return job, held


def queued_for(name, cpu, hours, **options):
    return waiting(name, cpu, maximumExecutionTimeSeconds=hours * HOUR, **options)


def turn(*objects):
    kueue = status(*QUEUE, *objects)["kueue"]
    return kueue.get("position"), kueue.get("startsBy")


def test_it_starts_when_enough_has_ended():
    held = (*since_eight("a", 3, 1), *since_eight("b", 3, 2), *since_eight("for-ever", 2))
    assert [turn(*held, k.job(cpu=cpu)) for cpu in (3, 6, 7)] == [(1, at(9)), (1, at(10)), (1, None)]


def test_a_small_job_passes_a_large_one_unless_the_queue_is_strict():
    objects = (*since_eight("a", 4, 1), *since_eight("b", 4, 4), *queued_for("large", 8, 1), k.job(cpu=4))
    assert turn(*objects) == (2, at(9))
    assert turn(k.cluster_queue(queueingStrategy="StrictFIFO"), *objects) == (2, at(13))


def test_time_that_was_used_before_an_eviction_counts():
    assert turn(*since_eight("a", 8, 5, past=3), k.job()) == (1, at(10))


def test_a_jobs_own_deadline_is_a_limit_too():
    job, held = since_eight("a", 8, 5)
    job["spec"]["activeDeadlineSeconds"], job["status"] = HOUR, {"startTime": at(8)}
    second = k.job("second", cpu=8)
    second["spec"]["activeDeadlineSeconds"] = 2 * HOUR
    assert turn(job, held, second, k.job()) == (2, at(11))


def test_a_victim_comes_back_ahead_with_the_time_that_it_has_left():
    queue = k.cluster_queue(preemption={"withinClusterQueue": "LowerPriority"})
    held = (*since_eight("high", 4, 1, priority=9), *since_eight("victim", 4, 3, priority=1))
    # At 9 `urgent` evicts `victim`, which runs again from 10 to 12.
    assert turn(queue, *held, *queued_for("urgent", 8, 1, priority=5), k.job(cpu=8)) == (2, at(12))


def test_no_time_is_given_that_depends_on_the_clock():
    starts_now = queued_for("next", 4, 2)
    assert turn(*since_eight("a", 4, 1), *starts_now, k.job(cpu=4)) == (1, at(9))
    assert turn(*since_eight("a", 4, 5), *starts_now, k.job(cpu=4)) == (1, None)


def test_nothing_is_given_where_the_order_is_not_known():
    by_usage = k.cluster_queue(admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"})
    others_wait = k.cluster_queue() | {"status": {"pendingWorkloads": 7}}
    for queue in (by_usage, others_wait):
        kueue = status(k.flavor(), k.local_queue(), queue, *since_eight("a", 8, 1), k.job())["kueue"]
        assert (kueue["outlook"], kueue.keys() & {"position", "startsBy"}) == ("Later", set())


@pytest.mark.parametrize(("stores_reports", "given"), [(True, 1), (False, 25)])
def test_the_operator_gives_them_only_near_the_front(stores_reports, given):
    line = [obj for day in range(1, 26) for obj in queued_for(f"job-{day:02}", 8, 1, day=day)]
    cluster = new_cluster(Settings(stores_reports=stores_reports))
    for _, record in DocumentReader(cluster.catalog, "default").read([*QUEUE, *since_eight("a", 8, 1), *line]):
        cluster.put(record)
    found = [report.status.kueue for report in s.all_reports(cluster) if report.kind == "Footprint"]
    turns = [(item.position, epoch_seconds(item.starts_by)) for item in found if item.position or item.starts_by]
    assert turns == [(place, epoch_seconds(at(8)) + place * HOUR) for place in range(1, given + 1)]


@pytest.mark.parametrize("text", ["1970-01-01T00:00:00Z", "2040-02-29T23:59:59Z", "2041-12-31T01:02:03Z"])
def test_a_time_is_written_as_it_is_read(text):
    assert timestamp_of(epoch_seconds(text)) == text


@pytest.fixture
def dump(tmp_path):
    items = [*QUEUE, *since_eight("first", 8, 2, namespace="theirs"), *queued_for("second", 8, 1), k.job(cpu=4)]
    (path := tmp_path / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path


def test_queues_lists_who_holds_and_who_waits(dump):
    (queue,) = plugin("queues", "shared", "-f", dump, "-o", "json").json["items"]
    assert [(item["namespace"], item["name"], item["endsBy"]) for item in queue["holders"]] == [
        ("theirs", "first", at(10))
    ]
    assert [(item["position"], item["name"], item["startsBy"]) for item in queue["line"]] == [
        (1, "second", at(10)),
        (2, "work", at(11)),
    ]
    rows = [line.split() for line in plugin("queues", "shared", "-f", dump).out.splitlines()]
    assert ["2", "default", "job/work", "0", "cpu", "4", "Later", at(11)] in rows


def test_explain_says_when_it_starts_and_what_is_in_the_way(dump):
    text = " ".join(plugin("explain", "job/work", "-f", dump).out.split())
    assert f"it is number 2 in line it starts by {at(11)}" in text
    assert "Ahead of it" in text and f"1 default job/second 0 cpu 8 Later {at(10)}" in text
    assert "Holding the quota" in text and f"theirs job/first 0 cpu 8 {at(10)} shared" in text
