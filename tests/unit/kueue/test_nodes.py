"""Queued workloads on the nodes: flavors, topology, drains, and the `queues` and `what-if` commands."""

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support import kueue as k
from tests.support.plugin import on_terminal, plugin, saved
from tests.unit.kinds.support import jobset, replicated_job, template
from tests.unit.kueue.test_outlook import QUEUE, outlook, reasons, running, status, waiting

TAINT = {"key": "pool", "effect": "NoSchedule"}
POOL = k.flavor(nodeLabels={"pool": "batch"}, tolerations=[{"key": "pool", "operator": "Exists"}])
RACKS = (
    k.topology("racks", "rack", k.HOSTNAME),
    k.flavor(topologyName="racks"),
    k.cluster_queue(quotas={"plain": {"cpu": 99}}),
)


def pool_node(name, cpu=4):
    return b.node(name, cpu=cpu, labels={"pool": "batch"}, taints=[TAINT])


def rack_nodes(**racks):
    return [b.node(f"{rack}{n}", cpu=4, labels={"rack": rack}) for rack, count in racks.items() for n in range(count)]


def test_a_flavor_confines_the_pods_to_its_nodes_and_lets_them_on():
    nodes = (pool_node("a"), b.node("other"))
    assert status(*QUEUE, POOL, *nodes, k.job(cpu=4))["verdict"] == "Ok"
    report = status(*QUEUE, POOL, *nodes, k.job(cpu=5))
    assert (outlook(report), report["verdict"]) == ("Now", "NoNodeFits")
    assert report["message"].startswith("on flavor plain: ")


def test_each_pod_of_a_deployment_goes_to_its_own_flavor():
    queue = k.cluster_queue(quotas={"plain": {"cpu": 8}, "spare": {"cpu": 8}})
    spare = (k.flavor("spare", nodeLabels={"pool": "spare"}), b.node("big", labels={"pool": "spare"}))
    work = k.queued(b.deployment("work", replicas=4, requests={"cpu": 4}))
    assert status(*QUEUE, queue, POOL, pool_node("a"), *spare, work)["podSets"][0]["placeable"] == 3


def test_a_flavor_that_is_not_known_may_tolerate_the_taints():
    assert status(pool_node("a"), k.job())["verdict"] == "Unknown"
    assert status(pool_node("a"), k.job(cpu=5))["verdict"] == "NoNodeFits"


def test_waiting_does_not_hide_that_no_node_fits():
    report = status(*QUEUE, POOL, pool_node("a"), *running("other", 8), k.job(cpu=5))
    assert (outlook(report), "would not run if admitted" in report["message"]) == ("Later", True)


def test_quota_that_is_held_on_a_flavor_without_nodes():
    found = reasons(status(*QUEUE, POOL, b.node("other"), *running("work", 2)))
    assert found["FlavorWithoutNodes"] == "flavor plain matches no node: none has pool=batch"
    assert found["QuotaHeldIdle"].startswith("it holds cpu 2 of flavor plain in ClusterQueue shared")


def test_the_victims_pods_make_room():
    queue = k.cluster_queue(preemption={"withinClusterQueue": "LowerPriority"})
    victim, kueue_workload = running("other", 8)
    pod = s.running("other-1", requests={"cpu": 8}, owner=victim, node="a")
    work = (k.priority_class("high", 1), k.job(cpu=8, priority="high"))
    report = status(*QUEUE, queue, b.node("a", cpu=8), victim, kueue_workload, pod, *work)
    assert (outlook(report), report["verdict"]) == ("ByPreemption", "Ok")


def test_required_topology_needs_one_domain():
    nodes = rack_nodes(a=2, b=2)
    assert outlook(status(*QUEUE, *RACKS, *nodes, k.job(pods=2, cpu=4, topology="rack"))) == "Now"
    never = status(*QUEUE, *RACKS, *nodes, k.job(pods=3, cpu=4, topology="rack"))
    assert never["message"].endswith("can never admit it: the best rack of flavor plain has room for 2 of its 3 pods")
    ahead = [k.job(name, pods=2, cpu=3, topology="rack") for name in ("first", "second")]
    assert outlook(status(*QUEUE, *RACKS, *nodes, *ahead, k.job(pods=2, cpu=2, topology="rack"))) == "Later"


@pytest.mark.parametrize(("workers", "expected"), [(1, "Now"), (2, "Never")])
def test_a_group_of_pod_sets_shares_its_domain(workers, expected):
    annotations = {f"{k.PREFIX}podset-required-topology": "rack", f"{k.PREFIX}podset-group-name": "all"}
    pods = template(4) | {"metadata": {"annotations": annotations}}
    work = jobset(replicated_job("leader", pods), replicated_job("workers", pods, parallelism=workers))
    assert outlook(status(*QUEUE, *RACKS, *rack_nodes(a=2, b=2), k.queued(work))) == expected


def drained(tmp_path, *objects):
    result = plugin("what-if", "--remove-node", "a0", "--against", saved(tmp_path, *objects), "-o", "json")
    return {item["workloadRef"]["name"]: item["after"]["verdict"] for item in result.json["items"]}


def test_a_drained_pod_comes_back_only_on_its_flavor(tmp_path):
    work = k.stored(k.queued(b.deployment("work", requests={"cpu": 4})))
    pod = k.queued(s.running("work-1", requests={"cpu": 4}, owner=work, node="a0"))
    present = (
        *QUEUE,
        k.cluster_queue(quotas={"plain": {"cpu": 4}}),
        POOL,
        work,
        pod,
        k.admitted(k.workload(pod), {"cpu": 4}),
    )
    assert drained(tmp_path, *present, pool_node("a0"), pool_node("a1", cpu=8)) == {}
    assert drained(tmp_path, *present, pool_node("a0"), b.node("other")) == {"work": "NoNodeFits"}


def test_a_drained_pod_stays_in_its_required_domain_or_its_workload_queues_again(tmp_path):
    job = k.stored(k.job(pods=2, cpu=4, topology="rack"))
    kueue_workload = k.workload(job)
    kueue_workload["spec"]["podSets"][0]["topologyRequest"] = {"required": "rack"}
    domains = [{"values": [node], "count": 1} for node in ("a0", "a1")]
    kueue_workload = k.admitted(
        kueue_workload, {"cpu": 8}, topologyAssignment={"levels": [k.HOSTNAME], "domains": domains}
    )
    job["spec"]["suspend"] = False
    pods = [s.running(f"work-{node}", requests={"cpu": 4}, owner=job, node=node) for node in ("a0", "a1")]
    assert drained(tmp_path, *QUEUE, *RACKS, job, kueue_workload, *pods, *rack_nodes(a=3)) == {}
    assert drained(tmp_path, *QUEUE, *RACKS, job, kueue_workload, *pods, *rack_nodes(a=2, b=1)) == {"work": "OverQuota"}
    elsewhere = saved(tmp_path, *QUEUE, *RACKS, job, kueue_workload, *pods, *rack_nodes(a=2, b=2))
    (change,) = plugin("what-if", "--remove-node", "a0", "--against", elsewhere, "-o", "json").json["items"]
    assert (change["after"]["verdict"], change["newFindings"][0]["reason"]) == ("Ok", "EvictedByKueue")


@pytest.mark.parametrize("queue", [k.cluster_queue(), k.local_queue()], ids=["ClusterQueue", "LocalQueue"])
@pytest.mark.parametrize(("policy", "evicted"), [("Hold", []), ("HoldAndDrain", ["work"])])
def test_a_queue_that_drains_evicts_what_it_has_admitted(tmp_path, queue, policy, evicted):
    proposal = saved(tmp_path, queue | {"spec": queue["spec"] | {"stopPolicy": policy}})
    result = plugin("what-if", "-f", proposal, "--against", saved(tmp_path, *QUEUE, *running("work", 4)), "-o", "json")
    changes = [change for change in result.json["items"] if change["after"]["outlook"] == "Never"]
    assert [change["workloadRef"]["name"] for change in changes] == evicted


def test_what_if_says_who_would_start_wait_or_never_start(tmp_path):
    jobs = [obj for day, cpu in enumerate((4, 4, 9), 1) for obj in waiting(f"job-{day}", cpu, day=day, refusal="no")]
    present = saved(tmp_path, *QUEUE, *running("other", 8), *jobs)

    def outlooks(cpu):
        proposal = saved(tmp_path, k.cluster_queue(quotas={"plain": {"cpu": cpu}}))
        result = plugin("what-if", "-f", proposal, "--against", present, "-o", "json")
        after = {
            item["workloadRef"]["name"]: (item["after"]["outlook"], item["after"]["verdict"])
            for item in result.json["items"]
        }
        return result.status, after

    assert outlooks(12) == (0, {"job-1": ("Now", "Ok"), "job-3": ("Later", "OverQuota")})
    assert outlooks(3) == (1, dict.fromkeys(("job-1", "job-2"), ("Never", "OverQuota")))


def test_queues_shows_the_tree_and_what_no_queue_shows(tmp_path):
    queues = [k.cluster_queue(name, cohortName="all") for name in ("shared", "peer")]
    empty = (k.flavor("empty", nodeLabels={"pool": "none"}), k.cluster_queue("alone", {"empty": {"cpu": 1}}))
    objects = (
        *QUEUE[::2],
        *queues,
        *empty,
        b.node("a", cpu=12),
        *running("other", 10),
        k.job(cpu=7),
        k.job("big", cpu=17),
    )
    data = plugin("queues", "-f", saved(tmp_path, *objects), "-o", "json").json
    cohort, alone = data["items"]
    shared = cohort["children"][1]
    amounts = {"nominal": "8", "used": "10", "borrowed": "2", "waiting": "7", "idle": "10"}
    assert shared["quotas"] == [{"flavor": "plain", "resource": "cpu"} | amounts]
    assert (shared["admitted"], shared["waiting"]) == (1, {"Now": 0, "ByPreemption": 0, "Later": 1, "Never": 1})
    assert (cohort["quotas"][0]["nominal"], cohort["quotas"][0]["borrowed"], alone["name"]) == ("16", "0", "alone")
    assert [finding["reason"] for finding in data["findings"]] == [
        "FlavorWithoutNodes",
        "QuotaAboveNodes",
        "QuotaHeldIdle",
    ]


def test_queues_refuses_what_it_does_not_know(tmp_path):
    assert "no ClusterQueue is known" in plugin("queues", "-f", saved(tmp_path, b.node("a"))).err
    assert "is called typo" in plugin("queues", "typo", "-f", saved(tmp_path, *QUEUE)).err


def test_a_proposed_cluster_queue_keeps_the_usage_in_its_status(tmp_path):
    used = {
        "reservingWorkloads": 1,
        "flavorsReservation": [{"name": "plain", "resources": [{"name": "cpu", "total": "8"}]}],
    }
    present = saved(tmp_path, *QUEUE[::2], k.cluster_queue() | {"status": used}, k.job(cpu=4))
    proposal = saved(tmp_path, k.cluster_queue(quotas={"plain": {"cpu": 10}}))
    assert plugin("what-if", "-f", proposal, "--against", present, "-o", "json").json["items"] == []


def test_fit_blames_no_taint_for_a_job_that_gets_no_flavor(tmp_path):
    result = plugin("fit", "-f", saved(tmp_path, *QUEUE, POOL, pool_node("a"), k.job(pods=99, cpu=4)))
    assert "at most 1 more pod fits" in result.out and "taint pool" not in result.out
    assert "Kueue's quota is not counted here. ClusterQueue shared never admits it." in result.lines


def test_nodes_can_help_a_job_that_only_its_topology_keeps_out(tmp_path):
    objects = saved(tmp_path, *QUEUE, *RACKS, *rack_nodes(a=1), k.job(pods=2, cpu=4))
    assert outlook(status(*QUEUE, *RACKS, *rack_nodes(a=1), k.job(pods=2, cpu=4))) == "Never"
    result = plugin("nodes-needed", "--like", "a0", "--include-queued", "-f", objects, "-o", "json").json
    assert (result["nodes"], result["unhelped"]) == (1, [])


def test_queues_keeps_its_bars_beside_their_rows_on_a_narrow_terminal(tmp_path):
    queue = k.cluster_queue(quotas={"plain": {"cpu": 8, b.GPU: 4}})
    objects = saved(tmp_path, *QUEUE[::2], queue, k.job(pods=3, cpu=2), k.job("b", cpu=8))
    titles, cpu, *_ = on_terminal("queues", "-f", objects, columns=70, NO_COLOR="1").splitlines()
    assert titles.endswith("QUOTA") and cpu.endswith("▒") and len(cpu) <= 70


def test_explain_names_the_flavors(tmp_path):
    lines = plugin("explain", "-f", saved(tmp_path, *QUEUE, k.job(pods=2))).lines
    assert "ClusterQueue shared admits it now" in lines
    assert "main: 2 pods, with cpu on flavor plain" in lines


def test_queues_names_a_flavor_that_the_files_leave_out(tmp_path):
    result = plugin("queues", "-f", saved(tmp_path, k.cluster_queue(), b.node("a")), "-o", "json")
    assert (result.json["partial"], "ResourceFlavor plain is not known" in result.err) == (True, True)
