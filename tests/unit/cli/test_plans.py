"""`make-room` and `shrink`, on small clusters whose answers can be worked out by hand."""

import subprocess
from itertools import combinations
from random import Random

import pytest

from tests.support import builders as b
from tests.support import devices as d
from tests.support import engine as s
from tests.support.generated import SCALE
from tests.support.plugin import plugin, saved

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}


def nodes(*names, cpu=8, **fields):
    return [s.stored(b.node(name, cpu=cpu, **fields)) for name in names]


def app(name, cpu, *on, annotations=None, **fields):
    owner, *pods = s.replicas(b.replica_set(name, replicas=len(on), requests={"cpu": cpu}, **fields), *on)
    for pod in pods:
        pod["metadata"]["annotations"] = annotations or {}
    return [owner, *pods]


def job(cpu, pods=1):
    return b.job("work", parallelism=pods, requests={"cpu": cpu})


@pytest.fixture
def ask(tmp_path):
    def run(*words, on):
        return plugin(*words, "-f", saved(tmp_path, *on))

    return run


@pytest.fixture
def room(ask):
    return lambda *objects: ask("make-room", "job/work", "-o", "json", on=objects).json


@pytest.fixture
def shrink(ask):
    return lambda *objects, words=(): ask("shrink", *words, "-o", "json", on=objects).json


def evicted(plan):
    return [pod["name"] for pod in plan["evict"]]


def staying(plan):
    return {item["node"]: item["message"] for item in plan["stay"]}


def test_room_is_made_with_one_large_pod_and_not_two_small_ones(room):
    plan = room(*nodes(*"abc"), *app("small", 2, "a", "a"), *app("large", 4, "b"), *app("other", 1, *"ccc"), job(8))
    assert (plan["cordon"], plan["evict"]) == (["b"], [{"namespace": "default", "name": "large-0", "node": "b"}])


def test_only_as_many_pods_move_as_the_job_needs(room):
    plan = room(*nodes("a", "b"), *app("web", 2, *"aaabb"), job(6))
    assert (plan["cordon"], len(plan["evict"])) == (["b"], 1)


def test_a_node_that_already_has_room_is_kept_free_for_the_job(room):
    plan = room(*nodes(*"abc"), *app("web", 2, *"bcc"), job(8, pods=2))
    assert (plan["cordon"], evicted(plan)) == (["a", "b"], ["web-0"])


def test_a_pod_that_repels_the_job_is_moved_though_there_is_room(room):
    wary = b.anti_affinity(b.pod_term(**{"job-name": "work"}))
    plan = room(*nodes("a"), *nodes("b", cpu=2), *app("big", 3, "a"), *app("wary", 1, "a", **wary), job(4))
    assert evicted(plan) == ["wary-0"]


@pytest.mark.parametrize(
    ("blocker", "why"),
    [
        ([s.running("web-0", requests={"cpu": 2})], "has no controller"),
        (app("web", 2, "a", annotations={"karpenter.sh/do-not-disrupt": "true"}), "karpenter.sh/do-not-disrupt"),
        (app("web", 2, "a", annotations={SAFE_TO_EVICT: "false"}), SAFE_TO_EVICT),
        (app("web", 2, "a", **SCRATCH), "local data in volume scratch"),
        (app("web", 2, "a", nodeSelector={b.HOSTNAME: "a"}), "may not come back"),
        (app("web", 2, "a", tolerations=[{"operator": "Exists"}]), "tolerates a cordon"),
        ([*app("web", 2, "a"), b.disruption_budget("web", {"app": "web"}, minAvailable=1)], "PodDisruptionBudget web"),
        ([*app("web", 2, "a"), b.limit_range(min={"memory": "1Gi"}, max={"memory": "1Gi", "cpu": 1})], "come back"),
        ([s.running("web-0", requests={"cpu": 2}, owner=s.foreign("thing"))], "may not outlast the loss of a pod"),
    ],
)
def test_what_must_not_be_moved(room, shrink, blocker, why):
    cluster = [*nodes("a"), *nodes("b", cpu=4), s.running("anchor", node="b"), *blocker]
    work = job(8) | {"metadata": {"name": "work", "namespace": "other"}}
    for plan in (room(*cluster, work), shrink(*cluster)):
        assert plan["cordon"] == plan["evict"] == []
        assert "pod default/web-0" in staying(plan)["a"] and why in staying(plan)["a"]


@pytest.mark.parametrize(
    "movable",
    [
        app("web", 2, "a", annotations={SAFE_TO_EVICT: "true"}, **SCRATCH),
        app("web", 2, "a", annotations={f"{SAFE_TO_EVICT}-local-volumes": "other,scratch"}, **SCRATCH),
        app("web", 2, "a", volumes=[{"name": "shm", "emptyDir": {"medium": "Memory"}}]),
        [*app("web", 1, "a", "b"), b.disruption_budget("web", {"app": "web"}, minAvailable=1)],
    ],
)
def test_what_may_be_moved(shrink, movable):
    plan = shrink(*nodes("a", "b"), s.running("anchor", node="b"), *movable)
    assert (plan["cordon"], evicted(plan)) == (["a"], ["web-0"])


def test_a_job_loses_no_more_pods_than_it_has_retries(shrink):
    work = b.job("batch", parallelism=2, requests={"cpu": 1}, spec={"backoffLimit": 1})
    pods = [s.running(f"batch-{node}", node=node, owner=work, requests={"cpu": 1}) for node in "ab"]
    plan = shrink(*nodes(*"abc"), s.running("anchor", node="c"), s.stored(work), *pods)
    assert len(plan["cordon"]) == 1 and "retries of Job batch" in staying(plan)["b"]


def test_no_plan_is_offered_if_a_waiting_pod_would_take_the_room(ask):
    rival = s.pending("rival", requests={"cpu": 8}, priority=100, preemptionPolicy="Never")
    result = ask("make-room", "job/work", on=[*nodes("a", "b"), *app("web", 2, "a", "b"), rival, job(8)])
    assert result.status == 1 and "No plan was found" in result.out and "Pod default/rival waits too" in result.out


def test_why_there_is_no_plan_or_no_need_of_one(ask):
    cluster = [*nodes("a", "b"), *app("web", 3, "a", "b")]
    results = [
        ask("make-room", "job/work", on=[*cluster, *more])
        for more in ([job(5)], [job(8, 2)], [job(9)], [job(8), b.quota(hard={"requests.cpu": 7})])
    ]
    assert [result.status for result in results] == [0, 1, 1, 1]
    words = ("No pod has to move", "needs 16 cpu and all nodes together have 10 free", "a pod needs 9", "quota")
    assert all(word in result.out.lower() or word in result.out for word, result in zip(words, results, strict=True))


def test_the_holders_of_gpus_are_named():
    result = plugin("make-room", "job/train", "-n", "research", "-f", "docs/examples/cluster.yaml", "-o", "json")
    assert result.json["holders"] == [{"namespace": "research", "kind": "Deployment", "name": "serve", "gpus": 6}]


def test_room_is_made_of_claimed_devices(room):
    cluster = [*nodes("a", "b"), d.device_class(), *(d.resource_slice(node, d.gpus(2)) for node in "ab")]
    cluster += [d.claim_template(name, d.request(d.option(count))) for name, count in (("one", 1), ("two", 2))]
    owner, *pods = app("serve", 1, "a", "b", **d.from_template("one"))
    for pod in pods:
        name, entry = pod["metadata"]["name"], pod["spec"]["resourceClaims"][0]["name"]
        claim = d.allocated(d.claim(name, d.request(d.option())), pod["spec"]["nodeName"], "gpu-0", pods=(name,))
        claim["metadata"]["annotations"] = {"resource.kubernetes.io/pod-claim-name": entry}
        cluster.append(s.stored(claim, owner=pod))
    plan = room(*cluster, owner, *pods, b.job("work", **d.from_template("two")))
    assert evicted(plan) == ["serve-0"] and [each["gpus"] for each in plan["holders"]] == [2]


def test_shrink_leaves_room_for_a_manifest(shrink):
    plan = shrink(*nodes(*"abc"), *app("web", 2, *"abc"), b.deployment("new", replicas=2, requests={"cpu": 3}))
    assert (len(plan["cordon"]), len(plan["evict"])) == (1, 1)


def test_printed_commands_keep_names_as_text(ask, tmp_path):
    name = "$(touch made)'; touch made #"
    result = ask("shrink", on=[*nodes("--all", "b"), s.running("anchor", node="b"), *app(name, 1, "--all")])
    script = "\n".join(line for line in result.out.partition("These stay")[0].splitlines() if line.startswith("  "))
    stub = 'sleep() { :; }; kubectl() { printf "%s\\n" "$@"; }\n'
    done = subprocess.run(["/bin/sh", "-c", stub + script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("cordon\n--\n--all\n") and f"/pods/{name}-0/eviction" in done.stdout
    assert not (tmp_path / "made").exists()


def test_shrink_reaches_its_bound_and_says_why_the_rest_stay(shrink):
    agent = s.replicas(b.daemon_set("agent", requests={"cpu": 1}), *"abcd")
    plan = shrink(*nodes(*"abcd"), *agent, *app("web", 2, *"aabbcd"))
    assert (plan["cordon"], plan["bound"], evicted(plan)) == (["c", "d"], 2, ["web-4", "web-5"])
    assert set(staying(plan).values()) == {"the nodes that stay would have too little cpu in all"}


def test_shrink_does_not_count_on_a_lucky_placement(shrink):
    """The pods would fill holes of 4 and 3 cpu exactly, but the scheduler puts the largest in the larger hole."""
    anchors = [s.running(f"anchor-{node}", node=node, requests={"cpu": cpu}) for node, cpu in (("b", 4), ("c", 5))]
    plan = shrink(*nodes(*"abc"), *anchors, *app("three", 3, "a"), *app("two", 2, "a", "a"))
    assert (plan["cordon"], plan["bound"]) == ([], 1) and "may not come back" in staying(plan)["a"]


def test_shrink_keeps_to_the_chosen_nodes_and_spares_marked_ones(shrink, ask):
    cluster = [*nodes("a", "b", labels={"pool": "old"}), *nodes("c", "d", labels={"pool": "new"}), *app("web", 1, "a")]
    cluster[1]["metadata"]["annotations"] = {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
    for choice in ("old", "pool=old", "a,b"):
        plan = shrink(*cluster, words=[choice])
        assert (plan["cordon"], list(staying(plan))) == (["a"], ["b"])
    assert ask("shrink", "older", on=cluster).status == 2


@pytest.mark.parametrize(("label", "left"), [(None, 2), (b.HOSTNAME, 3), (b.ZONE, 4)])
def test_shrink_keeps_enough_to_survive(shrink, label, left):
    cluster = [*nodes(*"abc", labels={b.ZONE: "east"}), *nodes(*"def", labels={b.ZONE: "west"})]
    plan = shrink(*cluster, *app("web", 2, *"abcdefad"), words=["--survive", label] if label else [])
    assert len(plan["stay"]) == left
    if label == b.ZONE:
        assert sum(node in "abc" for node in staying(plan)) == 2


def test_no_node_is_kept_for_a_pod_that_would_be_stranded_today(shrink):
    cluster = [*nodes(*"abcde"), *app("whole", 8, "a"), *app("web", 1, *"bcde")]
    plan = shrink(*cluster, words=["--survive", b.HOSTNAME])
    assert len(plan["cordon"]) == 2 and [each["name"] for each in plan["stranded"]] == ["whole"]


def always_lands(sizes, free):
    """Whether pods of these sizes, in this order, all find room whichever node each of them takes."""
    if not sizes:
        return True
    fitting = [node for node, room in free.items() if room >= sizes[0]]
    return bool(fitting) and all(always_lands(sizes[1:], free | {node: free[node] - sizes[0]}) for node in fitting)


@pytest.mark.parametrize("seed", range(12 * SCALE))
def test_plans_against_trying_every_subset_and_every_landing(room, shrink, seed):
    rng, free, pods = Random(seed), dict.fromkeys("abcd", 8), {}
    for node, cpu in ((rng.choice("abcd"), rng.randint(1, 4)) for _ in range(9)):
        if cpu <= free[node]:
            free[node], pods[f"p{len(pods)}-0"] = free[node] - cpu, (node, cpu)
    cluster = [*nodes(*free), *(obj for name, (node, cpu) in pods.items() for obj in app(name[:-2], cpu, node))]

    def holds(cordon, names):
        return always_lands(
            [pods[name][1] for name in names], {node: free[node] for node in free if node not in cordon}
        )

    def on(*chosen):
        return sorted((name for name in pods if pods[name][0] in chosen), key=lambda name: -pods[name][1])

    plan = shrink(*cluster)
    assert holds(plan["cordon"], evicted(plan)) and sorted(evicted(plan)) == sorted(on(*plan["cordon"]))
    assert not any(holds(more := [*plan["cordon"], node], on(*more)) for node in staying(plan))

    plan = room(*cluster, job(7))
    enough = [
        size
        for node in free
        for size in range(len(on(node)) + 1)
        for names in combinations(on(node), size)
        if free[node] + sum(pods[name][1] for name in names) >= 7 and holds([node], names)
    ]
    assert holds(plan["cordon"], evicted(plan))
    assert (None if "whyNone" in plan else len(plan["evict"])) == min(enough, default=None)
