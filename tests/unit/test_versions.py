"""What Kubernetes 1.36 and 1.37 changed. The expected values are worked out from upstream's source; no server ran."""

import json

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.plugin import plugin

SIZE = {"cpu": 1, "memory": "1Gi"}
RESTARTS = [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]


@pytest.mark.parametrize(("version", "qos"), [("1.36", "Burstable"), ("1.37", "Guaranteed")])
def test_a_pod_level_request_gets_a_limit_from_1_37(version, qos):
    job = b.job("work", limits=SIZE, resources={"requests": {"cpu": "1"}})
    assert s.pod_set(job, kube_version=version)["qosClass"] == qos


def test_a_pod_level_limit_is_at_least_the_request_and_needs_every_container_limited():
    own = {"requests": {"cpu": "3"}}
    assert s.pod_set(b.job("work", limits=SIZE, resources=own), kube_version="1.37")["limits"]["cpu"] == "3"
    beside_init = b.job("work", limits=SIZE, resources=own, initContainers=[b.container("init")])
    found = s.pod_set(beside_init, kube_version="1.37")
    assert (found["limits"]["cpu"], found["unbounded"]) == ("1", ["cpu", "memory"])


@pytest.mark.parametrize(("version", "cpu"), [("1.36", "4"), ("1.37", "500m")])
def test_pod_level_defaults_follow_limit_range_defaults_from_1_37(version, cpu):
    job = b.job("work", resources={"limits": {"cpu": "4"}})
    defaults = b.limit_range(defaultRequest={"cpu": "500m"})
    assert s.pod_set(defaults, job, kube_version=version)["reserved"]["cpu"] == cpu


@pytest.mark.parametrize(("version", "qos"), [("1.36", "BestEffort"), ("1.37", "Guaranteed")])
def test_empty_pod_level_resources_leave_the_class_to_the_containers_from_1_37(version, qos):
    assert s.pod_set(b.job("work", limits=SIZE, resources={}), kube_version=version)["qosClass"] == qos


@pytest.mark.parametrize(("version", "admitted"), [("1.35", True), ("1.36", False)])
def test_an_init_container_may_not_restart_on_resize_from_1_36(version, admitted):
    job = b.job("work", initContainers=[b.container("init", resizePolicy=RESTARTS), b.sidecar(resizePolicy=RESTARTS)])
    assert s.pod_set(job, kube_version=version)["admitted"] is admitted


def swapping(first, second, reason):
    """Two containers that have 1 and 3 cpu, and now ask for these."""
    containers = b.container("one", requests={"cpu": first}), b.container("two", requests={"cpu": second})
    pod = s.running("work", *containers)
    for status, cpu in zip(pod["status"]["containerStatuses"], "13", strict=True):
        status |= {"resources": {"requests": {"cpu": cpu}}, "allocatedResources": {"cpu": cpu}}
    pod["status"]["conditions"] = [{"type": "PodResizePending", "status": "True", "reason": reason}]
    return pod


@pytest.mark.parametrize(
    ("version", "sizes", "reason", "held"),
    [
        ("1.36", (3, 1), "Deferred", "6"),
        ("1.37", (3, 1), "Deferred", "4"),
        ("1.37", (6, 1), "Deferred", "7"),
        ("1.37", (60, 1), "Infeasible", "4"),
    ],
)
def test_a_resizing_pod_holds_its_largest_total_from_1_37(version, sizes, reason, held):
    assert s.status(swapping(*sizes, reason), kube_version=version)["live"]["reserved"]["cpu"] == held


def resize(tmp_path, node, pod, *flags):
    pod["status"]["containerStatuses"][0]["resources"] = pod["spec"]["containers"][0]["resources"]
    path = tmp_path / "objects.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [node, pod]}))
    answer = plugin("resize", "app", "-f", path, "-o", "json", *flags).json
    return answer["outcome"], answer["reasons"][0]


@pytest.mark.parametrize(
    ("version", "edit", "outcome"),
    [
        ("1.35", "cpu=5", "Infeasible"),
        ("1.36", "cpu=5", "Refused"),
        ("1.36", "cpu=4", "Done"),
        ("1.36", "memory=8193Mi", "Refused"),
    ],
)
def test_a_resize_past_allocatable_is_refused_from_1_36(tmp_path, version, edit, outcome):
    node, pod = b.node("a", cpu=4, memory="8Gi"), s.running("app", requests=SIZE)
    assert resize(tmp_path, node, pod, "--requests", edit, "--kube-version", version)[0] == outcome


def test_a_resize_on_a_node_that_is_not_linux_is_refused_from_1_36(tmp_path):
    node, pod = b.node("a", labels={"kubernetes.io/os": "windows"}), s.running("app", requests=SIZE)
    outcome, reason = resize(tmp_path, node, pod, "--requests", "cpu=2", "--kube-version", "1.36")
    assert outcome == "Refused" and "runs windows" in reason


@pytest.mark.parametrize(("container", "refused"), [("init", True), ("main", False)])
def test_an_old_restart_policy_stops_only_the_resize_of_its_init_container(tmp_path, container, refused):
    node = b.node("a")
    node["status"]["declaredFeatures"] = ["InPlacePodVerticalScalingInitContainers"]
    pod = s.running("app", requests=SIZE, initContainers=[b.container("init", requests=SIZE, resizePolicy=RESTARTS)])
    outcome, _ = resize(tmp_path, node, pod, "-c", container, "--requests", "cpu=2", "--kube-version", "1.36")
    assert (outcome == "Refused") is refused


def test_an_init_container_is_resized_only_on_a_node_that_declares_it(tmp_path):
    node, pod = b.node("a"), s.running("app", requests=SIZE, initContainers=[b.container("init", requests=SIZE)])
    flags = "-c", "init", "--requests", "cpu=2", "--kube-version", "1.36"
    assert resize(tmp_path, node, pod, *flags)[0] == "Refused"
    node["status"]["declaredFeatures"] = ["InPlacePodVerticalScalingInitContainers"]
    assert resize(tmp_path, node, pod, *flags)[0] == "Done"


@pytest.mark.parametrize(("version", "noted"), [("1.37", False), ("1.38", True)])
def test_a_cluster_newer_than_the_rules_gets_a_note(tmp_path, version, noted):
    path = tmp_path / "job.json"
    path.write_text(json.dumps(b.job("work")))
    assert ("newer than 1.37" in plugin("inspect", "-f", path, "--kube-version", version).err) is noted
    namespace = s.statuses(b.job("work"), kind="NamespaceFootprint", kube_version=version)["default"]
    assert ("NewerKubernetes" in s.findings(namespace)) is noted
