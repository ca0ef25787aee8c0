"""Workloads with claims: their verdicts, and what is said where none can be given."""

import pytest

from footprint.devices import allocator
from footprint.devices.records import CLAIM_TEMPLATE, DEVICE_CLASS, DEVICE_TAINT_RULE, RESOURCE_CLAIM, RESOURCE_SLICE
from footprint.settings import Settings
from footprint.subjects import new_cluster
from tests.support import builders as b
from tests.support import devices as d
from tests.support import engine as s

MODEL = f'device.attributes["{d.DRIVER}"].model'
CLUSTER = (b.node("a"), d.device_class(), d.resource_slice("a", d.gpus(4, model="large")))


def wanting(*options, pods=1, name="work", **fields):
    return d.claim_template(name, d.request(*options), **fields), b.job(name, parallelism=pods, **d.from_template(name))


def holder(name, *devices, owner=None, **fields):
    """A running pod on node a, and the claim that was made for it from the template `work`."""
    pod = s.running(name, owner=owner, **d.from_template("work"), **fields)
    claim = d.allocated(d.claim(f"{name}-gpu", d.request(d.option(len(devices)))), "a", *devices, pods=(name,))
    return pod, s.stored(claim, owner=pod, annotations={"resource.kubernetes.io/pod-claim-name": "work"})


@pytest.mark.parametrize(
    ("option", "pods", "verdict", "words"),
    [
        (d.option(2), 2, "Ok", ""),
        (d.option(2), 3, "NoRoom", "room for 2 of 3 pods: a pod claims 2 gpu.example.com devices; on every node"),
        (d.option(5), 1, "NoNodeFits", "the most that match on one node is 4"),
        (d.option(33), 1, "NoNodeFits", "one claim can hold at most 32"),
        (d.option(1, f'{MODEL} == "small"'), 1, "NoNodeFits", "no node that accepts it has one that matches"),
        (d.option(1, f"{MODEL}l == 1"), 1, "Unknown", "fails for a device"),
        (d.option(1, "device.driver =="), 1, "Unknown", "cannot be compiled"),
        (d.option(1, of="other"), 1, "Unknown", "DeviceClass other, which is not in the input"),
        (d.option(1) | {"cuont": 2}, 1, "Unknown", "not judged: cuont"),
    ],
)
def test_verdicts(option, pods, verdict, words):
    status = s.status(*CLUSTER, *wanting(option, pods=pods))
    assert status["verdict"] == verdict and words in status["message"]


def test_a_failing_selector_makes_only_its_own_workload_unknown():
    broken = wanting(d.option(1, f"{MODEL}l == 1"), name="broken")
    found = s.statuses(*CLUSTER, *broken, *wanting(d.option(1)))
    assert found["job-work"]["verdict"] == "Ok"
    s.assert_finding(found["job-broken"], "DevicesNotJudged", "modell")


def test_a_selector_fails_only_where_the_scheduler_would_evaluate_it():
    odd = b.node("odd", taints=[{"key": "x", "effect": "NoSchedule"}]), d.resource_slice("odd", d.gpus(1))
    assert s.status(*CLUSTER, *odd, *wanting(d.option(1, f'{MODEL} == "large"')))["verdict"] == "Ok"


def test_an_object_is_called_missing_only_beside_a_stored_one_of_its_kind():
    other = s.stored(d.claim_template("other", d.request(d.option())))
    job = b.job("work", **d.from_template("typo"))
    assert s.outcome(s.status(*CLUSTER, other, job)) == ("NoNodeFits", "ResourceClaimTemplate typo was not found")
    assert s.status(*CLUSTER, job)["verdict"] == "Unknown"


def test_without_slices_or_the_claims_of_running_pods_it_is_unknown():
    assert "every ResourceSlice" in s.status(*CLUSTER[:2], *wanting(d.option()))["message"]
    pod, claim = holder("other", "gpu-0")
    assert "every ResourceClaim" in s.status(*CLUSTER, pod, *wanting(d.option()))["message"]
    assert s.status(*CLUSTER, pod, claim, *wanting(d.option()))["verdict"] == "Ok"


def test_the_search_is_bounded():
    """No 12 of these fit, but only trying them can show it."""
    counters = [{"name": "card", "counters": {"memory": {"value": "1250"}}}]
    parts = [
        d.device(f"p{n}", consumesCounters=[{"counterSet": "card", "counters": {"memory": {"value": 100 + n}}}])
        for n in range(40)
    ]
    status = s.status(*CLUSTER[:2], d.resource_slice("a", parts, sharedCounters=counters), *wanting(d.option(12)))
    assert s.outcome(status) == ("Unknown", "its claims have too many combinations of devices to try")


def test_nodes_that_are_alike_share_one_search(monkeypatch):
    searches, search = [], allocator.search
    monkeypatch.setattr(allocator, "search", lambda *arguments: searches.append(1) or search(*arguments))
    nodes = [item for n in range(50) for item in (b.node(f"n{n}"), d.resource_slice(f"n{n}", d.gpus(8, board=f"b{n}")))]
    work = wanting(d.option(8), pods=10, constraints=[{"matchAttribute": f"{d.DRIVER}/board"}])
    assert s.status(d.device_class(), *nodes, *work)["verdict"] == "Ok"
    assert len(searches) == 1


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"bindingConditions": ["attached"]}, "bindingConditions"),
        ({"nodeAllocatableResourceMappings": {"cpu": {}}}, "nodeAllocatableResourceMappings"),
    ],
)
def test_what_is_not_modelled_is_named(change, named):
    status = s.status(*CLUSTER[:2], d.resource_slice("a", [d.device("x", **change)]), *wanting(d.option()))
    assert status["verdict"] == "Unknown" and named in status["message"]


def test_distinct_attribute_is_named():
    status = s.status(*CLUSTER, *wanting(d.option(2), constraints=[{"distinctAttribute": f"{d.DRIVER}/index"}]))
    assert status["verdict"] == "Unknown" and "distinctAttribute" in status["message"]


def test_devices_are_not_freed_by_preemption():
    job = b.job("work", priorityClassName="high", **d.from_template("work"))
    low = holder("low", "gpu-0", "gpu-1", "gpu-2", "gpu-3", priority=0)
    assert s.status(*CLUSTER, *low, b.priority_class("high"), wanting(d.option())[0], job)["verdict"] == "NoRoom"


@pytest.mark.parametrize(("unavailable", "blocked"), [(0, True), (1, False)])
def test_a_rollout_gets_the_devices_of_the_pods_that_it_removes(unavailable, blocked):
    strategy = {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": unavailable}}}
    work = s.stored(b.deployment("work", replicas=2, spec=strategy, **d.from_template("work")))
    pods = *holder("one", "gpu-0", "gpu-1", owner=work), *holder("two", "gpu-2", "gpu-3", owner=work)
    for running in ((), pods):
        status = s.status(*CLUSTER, wanting(d.option(2))[0], work, *running)
        assert (status["verdict"], status["rollout"]["blocked"]) == ("Ok", blocked)


def test_a_claim_serves_at_most_256_pods():
    big = b.node("a", allocatable={"pods": 300})
    job = b.job("work", parallelism=300, **d.sharing("one"))
    status = s.status(big, *CLUSTER[1:], d.claim("one", d.request(d.option())), job)
    assert (status["podSets"][0]["placeable"], status["gpu"]) == (256, "1")


def test_a_pod_that_names_its_node_never_gets_its_devices():
    job = b.job("work", nodeName="a", **d.from_template("work"))
    assert "nodeName skips the scheduler" in s.status(*CLUSTER, wanting(d.option())[0], job)["message"]


def test_admin_access_takes_nothing_and_needs_nothing_free():
    full = holder("other", "gpu-0", "gpu-1", "gpu-2", "gpu-3")
    status = s.status(*CLUSTER, *full, *wanting(d.option("All", adminAccess=True), pods=3))
    assert (status["verdict"], status.get("gpu")) == ("Ok", None)


@pytest.mark.parametrize(("version", "verdict"), [("1.34", "Ok"), ("1.35", "NoNodeFits")])
def test_an_incomplete_pool_is_skipped_from_1_35(version, verdict):
    half = d.resource_slice("a", d.gpus(2), pool={"name": "a", "generation": 1, "resourceSliceCount": 2})
    assert s.status(*CLUSTER[:2], half, *wanting(d.option()), kube_version=version)["verdict"] == verdict


def test_counters_in_a_slice_of_their_own_serve_the_whole_pool():
    pool = {"name": "a", "generation": 1, "resourceSliceCount": 2}
    counters = [{"name": "card", "counters": {"memory": {"value": "40Gi"}}}]
    halves = [{"counterSet": "card", "counters": {"memory": {"value": "20Gi"}}}]
    slices = (
        d.resource_slice("a", [], name="counters", pool=pool, sharedCounters=counters),
        d.resource_slice("a", [d.device(f"p{n}", consumesCounters=halves) for n in range(3)], pool=pool),
    )
    assert s.pod_set(*CLUSTER[:2], *slices, *wanting(d.option(), pods=3), kube_version="1.35")["placeable"] == 2


@pytest.mark.parametrize(("version", "placeable"), [("1.34", None), ("1.35", 4)])
def test_shared_devices_of_one_slice_are_judged_from_1_35(version, placeable):
    shareable = [d.device(name, memory="40Gi", allowMultipleAllocations=True) for name in "xy"]
    work = wanting(d.option(capacity={"requests": {"memory": "20Gi"}}), pods=5)
    found = s.pod_set(*CLUSTER[:2], d.resource_slice("a", shareable), *work, kube_version=version)
    assert found.get("placeable") == placeable


@pytest.mark.parametrize(("version", "gpu"), [("1.35", "1"), ("1.36", "4")])
def test_a_later_all_option_goes_on_as_the_first_option_until_1_36(version, gpu):
    work = wanting(d.option(1, f'{MODEL} == "small"'), d.option("All"))
    assert s.status(*CLUSTER, *work, kube_version=version)["gpu"] == gpu


@pytest.mark.parametrize(("version", "placeable"), [("1.35", 0), ("1.36", 2)])
def test_every_class_backs_an_extended_resource_from_1_36(version, placeable):
    job = b.job("work", parallelism=3, limits={f"deviceclass.resource.kubernetes.io/{d.DRIVER}": 2})
    status = s.status(*CLUSTER, job, kube_version=version)
    assert (status["podSets"][0]["placeable"], status["gpu"]) == (placeable, "6")


def test_devices_serve_an_extended_resource_only_where_no_plugin_does():
    backing = d.device_class(extendedResourceName=b.GPU)
    both = b.node("b", gpus=1), d.resource_slice("b", d.gpus(8))
    job = b.job("work", parallelism=9, limits={b.GPU: 1})
    status = s.status(CLUSTER[0], CLUSTER[2], backing, *both, job)
    assert (status["podSets"][0]["placeable"], status["gpu"]) == (5, "9")


def test_v1beta1_reads_as_v1_does():
    template, job = wanting(d.option(3, f'{MODEL} == "large"'), pods=2)
    (request,) = template["spec"]["spec"]["devices"]["requests"]
    request |= request.pop("exactly")
    nested = [{"name": item.pop("name"), "basic": item} for item in d.gpus(4, model="large")]
    old = [
        obj | {"apiVersion": "resource.k8s.io/v1beta1"} for obj in (CLUSTER[1], d.resource_slice("a", nested), template)
    ]
    assert s.pod_set(CLUSTER[0], *old, job)["placeable"] == 1


@pytest.mark.parametrize("resource", [DEVICE_CLASS, RESOURCE_SLICE, RESOURCE_CLAIM, CLAIM_TEMPLATE, DEVICE_TAINT_RULE])
def test_a_forbidden_kind_makes_only_workloads_with_claims_unknown(resource):
    cluster = new_cluster(Settings())
    cluster.set_access(resource, "", "forbidden")
    objects = (*CLUSTER, *wanting(d.option()), b.job("plain"))
    s.put(cluster, *(obj for obj in objects if obj["kind"] != resource.kind))
    plain, work, node, _ = (report.status for report in s.all_reports(cluster))
    assert (plain.verdict, work.verdict) == ("Ok", "Unknown") and resource.plural in work.message
    assert node.partial is (resource is RESOURCE_CLAIM)
