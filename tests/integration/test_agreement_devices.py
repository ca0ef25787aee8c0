"""Devices against a real scheduler, claim controller and quota admission, with the alpha gates of 1.34 on."""

import json
from random import Random

import pytest

from tests.support import builders, generated, generated_devices, selector_cases
from tests.support import devices as d
from tests.support.generated import SCALE, SEED
from tests.support.generated_devices import FEATURES, GATES, REPLICAS
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(
    scheduler=True,
    controllers=True,
    feature_gates=GATES,
    api_flags={"runtime-config": "resource.k8s.io/v1alpha3=true"},
)

CASES = 48 * SCALE


def settled(cluster, count, labels):
    """The pods, once there are this many and the scheduler has bound each or given it up for lack of room."""
    pods = cluster.list("Pod", labels=labels)
    assert len(pods) == count
    for pod in pods:
        assert "nodeName" in pod["spec"] or "node(s) didn't match" in json.dumps(pod["status"]), pod["status"]
    return pods


def test_placeable_is_what_the_scheduler_binds(cluster):
    rng = Random(f"{SEED}/devices")
    cases = {
        f"case-{index}": generated_devices.random_case(rng, f"case-{index}", FEATURES[index % len(FEATURES)])
        for index in range(CASES)
    }
    for case, (*context, work) in cases.items():
        namespace = cluster.new_namespace(case)
        for obj in (*context, work | {"spec": work["spec"] | {"replicas": 0}}):
            namespace.create(obj)
    # One pod of a case at a time: given several at once, the 1.34 scheduler has bound more than there are devices for.
    for replicas in range(1, REPLICAS + 1):
        for case in cases:
            cluster.patch("ReplicaSet", "work", {"spec": {"replicas": replicas}}, case)
        pods = eventually(lambda replicas=replicas: settled(cluster, replicas * CASES, "app=work"), interval=0.3)

    bound = dict.fromkeys(cases, 0)
    for pod in pods:
        bound[pod["metadata"]["namespace"]] += "nodeName" in pod["spec"]
    assert set(bound.values()) > {0, 1, 2, REPLICAS}
    stored = [obj for kind in ("Pod", "ReplicaSet", "ResourceClaim") for obj in cluster.list(kind)]
    for case, objects in cases.items():
        before = generated.predict(objects, case)
        assert before["podSets"][0].get("placeable") == bound[case], json.dumps(objects)
        assert (before["verdict"] == "Ok") == (bound[case] == REPLICAS), json.dumps(objects)
        # The same answer once the pods and their claims exist, some bound and some pending.
        context = [obj for obj in objects if obj["kind"] not in ("ReplicaSet", "ResourceClaim")]
        after = generated.predict([*context, *(obj for obj in stored if obj["metadata"]["namespace"] == case)], case)
        assert after["podSets"][0].get("placeable") == bound[case], json.dumps(objects)


def test_selectors_give_what_the_table_says(ns):
    devices = [selector_cases.DEVICE | {"name": f"gpu-{index}"} for index in range(len(selector_cases.CASES))]
    ns.apply(builders.node("cel", labels={"case": "cel"}), d.device_class(), d.resource_slice("cel", devices))
    for index, expression in enumerate(selector_cases.CASES):
        ns.create(d.claim(f"c{index}", d.request(d.option(1, expression))))
        ns.create(builders.pod(f"c{index}", nodeSelector={"case": "cel"}, **d.sharing(f"c{index}")))

    def agrees():
        reasons = {pod["metadata"]["name"]: pod["status"]["conditions"][0].get("reason") for pod in ns.list("Pod")}
        answers = {None: True, "Unschedulable": False, "SchedulerError": None}
        real = {expression: answers[reasons[f"c{index}"]] for index, expression in enumerate(selector_cases.CASES)}
        assert real == selector_cases.CASES
        return True

    eventually(agrees, interval=0.3)


@pytest.mark.parametrize(
    ("entry", "hard", "options"),
    [
        ("CLASS.deviceclass.resource.k8s.io/devices", 7, (2,)),
        ("CLASS.deviceclass.resource.k8s.io/devices", 70, ("All",)),
        ("CLASS.deviceclass.resource.k8s.io/devices", 7, (2, 3)),
        ("count/resourceclaims.resource.k8s.io", 3, (1,)),
    ],
)
def test_quota_allows_the_pods_whose_claims_are_made(ns, entry, hard, options):
    quota = builders.quota(hard={entry.replace("CLASS", "metered"): hard})
    template = d.claim_template("gpus", d.request(*(d.option(count, of="metered") for count in options)))
    work = builders.job("work", parallelism=REPLICAS, **d.from_template("gpus"))
    allows = generated.predict([quota, template, work], ns.namespace)["podSets"][0]["quotaAllows"]
    ns.apply(quota, template)
    eventually(lambda: ns.get("ResourceQuota", "quota")["status"]["used"])
    ns.create(work)
    eventually(lambda: any("exceeded quota" in event["message"] for event in ns.list("Event.")))

    def agrees():
        stored = [obj for kind in ("ResourceQuota", "Job", "Pod", "ResourceClaim") for obj in ns.list(kind)]
        assert sum(obj["kind"] == "ResourceClaim" for obj in stored) == allows
        status = generated.predict([template, *stored], ns.namespace)
        return (status["verdict"], status["podSets"][0]["quotaAllows"]) == ("OverQuota", allows)

    eventually(agrees)


def test_the_operator_follows_a_slice_that_comes_and_goes(start_cluster, start_operator):
    cluster = start_cluster(nodes=[builders.node("a")])
    work = builders.job("work", parallelism=2, **d.from_template("gpus"))
    cluster.apply(d.device_class(), d.claim_template("gpus", d.request(d.option(2))), work)
    start_operator(cluster)

    def seen():
        status, node = cluster.get("Footprint", "job-work")["status"], cluster.get("NodeFootprint", "a")["status"]
        return status["verdict"], status["gpu"], node["summary"].get("gpu")

    eventually(seen, ("NoNodeFits", "4", None))
    cluster.create(d.resource_slice("a", d.gpus(4), name="gpus"))
    eventually(seen, ("Ok", "4", "0/4"))
    cluster.delete("ResourceSlice", "gpus")
    eventually(seen, ("NoNodeFits", "4", None))
