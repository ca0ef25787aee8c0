"""`outage`, `nodes-needed`, and the nodes and deletions of `what-if`."""

import tempfile
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.support import builders as b
from tests.support import devices as d
from tests.support import engine as s
from tests.support.plugin import on_terminal, plugin, saved
from tests.support.world import for_random_clusters, random_object

EAST, WEST = {b.ZONE: "east"}, {b.ZONE: "west"}
NONE_ALLOWED = {"observedGeneration": 1, "disruptionsAllowed": 0}


def nodes(*zones, cpu=4):
    return [b.node(f"n{number}", cpu=cpu, labels=zone | {"pool": "old"}) for number, zone in enumerate(zones, 1)]


def app(name, cpu, *on, **fields):
    return s.replicas(b.deployment(name, replicas=len(on), requests={"cpu": cpu}, **fields), *on)


def budget(name="keep", status=None, **bounds):
    spec = {"selector": {"matchLabels": {"app": "web"}}, **bounds}
    return b.manifest("policy/v1", "PodDisruptionBudget", name, spec=spec, status=status)


@pytest.fixture
def run(tmp_path):
    def run(command, objects, *flags):
        source = "--against" if command == "what-if" else "-f"
        return plugin(command, source, saved(tmp_path, *objects), *flags, "-o", "json")

    return run


def casualties(result, side="stranded"):
    return {
        item["domain"]: {each["name"]: (each["pods"], each["reason"]) for each in item[side]}
        for item in result.json["items"]
    }


def test_every_domain_is_listed_and_only_a_stranded_workload_fails(run):
    cluster = [*nodes(EAST, EAST, WEST), *app("web", 2, "n1", "n2", "n3"), b.daemon_set("agent")]
    by_node, by_zone = run("outage", cluster), run("outage", cluster, "--by", b.ZONE)
    assert (by_node.status, casualties(by_node)) == (0, {"n1": {}, "n2": {}, "n3": {}})
    assert (by_zone.status, casualties(by_zone)) == (1, {"east": {"web": (1, "NoRoom")}, "west": {}})
    assert run("outage", cluster, "--by", b.ZONE, "--fail-on", "never").status == 0
    assert run("outage", cluster, "--by", b.ZONE, "-l", "app=other").status == 0


def test_manifests_are_placed_before_the_outage(run):
    result = run("outage", [*nodes(EAST, WEST), b.deployment("web", replicas=2, requests={"cpu": 3})])
    assert casualties(result) == {"n1": {"web": (1, "NoRoom")}, "n2": {"web": (1, "NoRoom")}}


def test_losing_the_only_zone_strands_everything(run):
    result = run("outage", [*nodes(EAST, EAST), *app("web", 1, "n1")], "--by", b.ZONE)
    assert casualties(result) == {"east": {"web": (1, "NoNodeFits")}}


def test_a_volume_ties_its_ordinal_to_its_zone(run):
    db = b.stateful_set("db", replicas=2, spec={"volumeClaimTemplates": [b.claim("data")]})
    disks = [*s.bound_claim("data-db-0", on=EAST), *s.bound_claim("data-db-1", on=WEST)]
    result = run("outage", [*nodes(EAST, EAST, WEST), *s.replicas(db, "n1", "n3"), *disks])
    assert casualties(result) == {"n1": {}, "n2": {}, "n3": {"db": (1, "NoNodeFits")}}


def test_a_drain_and_an_outage_both_say_where_the_order_of_placement_decides(run):
    """`any` prefers n2, the emptiest node, which is also the only one left that `picky` can use."""
    cluster = [*nodes(EAST, EAST, WEST), *app("filler", 1, "n3")]
    cluster += [*app("any", 3, "n1"), *app("picky", "1500m", "n1", nodeSelector=EAST)]
    lost = run("outage", cluster)
    assert "picky" in casualties(lost)["n1"] | casualties(lost, "atRisk")["n1"]
    assert new_findings(run("what-if", cluster, "--remove-node", "n1"), "PlacementOrderMatters")

    cluster[-4:] = [*app("picky", "1500m", "n1", nodeSelector=EAST), *app("wide", 3, "n1")]
    lost = run("outage", cluster)
    assert (casualties(lost)["n1"], casualties(lost, "atRisk")["n1"]) == ({}, {"picky": (1, "PlacementOrderMatters")})
    assert new_findings(run("what-if", cluster, "--remove-node", "n1"), "PlacementOrderMatters")


def test_a_pod_that_preempts_strands_its_victim(run):
    vital = app("vital", 3, "n1", priorityClassName="high")
    result = run("outage", [*nodes(EAST, EAST), b.priority_class("high"), *vital, *app("batch", 3, "n2")])
    assert casualties(result)["n1"] == {"batch": (1, "NoRoom")}


def test_a_bare_pod_is_stranded_and_a_static_one_is_not(run):
    static = s.running("proxy", node="n1")
    static["metadata"]["annotations"] = {"kubernetes.io/config.mirror": "hash"}
    result = run("outage", [*nodes(EAST, EAST), s.running("bare", node="n1"), static])
    assert casualties(result)["n1"] == {"bare": (1, "BarePodLost")}


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        (b.limit_range(max={"cpu": 1}), "LimitRangeViolation"),
        (s.counted(b.quota(hard={"requests.cpu": 1}), {"requests.cpu": "2"}), "QuotaExceeded"),
    ],
)
def test_a_pod_that_the_api_server_would_now_refuse_is_stranded(run, rule, reason):
    web = app("web", 2, "n1", limits={"cpu": 2})
    assert casualties(run("outage", [*nodes(EAST, EAST), rule, *web]))["n1"] == {"web": (1, reason)}


def test_an_injected_container_comes_back_too(run):
    web, pod = app("web", 1, "n1")
    pod["spec"]["containers"].append(b.container("mesh", requests={"cpu": 1}))
    assert casualties(run("outage", [*nodes(EAST, EAST), web, pod, *app("db", 3, "n2")]))["n1"] == {
        "web": (1, "NoRoom")
    }


@pytest.mark.parametrize(("policy", "at_risk"), [("Ignore", {"web": (1, "SpreadCountsLostNodes")}), ("Honor", {})])
def test_spread_counts_a_dead_zone_until_its_nodes_are_deleted(run, policy, at_risk):
    web = app("web", 1, "n1", "n2", **b.spread(app="web", fields={"nodeTaintsPolicy": policy}))
    result = run("outage", [*nodes(EAST, WEST), *web], "--by", b.ZONE)
    assert (result.status, casualties(result, "atRisk")["east"]) == (0, at_risk)


def test_an_autoscaler_replaces_a_node_but_not_in_a_zone_that_is_down(run, tmp_path):
    pools = [{"name": "old", "labels": {"pool": "old"}}]
    config = saved(tmp_path, {"apiVersion": "kube-footprint.io/v1alpha1", "kind": "Config", "nodePools": pools})
    cluster = [*nodes(EAST, WEST), *app("web", 3, "n1", nodeSelector=EAST), *app("db", 3, "n2")]
    assert casualties(run("outage", cluster, "--config", config), "atRisk")["n1"] == {"web": (1, "WaitsForNewNode")}
    by_zone = run("outage", cluster, "--config", config, "--by", b.ZONE)
    assert casualties(by_zone) == {"east": {"web": (1, "NoNodeFits")}, "west": {}}


def test_another_schedulers_pods_are_not_said_to_come_back(run):
    result = run("outage", [*nodes(EAST, EAST), *app("web", 1, "n1", schedulerName="other")])
    assert casualties(result, "atRisk")["n1"] == {"web": (1, "UnmodelledConstraint")}


def needed(result):
    return result.json["nodes"], {item["name"]: (item["pods"], item["reason"]) for item in result.json["unhelped"]}


def test_new_nodes_lose_room_to_daemon_sets_and_old_ones_are_filled_first(run):
    cluster = [*nodes(EAST), b.job("etl", parallelism=12, requests={"cpu": 1})]
    assert needed(run("nodes-needed", cluster, "--like", "n1")) == (2, {})
    result = run("nodes-needed", [*cluster, b.daemon_set("agent", requests={"cpu": 1})], "--like", "n1")
    assert (result.status, needed(result), result.json["daemonSets"]) == (0, (3, {}), {"cpu": "1"})


def test_a_new_node_is_not_cordoned_and_has_a_host_name_of_its_own(run):
    model = b.node("n1", unschedulable=True)
    web = b.deployment("web", replicas=3, **b.anti_affinity(b.pod_term(app="web")))
    assert needed(run("nodes-needed", [model, web], "--like", "n1")) == (3, {})


def test_the_pods_that_no_node_helps_are_listed(run):
    cluster = [
        *nodes(EAST),
        b.job("huge", parallelism=2, requests={"cpu": 5}),
        b.job("elsewhere", nodeSelector=WEST),
        b.job("invalid", requests={"cpu": 2}, limits={"cpu": 1}),
        b.job("fine", parallelism=3, requests={"cpu": 4}),
    ]
    result = run("nodes-needed", cluster, "--like", "old")
    unhelped = {"huge": (2, "NoNodeFits"), "elsewhere": (1, "NoNodeFits"), "invalid": (1, "InvalidResources")}
    assert (result.status, needed(result)) == (1, (2, unhelped))


def test_pods_beyond_the_quota_need_no_node(run):
    cluster = [*nodes(EAST), b.quota(hard={"pods": 2}), b.job("etl", parallelism=5, requests={"cpu": 4})]
    assert needed(run("nodes-needed", cluster, "--like", "n1")) == (1, {"etl": (3, "QuotaExceeded")})


def test_autoscalers_can_be_taken_to_their_maximum(run):
    target = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 7}
    cluster = [
        *nodes(EAST),
        *app("web", 2, "n1"),
        b.manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=target),
    ]
    assert needed(run("nodes-needed", cluster, "--like", "n1")) == (0, {})
    assert needed(run("nodes-needed", cluster, "--like", "n1", "--at-max-replicas")) == (3, {})


def queued_job(pods):
    """A Job of 4 cpu a pod, in a queue with 8 cpu of a flavor that is in the east."""
    api, quota = "kueue.x-k8s.io/v1beta2", {"name": "east", "resources": [{"name": "cpu", "nominalQuota": 8}]}
    spec = {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"], "flavors": [quota]}]}
    job = b.job("etl", parallelism=pods, requests={"cpu": 4}, spec={"suspend": True})
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "team"}
    return [
        b.manifest(api, "ResourceFlavor", "east", spec={"nodeLabels": EAST}),
        b.manifest(api, "ClusterQueue", "shared", spec=spec),
        b.manifest(api, "LocalQueue", "team", spec={"clusterQueue": "shared"}),
        job,
    ]


def test_queued_pods_keep_to_the_nodes_of_their_flavor(run):
    assert needed(run("nodes-needed", [*nodes(EAST, WEST), *queued_job(2)], "--like", "n1")) == (1, {})
    assert needed(run("nodes-needed", [*nodes(EAST, WEST), *queued_job(2)], "--like", "n2")) == (
        0,
        {"etl": (1, "NoNodeFits")},
    )
    assert needed(run("nodes-needed", [*nodes(EAST), *queued_job(3)], "--like", "n1")) == (0, {})
    never = run("nodes-needed", [*nodes(EAST), *queued_job(3)], "--like", "n1", "--include-queued")
    assert needed(never) == (0, {"etl": (3, "NeverAdmitted")})
    assert casualties(run("outage", [*nodes(EAST, WEST), *queued_job(1)]))["n1"] == {"etl": (1, "NoNodeFits")}


def gpu_nodes(*counts):
    slices = (d.resource_slice(f"n{number}", d.gpus(count)) for number, count in enumerate(counts, 1))
    return [*nodes(*[EAST] * len(counts)), *slices, d.device_class(), d.claim_template("two", d.request(d.option(2)))]


def test_a_new_node_has_the_devices_of_its_model(run):
    job = b.job("train", parallelism=5, **d.from_template("two"))
    assert needed(run("nodes-needed", [*gpu_nodes(4), job], "--like", "n1")) == (2, {})


def test_claimed_gpus_are_in_the_page(run):
    (gpus,) = run("report", [*gpu_nodes(3, 3), b.job("train", parallelism=3, **d.from_template("two"))]).json["gpus"]
    assert (gpus["free"], gpus["sizes"][1]) == (6, {"gpus": 2, "pods": 2, "stranded": 2, "waiting": 3})


@pytest.mark.parametrize(("spare", "stranded"), [(1, {}), (0, {"serve": (1, "NoNodeFits")})])
def test_a_shared_claim_is_allocated_again_after_an_outage(run, spare, stranded):
    claim = d.allocated(d.claim("model", d.request(d.option(1))), "n1", "gpu-0", pods=("serve-0",))
    cluster = [*gpu_nodes(1, spare), claim, *app("serve", 1, "n1", **d.sharing("model"))]
    assert casualties(run("outage", cluster))["n1"] == stranded


def test_a_pool_grows_in_the_zones_that_spread_needs(run):
    cluster = [*nodes(EAST, WEST), b.deployment("web", replicas=6, requests={"cpu": 4}, **b.spread(app="web"))]
    assert run("nodes-needed", cluster, "--like", "pool=old").json["zones"] == {"east": 2, "west": 2}
    assert needed(run("nodes-needed", cluster, "--like", "n1")) == (1, {"web": (3, "NoNodeFits")})


def test_tight_packing_is_told_apart_from_the_schedulers_spreading(run):
    jobs = b.job("a-small", parallelism=4, requests={"cpu": 1}), b.job("b-large", requests={"cpu": 4})
    result = run("nodes-needed", [*nodes(EAST), *jobs], "--like", "n1").json
    assert result["nodes"] == 1 and result["nodesIfSpread"] > 1


def test_a_node_file_needs_no_cluster_and_queued_work_is_counted_on_request(run, tmp_path):
    model = saved(tmp_path, b.node("new", cpu=8))
    held = [b.job("etl", parallelism=3, requests={"cpu": 4}, spec={"suspend": True})]
    result = run("nodes-needed", held, "--like", model)
    assert needed(result) == (0, {}) and "1 suspended or queued workload" in result.err
    assert needed(run("nodes-needed", held, "--like", model, "--include-queued")) == (2, {})


@pytest.mark.parametrize(
    ("command", "flags", "message"),
    [
        ("nodes-needed", ["--like", "olde"], "did you mean old?"),
        ("nodes-needed", ["--like", "pool=new"], "no node is known as pool=new"),
        ("nodes-needed", ["--like", "missing.yaml"], "cannot read missing.yaml"),
        ("outage", ["--by", "zone"], "did you mean topology.kubernetes.io/zone?"),
        ("what-if", ["--add-node", "n1:0"], "must be from 1 to 5,000"),
        ("what-if", ["--remove-node", "n1"], "add their successors"),
        ("what-if", ["--delete", "deploy/web"], "was not found in namespace default"),
        ("what-if", ["--delete", "web"], "is not KIND/NAME"),
    ],
)
def test_a_wrong_name_is_refused(run, command, flags, message):
    result = run(command, nodes(EAST), *flags)
    assert result.status == 2 and message in result.err


def verdicts(result):
    return {item["workloadRef"]["name"]: item.get("after", {}).get("verdict") for item in result.json["items"]}


def new_findings(result, reason):
    found = (finding for item in result.json["items"] for finding in item["newFindings"])
    return [finding["message"] for finding in found if finding["reason"] == reason]


@pytest.mark.parametrize(("count", "verdict"), [(1, "NoRoom"), (2, "Ok")])
@pytest.mark.parametrize("from_flag", [True, False])
def test_a_whole_pool_is_swapped_with_daemon_sets_on_the_new_nodes(run, tmp_path, count, verdict, from_flag):
    agent = s.replicas(b.daemon_set("agent", requests={"cpu": 1}), "n1", "n2")
    cluster = [*nodes(EAST, EAST), *agent, *app("web", 3, "n1", "n2", spec={"strategy": {"type": "Recreate"}})]
    files = saved(tmp_path, *(b.node(f"new-{number}", cpu=6) for number in range(1 if from_flag else count)))
    flags = ["--add-node", f"{files}:{count}"] if from_flag else ["-f", files]
    result = run("what-if", cluster, "--remove-node", "pool=old", *flags)
    assert verdicts(result).get("web", "Ok") == verdict


@pytest.mark.parametrize("name", ["deploy/web", "namespace/default"])
def test_a_deletion_frees_room_for_other_namespaces(run, name):
    waiting = s.stored(s.pending("etl", requests={"cpu": 3}), namespace="other")
    result = run("what-if", [*nodes(EAST), *app("web", 3, "n1"), waiting], "--delete", name)
    assert verdicts(result) == {"web": None, "etl": "Ok"}


def test_deleting_the_last_stored_object_of_a_kind_leaves_it_missing_and_not_unknown(run):
    db = b.stateful_set("db", spec={"volumeClaimTemplates": [b.claim("data")]})
    cluster = [*nodes(EAST), s.stored(b.storage_class("disk", default=True)), db]
    assert verdicts(run("what-if", cluster, "--delete", "sc/disk")) == {"db": "NoNodeFits"}


def test_a_deleted_quota_lets_pods_be_made(run):
    assert verdicts(run("what-if", [b.quota(hard={"pods": 0}), b.job("etl")], "--delete", "quota/quota")) == {
        "etl": "Ok"
    }


@pytest.mark.parametrize(
    ("cpu", "budgets", "blocked"),
    [
        (1, [budget(maxUnavailable=1)], ""),  # one at a time, and each comes back
        (1, [budget(minAvailable="100%")], "allows no eviction now"),
        (1, [budget(maxUnavailable=1, status={"disruptionsAllowed": 0})], "allows no eviction now"),
        (1, [budget(maxUnavailable=1), budget("too", maxUnavailable=1)], "both select its pods"),
        (3, [budget(maxUnavailable=1)], "those that are evicted would not come back"),
        (3, [budget(maxUnavailable=2)], ""),
    ],
)
def test_the_budgets_that_would_block_a_drain(run, cpu, budgets, blocked):
    cluster = [*nodes(EAST, EAST, EAST), *app("web", cpu, "n1", "n2", "n3"), *budgets]
    messages = new_findings(run("what-if", cluster, "--remove-node", "n1,n2"), "DrainBlocked")
    assert [blocked in message for message in messages] == ([True] if blocked else [])


@pytest.mark.parametrize(("added", "blocked"), [((), True), (("--add-node", "n3"), False)])
def test_a_cordoned_zone_still_counts_for_spread_and_so_can_hang_the_drain(run, added, blocked):
    cluster = [*nodes(EAST, WEST, {b.ZONE: "north"}), budget(maxUnavailable=1)]
    cluster += app("web", "100m", *("n1", "n2", "n3") * 2, **b.spread(app="web"))
    messages = new_findings(run("what-if", cluster, "--remove-node", "n3", *added), "DrainBlocked")
    assert ["its topology spread counts the cordoned nodes" in message for message in messages] == [True] * blocked


def test_a_replica_that_is_added_first_unblocks_the_drain(run, tmp_path):
    cluster = [*nodes(EAST, EAST), *app("web", 1, "n1"), s.stored(budget(minAvailable=1, status=NONE_ALLOWED))]
    more = saved(tmp_path, b.deployment("web", replicas=2, requests={"cpu": 1}))
    assert new_findings(run("what-if", cluster, "--remove-node", "n1"), "DrainBlocked")
    assert not new_findings(run("what-if", cluster, "--remove-node", "n1", "-f", more), "DrainBlocked")


@pytest.mark.parametrize(("least", "blocked"), [(1, True), (0, False)])
def test_pods_that_a_budget_shows_to_be_unready_stay_so_when_it_is_applied_again(run, tmp_path, least, blocked):
    cluster = [*nodes(EAST, EAST), *app("web", 1, "n1", "n2"), s.stored(budget(minAvailable=1, status=NONE_ALLOWED))]
    result = run("what-if", cluster, "--remove-node", "n1", "-f", saved(tmp_path, budget(minAvailable=least)))
    assert bool(new_findings(result, "DrainBlocked")) == blocked


def running_job(pods, **spec):
    job = b.job("web", parallelism=pods, spec=spec)
    job["spec"]["template"]["metadata"] = {"labels": {"app": "web"}}
    return [s.stored(job), *(s.running(f"web-{n}", node="n1", owner=job, labels={"app": "web"}) for n in range(pods))]


@pytest.mark.parametrize(("bound", "blocked"), [({"maxUnavailable": 1}, True), ({"minAvailable": 1}, False)])
def test_a_budget_that_needs_a_jobs_replica_count_allows_nothing(run, bound, blocked):
    result = run("what-if", [*nodes(EAST, EAST), *running_job(2), budget(**bound)], "--remove-node", "n1")
    assert bool(new_findings(result, "DrainBlocked")) == blocked


def on_disruption(action):
    return {"podFailurePolicy": {"rules": [{"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]}]}}


@pytest.mark.parametrize(
    ("pods", "spec", "fails"),
    [
        (1, {"backoffLimit": 0}, True),
        (1, {"backoffLimit": 1}, False),
        (6, {}, False),
        (7, {}, True),
        (7, on_disruption("Ignore"), False),
        (1, on_disruption("FailJob"), True),
        (7, {"backoffLimitPerIndex": 1}, False),
    ],
)
def test_lost_pods_count_against_a_jobs_backoff_limit(run, pods, spec, fails):
    cluster = [*nodes(EAST, EAST), *running_job(pods, **spec)]
    assert bool(new_findings(run("what-if", cluster, "--remove-node", "n1"), "JobWouldFail")) == fails
    assert casualties(run("outage", cluster))["n1"] == ({"web": (pods, "JobWouldFail")} if fails else {})


def test_deleting_the_budget_unblocks_the_drain(run):
    cluster = [*nodes(EAST, EAST), *app("web", 1, "n1"), budget(minAvailable=1)]
    assert run("what-if", cluster, "--remove-node", "n1", "--fail-on=warning").status == 1
    assert run("what-if", cluster, "--remove-node", "n1", "--delete", "pdb/keep", "--fail-on=warning").status == 0


def test_a_drain_names_bare_pods_and_local_data_but_not_a_daemon_sets(run):
    volumes = {"volumes": [{"name": "cache", "emptyDir": {}}, {"name": "time", "hostPath": {"path": "/etc/localtime"}}]}
    agent = s.replicas(b.daemon_set("agent", **volumes), "n1", "n2")
    cluster = [*nodes(EAST, EAST), *agent, *app("web", 1, "n1", **volumes), s.running("bare", node="n1")]
    result = run("what-if", cluster, "--remove-node", "n1")
    assert new_findings(result, "LocalDataLost") == ["the local data in volume cache would be lost"]
    assert new_findings(result, "BarePodLost") == ["it has no controller, so it would be lost with node n1"]


def test_figures_that_do_not_fit_a_narrow_terminal_move_into_the_text():
    flags = "--against", ROOT / "docs/examples/cluster.yaml", "--delete", "deploy/serve", "-n", "research"
    shown = on_terminal("what-if", *flags, columns=64, TERM="dumb")
    assert max(map(len, shown.splitlines())) <= 64 and "pods 2 -> 0, cpu 16 -> 0" in " ".join(shown.split())


@for_random_clusters(6)
def test_every_command_answers_for_any_cluster(rng):
    """An exception would be raised here. Some objects are unreadable, so the exit status may be 2."""
    with tempfile.TemporaryDirectory() as folder:
        old, new = (saved(Path(folder), *(random_object(rng) for _ in range(60)), *nodes(EAST)) for _ in range(2))
        assert "n1" in casualties(plugin("outage", "-f", old, "-o", "json"))
        needed = plugin("nodes-needed", "-f", old, "--like", "n1", "--include-queued", "-o", "json").json
        assert sum(needed["zones"].values()) == needed["nodes"] <= min(needed["pods"], needed["nodesIfSpread"])
        assert "items" in plugin("what-if", "--against", old, "--remove-node=n1", "--add-node=n1", "-o", "json").json
        assert plugin("diff", old, new, "-o", "markdown").out.startswith("### Footprint")
        assert plugin("report", "-f", old, "--group-by", "tier").out.endswith("</html>\n")
