"""The fixes that `explain` offers, and its advice where it has none."""

import json
import shlex

import pytest

from tests.support import builders as b
from tests.support import kueue as k
from tests.support.plugin import plugin, saved


@pytest.fixture
def explain(tmp_path):
    return lambda name, *objects, form="json": plugin("explain", name, "-f", saved(tmp_path, *objects), "-o", form)


def messages(result):
    return [fix["message"] for fix in result.json.get("fixes", [])]


def test_a_workload_that_runs_has_no_fixes(explain):
    assert "fixes" not in explain("deploy/web", b.node("a"), b.deployment("web")).json


def test_two_faults_give_one_fix(explain):
    node = b.node("a", labels={"pool": "general"}, taints=[{"key": "gpu", "effect": "NoSchedule"}])
    result = explain("deploy/web", node, b.deployment("web", nodeSelector={"pool": "genral"}))
    assert messages(result) == [
        "change the node selector pool=genral to pool=general, and tolerate the taint gpu:NoSchedule"
    ]


def test_the_control_plane_is_not_offered(explain):
    node = b.node("a", taints=[{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}])
    result = explain("deploy/web", node, b.deployment("web"), form="text")
    assert "Fixes" not in result.out and "Fix: Correct the node selector or the tolerations" in result.out


def test_a_command_keeps_odd_text_as_it_is(explain):
    key = "it's/$(odd) ~\u202e"
    node = b.node("a", taints=[{"key": key, "effect": "NoSchedule"}])
    lines = explain("deploy/web", node, k.stored(b.deployment("web")), form="text").out.splitlines()
    *command, patch = shlex.split(lines[-1])
    assert command == ["kubectl", "patch", "deployments.apps/web", "-n", "default", "--type=json", "-p"]
    assert lines[-1].isprintable() and json.loads(patch)[0]["value"][0]["key"] == key


@pytest.mark.parametrize("make", [b.job, b.pod])
def test_what_cannot_be_patched_is_made_again(explain, make):
    work = k.stored(make("work", requests={"cpu": 20}))
    out = explain(f"{work['kind']}/work", b.node("a"), work, form="text").out
    assert "from 20 to 16" in out and "delete it and create it again" in out and "kubectl patch" not in out


def test_a_fix_that_preempts_says_so(explain):
    others = b.node("a", labels={"pool": "general"}), b.priority_class("high")
    low = k.stored(b.pod("low", requests={"cpu": 16}, nodeName="a")) | {"status": {"phase": "Running"}}
    web = b.deployment("web", requests={"cpu": 1}, priorityClassName="high", nodeSelector={"pool": "genral"})
    assert "preempting lower-priority pods" in explain("deploy/web", *others, low, web).json["fixes"][0]["notes"][0]


def test_a_missing_class_is_corrected_in_a_manifest_and_gets_advice_once_stored(explain):
    others = b.node("a"), k.stored(b.storage_class("fast")), b.deployment("web", **b.mounting("data"))
    claim = b.claim("data", storageClassName="fasst")
    assert messages(explain("deploy/web", *others, claim)) == ["set the storageClassName of claim data to fast"]
    out = explain("deploy/web", *others, k.stored(claim) | {"status": {"phase": "Pending"}}, form="text").out
    assert "Fix: Create or correct the StorageClass" in out and "Ask for less" not in out


def test_a_quota_is_raised_from_what_its_status_says(tmp_path):
    quota = k.stored(b.quota("caps", hard={"requests.cpu": 10})) | {"status": {"used": {"requests.cpu": "9"}}}
    work = k.stored(b.job("work", requests={"cpu": 3}))
    out = plugin("explain", "job/work", "--against", saved(tmp_path, quota, work)).out
    assert "ResourceQuota caps has 9 of 10 requests.cpu in use; it needs 3 more, 2 short" in out
    assert "from 10 to 12" in out and "administrator" in out


def test_another_queue(explain):
    queues = k.flavor(), k.cluster_queue(), k.stored(k.local_queue("research"))
    assert messages(explain("job/work", *queues, k.job(queue="reserch"))) == ["submit it to LocalQueue research"]


def test_a_manifest_with_no_replicas_is_tried_with_the_stored_ones(tmp_path):
    stored = k.stored(b.deployment("web", replicas=4, requests={"cpu": 1}, spec={"strategy": {"type": "Recreate"}}))
    new = b.deployment("web", requests={"cpu": 6}, spec={"strategy": {"type": "Recreate"}})
    del new["spec"]["replicas"]
    files = "--against", saved(tmp_path, b.node("a"), stored), "-f", saved(tmp_path, new)
    assert messages(plugin("explain", "deploy/web", *files, "-o", "json")) == [
        "lower the cpu request of container main from 6 to 4",
        "add 1 node like a",
    ]


@pytest.mark.parametrize(
    ("entry", "objects", "fix"),
    [
        ("count/deployments.apps", [b.deployment("web")], "from 0 to 1"),
        ("count/replicasets.apps", [b.deployment("web")], "from 0 to 1"),
        ("requests.storage", [b.claim("data"), b.deployment("web", **b.mounting("data"))], "from 0 to 1Gi"),
    ],
)
def test_a_quota_on_objects_is_raised(explain, entry, objects, fix):
    result = explain("deploy/web", b.quota("caps", hard={entry: 0}), *objects)
    assert messages(result) == [f"raise {entry} of ResourceQuota caps {fix}"]


def test_a_demanded_limit_is_set_to_the_request_and_never_invented(explain):
    quota = b.quota(hard={"limits.cpu": 10, "limits.memory": "10Gi"})
    assert messages(explain("job/work", quota, b.job("work", requests={"cpu": 1, "memory": "1Gi"}))) == [
        "set limits.cpu of container main to 1, limits.memory of container main to 1Gi"
    ]
    assert messages(explain("job/work", quota, b.job("work", requests={"cpu": 1}))) == []


def test_pod_security_gets_what_it_requires_and_keeps_what_it_forbids(explain):
    namespace = b.namespace("default", labels={"pod-security.kubernetes.io/enforce": "restricted"})
    web = b.deployment("web", securityContext={"runAsNonRoot": True})
    assert messages(explain("deploy/web", namespace, web)) == [
        "set allowPrivilegeEscalation=false, capabilities.drop=ALL, seccompProfile.type=RuntimeDefault"
        " in the securityContext of container main"
    ]
    assert messages(explain("deploy/web", namespace, b.deployment("web", hostNetwork=True))) == []
