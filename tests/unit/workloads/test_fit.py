import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
TAINT = {"key": "team", "value": "ml", "effect": "NoSchedule"}
UNMODELLED = {
    "without a claim": {"volumes": [{"name": "data", "gcePersistentDisk": {"pdName": "data"}}]},
    "scheduler volcano": {"schedulerName": "volcano"},
}


def placeable(*objects, **options):
    return [item.get("placeable") for item in s.status(*objects, **options)["podSets"]]


@pytest.mark.parametrize(("constraint", "fields"), UNMODELLED.items())
def test_an_unmodelled_constraint_never_fits_but_may_not_fit(constraint, fields):
    node, work = b.node("a", cpu=4), b.job("work", requests={"cpu": 1}, **fields)
    for pods in ([], [s.pending("work-1", owner=work, requests={"cpu": 1}, **fields)]):
        status = s.status(node, work, *pods)
        assert (status["verdict"], status["podSets"][0].get("placeable")) == ("Unknown", None)
        assert s.conditions(status)["Schedulable"] == "Unknown"
        assert_finding(status, "UnmodelledConstraint", constraint)
    placed = s.running("work-1", owner=work, requests={"cpu": 1}, **fields)
    assert (s.status(node, work, placed)["verdict"], placeable(node, work, placed)) == ("Ok", [1])
    assert s.status(node, b.job("work", requests={"cpu": 5}, **fields))["verdict"] == "NoNodeFits"


def test_soft_constraints_are_nothing():
    soft = {"topologySpreadConstraints": [{"whenUnsatisfiable": "ScheduleAnyway"}], "volumes": [{"emptyDir": {}}]}
    assert placeable(b.node("a"), b.job("work", **soft)) == [1]


def test_with_no_node_known_fit_is_not_claimed():
    status = s.status(b.job("work"))
    assert (status["verdict"], s.conditions(status)["Schedulable"]) == ("Ok", "Unknown")
    assert "placeable" not in status["podSets"][0]


def test_a_host_port_takes_a_node():
    def listening(**port):
        return b.container(ports=[{"containerPort": 80, "hostPort": 80} | port])

    nodes, work = [b.node(name) for name in "abc"], b.deployment("work", listening(), replicas=3)
    message = "room for 2 of 3 pods: host port 80 allows one pod a node, and is in use on every node that has room"
    assert s.outcome(s.status(*nodes, s.running("other", listening(hostIP="10.0.0.1")), work)) == ("NoRoom", message)
    assert placeable(*nodes, s.running("other", listening(protocol="UDP")), work) == [3]


@pytest.mark.parametrize(("version", "expected"), [("1.33", [[2], [2], [1], [1]]), ("1.34", [[1], [0], [0], [0]])])
def test_a_sidecars_host_port_counts_since_1_34(version, expected):
    ports = [{"containerPort": 80, "hostPort": 80}]
    sidecar, main = {"initContainers": [b.sidecar(ports=ports)]}, b.container(ports=ports)
    pairs = (
        [b.job("work", parallelism=2, **sidecar)],
        [b.job("work", parallelism=2, **sidecar), s.running("other", main)],
        [b.job("work", main), s.running("other", **sidecar)],
        [s.pending("work", **sidecar), s.running("other", main)],
    )
    assert [placeable(b.node("a"), *objects, kube_version=version) for objects in pairs] == expected


def test_pod_sets_share_the_room():
    half = b.job("half", parallelism=2, requests={"cpu": 2})
    objects = b.node("a", cpu=6), s.job_set("work", first=half, second=half)
    assert placeable(*objects) == [2, 1]
    message = "second: room for 1 of 2 pods: the workload's other pods need the same room"
    assert s.outcome(s.status(*objects)) == ("NoRoom", message)


def test_a_pod_set_with_a_choice_may_take_the_room_of_one_with_none():
    work = s.job_set("work", head=b.job("x", requests={"cpu": 4}), gpu=b.job("x", limits={"cpu": 4, b.GPU: 1}))
    status = s.status(b.node("a", cpu=4, gpus=1), b.node("b", cpu=4), work)
    assert (status["verdict"], [item.get("placeable") for item in status["podSets"]]) == ("Unknown", [None, None])
    assert_finding(status, "PlacementOrderMatters", "all 2 pods fit", "1 in an unlucky one")
    assert placeable(b.node("a", cpu=8, gpus=1), b.node("b", cpu=4), work) == [1, 1]


def broken_gpus():
    node = b.node("a", gpus=8)
    node["status"]["allocatable"][b.GPU] = "6"
    return node


@pytest.mark.parametrize(
    ("nodes", "fields", "message"),
    [
        ([b.node("a", cpu=4)], {"requests": {"cpu": 6}}, "a pod needs 6 cpu; the largest node has 4"),
        (
            [broken_gpus()],
            {"limits": {b.GPU: 8}},
            f"a pod needs 8 {b.GPU}; the largest node has 6; 2 more present but not allocatable",
        ),
        (
            [b.node("a", cpu=4), b.node("b", taints=[TAINT])],
            {"requests": {"cpu": 6}},
            "a pod needs 6 cpu; the largest node that accepts it has 4; "
            "those large enough refuse it: taint team=ml:NoSchedule",
        ),
        (
            [b.node("a", cpu=8, memory="1Gi"), b.node("b", cpu=1)],
            {"requests": {"cpu": 2, "memory": "2Gi"}},
            "no node has all of cpu 2, memory 2Gi",
        ),
        (
            [b.node("a", unschedulable=True, labels={"zone": "x"}), b.node("b"), b.node("c")],
            {"nodeSelector": {"zone": "x"}},
            "no node accepts the pod: cordoned, no label zone=x",
        ),
        (
            [b.node("a")],
            {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{}]}}}},
            "no node accepts the pod: node affinity not met",
        ),
        ([b.node("a")], {"nodeName": "b"}, "node b was not found"),
    ],
)
def test_why_no_node_could_ever_take_it(nodes, fields, message):
    assert s.outcome(s.status(*nodes, b.job("work", **fields))) == ("NoNodeFits", message)


@pytest.mark.parametrize(
    ("busy", "count", "wants", "message"),
    [
        ({"cpu": "14500m"}, 1, {"cpu": 2}, "at most 1.5 cpu free on one node; a pod needs 2"),
        ({"cpu": "2370m"}, 1, {"cpu": 15}, "at most 14 cpu free on one node; a pod needs 15"),
        ({"cpu": "2370m"}, 1, {"cpu": 14}, "at most 13.7 cpu free on one node; a pod needs 14"),
        ({"memory": "60G"}, 1, {"memory": "9Gi"}, "at most 8400Mi memory free on one node; a pod needs 9Gi"),
        ({"cpu": 16}, 1, {"cpu": 1}, "at most 0 cpu free on one node; a pod needs 1"),
        ({"cpu": 10}, 3, {"cpu": 4}, "room for 1 of 3 pods: each needs 4 cpu"),
        ({}, 200, {}, "room for 109 of 200 pods: the nodes have no more pod slots"),
    ],
)
def test_why_there_is_no_room_now(busy, count, wants, message):
    objects = b.node("a"), s.running("busy", requests=busy), b.job("work", parallelism=count, requests=wants)
    assert s.outcome(s.status(*objects)) == ("NoRoom", message)


def test_resources_that_are_free_on_different_nodes():
    busy = s.running("x", requests={"cpu": 15}), s.running("y", requests={"memory": "63Gi"}, node="b")
    work = b.job("work", parallelism=20, requests={"cpu": 2, "memory": "2Gi"})
    message = "no node has 2 cpu and 2Gi memory free together"
    assert s.outcome(s.status(b.node("a"), b.node("b"), *busy, work)) == ("NoRoom", message)


def test_finished_pods_hold_nothing_and_terminating_ones_do():
    node, busy, work = b.node("a", cpu=2), s.running("busy", requests={"cpu": 2}), b.job("work", requests={"cpu": 1})
    assert placeable(node, busy | {"status": {"phase": "Failed"}}, work) == [1]
    assert placeable(node, s.stored(busy, deletionTimestamp=s.STARTED), work) == [0]


def test_a_runtime_class_brings_its_selector_tolerations_and_overhead():
    scheduling = {"nodeSelector": {"vm": "yes"}, "tolerations": [TAINT]}
    kata = b.runtime_class("kata", overhead={"cpu": 1}, scheduling=scheduling)
    nodes = b.node("a"), b.node("b", cpu=4, labels={"vm": "yes"}, taints=[TAINT])
    assert placeable(kata, *nodes, b.job("work", parallelism=9, requests={"cpu": 1}, runtimeClassName="kata")) == [2]


def test_settings_for_what_the_api_cannot_show():
    node = b.node("a", gpus=1, taints=[{"key": b.GPU, "value": "present", "effect": "NoSchedule"}])
    work = b.job("work", limits={b.GPU: 1, "example.com/licence": 1})
    settings = {"ignoredResources": ["example.com/licence"], "extendedResourceToleration": True}
    for keys, expected in ((list(settings)[:1], 0), (list(settings)[1:], 0), (list(settings), 1)):
        config = {"apiVersion": "kube-footprint.io/v1alpha1", "kind": "Config"} | {key: settings[key] for key in keys}
        pod_set = s.pod_set(node, work, config=config)
        assert (pod_set["placeable"], pod_set["reserved"]["example.com/licence"]) == (expected, "1")


def test_a_deferred_resize_blocks_the_scheduler_and_not_the_kubelet():
    growing = s.resized(s.running("growing", requests={"cpu": 1}), {"requests": {"cpu": 4}}, "Deferred")
    context = b.node("a", cpu=4), growing
    assert placeable(*context, b.pod("work", requests={"cpu": 2})) == [0]
    assert placeable(*context, b.pod("work", requests={"cpu": 2}, nodeName="a")) == [1]


def test_a_daemon_set_counts_its_nodes_and_names_the_one_that_is_full():
    nodes = b.node("a", cpu=2), b.node("b", unschedulable=True), b.node("c", taints=[TAINT])
    status = s.status(*nodes, s.running("busy", requests={"cpu": 2}), b.daemon_set("work", requests={"cpu": 1}))
    assert (status["count"], status["podSets"][0]["placeable"]) == (2, 1)
    assert s.outcome(status) == ("NoRoom", "node a has 0 cpu free; a pod needs 1")
    assert_finding(s.status(b.daemon_set("work")), "IncompleteData", "no Node is known")


def test_running_pods_do_not_vouch_for_a_template_that_differs():
    node, old = b.node("a", cpu=4), b.deployment("work", requests={"cpu": 1})
    pod = s.running("work-1", owner=old, requests={"cpu": 1})
    grown = s.stored(b.deployment("work", requests={"cpu": 6}))
    moved = b.deployment("work", requests={"cpu": 1}, nodeSelector={"zone": "x"})
    assert [s.status(node, pod, work)["verdict"] for work in (old, grown, moved)] == ["Ok", "NoNodeFits", "NoNodeFits"]
    assert s.status(b.node("a", unschedulable=True), pod, s.stored(old))["verdict"] == "Ok"


def test_devices_that_are_not_allocatable_are_flagged_on_the_node():
    assert_finding(s.node_status(broken_gpus()), "DevicesNotAllocatable", f"2 of 8 {b.GPU}")
