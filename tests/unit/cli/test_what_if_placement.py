"""`what-if` places pods by the same rules as every report."""

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.plugin import plugin, saved

THREE = {"requests": {"cpu": 3}}


def after(folder, present, *proposal, flags=()):
    """The outcome of each workload that changes, by its name. None for one that is gone."""
    files = ("-f", saved(folder, *proposal)) if proposal else ()
    result = plugin("what-if", *files, "--against", saved(folder, *present), "-o", "json", *flags)
    return {item["workloadRef"]["name"]: item.get("after") for item in result.json["items"]}


def verdicts(*args, **options):
    return {name: outcome and outcome["verdict"] for name, outcome in after(*args, **options).items()}


@pytest.mark.parametrize("order", [1, -1])
def test_twelve_cpus_are_not_accepted_on_eight(tmp_path, order):
    small, large = b.job("x", parallelism=2, requests={"cpu": 1}), b.job("x", requests={"cpu": 4})
    proposal = [s.job_set("set", small=small, large=large), b.pod("one", **THREE), b.pod("two", **THREE)]
    found = verdicts(tmp_path, [b.node("a", cpu=4), b.node("b", cpu=4)], *proposal[::order])
    assert found["set"] != "Ok" and len(found) == 3


def test_pods_that_wait_already_go_before_a_new_workload_unless_it_outranks_them(tmp_path):
    present = [b.node("a", cpu=4), s.pending("waiting", priority=0, **THREE), b.priority_class("high")]
    assert verdicts(tmp_path, present, b.job("new", **THREE)) == {"new": "NoRoom"}
    assert verdicts(tmp_path, present, b.job("new", priorityClassName="high", **THREE))["new"] == "Ok"


def test_a_workload_that_is_preempted_looks_for_room_in_its_turn(tmp_path):
    present = [b.node("a", cpu=4), b.priority_class("high"), *s.replicas(b.stateful_set("db", **THREE), "a")]
    assert verdicts(tmp_path, present, b.job("new", priorityClassName="high", **THREE)) == {"db": "NoRoom", "new": "Ok"}


def test_a_drained_job_that_kueue_had_admitted_takes_its_room(tmp_path):
    job = s.stored(b.job("admitted", **THREE), labels={"kueue.x-k8s.io/queue-name": "team"})
    admitted = [job, s.running("pod", owner=job, **THREE), s.kueue_workload(job, 1, {"cpu": "3"})]
    later = s.stored(b.job("later", **THREE))
    present = [b.node("a", cpu=8), b.node("b", cpu=4), *admitted, later, s.running("other", owner=later, **THREE)]
    assert verdicts(tmp_path, present, flags=["--remove-node", "a"]) == {"admitted": "Unknown", "later": "Unknown"}


@pytest.mark.parametrize(("pool", "verdict"), [("gpu", "Ok"), ("cpu", "NoNodeFits")])
def test_the_pod_of_an_unknown_owner_keeps_its_selector(tmp_path, pool, verdict):
    pod = s.running("pod", owner=s.foreign("fleet"), nodeSelector={"pool": "gpu"})
    present = [b.node("a", labels={"pool": "gpu"}), b.node("b", labels={"pool": pool}), pod]
    assert verdicts(tmp_path, present, flags=["--remove-node", "a"]).get("fleet", "Ok") == verdict


@pytest.mark.parametrize(
    ("toleration", "stays"),
    [({"key": "other"}, False), ({"key": "repair", "tolerationSeconds": 60}, False), ({"key": "repair"}, True)],
)
def test_a_no_execute_taint_evicts_the_pods_that_do_not_tolerate_it_for_good(tmp_path, toleration, stays):
    present = [b.node("a"), s.running("bare", tolerations=[{"operator": "Exists"} | toleration])]
    tainted = b.manifest("v1", "Node", "a", spec={"taints": [{"key": "repair", "effect": "NoExecute"}]})
    assert verdicts(tmp_path, present, tainted) == ({} if stays else {"bare": None})


def test_a_drain_minds_anti_affinity_and_volumes(tmp_path):
    apart = b.stateful_set("apart", replicas=2, **b.anti_affinity(b.pod_term(app="apart")))
    tied = b.stateful_set("tied", spec={"volumeClaimTemplates": [b.claim("data")]})
    claim = s.bound_claim("data-tied-0", on={b.HOSTNAME: "a"})
    present = [b.node("a"), b.node("b"), *s.replicas(apart, "a", "b"), *s.replicas(tied, "a"), *claim]
    found = after(tmp_path, present, flags=["--remove-node", "a"])
    assert "anti-affinity" in found["apart"]["message"] and "claim data-tied-0" in found["tied"]["message"]


def test_a_failure_that_the_cluster_records_goes_with_its_cause(tmp_path):
    pod = s.pending("waiting", **THREE)
    pod["status"]["conditions"] = [{"type": "PodScheduled", "status": "False", "message": "Insufficient cpu"}]
    assert verdicts(tmp_path, [b.node("a", cpu=2), pod], b.node("b")) == {"waiting": "Ok"}
    assert verdicts(tmp_path, [b.node("a"), pod], b.node("b")) == {}  # we never knew why, so it stays Unknown


def test_a_proposed_image_starts_a_rollout_that_the_nodes_stall(tmp_path):
    def web(image):
        return b.deployment("web", b.container(**THREE) | {"image": image})

    found = after(tmp_path, [b.node("a", cpu=4), *s.replicas(web("old"), "a")], web("new"))
    assert found["web"]["message"] == "its rolling update stalls: no node has 3 cpu free"


def test_explain_shows_what_rules_out_each_group_of_nodes(tmp_path):
    nodes = [b.node("a"), b.node("b", unschedulable=True), b.node("c", cpu=1)]
    work = b.stateful_set("db", replicas=2, **THREE, **b.anti_affinity(b.pod_term(app="db")))
    lines = plugin("explain", "-f", saved(tmp_path, *nodes, work)).lines
    assert {"1 1 anti-affinity: one pod a node a", "1 0 cordoned b", "1 0 too small: 1 cpu allocatable c"} <= set(lines)


def test_an_autoscaler_grows_only_after_the_whole_release_is_in(tmp_path):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    hpa = b.manifest(
        "autoscaling/v2", "HorizontalPodAutoscaler", "web", spec={"scaleTargetRef": target, "maxReplicas": 9}
    )
    release = saved(tmp_path, hpa, b.deployment("web", requests={"cpu": 1}), b.stateful_set("db", **THREE))
    for present in ([b.node("a", cpu=8)], [b.node("a"), s.counted(b.quota(hard={"cpu": 8}), {"cpu": "0"})]):
        assert "out at 5" in plugin("what-if", "-f", release, "--against", saved(tmp_path, *present), "-o", "json").out


def test_a_pod_that_goes_frees_only_its_own_share_of_the_quota(tmp_path):
    quota = s.counted(b.quota(hard={"cpu": 6, "requests.memory": "1Gi"}), {"cpu": "6", "requests.memory": "1Gi"})
    size = {"requests": {"cpu": 3, "memory": 0}}
    present = [b.node("a"), b.node("b"), quota, *s.replicas(b.stateful_set("db", replicas=2, **size), "a", "b")]
    shrunk = b.stateful_set("db", replicas=1, **size)
    for requests, verdict in (
        ({"cpu": 3}, "Ok"),
        ({"cpu": 4}, "OverQuota"),
        ({"cpu": 1, "memory": "1Mi"}, "OverQuota"),
    ):
        assert verdicts(tmp_path, present, shrunk, b.job("new", requests={"memory": 0} | requests))["new"] == verdict


@pytest.mark.parametrize(("policy", "verdict"), [("OrderedReady", "NoNodeFits"), ("Parallel", "Ok")])
def test_a_stateful_set_in_order_does_not_replace_its_stuck_pod(tmp_path, policy, verdict):
    huge, small = (b.stateful_set("db", requests={"cpu": cpu}, spec={"podManagementPolicy": policy}) for cpu in (40, 1))
    present = [b.node("a"), s.stored(huge), s.pending("db-0", owner=huge, labels={"app": "db"}, requests={"cpu": 40})]
    assert verdicts(tmp_path, present, small) == {"db": verdict}
    applied = s.statuses(*present, s.stored(small))["statefulset-db"]
    assert ("until it runs or you delete it" in s.findings(applied).get("RolloutBlocked", "")) == (verdict != "Ok")


@pytest.mark.parametrize(("size", "is_refused"), [("1Gi", False), ("2Gi", True)])
def test_a_change_to_claim_templates_is_refused(tmp_path, size, is_refused):
    old, new = (
        b.stateful_set("db", spec={"volumeClaimTemplates": [b.claim("d", size=each)]}) for each in ("1Gi", size)
    )
    result = plugin("what-if", "-f", saved(tmp_path, new), "--against", saved(tmp_path, s.stored(old)))
    assert ("volumeClaimTemplates cannot be changed" in result.out) == is_refused
