"""The operator changes nothing on a pod but its annotations, and one namespace's trouble holds up no other."""

import json
import threading
from contextlib import ExitStack
from pathlib import Path

import msgspec
import pytest
from pykube.exceptions import HTTPError

import footprint
from footprint.controller.flow_control import SHARED_IN_FLIGHT
from footprint.sandbox.credentials import write_kubeconfig
from tests.support import builders as b
from tests.support.client import Client
from tests.support.convergence import our_annotations
from tests.support.credentials import NAME, issue_token
from tests.support.observing import (
    FAST,
    SMALL,
    footprint_names,
    install_crd,
    run_once,
    settle,
    writes,
)
from tests.support.operator import Operator
from tests.support.oversized import invented_resources, overflowing_job_set
from tests.support.proxy import Proxy
from tests.support.waiting import eventually
from tests.support.webhook import mutating, patching

pytestmark = pytest.mark.cluster(nodes=[b.node("cpu-1")])

STORED = [json.loads(line) for line in Path(__file__).with_name("stored_by_releases.jsonl").read_text().splitlines()]
MIRROR = patching({"op": "replace", "path": "/spec/containers/0/image", "value": "mirror.invalid/app"})
THEIRS = {"example.com/theirs": "kept"}


@pytest.fixture(scope="module")
def proxy(cluster):
    with Proxy(cluster) as started:
        yield started


@pytest.fixture(scope="module")
def shared_operator(cluster, proxy):
    with Operator(cluster, *FAST, kubeconfig=proxy.kubeconfig) as started:
        yield started


@pytest.fixture
def operator(shared_operator, proxy):
    proxy.reset()
    shared_operator.start()
    return shared_operator


def as_operator(ns):
    plane, user = ns.plane, {"token": issue_token(ns).read_text()}
    return Client(write_kubeconfig(plane.directory / "as-operator.kubeconfig", plane.url, plane.ca, user), ns.namespace)


def without_ours(pod):
    annotations = dict(pod["metadata"].get("annotations", {}).items() - our_annotations(pod).items())
    return pod | {
        "metadata": pod["metadata"] | {"annotations": annotations, "resourceVersion": "", "managedFields": []}
    }


def assert_served(ns, name="prompt"):
    """A new pod that cannot run gets every kind of write."""
    ns.create(b.pod(name, requests={"cpu": 1000}))
    eventually(lambda: f"pod-{name}" in footprint_names(ns) and our_annotations(ns.get("Pod", name)))
    eventually(lambda: ns.list("Event") and ns.list("NamespaceFootprint"))


def test_a_mutating_webhook_cannot_change_a_pod_through_our_writes(cluster, ns, operator):
    operator.stop()
    before = ns.create(b.pod("running", requests=SMALL, nodeName="cpu-1"))

    with mutating(ns, "UPDATE", "pods/*", MIRROR):
        touched = ns.patch("Pod", "running", {"metadata": {"annotations": THEIRS}}, dry_run=True)
        assert touched["spec"] != before["spec"], "a patch of the pod itself would restart its container"

        operator.start()
        eventually(lambda: our_annotations(ns.get("Pod", "running")))
        assert without_ours(ns.get("Pod", "running")) == without_ours(before)

        operator.stop()
        assert run_once(operator, *FAST, "--clean-up").returncode == 0
        assert our_annotations(ns.get("Pod", "running")) == {}
        assert without_ours(ns.get("Pod", "running")) == without_ours(before)


def test_the_policy_allows_our_annotations_and_nothing_else(cluster, ns, operator):
    pod = b.pod("solo", labels={"app": "solo"})
    ns.create(pod | {"metadata": pod["metadata"] | {"annotations": THEIRS}})
    ns.create(b.pod("bare"))
    ours = as_operator(ns)

    def refusal(patch, name="solo", subresource="status", client=ours):
        try:
            client.patch("Pod", name, patch, subresource=subresource, dry_run=True)
        except HTTPError as error:
            return str(error)
        return None

    for name in ("solo", "bare"):
        for patch in (
            {"status": {"phase": "Failed"}},
            {"metadata": {"labels": {"app": "other"}}},
            {"metadata": {"finalizers": ["example.com/held"]}},
            {"metadata": {"generateName": "other-"}},
            {"metadata": {"annotations": {"example.com/theirs": "changed"}}},
            {"metadata": {"annotations": {"kube-footprint.io.example.com/new": ""}}},
        ):
            assert "kube-footprint may" in eventually(lambda patch=patch, name=name: refusal(patch, name))
            assert refusal(patch, name, client=ns) is None, "the policy binds nobody else"
        for value in ("{}", None):
            assert refusal({"metadata": {"annotations": {"kube-footprint.io/limits": value}}}, name) is None
    assert "kube-footprint may" in refusal({"metadata": {"annotations": None}})
    assert "kube-footprint may" in refusal({"metadata": {"labels": None}})

    deadline = {"spec": {"activeDeadlineSeconds": 1}}
    assert 'cannot patch resource "pods"' in refusal(deadline, subresource="")
    ns.kubectl("create", "rolebinding", "wide", "--clusterrole=cluster-admin", f"--serviceaccount={NAME}:{NAME}")
    eventually(lambda: "spec or status" in refusal(deadline, subresource=""))


@pytest.mark.parametrize("resource", ["pods/status", "footprints"])
def test_webhooks_that_hang_hold_up_only_their_own_namespaces(cluster, ns, operator, resource):
    released, held = threading.Event(), []

    def hang(request):
        if NAME in request["userInfo"]["username"]:
            held.append(request["namespace"])
            released.wait()
        return {"allowed": True}

    stuck = [cluster.new_namespace() for _ in range(SHARED_IN_FLIGHT + 2)]
    errors = writes(operator, result="error")
    with mutating(stuck, "*", resource, hang), ExitStack() as stack:
        stack.callback(released.set)
        for other in (stuck[0],) * 30 + (*stuck[1:],):
            other.create(b.pod("", requests=SMALL) | {"metadata": {"generateName": "slow-"}})
        eventually(lambda: len(set(held)), len(stuck))

        assert_served(ns)

        assert writes(operator, result="error") == errors, "it was served before any of the others timed out"
        assert held.count(stuck[0].namespace) <= SHARED_IN_FLIGHT
        if resource == "pods/status":
            eventually(lambda: len(footprint_names(stuck[0])), 30)
    settle(cluster, operator)


def test_a_server_error_pauses_only_its_own_namespace(cluster, ns, proxy, operator):
    failing = cluster.new_namespace()
    fault = proxy.inject(f"POST .*/namespaces/{failing.namespace}/footprints", 500, retry_after=60)
    failing.create(b.job("first"))
    eventually(lambda: fault.hits)

    assert_served(ns)

    assert fault.hits == 1, "it was served within the minute that the other namespace waits"
    operator.kill()


def test_clean_up_carries_on_past_a_failing_namespace(cluster, proxy, operator):
    first, second = (cluster.new_namespace(name) for name in ("a-failing", "a-well"))
    for ns in (first, second):
        ns.create(b.pod("one"))
        ns.create(b.pod("two"))
        eventually(lambda ns=ns: all(map(our_annotations, ns.list("Pod"))))
    operator.kill()
    proxy.inject("PATCH .*/a-failing/pods/", 500)

    result = run_once(operator, *FAST, "--clean-up")

    assert (result.returncode, json.loads(result.stderr.splitlines()[-1])["skipped"]) == (1, 2)
    assert not any(map(our_annotations, second.list("Pod")))


def test_a_webhook_cannot_pass_for_a_busy_server(cluster, ns, operator):
    def deny(request):
        status = {"code": 429, "message": "slow down", "details": {"retryAfterSeconds": 60}}
        return {"allowed": NAME not in request["userInfo"]["username"], "status": status}

    denied = cluster.new_namespace()
    with mutating(denied, "UPDATE", "pods/status", deny):
        denied.create(b.pod("denied"))
        eventually(lambda: operator.metric("kube_footprint_annotations_refused"))
        assert_served(ns)


def test_oversized_objects_get_reports_that_the_server_stores(cluster, ns, operator):
    install_crd(cluster, "jobset.x-k8s.io", "v1alpha2", "JobSet")
    operator.kill()
    operator.start()  # which finds the new kind sooner than waiting would
    settle(cluster, operator)  # or a write could fall between the two readings
    failures = writes(operator) - writes(operator, result="ok")
    limits = {"cpu": "1", "memory": "1Gi", b.GPU: "1"} | invented_resources(1100)

    ns.create(b.job("wide", limits=limits))
    ns.create(b.pod("wide", limits=limits, nodeName="cpu-1"))
    ns.create(overflowing_job_set("many"))

    settle(cluster, operator)
    assert writes(operator) - writes(operator, result="ok") == failures
    for report in (("Footprint", "job-wide"), ("NodeFootprint", "cpu-1"), ("NamespaceFootprint", ns.namespace)):
        status = ns.get(*report)["status"]
        assert {"cpu", "memory", b.GPU} <= status["reserved"].keys()
        assert "reserved" in status["truncated"]
    assert "requests" in our_annotations(ns.get("Pod", "wide"))["kube-footprint.io/truncated"]
    assert "CountTooLarge" in {
        finding["reason"] for finding in ns.get("Footprint", "jobset-many")["status"]["findings"]
    }


@pytest.mark.parametrize("release", STORED, ids=lambda line: line["commit"])
def test_reports_and_annotations_that_a_released_commit_stored_still_open(cluster, release):
    for report in release["reports"]:
        assert cluster.create(report, dry_run=True)["status"] == report["status"], "the CRDs keep every field"
        assert msgspec.convert(report, getattr(footprint, report["kind"])).metadata.name == report["metadata"]["name"]

    resized = release["pod"]
    resized["metadata"]["generation"] += 1
    resized["spec"]["containers"][0]["resources"]["limits"]["memory"] = "2Gi"
    (entry,) = footprint.inspect([resized])[0].status.pod_sets[0].downward
    assert (entry.value, entry.after_restart) == (str(2**30), str(2**31)), "only the annotation has the first"
