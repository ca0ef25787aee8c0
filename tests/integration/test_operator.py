"""Everyday changes, from the real controllers through the operator to `kubectl get`."""

import json

import pytest

from footprint.sandbox.credentials import write_kubeconfig
from tests.support import builders as b
from tests.support.convergence import assert_converged, wait_until_idle
from tests.support.plugin import plugin, saved
from tests.support.waiting import eventually

pytestmark = [
    pytest.mark.cluster(scheduler=True, controllers=True, fake_kubelet=True, nodes=b.standard_nodes()),
    pytest.mark.usefixtures("operator"),
]


def status(ns, name):
    return ns.get("Footprint", name)["status"]


def annotated(ns, figure):
    return [json.loads(pod["metadata"]["annotations"][f"kube-footprint.io/{figure}"]) for pod in ns.list("Pod")]


def pool(cluster, ns):
    """A node for this test alone, and the pod fields that select it."""
    name = ns.namespace
    cluster.create(b.node(name, labels={"pool": name}, taints=[{"key": name, "effect": "NoSchedule"}]))
    return {"nodeSelector": {"pool": name}, "tolerations": [{"key": name, "operator": "Exists"}]}


def test_create_scale_limit_range_edit_and_delete_each_reach_annotations_and_reports(cluster, ns):
    def expect(pods, workload_cpu, live_cpu, annotations):
        eventually(lambda: sorted(figures["cpu"] for figures in annotated(ns, "reserved")), annotations)
        eventually(lambda: status(ns, "deployment-web")["live"], {"pods": pods, "reserved": {"cpu": live_cpu}})
        eventually(lambda: status(ns, "deployment-web")["requests"], {"cpu": workload_cpu})
        eventually(lambda: cluster.get("NodeFootprint", ns.namespace)["status"]["reserved"], {"cpu": live_cpu})
        eventually(lambda: ns.get("NamespaceFootprint", ns.namespace)["status"]["reserved"], {"cpu": workload_cpu})

    ns.apply(b.limit_range(defaultRequest={"cpu": "250m"}))
    eventually(lambda: ns.create(b.pod("probe"), dry_run=True)["spec"]["containers"][0]["resources"])
    ns.apply(b.deployment("web", replicas=2, **pool(cluster, ns)))
    expect(2, "500m", "500m", ["250m"] * 2)
    assert status(ns, "deployment-web")["podSets"][0]["containers"][0]["sources"] == {
        "requests.cpu": "LimitRange/defaults"
    }

    ns.kubectl("scale", "deployment/web", "--replicas=3")
    expect(3, "750m", "750m", ["250m"] * 3)

    # Running pods keep what they were given. Only the next gets the new default.
    ns.apply(b.limit_range(defaultRequest={"cpu": "1"}))
    expect(3, "3", "750m", ["250m"] * 3)
    assert [finding["reason"] for finding in status(ns, "deployment-web")["findings"]] == ["TemplateDrift"]
    ns.kubectl("scale", "deployment/web", "--replicas=4")
    expect(4, "4", "1750m", ["1", "250m", "250m", "250m"])
    assert [report["metadata"]["name"] for report in ns.list("Footprint")] == ["deployment-web"]

    ns.delete("Deployment", "web")
    eventually(lambda: ns.list("Footprint"), [])
    eventually(lambda: cluster.get("NodeFootprint", ns.namespace)["status"]["pods"], 0)
    eventually(lambda: ns.get("NamespaceFootprint", ns.namespace)["status"]["workloads"], 0)
    ns.delete("LimitRange", "defaults")
    eventually(lambda: ns.list("NamespaceFootprint"), [])
    cluster.delete("Node", ns.namespace)
    eventually(lambda: not cluster.exists("NodeFootprint", ns.namespace))


def test_every_built_in_kind_gets_one_report_and_nothing_else_is_touched(cluster, ns):
    small = {"requests": {"cpu": "10m"}}
    workloads = [
        b.pod("a", **small),
        b.deployment("b", **small),
        b.replica_set("c", **small),
        b.stateful_set("d", **small),
        b.daemon_set("e", **small),
        b.job("f", **small),
        b.cron_job("g", **small),
    ]
    ns.apply(*workloads)
    owner = ns.create(b.manifest("v1", "ConfigMap", "h"))
    for name in ("h-1", "h-2"):
        ns.create(b.owned_by(b.pod(name, **small), owner))

    expected = {"pod-a": 1, "deployment-b": 1, "replicaset-c": 1, "statefulset-d": 1, "daemonset-e": 4, "job-f": 1}
    expected |= {"cronjob-g": 1, "configmap-h": 2}
    eventually(lambda: {item["metadata"]["name"]: item["status"]["count"] for item in ns.list("Footprint")}, expected)
    eventually(lambda: annotated(ns, "requests"), [{"cpu": "10m"}] * 11)
    eventually(lambda: assert_converged(cluster))

    for obj in cluster.dump():
        metadata, text = obj["metadata"], json.dumps(obj)
        assert "kopf" not in text
        assert set(metadata.get("finalizers", [])) <= {"batch.kubernetes.io/job-tracking"}
        assert obj["kind"] == "Pod" or "kube-footprint.io" not in text
    assert ns.get("Deployment", "b")["metadata"]["generation"] == 1
    (reference,) = ns.get("Footprint", "deployment-b")["metadata"]["ownerReferences"]
    assert reference.keys() == {"apiVersion", "kind", "name", "uid"}


def test_a_workload_that_never_gets_a_pod_says_why_and_recovers(ns):
    ns.apply(b.limit_range("small", default={"memory": "1Gi"}))
    eventually(lambda: ns.create(b.pod("probe"), dry_run=True)["spec"]["containers"][0]["resources"])
    ns.apply(b.deployment("big", requests={"memory": "3Gi"}))
    eventually(lambda: status(ns, "deployment-big")["verdict"], "Rejected")
    assert all(word in status(ns, "deployment-big")["message"] for word in ("main", "3Gi", "1Gi", "LimitRange small"))
    eventually(lambda: "ReplicaFailure" in json.dumps(ns.get("Deployment", "big")["status"]))
    assert ns.list("Pod") == []

    ns.delete("LimitRange", "small")
    ns.kubectl("wait", "--for=condition=Admissible", "--timeout=60s", "fp/deployment-big")


def test_a_finished_job_loses_its_report(ns):
    ns.apply(b.job("once", requests={"cpu": "10m"}))
    eventually(lambda: status(ns, "job-once")["live"]["pods"], 1)
    pod = eventually(lambda: ns.list("Pod", fields="status.phase=Running"))[0]
    ns.patch("Pod", pod["metadata"]["name"], {"status": {"phase": "Succeeded"}}, subresource="status")
    eventually(lambda: ns.list("Footprint"), [])
    assert ns.exists("Job", "once")


def test_a_runtime_class_or_limit_range_change_rewrites_just_the_reports_that_it_affects(cluster, ns, operator):
    def versions():
        wait_until_idle(operator)
        return {item["metadata"]["uid"]: item["metadata"]["resourceVersion"] for item in cluster.list("Footprint")}

    def rewritten_by(change, name, cpu):
        before = versions()
        ns.apply(change)
        eventually(lambda: status(ns, name)["reserved"], {"cpu": cpu})
        changed = {uid for uid, version in versions().items() if version != before.get(uid)}
        return {item["metadata"]["name"] for item in ns.list("Footprint") if item["metadata"]["uid"] in changed}

    suspended = {"spec": {"suspend": True}}
    ns.apply(
        b.runtime_class(ns.namespace, overhead={"cpu": "400m"}),
        b.job("sandboxed", requests={"cpu": 1}, runtimeClassName=ns.namespace, **suspended),
        b.job("explicit", requests={"cpu": 1}, **suspended),
        b.job("bare", **suspended),
    )
    eventually(lambda: len(ns.list("Footprint")), 3)
    eventually(lambda: status(ns, "job-sandboxed")["reserved"], {"cpu": "1400m"})
    raised = b.runtime_class(ns.namespace, overhead={"cpu": "900m"})
    assert rewritten_by(raised, "job-sandboxed", "1900m") == {"job-sandboxed"}
    assert rewritten_by(b.limit_range(defaultRequest={"cpu": 2}), "job-bare", "2") == {"job-bare"}


def test_kubectl_sorts_selects_and_explains(ns):
    sizes = {"a": ("2", "1Gi"), "b": ("900m", "1G"), "c": ("10", "900Mi"), "d": ("1000", "2Gi")}
    for name, (cpu, memory) in sizes.items():
        ns.apply(b.job(name, requests={"cpu": cpu, "memory": memory}, spec={"suspend": True}))
    ns.apply(b.deployment("e", requests={"cpu": "1500m", "memory": "1500Mi"}))
    eventually(lambda: len(ns.list("Footprint")), 5)

    def names(*flags):
        return "".join(line[-1] for line in ns.kubectl("get", "fp", "-o", "name", *flags).split())

    assert names("--sort-by=.status.requests.cpu") == "beacd"
    assert names("--sort-by=.status.reserved.memory") == "cbaed"
    assert names("--field-selector=status.verdict=NoNodeFits") == "d"
    assert names("--field-selector=spec.workloadRef.kind=Job,status.verdict=Ok") == "abc"

    header, first, *_ = ns.kubectl("get", "fp").splitlines()
    assert header.split() == ["NAME", "PODS", "CPU", "MEMORY", "GPU", "VERDICT", "WHY"]
    assert first.split() == ["deployment-e", "1", "1500m", "1500Mi", "Ok"]
    assert "KUEUE-CPU" in ns.kubectl("get", "fp", "-o", "wide")
    eventually(lambda: ns.namespace in ns.kubectl("get", "nsfp"))
    header, row = (line.split() for line in ns.kubectl("get", "nfp", "gpu-1").splitlines())
    assert "0/8" in row and header[:2] == ["NAME", "POOL"]
    assert "every ResourceQuota has room" in ns.kubectl("explain", "footprint.status.podSets.quotaAllows")


def test_an_object_that_cannot_be_read_gets_a_finding_and_a_log_line(ns, operator):
    ns.apply(b.job("absurd", requests={"cpu": "1e200"}, spec={"suspend": True}), b.pod("fine"))
    eventually(lambda: status(ns, "job-absurd")["verdict"], "Unknown")
    (finding,) = status(ns, "job-absurd")["findings"]
    assert finding["reason"] == "Unreadable"
    assert "containers[0].resources.requests.cpu" in finding["message"]
    assert f"Job {ns.namespace}/absurd" in operator.logs
    eventually(lambda: status(ns, "pod-fine")["verdict"], "Ok")


def test_a_user_of_one_namespace_gets_the_operators_verdict(ns, tmp_path):
    ns.create(b.job("big", requests={"cpu": 999}, spec={"suspend": True}))
    ns.kubectl("create", "serviceaccount", "viewer")
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}]
    ns.create(b.manifest("rbac.authorization.k8s.io/v1", "Role", "viewer", rules=rules))
    ns.kubectl("create", "rolebinding", "viewer", "--role=viewer", f"--serviceaccount={ns.namespace}:viewer")
    user = {"token": ns.kubectl("create", "token", "viewer").strip()}
    kubeconfig = write_kubeconfig(tmp_path / "kubeconfig", ns.plane.url, ns.plane.ca, user, ns.namespace)
    eventually(lambda: status(ns, "job-big")["verdict"], "NoNodeFits")

    def verdict(*flags):
        return plugin("inspect", "--kubeconfig", kubeconfig, "-o", "json", *flags).statuses["job-big"]["verdict"]

    eventually(verdict, "NoNodeFits")
    smaller = saved(tmp_path, b.job("big", requests={"cpu": 1}, spec={"suspend": True}))
    assert verdict("-f", smaller, "--cluster") != "NoNodeFits"
