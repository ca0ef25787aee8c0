"""Which reports there are, what they are called, and what they hold."""

import json
import re
from collections import OrderedDict

import pytest

from footprint.api.reasons import Reason
from tests.support import ROOT
from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding

DNS_SUBDOMAIN = re.compile(r"(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


@pytest.mark.parametrize("reason", Reason.__members__)
def test_some_test_names_each_reason(reason):
    assert any(reason in path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))


def test_each_value_has_its_source():
    defaults = b.limit_range(default={"memory": "1Gi"}, defaultRequest={"cpu": "100m"})
    pod_set = s.pod_set(defaults, b.job("work", limits={"cpu": 2}, resources={"limits": {"cpu": "4"}}))
    assert pod_set["containers"][0]["sources"] == {
        "limits.cpu": "Spec",
        "limits.memory": "LimitRange/defaults",
        "requests.cpu": "Limit",
        "requests.memory": "LimitRange/defaults",
    }
    assert pod_set["podResources"]["sources"] == {
        "limits.cpu": "Spec",
        "requests.cpu": "Containers",
        "requests.memory": "Containers",
    }


def test_a_stored_pod_is_never_defaulted_again():
    defaults = b.limit_range(default={"cpu": 1})
    assert [s.status(defaults, pod)["reserved"] for pod in (b.pod("work"), s.running("work"))] == [{"cpu": "1"}, {}]


def test_limits_say_where_they_bound_nothing():
    pod_set = s.pod_set(
        b.job("work", b.container(limits={"cpu": 1, "memory": "1Gi"}), b.container("x", limits={"cpu": 1}))
    )
    assert (pod_set["limits"], pod_set["unbounded"]) == ({"cpu": "2", "memory": "1Gi"}, ["memory"])


def test_the_worst_verdict_wins_and_each_condition_stands_alone():
    work = b.job("work", requests={"cpu": 99}, limits={"cpu": 1})
    status = s.status(b.node("a"), b.quota(hard={"cpu": 1}), work)
    assert [item["reason"] for item in status["findings"]] == ["InvalidResources", "QuotaExceeded", "NoNodeFits"]
    assert s.outcome(status) == ("Rejected", status["findings"][0]["message"])
    assert s.conditions(status) == {"Ready": "True"} | dict.fromkeys(
        ("Admissible", "WithinQuota", "Schedulable"), "False"
    )


def test_pods_count_under_their_top_owner_known_or_not():
    web, rollout = b.deployment("web"), s.foreign("canary")
    replica_set = s.stored(b.replica_set("web-1"), owner=web)
    pods = [s.running(f"pod-{n}", owner=owner) for n, owner in enumerate((replica_set, rollout, rollout, None))]
    live = {name: status["live"]["pods"] for name, status in s.statuses(web, replica_set, *pods).items()}
    assert live == {"deployment-web": 1, "rollout-canary": 2, "pod-pod-3": 1}


def test_nothing_is_reported_once_it_is_finished_or_its_namespace_is_going():
    done = b.job("done") | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    assert s.reports(done, s.stored(b.job("going"), deletionTimestamp=s.STARTED)) == []
    going = s.stored(b.namespace("default"), deletionTimestamp=s.STARTED)
    objects = going, b.limit_range(), b.job("work"), s.running("slow", requests={"cpu": 1}), b.node("a")
    (only,) = s.reports(*objects)
    assert (only["kind"], only["status"]["reserved"]) == ("NodeFootprint", {"cpu": "1"})


def test_names_are_valid_and_distinct():
    long = [b.deployment("a" * size + end) for size in (240, 241, 252) for end in "xy"]
    long += [b.deployment("a" * 230 + "." + "b" * 22), b.pod("a" * 253)]
    kinds = [("Job", "batch.volcano.sh/v1"), ("Rollout", "a.example/v1"), ("Rollout", "b.example/v1")]
    owners = [s.foreign("x", kind, version) for kind, version in kinds] + [s.foreign("system:X", "Role")]
    pods = [s.running(f"pod-{index}", owner=owner) for index, owner in enumerate(owners)]
    objects = [*long, b.job("x"), *pods]
    names = list(s.statuses(*objects))
    assert len(names) == len(objects)
    assert all(map(DNS_SUBDOMAIN.fullmatch, names))
    assert {"job-x", "deployment-" + "a" * 240 + "x"} < set(names)
    assert list(s.statuses(*objects[::-1])) == names


def test_lists_are_bounded_and_totals_are_not():
    env = [b.downward_env(f"V{index}", "limits.cpu") for index in range(20)]
    job = b.job("x", *(b.container(f"c{n}", requests={"cpu": 1, "memory": "1"}, env=env) for n in range(10)))
    status = s.status(s.job_set("work", **{f"set{index}": job for index in range(100)}))
    assert (status["count"], status["reserved"]["cpu"], len(status["podSets"])) == (100, "1000", 32)
    assert sorted(status["truncated"]) == ["podSets", "podSets.containers", "podSets.downward"]
    assert [item["reason"] for item in status["findings"]] == ["DownwardNodeFallback"] * 4 + ["SuspiciousQuantity"] * 4
    assert status["findings"][-1]["message"].endswith("(and 996 more)")
    assert len(json.dumps(status)) < 100_000

    work = b.deployment("work", replicas=40)
    pods = [s.running(f"p{index}", owner=work, requests={"cpu": 1}) for index in range(40)]
    status = s.status(work, *(s.resized(pod, {"requests": {"cpu": 2}}, "Deferred") for pod in pods))
    assert (len(status["resize"]["pods"]), status["truncated"]) == (16, ["resize.pods"])
    assert status["live"]["reserved"] == {"cpu": "80"}

    namespace = s.namespace_status(*(b.quota(f"q{index}", hard={"pods": 1}) for index in range(40)))
    assert (len(namespace["quotas"]), namespace["truncated"]) == (32, ["quotas"])


def test_reports_copy_no_label_annotation_or_variable():
    work = b.job("work", b.container(env=[{"name": "TOKEN", "value": "secret"}]))
    work = s.stored(work, labels={"a": "secret"}, annotations={"b": "secret"})
    found = s.reports(work)
    assert "secret" not in json.dumps(found)
    assert found[0]["metadata"]["ownerReferences"] == [
        {"apiVersion": "batch/v1", "kind": "Job", "name": "work", "uid": "uid-work"}
    ]


def test_a_node_footprint():
    pods = [
        s.running(name, requests={"cpu": "1500m", "memory": "1Gi", b.GPU: 1}, limits={"memory": "6Gi"}) for name in "xy"
    ]
    status = s.node_status(b.node("a", cpu=4, memory="8Gi", gpus=8), *pods, s.running("elsewhere", node="b"))
    assert status["reserved"] == {"cpu": "3", "memory": "2Gi", b.GPU: "2"}
    assert status["free"] == {"cpu": "1", "memory": "6Gi", b.GPU: "6", "ephemeral-storage": "100Gi", "pods": "108"}
    assert status["summary"] == {"cpu": "3/4 (75%)", "memory": "2Gi/8Gi (25%)", "gpu": "2/8", "pods": "2/110"}
    assert (status["limits"], status["pods"], status["overcommitted"]) == ({"memory": "12Gi"}, 2, False)
    assert_finding(status, "LimitsOvercommitted", "12Gi of 8Gi", "150%")


def test_a_namespace_footprint():
    ranges = b.limit_range(default={"cpu": 2}, min={"cpu": "100m"}), b.limit_range("pod", type="Pod", max={"cpu": 8})
    quota = s.counted(b.quota(hard={"cpu": 10, "services": 5}), {"cpu": "4", "services": "1"})
    workloads = b.job("big", parallelism=4), s.running("live", requests={"cpu": 4, b.GPU: 1})
    status = s.namespace_status(*ranges, quota, *workloads)
    assert (status["workloads"], status["blocked"], status["gpu"]) == (2, 1, "1")
    assert (status["reserved"]["cpu"], status["live"]["reserved"]["cpu"], status["live"]["pods"]) == ("12", "4", 1)
    assert (status["defaults"]["requests"], status["defaults"]["sources"]["limits.cpu"]) == (
        {"cpu": "2"},
        "LimitRange/defaults",
    )
    assert [(item["type"], item["min"], item["max"]) for item in status["bounds"]] == [
        ("Container", {"cpu": "100m"}, {}),
        ("Pod", {}, {"cpu": "8"}),
    ]
    assert (status["quotas"][0]["headroom"], status["tightestQuota"]) == ({"cpu": "6", "services": "4"}, "cpu 4/10")


def test_an_unreadable_workload_stops_nothing_else():
    found = s.statuses(b.job("bad", requests={"memory": "4GB"}), b.job("good"))
    bad = found["job-bad"]
    assert (bad["verdict"], s.conditions(bad)["Ready"], "count" in bad) == ("Unknown", "False", False)
    assert_finding(bad, "Unreadable", "containers[0].resources.requests.memory", "write 4Gi or 4G")
    assert found["job-good"]["verdict"] == "Ok"


@pytest.mark.parametrize(
    ("unreadable", "unknown"),
    [
        (b.limit_range("bad", default={"cpu": "x"}), "admitted"),
        (b.runtime_class("kata", overhead={"cpu": "x"}), "admitted"),
        (b.quota("bad", hard={"cpu": "x"}), "quotaAllows"),
        (s.running("bad", requests={"cpu": "x"}), "placeable"),
        (b.node("a", cpu="x"), "placeable"),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else value,
)
def test_what_depends_on_an_unreadable_object_is_unknown(unreadable, unknown):
    objects = b.node("a"), b.runtime_class("kata"), b.job("work", runtimeClassName="kata")
    assert unknown in s.pod_set(*objects)
    status = s.status(*objects, unreadable)
    assert (status["verdict"], unknown in status["podSets"][0]) == ("Unknown", False)
    assert_finding(status, "Unreadable", unreadable["kind"].replace("Pod", "a pod on node a"))


def test_a_users_text_cannot_drive_a_terminal():
    assert "\\x1b[2J\\n" in s.status(b.job("work", runtimeClassName="\x1b[2J\n"))["message"]


def test_any_kind_of_dict_is_read():
    work = json.loads(json.dumps(b.job("work", requests={"cpu": 1})), object_pairs_hook=OrderedDict)
    assert s.status(work)["reserved"] == {"cpu": "1"}
