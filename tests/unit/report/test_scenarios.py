"""Problems that people have reported, each followed by others of its kind."""

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding

CPUS = [b.downward_env("GOMAXPROCS", "limits.cpu")]


def test_a_limit_beats_a_default_request_but_not_in_an_older_kueue():
    objects = b.limit_range(defaultRequest={"cpu": "250m"}), b.job("work", limits={"cpu": 6})
    status = s.status(*objects)
    assert (status["reserved"], status["requests"], status["findings"]) == ({"cpu": "6"}, {"cpu": "6"}, [])
    status = s.status(*objects, kueue_defaulting="limitrange-first")
    assert (status["reserved"], status["requests"]) == ({"cpu": "6"}, {"cpu": "250m"})
    assert_finding(status, "KueueMismatch", "0.25 cpu", "reserves 6", "LimitRange defaults", "container main")


def test_kueue_charges_a_pod_level_limit():
    job = b.job("work", requests={"cpu": 2}, resources={"limits": {"cpu": "8"}})
    assert s.status(job)["findings"] == []  # there is no Kueue
    status = s.status(job, b.manifest("kueue.x-k8s.io/v1beta2", "ClusterQueue", "all", spec={}))
    assert (status["reserved"], status["requests"], status["verdict"]) == ({"cpu": "2"}, {"cpu": "8"}, "Ok")
    assert_finding(status, "KueueMismatch", "8 cpu", "reserves 2", "pod-level limit")


@pytest.mark.parametrize(("make", "charged"), [(b.pod, "2"), (b.deployment, "2"), (b.stateful_set, "8")])
def test_kueue_agrees_where_it_charges_admitted_pods(make, charged):
    status = s.status(make("work", requests={"cpu": 2}, resources={"limits": {"cpu": "8"}}), kueue_version="0.20.0")
    assert status["requests"] == {"cpu": charged}
    assert ("KueueMismatch" in s.findings(status)) == (charged != "2")


def test_a_default_limit_below_the_request():
    status = s.status(
        b.limit_range("small", default={"memory": "1Gi"}), b.deployment("work", requests={"memory": "3Gi"})
    )
    assert (status["verdict"], status["reserved"]) == ("Rejected", {"memory": "3Gi"})
    assert status["podSets"][0]["admitted"] is False
    assert_finding(status, "InvalidResources", "container main", "3Gi", "1Gi", "LimitRange small")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"requests": {b.GPU: 1}}, "needs an equal limit"),
        ({"requests": {b.GPU: 1}, "limits": {b.GPU: 2}}, "must equal its limit 2"),
        ({"limits": {b.GPU: "0.5"}}, "0.5 is not a whole number"),
        ({"limits": {"gpu": 1}}, "gpu is not a resource"),
        ({"limits": {"hugepages-2Mi": "4Mi"}}, "need a cpu or memory"),
        ({"requests": {"cpu": "-100u"}}, "-0.001 is negative"),
        ({"requests": {"cpu": 2}, "resources": {"requests": {"cpu": "1"}}}, "below the containers' 2"),
        ({"limits": {"cpu": 2}, "resources": {"limits": {"cpu": "1"}, "requests": {"cpu": "1"}}}, "below the"),
        ({"initContainers": [b.container("main")]}, "2 containers are named main"),
        ({"initContainers": [b.container("a", ports=[{"hostPort": 80}] * 2)]}, "host port 80/TCP is used twice"),
    ],
)
def test_other_invalid_resources(fields, words):
    status = s.status(b.job("work", **fields))
    assert status["verdict"] == "Rejected"
    assert_finding(status, "InvalidResources", words)


def test_a_max_becomes_every_empty_containers_request():
    objects = b.limit_range("cap", max={"cpu": 16}), b.job("work", b.container("one"), b.container("two"))
    status = s.status(*objects)
    assert (status["verdict"], status["reserved"]) == ("Ok", {"cpu": "32"})
    assert_finding(status, "DefaultFromMax", "16 cpu", "LimitRange cap", "one, two")
    assert_finding(s.namespace_status(*objects), "DefaultFromMax", "16", "LimitRange cap")
    assert s.status(objects[0], b.job("work", requests={"cpu": 1}))["findings"] == []


def test_conflicting_defaults_give_the_larger_and_name_both():
    ranges = [b.limit_range(name, default={"cpu": cpu}) for name, cpu in (("one", 1), ("two", 2))]
    for order in (ranges, ranges[::-1]):
        status = s.status(*order, b.job("work"))
        assert (status["verdict"], status["reserved"]) == ("Ok", {"cpu": "2"})
        assert_finding(status, "AmbiguousDefaults", "1 (LimitRange one)", "2 (LimitRange two)")
    assert s.status(*ranges, b.job("work", limits={"cpu": 1}))["findings"] == []
    assert_finding(s.namespace_status(*ranges), "AmbiguousDefaults", "one", "two")

    by_chance = s.status(*ranges, b.job("work", requests={"cpu": "1500m"}))
    assert (by_chance["verdict"], by_chance["podSets"][0].get("admitted")) == ("Unknown", None)
    assert "will reject some pods" in by_chance["message"]


def test_a_ratio_is_broken_by_a_limit_that_the_user_never_wrote():
    ratio = b.limit_range("tight", default={"cpu": 1}, maxLimitRequestRatio={"cpu": 2})
    status = s.status(ratio, b.job("work", requests={"cpu": "100m"}))
    assert (status["verdict"], status["reserved"], status["limits"]) == ("Rejected", {"cpu": "100m"}, {"cpu": "1"})
    assert_finding(status, "LimitRangeViolation", "container main", "limit 1 (from LimitRange tight)", "0.1", "of 2")


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ({"min": {"cpu": 3}}, "container main: cpu request 2 (from the limit) is below the minimum of 3"),
        ({"max": {"cpu": 1}}, "container main: cpu limit 2 is above the maximum of 1"),
        ({"type": "Pod", "max": {"cpu": 1}}, "pod: cpu limit 2 is above the maximum of 1"),
        ({"type": "Pod", "max": {"memory": "1Gi"}}, "pod: no memory limit"),
    ],
)
def test_other_bounds(item, words):
    status = s.status(b.limit_range("rule", **item), b.job("work", limits={"cpu": 2}))
    assert_finding(status, "LimitRangeViolation", words, "LimitRange rule")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"runtimeClassName": "kata", "overhead": {"cpu": "10m"}}, ("0.01", "RuntimeClass kata", "0.4")),
        ({"runtimeClassName": "absent"}, ("RuntimeClass absent was not found",)),
        ({"overhead": {"cpu": "10m"}}, ("no RuntimeClass",)),
        ({"runtimeClassName": "kata", "nodeSelector": {"vm": "no"}}, ("vm=no", "RuntimeClass kata")),
    ],
)
def test_a_template_that_contradicts_its_runtime_class(fields, words):
    kata = b.runtime_class("kata", overhead={"cpu": "400m"}, scheduling={"nodeSelector": {"vm": "yes"}})
    status = s.status(s.stored(kata), b.job("work", **fields))
    assert status["verdict"] == "Rejected"
    assert_finding(status, "RuntimeClassMismatch", *words)


def test_an_empty_overhead_is_refused_on_a_pod_and_lost_from_a_template():
    assert [s.status(make("work", overhead={}))["verdict"] for make in (b.pod, b.job)] == ["Rejected", "Ok"]


def test_running_pods_keep_the_overhead_that_they_were_given():
    fields = {"requests": {"cpu": 1}, "runtimeClassName": "kata"}
    work = b.deployment("work", **fields)
    old = s.running("work-1", owner=work, overhead={"cpu": "400m"}, **fields)
    status = s.status(b.runtime_class("kata", overhead={"cpu": "900m"}), work, old)
    assert (status["live"]["reserved"], status["reserved"]) == ({"cpu": "1400m"}, {"cpu": "1900m"})
    assert_finding(status, "TemplateDrift", "RuntimeClass kata", "0.4", "0.9")


@pytest.mark.parametrize(("main", "live"), [("1", "1300m"), ("2", "2300m")])
def test_an_injected_container_is_named_whatever_else_differs(main, live):
    work = b.deployment("work", requests={"cpu": 1})
    containers = b.container(requests={"cpu": main}), b.container("proxy", requests={"cpu": "300m"})
    status = s.status(work, s.running("work-1", *containers, owner=work))
    assert (status["reserved"], status["live"]["reserved"]) == ({"cpu": "1"}, {"cpu": live})
    assert_finding(status, "TemplateDrift", "container proxy", "0.3")


def test_an_init_container_sets_the_total_for_life():
    inits = [b.sidecar(requests={"cpu": 1}), b.container("load", requests={"cpu": 4})]
    status = s.status(b.job("work", requests={"cpu": 2}, initContainers=inits))
    assert status["reserved"] == {"cpu": "5"}
    assert_finding(status, "InitContainerDominates", "init container load", "5 cpu", "3 is used after start")
    assert s.status(b.job("work", requests={"cpu": 2}, initContainers=inits[::-1]))["reserved"] == {"cpu": "4"}
    assert s.status(b.job("work", requests={"cpu": 4}, initContainers=inits))["findings"] == []


def test_half_a_byte_was_surely_meant_as_mebibytes():
    status = s.status(b.job("work", requests={"memory": "512m"}))
    assert (status["verdict"], status["reserved"]) == ("Ok", {"memory": "1"})
    assert_finding(status, "SuspiciousQuantity", "container main", "0.512 bytes", "512Mi")


@pytest.mark.parametrize(
    ("name", "slip", "meant"),
    [("memory", "512", "0.1Gi"), ("ephemeral-storage", "10", "10G"), ("cpu", "500", "500m"), ("cpu", "100Mi", "192")],
)
def test_other_slips(name, slip, meant):
    assert_finding(s.status(b.job("work", limits={name: slip})), "SuspiciousQuantity", name)
    assert s.status(b.job("work", limits={name: meant}))["findings"] == []


def test_a_slip_is_blamed_on_the_object_that_holds_it():
    slip = {"memory": "512m"}
    context = b.limit_range("typo", default=slip), b.runtime_class("kata", overhead=slip)
    status = s.status(*context, b.job("work", runtimeClassName="kata"))
    assert_finding(status, "SuspiciousQuantity", "LimitRange typo: memory")
    assert_finding(status, "SuspiciousQuantity", "RuntimeClass kata: memory")
    quota = b.quota("team", hard={"requests.memory": "512m", "cpu": 4000, "limits.cpu": 8000})
    assert [item["message"].split()[:3] for item in s.namespace_status(context[0], quota)["findings"]] == [
        ["LimitRange", "typo:", "memory"],
        ["ResourceQuota", "team:", "requests.memory"],
    ]


@pytest.mark.parametrize("own", [{}, {"requests": {"cpu": "0"}}])
def test_empty_pod_level_resources_make_a_pod_best_effort(own):
    status = s.status(b.job("work", limits={"memory": "1Gi"}, resources=own), kube_version="1.34")
    assert (status["podSets"][0]["qosClass"], status["reserved"]["memory"]) == ("BestEffort", "1Gi")
    assert_finding(status, "EmptyPodResources", "BestEffort")


@pytest.mark.parametrize("version", ["1.32", "1.33"])
def test_pod_level_resources_are_dropped_before_1_34(version):
    work = b.job("work", requests={"cpu": 1}, resources={"requests": {"cpu": "4"}})
    status = s.status(work, kube_version=version)
    assert (status["reserved"], status["requests"]) == ({"cpu": "1"}, {"cpu": "1"})
    assert_finding(status, "PodResourcesDropped", "1.34", "cpu 4")
    assert s.status(work)["reserved"] == {"cpu": "4"}


@pytest.mark.parametrize("entry", ["requests.cpu", "cpu", "limits.cpu"])
def test_an_empty_quota_demands_a_value_of_an_init_container(entry):
    quota = b.quota("team", hard={entry: 100})
    fields = {"limits": {"cpu": 1}, "initContainers": [b.container("setup")]}
    status = s.status(quota, b.job("work", **fields))
    assert (status["verdict"], status["podSets"][0]["quotaAllows"]) == ("Rejected", 0)
    assert_finding(status, "QuotaNeedsResources", "init container setup", entry, "ResourceQuota team")
    assert s.status(quota, b.limit_range(default={"cpu": 1}), b.job("work", **fields))["verdict"] == "Ok"
    assert s.status(quota, b.job("work", resources={"limits": {"cpu": "2"}}, **fields))["verdict"] == "Ok"


def test_a_quota_on_limits_lets_two_of_three_in():
    work = b.deployment("work", replicas=3, requests={"cpu": "100m"}, limits={"cpu": 3})
    status = s.status(b.quota("team", hard={"limits.cpu": 6}), work)
    assert (status["verdict"], status["podSets"][0]["quotaAllows"]) == ("OverQuota", 2)
    assert_finding(status, "QuotaExceeded", "ResourceQuota team", "2 of 3", "limits.cpu")


def test_a_deployment_that_fills_its_quota_can_never_roll_out():
    status = s.status(b.quota("team", hard={"requests.cpu": 2}), b.deployment("work", replicas=2, requests={"cpu": 1}))
    assert (status["verdict"], status["rollout"]) == ("Ok", {"peakPods": 3, "peak": {"cpu": "3"}, "blocked": True})
    assert_finding(status, "RolloutBlocked", "3 pods", "ResourceQuota team", "requests.cpu")


def test_free_gpus_are_scattered():
    nodes = [b.node(name, gpus=8) for name in "ab"]
    busy = [s.running(f"busy-{name}", node=name, requests={b.GPU: 3}, limits={b.GPU: 3}) for name in "ab"]
    status = s.status(*nodes, *busy, b.job("work", limits={b.GPU: 8}))
    assert (status["verdict"], status["podSets"][0]["placeable"]) == ("NoRoom", 0)
    assert_finding(status, "NoRoom", f"10 {b.GPU} free", "at most 5 on one node", "needs 8")


@pytest.mark.parametrize("name", ["kubernetes.io/foo", "x.kubernetes.io/foo", "example.com/foo"])
def test_a_resource_must_be_on_the_node(name):
    work = b.job("work", limits={name: 1})
    status = s.status(b.node("a"), work)
    assert (status["verdict"], status["podSets"][0]["placeable"]) == ("NoNodeFits", 0)
    assert_finding(status, "NoNodeFits", f"no node lists {name}")
    assert s.pod_set(b.node("a", allocatable={name: 1}), work)["placeable"] == 1
    assert s.pod_set(b.node("a"), b.job("work", limits={name: 0}))["placeable"] == 1


def test_the_kubelet_fails_a_pod_that_the_api_server_accepts():
    status = s.status(b.node("a", cpu=4), b.pod("work", requests={"cpu": 6}, nodeName="a"))
    (pod_set,) = status["podSets"]
    assert (status["verdict"], pod_set["admitted"], pod_set["placeable"]) == ("NoNodeFits", True, 0)
    assert_finding(status, "KubeletWouldReject", "node a", "4 cpu", "needs 6")


@pytest.mark.parametrize("make", [b.container, b.sidecar])
def test_a_bound_pod_runs_without_a_device_that_its_node_lacks(make):
    inits = [make("setup", limits={"example.com/foo": 1})]
    status = s.status(b.node("a"), b.pod("work", initContainers=inits, nodeName="a"))
    assert (status["verdict"], status["podSets"][0]["placeable"]) == ("Ok", 1)
    assert_finding(status, "ExtendedResourceIgnored", "node a", "example.com/foo", "container setup")


@pytest.mark.parametrize(("name", "listed"), [("example.com/foo", {"example.com/foo": 0}), ("kubernetes.io/foo", {})])
def test_the_kubelet_ignores_neither_a_listed_zero_nor_a_native_name(name, listed):
    status = s.status(b.node("a", allocatable=listed), b.pod("work", limits={name: 1}, nodeName="a"))
    assert list(s.findings(status)) == ["KubeletWouldReject"]
    assert name in status["message"]


@pytest.mark.parametrize("version", ["1.32", "1.33", "1.34", "1.36"])
def test_an_infeasible_resize_reserves_what_the_pod_has(version):
    pod = s.resized(
        s.running("work", requests={"cpu": 1}), {"requests": {"cpu": 20}}, "Infeasible", legacy=version == "1.32"
    )
    status = s.status(b.node("a", cpu=4), pod, kube_version=version)
    assert status["reserved"] == status["live"]["reserved"] == {"cpu": "1"}
    assert_finding(status, "ResizeInfeasible", "pod work", "cpu 20", "runs with cpu 1")
    assert s.node_status(b.node("a", cpu=4), pod, kube_version=version)["reserved"] == {"cpu": "1"}


def test_a_deferred_resize_overcommits_its_node():
    pod = s.resized(s.running("work", requests={"cpu": 1}), {"requests": {"cpu": 3}}, "Deferred")
    objects = b.node("a", cpu=4), pod, s.running("other", requests={"cpu": 2})
    status, node = s.status(*objects), s.node_status(*objects)
    assert (status["reserved"], status["resize"]["pods"][0]["actual"]) == ({"cpu": "3"}, {"cpu": "1"})
    assert_finding(status, "ResizeDeferred", "runs with cpu 1", "reserved: cpu 3")
    assert (node["overcommitted"], node["summary"]["cpu"], node["free"]["cpu"]) == (True, "5/4 (125%)", "0")
    assert_finding(node, "NodeOvercommitted", "5 cpu", "125%")


def test_gomaxprocs_is_the_whole_node_unless_the_pod_has_a_limit():
    node = b.node("a", cpu="63500m")
    status = s.status(node, b.job("work", b.container(env=CPUS)))
    assert s.downward(status) == [("64", "NodeAllocatable")]
    assert_finding(status, "DownwardNodeFallback", "GOMAXPROCS", "container main", "64", "limits.cpu")
    status = s.status(node, b.job("work", b.container(env=CPUS), resources={"limits": {"cpu": "2500m"}}))
    assert (s.downward(status), status["findings"]) == ([("3", "PodLimit")], [])


def test_a_variable_outlives_a_resize():
    before = s.running("work", b.container(requests={"cpu": 1}, limits={"cpu": 2}, env=CPUS))
    after = s.resized(before, {"requests": {"cpu": 1}, "limits": {"cpu": 6}})
    seen, unseen = s.status(before, after), s.status(after)
    assert (s.downward(seen), s.downward(unseen)) == ([("2", "Container")], [(None, "Container")])
    assert_finding(seen, "DownwardStale", "GOMAXPROCS", "is still 2", "a restart gives 6")
    assert_finding(unseen, "DownwardStale", "GOMAXPROCS", "old value is not known", "a restart gives 6")


def test_a_reference_to_a_missing_container_is_admitted_and_never_starts():
    in_env = b.job("work", b.container(env=[b.downward_env("CPUS", "limits.cpu", containerName="ghost")]))
    in_file = b.job("work", volumes=[s.downward_volume("limits.cpu", container="ghost")])
    for work in (in_env, in_file):
        status = s.status(work)
        assert (status["verdict"], status["podSets"][0]["admitted"]) == ("Rejected", True)
        assert_finding(status, "BadResourceFieldRef", "ghost", "never starts")


@pytest.mark.parametrize(("divisor", "valid"), [("1Mi", True), ("1024Ki", True), ("1048576", False), ("1e6", False)])
def test_a_divisor_must_be_written_as_a_unit(divisor, valid):
    env = [b.downward_env("HEAP", "limits.memory", divisor=divisor)]
    status = s.status(b.job("work", b.container(limits={"memory": "1Gi"}, env=env)))
    assert (status["podSets"][0]["admitted"], "BadResourceFieldRef" in s.findings(status)) == (valid, not valid)
