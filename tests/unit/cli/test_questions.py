"""`explain`, `nodes`, `fit`, `what-if` and `resize` on files."""

import pytest

from footprint.sandbox.fake_kubelet import running_status
from tests.support import ROOT
from tests.support import builders as b
from tests.support.plugin import plugin, saved

EXAMPLES = ROOT / "examples"


def running(pod, node="a", owner=None):
    pod["metadata"]["uid"] = pod["metadata"]["name"]
    pod = pod | {"spec": pod["spec"] | {"nodeName": node}, "status": running_status(pod)}
    return b.owned_by(pod, owner) if owner else pod


def deployed(name, *nodes, **fields):
    """A stored StatefulSet, with a running pod on each of the nodes."""
    owner = b.stateful_set(name, replicas=len(nodes), **fields)
    owner["metadata"]["uid"] = name
    return [owner, *(running(b.pod(f"{name}-{index}", **fields), node, owner) for index, node in enumerate(nodes))]


def test_explain_shows_sources_sums_and_fixes():
    web = plugin("explain", "deploy/web", "-f", EXAMPLES).lines
    assert "proxy (sidecar) requests.cpu 0.15 as written" in web
    assert "app requests.cpu 0.5 LimitRange/defaults" in web
    assert "cpu none 0.75 0.15 proxy + 0.5 app + 0.1 overhead" in web
    api = plugin("explain", "deploy", "api", "-f", EXAMPLES).lines
    assert "GOMAXPROCS in api limits.cpu 16 node allocatable" in api
    assert api[-2].endswith("[DownwardNodeFallback]") and api[-1].startswith("Fix: ")


def test_explain_names_the_containers_that_set_the_total(tmp_path):
    inits = [b.sidecar("log", requests={"cpu": 1}), b.container("fetch", requests={"cpu": 4})]
    path = saved(tmp_path, b.job("a", requests={"cpu": 2}, initContainers=inits))
    assert "cpu none 5 1 log + 4 fetch" in plugin("explain", "-f", path).lines


def test_explain_sets_kueue_against_the_scheduler(tmp_path):
    path = saved(tmp_path, b.limit_range(defaultRequest={"cpu": "250m"}), b.job("a", limits={"cpu": 6}))
    lines = plugin("explain", "-f", path, "--kueue-defaulting", "limitrange-first").lines
    assert {"main requests.cpu 6 its limit", "the scheduler reserves 6 cpu", "Kueue charges 0.25 cpu"} <= set(lines)


def test_nodes_draws_bars():
    lines = plugin("nodes", "-f", EXAMPLES).lines
    assert "gpu-1 #......... 3% #......... 3% ####...... 5 free 62 cpu, 248Gi, 5 GPU" in lines


def test_a_group_adds_up_but_its_largest_pod_is_on_one_usable_node(tmp_path):
    pool = {"labels": {"pool": "gpu"}, "gpus": 8}
    nodes = [b.node("a", **pool), b.node("b", **pool), b.node("c", **pool, unschedulable=True), b.node("d")]
    pods = [running(b.pod(node, requests={b.GPU: count}), node) for node, count in (("a", 3), ("b", 6))]
    other, gpu = plugin("nodes", "-f", saved(tmp_path, *nodes, *pods), "--group-by", "pool", "-ojson").json["items"]
    assert (other["name"], gpu["nodes"], gpu["cordoned"]) == ("(none)", 3, 1)
    assert [gpu[part][b.GPU] for part in ("allocatable", "reserved", "free", "largestPod")] == ["24", "9", "7", "5"]


def fit(tmp_path, *objects, name="job/work"):
    return plugin("fit", name, "-f", saved(tmp_path, *objects), "-o", "json").json["items"][0]["podSets"][0]


def test_fit_says_why_each_group_of_nodes_takes_no_more(tmp_path):
    nodes = [b.node("a"), b.node("b", cpu=9), b.node("c", cpu=2), b.node("d", unschedulable=True), b.node("e")]
    answer = fit(tmp_path, *nodes, running(b.pod("big", requests={"cpu": 13}), "e"), b.job("work", requests={"cpu": 4}))
    assert (answer["more"], answer["limitedBy"]) == (6, "the nodes")
    assert [(group["examples"], group["room"], group["limitedBy"]) for group in answer["nodes"]] == [
        (["a", "b"], 6, "at most 16 cpu free on each"),
        (["e"], 0, "3 cpu free"),
        (["d"], 0, "cordoned"),
        (["c"], 0, "too small: 2 cpu allocatable"),
    ]


@pytest.mark.parametrize(
    ("context", "fields", "more", "limit"),
    [
        ([b.quota(hard={"requests.cpu": 5})], {}, 2, "ResourceQuota quota"),
        ([b.limit_range(max={"cpu": 1})], {}, 0, "admission: "),
        ([b.quota(hard={"limits.memory": "1Gi"})], {}, 0, "admission: "),
        ([], {"nodeName": "a"}, 8, "the nodes"),
    ],
)
def test_fit_names_its_limit(tmp_path, context, fields, more, limit):
    answer = fit(tmp_path, b.node("a"), b.node("b"), *context, b.job("work", requests={"cpu": 2}, **fields))
    assert answer["more"] == more and answer["limitedBy"].startswith(limit)


def test_fit_gives_a_bound_or_nothing_where_it_cannot_know(tmp_path):
    job = b.job("work", requests={"cpu": 2}, schedulerName="volcano")
    assert "Job default/work: at most 8 more pods fit" in plugin("fit", "-f", saved(tmp_path, b.node("a"), job)).lines
    alone = plugin("fit", "-f", saved(tmp_path, job))
    assert "is unknown" in alone.out and "--cluster" in alone.err


def test_fit_keeps_the_constraints_of_a_running_pod(tmp_path):
    pod = running(b.pod("work", requests={"cpu": 4}, nodeSelector={"kubernetes.io/hostname": "a"}))
    assert fit(tmp_path, b.node("a"), b.node("b"), pod, name="pod/work")["more"] == 3


def test_fit_gives_a_daemon_set_one_pod_a_node(tmp_path):
    assert fit(tmp_path, b.node("a"), b.node("b"), b.daemon_set("work"), name="ds/work")["more"] == 2


def what_if(tmp_path, present, *proposal, flags=()):
    files = ("-f", saved(tmp_path, *proposal)) if proposal else ()
    result = plugin("what-if", *files, "--against", saved(tmp_path, *present), "-o", "json", *flags)
    return result.status, {item["workloadRef"]["name"]: item for item in result.json["items"]}


def test_what_if_lists_only_what_changes(tmp_path):
    present = [b.job("bare"), b.job("sized", requests={"cpu": 1})]
    status, changes = what_if(tmp_path, present, b.limit_range(defaultRequest={"cpu": 2}))
    assert (status, list(changes)) == (0, ["bare"])
    assert (changes["bare"]["before"]["reserved"], changes["bare"]["after"]["reserved"]) == ({}, {"cpu": "2"})


def test_what_if_fails_only_for_what_is_new(tmp_path):
    present = [b.job("broken", requests={"cpu": 2}, limits={"cpu": 1}), b.job("large", limits={"memory": "2Gi"})]
    assert what_if(tmp_path, present, b.limit_range(defaultRequest={"memory": "1Gi"}))[0] == 0
    assert what_if(tmp_path, present, b.limit_range(max={"memory": "1Gi"}))[0] == 1
    assert (
        what_if(tmp_path, present, b.limit_range(max={"memory": "1Gi"}), flags=["--ignore=LimitRangeViolation"])[0] == 0
    )


@pytest.mark.parametrize(
    ("proposal", "verdict"),
    [
        (b.limit_range(default={"cpu": 1}), "Rejected"),
        (b.quota(hard={"requests.cpu": 3}), "OverQuota"),
        (b.quota(hard={"limits.cpu": 100}), "Rejected"),
        (b.limit_range(defaultRequest={"memory": "100Gi"}), "NoNodeFits"),
    ],
)
def test_what_if_finds_what_runs_today_and_could_not_restart(tmp_path, proposal, verdict):
    status, changes = what_if(tmp_path, [b.node("a"), *deployed("db", "a", "a", requests={"cpu": 2})], proposal)
    assert (status, changes["db"]["livePods"], changes["db"]["atRestart"]["verdict"]) == (1, 2, verdict)


def test_the_pods_of_a_removed_node_compete_for_what_is_left(tmp_path):
    size = {"requests": {"cpu": 6}}
    nodes = [b.node("a", labels={"pool": "old"}), b.node("b", cpu=8)]
    present = [*nodes, *deployed("first", "a", **size), *deployed("second", "a", **size), running(b.pod("bare"))]
    _, changes = what_if(tmp_path, present, flags=["--remove-node", "pool=old"])
    assert {name: change.get("after", {}).get("verdict") for name, change in changes.items()} == {
        "bare": None,
        "first": "Unknown",
        "second": "Unknown",
    }
    assert {"NoRoomTogether", "PlacementOrderMatters"} <= {each["reason"] for each in changes["first"]["newFindings"]}


def test_a_proposed_workload_is_judged_by_its_new_pods(tmp_path):
    present = [b.node("a"), *deployed("db", "a", "a", requests={"cpu": 6})]
    assert what_if(tmp_path, present, b.stateful_set("db", replicas=2, requests={"cpu": 6})) == (0, {})
    for cpu, verdict in ((8, "Ok"), (9, "NoRoom")):
        _, changes = what_if(tmp_path, present, b.stateful_set("db", replicas=2, requests={"cpu": cpu}))
        assert changes["db"]["after"]["verdict"] == verdict


def test_what_if_does_not_warn_of_an_improvement(tmp_path):
    present = [b.node("a"), b.quota(hard={"requests.cpu": 1}), *deployed("db", "a", "a", "a", requests={"cpu": 1})]
    assert what_if(tmp_path, present, b.quota(hard={"requests.cpu": 2})) == (0, {})


def test_a_node_with_no_status_amends_the_live_one(tmp_path):
    present = [b.node("a", labels={"zone": "east"}), b.job("work", nodeSelector={"zone": "east"})]
    assert what_if(tmp_path, present, b.manifest("v1", "Node", "a", labels={"pool": "new"})) == (0, {})
    _, changes = what_if(tmp_path, present, b.manifest("v1", "Node", "a", spec={"unschedulable": True}))
    assert "cordoned" in changes["work"]["after"]["message"]
    typo = plugin(
        "what-if", "-f", saved(tmp_path, b.manifest("v1", "Node", "b")), "--against", saved(tmp_path, *present)
    )
    assert typo.status == 2 and "no node is known as b" in typo.err


def test_a_stateful_set_gives_up_its_highest_ordinal(tmp_path):
    size = {"requests": {"cpu": 16}}
    owner, first, second = deployed("db", "a", "b", **size)
    first["metadata"]["creationTimestamp"] = "2026-02-01T00:00:00Z"
    jobs = [b.job(f"on-{node}", nodeSelector={"kubernetes.io/hostname": node}, **size) for node in "ab"]
    present = [b.node("a"), b.node("b"), owner, first, second]
    _, changes = what_if(tmp_path, present, b.stateful_set("db", **size), *jobs)
    assert [changes[f"on-{node}"]["after"]["verdict"] for node in "ab"] == ["NoRoom", "Ok"]


def resized(tmp_path, *flags, **fields):
    pod = running(b.pod("app", b.container(requests={"cpu": 1, "memory": "1Gi"}, **fields)))
    path = saved(tmp_path, b.node("a", cpu=4), pod, running(b.pod("neighbour", requests={"cpu": 2})))
    return plugin("resize", "app", "-f", path, "-o", "json", *flags)


@pytest.mark.parametrize(
    ("flags", "status", "outcome", "reason"),
    [
        ("--requests cpu=2", 0, "Done", "has room"),
        ("--requests cpu=3", 0, "Deferred", "has 2 beside its other pods"),
        ("--requests cpu=20", 1, "Infeasible", "has 4 allocatable"),
        ("--limits cpu=1,memory=1Gi", 1, "Refused", "from Burstable to Guaranteed"),
        ("--requests cpu=2 --kube-version 1.32", 1, "Refused", "off by default"),
    ],
)
def test_resize_outcomes(tmp_path, flags, status, outcome, reason):
    result = resized(tmp_path, *flags.split())
    assert (result.status, result.json["outcome"]) == (status, outcome)
    assert reason in result.json["reasons"][0]


def test_resize_says_what_restarts_and_what_goes_stale(tmp_path):
    fields = {
        "resizePolicy": [{"resourceName": "memory", "restartPolicy": "RestartContainer"}],
        "env": [b.downward_env("THREADS", "requests.cpu")],
    }
    in_place, restarted = (
        resized(tmp_path, "--requests", edit, **fields).json for edit in ("cpu=2", "cpu=2,memory=2Gi")
    )
    assert in_place["restarts"] == [] and "THREADS" in in_place["notes"][0]
    assert (restarted["restarts"], restarted["notes"]) == (["main"], [])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "say what to change"),
        ("--limits memory=1GB", "1Gi"),
        ("--limits cpu", "cpu=500m"),
        ("-c x --limits cpu=2", "main"),
    ],
)
def test_resize_mistakes(tmp_path, flags, message):
    result = resized(tmp_path, *flags.split())
    assert result.status == 2 and message in result.err
