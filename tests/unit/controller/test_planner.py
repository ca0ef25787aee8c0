"""The planner, between a real cache and a real write queue, on a clock that the test moves."""

import logging

import pytest

from footprint.controller import options
from footprint.controller.outputs import PodState, ReportState, report_key
from footprint.controller.planner import DEBOUNCE_SECONDS, Planner
from footprint.controller.refreshes import REFRESH_SECONDS
from footprint.controller.write_queue import WriteQueue
from footprint.core.model import NO_LABELS
from footprint.library import DocumentReader
from footprint.report.reporter import Reporter
from footprint.subjects import new_cluster
from tests.support import builders as b
from tests.support.clock import FakeClock

ROUNDS_TO_REFRESH = round(REFRESH_SECONDS / DEBOUNCE_SECONDS) + 2
STORED = ReportState(0, "Ok", "")


class Setup:
    def __init__(self, *flags):
        chosen = options.parse([*flags])
        self.cluster, self.queue, self.clock, self.is_synced = (
            new_cluster(chosen.settings),
            WriteQueue(),
            FakeClock(),
            True,
        )
        self.reporter = Reporter(self.cluster)
        self.planner = Planner(self.reporter, self.queue, chosen, lambda: self.is_synced, self.clock)

    def put(self, obj, namespace="a"):
        obj["metadata"]["uid"] = f"uid-of-{obj['metadata']['name']}"
        ((_, record),) = DocumentReader(self.cluster.catalog, namespace).read(obj)
        self.cluster.put(record)
        return record.key

    async def writes(self, rounds=ROUNDS_TO_REFRESH, kind="Footprint"):
        """Runs the planner and lets each write land. Returns (name, verdict) for those of one kind; None deletes."""
        written = []
        for _ in range(rounds):
            await self.planner.run_round()
            while taken := self.queue.take():
                key, state = taken.write.key, taken.write.state
                self.queue.succeeded(key)
                self.queue.observe(key, state)
                if key.kind == kind:
                    written.append((key.name, state.verdict if isinstance(state, ReportState) else state))
        return written


def running(name, cpu="1"):
    return b.pod(name, requests={"cpu": cpu}, nodeName="n") | {"status": {"phase": "Running"}}


async def test_nothing_is_planned_until_the_cache_is_synced_and_then_only_once():
    s = Setup()
    s.is_synced = False
    s.put(b.job("x"))
    assert await s.writes() == [] and s.planner.depth and not s.planner.has_planned_all

    s.is_synced = True
    assert await s.writes() == [("job-x", "Ok")]
    assert (s.planner.depth, s.planner.evaluations, s.planner.has_planned_all) == (0, 1, True)


async def test_changes_within_a_round_cost_one_evaluation():
    s = Setup()
    for count in range(1, 6):
        s.put(b.job("x", parallelism=count))
    assert len(await s.writes(1)) == s.planner.evaluations == 1
    assert s.clock.sleeps[-1] == pytest.approx(DEBOUNCE_SECONDS)


async def test_a_limit_range_reaches_only_its_own_namespace():
    s = Setup()
    s.put(b.job("x", limits={"cpu": "2"}))
    s.put(b.job("y", limits={"cpu": "2"}), "b")
    await s.writes()

    s.put(b.limit_range(max={"cpu": "1"}))

    assert await s.writes() == [("job-x", "Rejected")]
    assert s.planner.evaluations == 3


async def test_a_stray_report_is_deleted_but_not_one_whose_workload_has_yet_to_be_evaluated():
    s = Setup()
    s.put(b.job("x"))
    for name in ("job-x", "job-gone"):
        s.queue.observe(report_key("Footprint", "a", name), STORED)
    assert await s.writes() == [("job-gone", None), ("job-x", "Ok")]


async def test_a_report_follows_its_workload_and_is_restored_after_an_edit():
    s = Setup()
    key = s.put(b.job("x"))
    await s.writes()

    s.queue.observe(report_key("Footprint", "a", "job-x"), STORED)
    assert await s.writes() == [("job-x", "Ok")]
    s.cluster.remove(key)
    assert await s.writes() == [("job-x", None)]


async def test_room_and_summaries_are_refreshed_once_a_second_however_often_pods_move():
    s = Setup("--no-annotate")
    s.put(b.node("n", allocatable={"cpu": 100}))
    s.put(b.job("waiting", parallelism=200, requests={"cpu": "1"}))
    await s.writes()
    before, summaries, rounds = s.planner.evaluations, [], 20

    for number in range(rounds):
        s.put(running(f"p{number}"), "b")
        summaries += await s.writes(1, "NodeFootprint")

    refreshes = s.planner.evaluations - before - rounds  # each new pod is a workload too
    assert 3 <= refreshes <= 4 and 3 <= len(summaries) <= 4


async def test_at_the_cap_stored_reports_stay_and_a_vacancy_is_filled():
    s = Setup("--max-reports=1")
    s.put(b.job("new"))
    old = s.put(b.job("old"), "b")
    s.queue.observe(report_key("Footprint", "b", "job-old"), STORED)
    assert await s.writes() == [("job-old", "Ok")]

    s.cluster.remove(old)
    assert await s.writes() == [("job-old", None), ("job-new", "Ok")]


async def test_only_live_pods_of_included_namespaces_are_annotated():
    s = Setup("--exclude-namespace=b")
    done = running("done") | {"status": {"phase": "Succeeded"}}
    for pod, namespace in ((running("live"), "a"), (done, "a"), (running("excluded"), "b")):
        key = s.put(pod, namespace)
        s.queue.observe(key, PodState(pod["metadata"]["uid"], NO_LABELS))
    s.queue.observe(s.put(running("replaced")), PodState("a newer pod's", NO_LABELS))

    ((name, state),) = await s.writes(kind="Pod")

    assert (name, state.annotations["kube-footprint.io/requests"]) == ("live", '{"cpu":"1"}')
    assert not any(key.namespace == "b" and key.kind != "Pod" for key in s.queue.observed)


def slow_down(s, monkeypatch, namespace, seconds):
    evaluate = s.reporter.workload

    def slowly(key):
        s.clock.time += seconds * (key.namespace == namespace)
        return evaluate(key)

    monkeypatch.setattr(s.reporter, "workload", slowly)


async def seconds_until(s, write, kind="Footprint"):
    began = s.clock.time
    while write not in await s.writes(1, kind):
        assert s.clock.time < began + 60
    return s.clock.time - began


@pytest.mark.parametrize("workloads", [80, 200], ids=["changes", "backlog"])
async def test_one_namespaces_backlog_holds_up_no_change_refresh_or_annotation_in_another(monkeypatch, workloads):
    s = Setup()
    s.put(b.node("n", cpu=4))
    filler = s.put(running("filler", "4"))
    s.put(b.job("waiting", requests={"cpu": "1"}))
    for number in range(workloads):
        s.put(b.job(f"costly-{number}", requests={"cpu": "2"}), "b")
    await s.writes()
    slow_down(s, monkeypatch, "b", 0.3)
    s.put(b.namespace("b", labels={"edited": "yes"}))
    await s.writes(3)

    s.put(b.job("new", requests={"cpu": "9"}))
    assert await seconds_until(s, ("job-new", "NoNodeFits")) < 1
    s.cluster.remove(filler)
    assert await seconds_until(s, ("job-waiting", "Ok")) < 2
    pod = s.put(running("annotated"))
    s.queue.observe(pod, PodState("uid-of-annotated", NO_LABELS))
    assert [name for name, _ in await s.writes(2, "Pod")] == ["annotated"]
    assert s.planner.depth > workloads / 2


async def test_a_backlog_at_the_start_holds_up_only_readiness(monkeypatch):
    s = Setup()
    slow_down(s, monkeypatch, "b", 0.3)
    for number in range(80):
        s.put(b.job(f"costly-{number}"), "b")
    s.put(b.job("x"))
    s.queue.observe(report_key("Footprint", "a", "job-gone"), STORED)

    assert await seconds_until(s, ("a", ""), "NamespaceFootprint") < 2
    assert [key.name for key in s.queue.observed if key[1:3] == ("Footprint", "a")] == ["job-x"]
    assert not s.planner.has_planned_all


async def test_a_costly_namespace_is_refreshed_with_a_fifth_of_the_time(monkeypatch):
    s = Setup("--no-annotate")
    s.put(b.node("n", cpu=1000))
    for number in range(10):
        s.put(b.job(f"costly-{number}", parallelism=2000, requests={"cpu": "1"}), "b")
    await s.writes()
    slow_down(s, monkeypatch, "b", 0.1)
    began, before, rounds = s.clock.time, s.planner.evaluations, 100

    for number in range(rounds):
        s.put(running(f"p{number}"))
        await s.writes(1)

    assert 0.1 < (s.planner.evaluations - before - rounds) * 0.1 / (s.clock.time - began) < 0.25


async def test_a_fault_with_one_workload_costs_only_its_own_report(monkeypatch, caplog):
    s = Setup()
    s.put(b.job("bad"))
    await s.writes()
    evaluate = s.reporter.workload
    monkeypatch.setattr(s.reporter, "workload", lambda key: 1 / 0 if key.name == "bad" else evaluate(key))

    s.put(b.job("bad", parallelism=2))
    s.put(b.job("good"))

    assert set(await s.writes()) == {("job-bad", None), ("job-good", "Ok")}
    assert [record.levelno for record in caplog.records] == [logging.ERROR]
