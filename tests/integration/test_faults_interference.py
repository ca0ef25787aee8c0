"""Other people and programs change what we wrote, refuse it, or write things that nobody expects."""

import json

import pytest
from pykube.exceptions import HTTPError

from tests.support import builders as b
from tests.support.convergence import our_annotations, wait_until_idle
from tests.support.observing import FAST, SMALL, footprint_names, log_records, populate, readiness, settle, writes
from tests.support.operator import Operator
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(nodes=b.standard_nodes())

ADMISSION = "admissionregistration.k8s.io/v1"


@pytest.fixture(scope="module")
def operator(cluster):
    with Operator(cluster, *FAST) as started:
        yield started
        assert not [record for record in log_records(started) if record["level"] == "ERROR"]


def test_edited_reports_are_restored_and_keep_their_labels(cluster, ns, operator):
    populate(ns)
    settle(cluster, operator)

    ns.patch("Footprint", "deployment-web", {"status": {"count": 99}, "metadata": {"labels": {"team": "a"}}})
    ns.patch("Footprint", "job-batch", {"metadata": {"ownerReferences": None}})
    ns.patch("Footprint", "pod-solo", {"spec": {"workloadRef": {"name": "other"}}})
    ns.patch("NamespaceFootprint", ns.namespace, {"status": {"workloads": 0}})
    ns.patch("NodeFootprint", "cpu-1", {"status": {"free": {"example.com/added": "1"}}})

    settle(cluster)
    assert ns.get("Footprint", "deployment-web")["metadata"]["labels"] == {"team": "a"}


def test_deleted_reports_are_restored_and_strays_are_removed(cluster, ns, operator):
    populate(ns)
    settle(cluster, operator)

    for kind, name in (("Footprint", "job-batch"), ("NamespaceFootprint", ns.namespace), ("NodeFootprint", "cpu-1")):
        ns.create(ns.get(kind, name) | {"metadata": {"name": "stray"}})
        ns.delete(kind, name)

    settle(cluster)


def test_annotations_are_restored_and_others_are_kept(cluster, ns, operator):
    ns.create(b.pod("solo", requests=SMALL))
    settle(cluster, operator)
    ours = our_annotations(ns.get("Pod", "solo"))
    tampered = {"kube-footprint.io/requests": "{}", "kube-footprint.io/limits": None, "kube-footprint.io/resize": "x"}

    ns.patch("Pod", "solo", {"metadata": {"annotations": tampered | {"example.com/theirs": "kept"}}})

    eventually(lambda: ns.get("Pod", "solo")["metadata"]["annotations"], ours | {"example.com/theirs": "kept"})


def test_what_other_kopf_operators_leave_is_not_touched(cluster, ns, operator):
    theirs = {
        "finalizers": ["kopf.zalando.org/KopfFinalizerMarker"],
        "annotations": {"kopf.zalando.org/last-handled-configuration": "{not json"},
    }
    pod, deployment = b.pod("solo", requests=SMALL), b.deployment("web")
    ns.create(pod | {"metadata": pod["metadata"] | theirs})
    created = ns.create(deployment | {"metadata": deployment["metadata"] | theirs})

    settle(cluster, operator)
    assert footprint_names(ns) == {"pod-solo", "deployment-web"}
    assert ns.get("Deployment", "web") == created
    assert theirs["annotations"].items() <= ns.get("Pod", "solo")["metadata"]["annotations"].items()

    ns.delete("Pod", "solo")
    settle(cluster, operator)
    assert ns.get("Pod", "solo")["metadata"]["finalizers"] == theirs["finalizers"]


def test_a_policy_that_refuses_the_pod_patch(cluster, ns, operator):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["pods/*"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": "!object.metadata.name.startsWith('frozen')", "message": "this pod is frozen"}],
    }
    binding = {"policyName": "frozen", "validationActions": ["Deny"]}
    cluster.create(b.manifest(ADMISSION, "ValidatingAdmissionPolicy", "frozen", spec=policy))
    cluster.create(b.manifest(ADMISSION, "ValidatingAdmissionPolicyBinding", "frozen", spec=binding))
    ns.create(b.pod("frozen-probe"))

    def is_enforced():
        try:
            ns.patch("Pod", "frozen-probe", {"metadata": {"labels": {"a": "b"}}}, dry_run=True)
        except HTTPError:
            return True

    eventually(is_enforced)
    ns.delete("Pod", "frozen-probe")
    wait_until_idle(operator)

    for name in ("frozen-1", "frozen-2", "frozen-3", "free"):
        ns.create(b.pod(name, requests=SMALL))

    eventually(lambda: operator.metric("kube_footprint_annotations_refused"), 3)
    eventually(lambda: our_annotations(ns.get("Pod", "free")) and len(footprint_names(ns)) == 4)
    assert "this pod is frozen" in log_records(operator, "refused")[0]["error"]
    assert readiness(operator) == 200
    assert operator.metric("kube_footprint_queue_depth", queue="annotations") == 0, "they wait in the slow lane"

    ns.delete("Pod", "frozen-3")
    eventually(lambda: operator.metric("kube_footprint_annotations_refused"), 2)
    cluster.delete("ValidatingAdmissionPolicyBinding", "frozen")
    settle(cluster, operator)
    assert operator.metric("kube_footprint_annotations_refused") == 0


def test_long_and_colliding_names(cluster, ns, operator):
    refused = writes(operator, result="refused")
    long_names = ["a" * 253, "a" * 252 + "b", "a" * 237 + "." + "b" * 15, "a" * 249, "a" * 248]
    for name in long_names:
        ns.create(b.pod(name, requests={"cpu": "1000"}))  # so each gets an Event too
    ns.create(b.deployment("d" * 253))
    ns.create(b.job("train"))
    owners = [("a.example/v1", "Job", "train"), ("a.example/v1", "Run", "x"), ("b.example/v1", "Run", "x")]
    owners += [("a.example/v1", "Run", "X"), ("a.example/v1", "Run", "system:odd/name")]
    for index, (api_version, kind, name) in enumerate(owners):
        owner = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "uid": f"uid-{index}"}}
        ns.create(b.owned_by(b.pod(f"owned-{index}", requests=SMALL), owner))
    cluster.create(b.node("n" * 253, labels={"kubernetes.io/hostname": "long"}))

    settle(cluster, operator)
    assert len(footprint_names(ns)) == len(long_names) + 2 + len(owners)
    assert len(ns.list("Event")) == len(long_names)
    assert writes(operator, result="refused") == refused

    ns.delete("Pod", "owned-2")
    ns.delete("Pod", "owned-3")
    settle(cluster)
    assert "run-x" in footprint_names(ns), "with no rival left, it takes the plain name"


def test_200_containers(cluster, ns, operator):
    env = [b.downward_env(f"VALUE_{index}", "limits.memory") for index in range(10)]
    containers = [b.container(f"{'c' * 59}-{index}", requests={"cpu": "1m"}, env=env) for index in range(200)]
    ns.create(b.pod("crowd", *containers, nodeName="cpu-2"))
    ns.create(b.deployment("crowd", *containers))

    settle(cluster, operator)
    assert ns.get("Footprint", "pod-crowd")["status"]["requests"] == {"cpu": "200m"}
    assert json.loads(our_annotations(ns.get("Pod", "crowd"))["kube-footprint.io/requests"]) == {"cpu": "200m"}


def test_absurd_quantities(cluster, ns, operator):
    values = ("1n", "0", "9223372036854775807", "8Ei", "1e30", "1e400", "9" * 330)
    for index, value in enumerate(values):
        requests = {"cpu": value, "memory": value}
        ns.create(b.pod(f"pod-{index}", requests=requests, nodeName="gpu-2"))
        ns.create(b.deployment(f"app-{index}", replicas=2**31 - 1, requests=requests))
    ns.create(b.quota(hard={"requests.cpu": "1e30", "pods": "1e18"}))

    settle(cluster, operator)
    assert len(footprint_names(ns)) == 2 * len(values)
    assert operator.metric("kube_footprint_namespace_reserved", namespace=ns.namespace, resource="cpu") > 1e18
