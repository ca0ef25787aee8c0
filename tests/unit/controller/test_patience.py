"""Flapping readiness, and trouble that lasts, on a clock that the test moves."""

from footprint.controller.cache import Cache
from footprint.controller.patience import Patience
from footprint.controller.write_queue import WriteQueue
from footprint.core.model import Key
from footprint.core.times import epoch_seconds
from footprint.report.reporter import Reporter
from footprint.settings import Settings
from footprint.subjects import new_cluster
from tests.support import builders as b
from tests.support import engine as s
from tests.support.clock import FakeClock
from tests.unit.health.test_stuck import NOW, deleted, node, progressing, unready


class Setup:
    def __init__(self, *objects):
        self.clock, self.cluster = FakeClock(epoch_seconds(NOW)), new_cluster(Settings())
        self.patience = Patience(self.cluster, self.clock)
        self.cache = Cache(self.cluster, WriteQueue(), self.patience, annotate=False)
        for obj in (node(), *objects):
            self.cache.replace(key_of(obj), obj)

    def is_news(self, obj):
        return self.cache.needs_handler(key_of(obj), obj, deleted=False)

    def after(self, seconds):
        """The reasons of the workloads that the passing time has put out of date."""
        self.cluster.take_changes()
        self.clock.time += seconds
        self.patience.tick()
        reports = [Reporter(self.cluster).workload(key).report for key in self.cluster.take_changes().workloads]
        return [[finding.reason for finding in report.status.findings] for report in reports]


def key_of(obj):
    namespace = "" if obj["kind"] == "Node" else "default"
    return Key(obj["apiVersion"].rpartition("/")[0], obj["kind"], namespace, obj["metadata"]["name"])


async def test_flapping_and_heartbeats_reach_no_handler():
    work, pod = s.replicas(b.stateful_set("work", replicas=2), "a")
    setup, beating = Setup(work, pod), node()
    beating["status"]["conditions"][0]["lastHeartbeatTime"] = "2026-01-01T12:05:00Z"
    assert not any(map(setup.is_news, (unready(pod, since=NOW), pod, beating)))
    assert setup.after(3600) == []


async def test_a_pod_that_stays_unready_counts_after_ten_minutes():
    work, pod = s.replicas(b.stateful_set("work", replicas=2), "a")
    setup = Setup(work, pod)
    assert not setup.is_news(unready(pod, since=NOW))
    assert (setup.after(599), setup.after(1), setup.after(1)) == ([], [["RolloutStuck"]], [])
    assert setup.is_news(pod)


async def test_a_deployment_past_its_deadline_hears_of_it_at_once():
    work, pod = s.replicas(b.deployment("work"), "a")
    setup = Setup(progressing(work, "ProgressDeadlineExceeded"), pod)
    assert not setup.is_news(unready(pod, since=NOW))
    assert (setup.after(1), setup.after(1)) == ([["RolloutStuck"]], [])


async def test_a_terminating_pod_turns_stuck_with_no_event_unless_it_has_gone():
    work, *pods = s.replicas(b.stateful_set("work"), "a")
    staying, gone = (Setup(work, deleted(pods[0], NOW)) for _ in range(2))
    gone.cache.replace(key_of(pods[0]), None)
    assert (staying.after(59), staying.after(1), gone.after(60)) == ([], [["PodStuckTerminating"]], [])
    assert gone.cluster.get(key_of(pods[0])) is None
