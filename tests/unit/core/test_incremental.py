"""Re-evaluating only what the cache names must give what a fresh cluster gives. The operator relies on it."""

from footprint.admission.records import LIMIT_RANGE, RUNTIME_CLASS
from footprint.core.model import Key, Pod
from footprint.core.model.kind import NODE
from footprint.kinds.apps import POD
from footprint.library import DocumentReader
from footprint.quota.records import QUOTA
from footprint.report.pod import annotations
from footprint.report.reporter import Reporter
from footprint.settings import Settings
from footprint.storage.records import CLAIM
from footprint.subjects import new_cluster
from footprint.workloads.names import Names
from tests.support import builders as b
from tests.support import engine as s
from tests.support.world import for_random_clusters, random_object


class Follower:
    """Keeps every report current, with as little work as the cache allows."""

    def __init__(self) -> None:
        self.cluster = new_cluster(Settings())
        self.reporter = Reporter(self.cluster)
        self.written = {}
        self.topics = {}

    def catch_up(self) -> set[Key]:
        cluster, changes = self.cluster, self.cluster.take_changes()
        workloads = changes.workloads | {key for key, topics in self.topics.items() if topics & changes.topics}
        for key in sorted(workloads):
            evaluation = self.reporter.workload(key)
            self.topics[key] = evaluation.topics if evaluation else set()
            self.written["workload", key] = evaluation and evaluation.report
        for name in changes.nodes:
            self.written["node", name] = self.reporter.node(name)
        for name in changes.namespaces | {key.namespace for key in (*workloads, *changes.topics)} - {""}:
            self.written["namespace", name] = self.reporter.namespace(name)
        for key in changes.pods:
            pod = cluster.get(key)
            self.written["pod", key] = annotations(cluster, pod) if is_live(pod) else None
        self.written = {key: value for key, value in self.written.items() if value}
        return workloads

    def reports(self):
        return by_name(value for (what, _), value in self.written.items() if what != "pod")

    def annotations(self):
        return {key: value for (what, key), value in self.written.items() if what == "pod"}


def is_live(record):
    return isinstance(record, Pod) and not record.finished


def by_name(reports):
    return {(report.kind, report.metadata.namespace, report.metadata.name): report for report in reports}


def assert_current(follower, records, access, rng):
    fresh = new_cluster(follower.cluster.settings)
    for resource, state in access.items():
        fresh.set_access(resource, "", state)
    for record in rng.sample(list(records.values()), len(records)):
        fresh.put(record)
    assert follower.reports() == by_name(s.all_reports(fresh))
    pods = [record for record in records.values() if is_live(record)]
    assert follower.annotations() == {pod.key: annotations(fresh, pod) for pod in pods}


@for_random_clusters(25)
def test_changes_name_everything_that_went_out_of_date(rng):
    follower, records, access = Follower(), {}, {}
    cluster, removals = follower.cluster, rng.choice((0.15, 0.45))
    reader = DocumentReader(cluster.catalog, "")
    switchable = (POD, NODE, CLAIM, LIMIT_RANGE, QUOTA, RUNTIME_CLASS, cluster.catalog.kinds["apps", "ReplicaSet"])
    for _ in range(100):
        chance = rng.random()
        if chance < 0.01:
            cluster.set_version(rng.choice(((1, 32), (1, 34))))
        elif chance < 0.03:
            resource = rng.choice(switchable)
            access[resource] = rng.choices(("watched", "forbidden", "failing"), (4, 1, 1))[0]
            cluster.set_access(resource, "", access[resource])
        elif chance < removals and records:
            cluster.remove(records.pop(rng.choice(list(records))).key)
        else:
            ((_, record),) = reader.read(random_object(rng))
            records[record.key] = record
            cluster.put(record)
        if rng.random() < 0.7:
            follower.catch_up()
            assert_current(follower, records, access, rng)

    for key in rng.sample(list(records), len(records)):
        cluster.remove(key)
    follower.catch_up()
    assert follower.written == {}
    assert leftovers(cluster, follower.reporter) == {}


def leftovers(cluster, reporter):
    """Every collection that is not empty, but for what subjects register, access flags and caches of a fixed size."""
    indexes = (cluster.nodes, cluster.loads, cluster.pods, cluster._objects, cluster.ownership, cluster.index(Names))
    holders = (cluster, *indexes, reporter)
    held = {name: value for holder in holders for name, value in vars(holder).items()}
    allowed = ("_access", "_watched", "_unlisted", "_columns", "_names", "_vacant", "_indexed_keys")
    allowed += ("filters", "_owned_kinds", "_indexes", "_following", "_counting_pods", "_following_workloads")
    return {
        name: value
        for name, value in held.items()
        if isinstance(value, dict | set | list) and value and name not in allowed
    }


def test_a_pod_that_moves_reevaluates_only_the_workloads_that_it_can_affect():
    follower, one = Follower(), {"requests": {"cpu": 1}}
    s.put(follower.cluster, *(b.node(f"n{index}", labels={b.ZONE: "abc"[index % 3]}) for index in range(300)))
    rules = {
        "plain": {},
        "apart": b.anti_affinity(b.pod_term(app="apart")),
        "spread": b.spread(app="spread"),
        "pinned": {"nodeSelector": {b.HOSTNAME: "n7"}},
    }
    for name, fields in rules.items():
        nodes = ["n7"] * 3 if name == "pinned" else ["n0", "n1", "n2"]
        s.put(follower.cluster, *s.replicas(b.deployment(name, replicas=3, **one, **fields), *nodes))
    s.put(follower.cluster, b.job("waiting", parallelism=10_000, **one))
    follower.catch_up()

    def affected_by(pod):
        s.put(follower.cluster, pod)
        return {key.name for key in follower.catch_up()} - {pod["metadata"]["name"]}

    assert affected_by(s.running("first", node="n1", **one)) == {"waiting"}
    assert affected_by(s.running("second", node="n7", **one)) == {"waiting", "pinned"}
    assert affected_by(s.running("third", node="n9", labels={"app": "spread"})) == {"waiting", "spread"}
    assert affected_by(s.running("fourth", node="n9", **b.anti_affinity(b.pod_term(app="plain")))) == {
        "waiting",
        "plain",
    }
    # The others are looked at again before so many nodes can have filled up that their next rollout has no room.
    follower.cluster.remove(Key("batch", "Job", "default", "waiting"))
    for index in range(300):
        affected_by(s.running(f"fill-{index}", node=f"n{index}", requests={"cpu": 16}))
    assert follower.reports()["Footprint", "default", "deployment-plain"].status.rollout.blocked


def test_a_limit_range_touches_its_namespace_and_a_runtime_class_its_users():
    follower = Follower()
    elsewhere = s.stored(b.job("elsewhere", runtimeClassName="kata"), namespace="other")
    s.put(follower.cluster, b.job("here"), elsewhere)
    follower.catch_up()
    s.put(follower.cluster, b.limit_range(default={"cpu": 1}))
    assert {key.name for key in follower.catch_up()} == {"here"}
    s.put(follower.cluster, b.runtime_class("kata"))
    assert {key.name for key in follower.catch_up()} == {"elsewhere"}
    s.put(follower.cluster, b.runtime_class("kata"), b.limit_range(default={"cpu": 1}))
    assert follower.catch_up() == set()


def test_small_pods_that_start_rewrite_no_waiting_report():
    follower, quota = Follower(), b.quota(hard={"requests.cpu": 120})
    s.put(follower.cluster, b.node("a", cpu=64, memory="256Gi", gpus=8), s.counted(quota, {"requests.cpu": "30100m"}))
    s.put(follower.cluster, s.running("big", requests={"cpu": "30100m", "memory": "200Gi", b.GPU: 3}))
    for index, requests in enumerate(({"cpu": 40}, {"cpu": 1, "memory": "60Gi"}, {"cpu": 1, b.GPU: 8}, {"cpu": 20})):
        s.put(follower.cluster, b.job(f"queued-{index}", limits=requests, parallelism=2))
    s.put(follower.cluster, b.job("queued-over-quota", requests={"cpu": 100}))

    def waiting():
        follower.catch_up()
        return [report for (_, _, name), report in sorted(follower.reports().items()) if "queued" in name]

    before = waiting()
    assert [report.status.verdict for report in before] == ["NoRoom"] * 4 + ["OverQuota"]
    for index in range(5):
        used = s.counted(quota, {"requests.cpu": f"{30200 + index * 100}m"})
        s.put(follower.cluster, s.running(f"small-{index}", requests={"cpu": "100m", "memory": "100Mi"}), used)
        assert waiting() == before


def test_a_node_that_joins_rewrites_no_report_that_it_does_not_help():
    follower, busy = Follower(), s.running("busy", requests={"cpu": 10}, labels={"app": "busy"})
    rules = ({"nodeSelector": {"pool": "gpu"}}, {"requests": {"cpu": 99}}, {"requests": {"cpu": 8}}, b.mounting("data"))
    jobs = [b.job(f"job-{index}", **fields) for index, fields in enumerate(rules)]
    s.put(follower.cluster, b.node("a"), b.node("b", cpu=1), busy, *s.bound_claim("data", on={"zone": "x"}), *jobs)

    def waiting():
        follower.catch_up()
        return [report for (_, _, name), report in sorted(follower.reports().items()) if name.startswith("job-")]

    before = waiting()
    assert [report.status.verdict for report in before] == ["NoNodeFits", "NoNodeFits", "NoRoom", "NoNodeFits"]
    s.put(follower.cluster, b.node("c", cpu=2))
    assert waiting() == before
