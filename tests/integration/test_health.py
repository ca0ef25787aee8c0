"""The operator follows the real controllers into trouble and out of it. The tests stand in for the kubelets."""

import sys

import pytest
from pykube.exceptions import HTTPError

import footprint
from footprint.sandbox.fake_kubelet import running_status
from tests.support import builders as b
from tests.support.convergence import wait_until_idle
from tests.support.observing import writes
from tests.support.operator import Operator
from tests.support.plugin import plugin
from tests.support.waiting import eventually
from tests.unit.health.test_stuck import CRASHING, PULLING, RUNNING, unready

pytestmark = pytest.mark.cluster(scheduler=True, controllers=True)

_IMPATIENT = """
from footprint.core.manifest import trouble
from footprint.controller.main import main
trouble.TERMINATING_SECONDS = 1
main()
"""


@pytest.fixture(scope="module", autouse=True)
def operator(cluster):
    """As shipped, but it waits only a second for a terminating pod."""
    started = Operator(cluster, "--no-annotate")
    started.argv[:1] = [sys.executable, "-c", _IMPATIENT]
    with started:
        yield started


def add_nodes(ns, count=1):
    """Nodes for this test alone. Returns the pod fields that select them."""
    for index in range(count):
        ns.create(b.node(f"{ns.namespace}-{index}", gpus=8, labels={"pool": ns.namespace}))
    return {"nodeSelector": {"pool": ns.namespace}}


def loud(ns, name):
    findings = ns.get("Footprint", name)["status"]["findings"]
    return {item["reason"]: item["message"] for item in findings if item["severity"] != "info"}


def new_pods(ns, count=1):
    """Waits for so many pods that have a node and that no kubelet has seen."""

    def unseen():
        pods = [
            pod for pod in ns.list("Pod") if pod["spec"].get("nodeName") and "containerStatuses" not in pod["status"]
        ]
        return pods if len(pods) == count else None

    return eventually(unseen)


def report(ns, pod, container=None):
    """Writes a pod's status: ready, or else with a container in this state."""
    status = unready(pod, container)["status"] if container else running_status(pod)
    patch = [{"op": "add", "path": f"/status/{name}", "value": value} for name, value in status.items()]
    ns.patch("Pod", pod["metadata"]["name"], patch, subresource="status", type="json")


def update(ns, kind, name):
    ns.patch(kind, name, {"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}})


def test_a_rollout_past_its_deadline_shows_under_why(ns):
    ns.create(b.deployment("web", spec={"progressDeadlineSeconds": 1}, **add_nodes(ns)))
    report(ns, *new_pods(ns))
    update(ns, "Deployment", "web")
    (pod,) = new_pods(ns)
    report(ns, pod, PULLING)
    why = (
        f"Ok its rollout is past its deadline, and waits for pod {pod['metadata']['name']}: container main cannot pull"
    )
    eventually(lambda: why in " ".join(ns.kubectl("get", "footprints").split()))
    assert list(loud(ns, "deployment-web")) == ["RolloutStuck", "PodCannotStart"]
    report(ns, pod)
    for old in eventually(lambda: [each for each in ns.list("Pod") if "deletionTimestamp" in each["metadata"]]):
        ns.delete("Pod", old["metadata"]["name"])
    eventually(lambda: ns.get("Footprint", "deployment-web")["status"]["message"], "")


def test_a_stateful_set_waits_behind_a_pod_and_then_flaps_for_nothing(ns, operator):
    ns.create(b.stateful_set("db", replicas=2, **add_nodes(ns)))
    (first,) = new_pods(ns)
    report(ns, first, CRASHING)
    eventually(lambda: "pod db-1 is not made" in loud(ns, "statefulset-db")["RolloutStuck"])
    report(ns, first)
    (second,) = new_pods(ns)
    report(ns, second)
    eventually(lambda: ns.get("StatefulSet", "db")["status"]["readyReplicas"], 2)
    eventually(lambda: loud(ns, "statefulset-db"), {})

    wait_until_idle(operator)
    before = writes(operator), operator.metric("kube_footprint_evaluations_total")
    for status in ("False", "True") * 5:
        ready = {"type": "Ready", "status": status, "lastTransitionTime": running_status(second)["startTime"]}
        ns.patch("Pod", "db-1", {"status": {"conditions": [ready]}}, subresource="status", type="strategic")
    wait_until_idle(operator)
    assert (writes(operator), operator.metric("kube_footprint_evaluations_total")) == before


def test_a_dead_node_offers_nothing_and_holds_up_a_daemon_set(ns, operator):
    ns.create(b.daemon_set("agent", tolerations=[{"operator": "Exists"}], **add_nodes(ns, 2)))
    dead, pods = f"{ns.namespace}-1", new_pods(ns, 2)
    (stranded,) = (pod for pod in pods if pod["spec"]["nodeName"] == dead)
    for pod in pods:
        report(ns, pod, RUNNING if pod is stranded else None)

    def set_ready(status):
        ns.patch("Node", dead, {"status": {"conditions": [{"type": "Ready", "status": status}]}}, subresource="status")

    def node_report():
        status = ns.get("NodeFootprint", dead)["status"]
        return status["state"], status["free"][b.GPU]

    eventually(node_report, ("Ready", "8"))
    free = operator.metric("kube_footprint_free", resource=b.GPU)
    set_ready("Unknown")
    eventually(node_report, ("NotReady", "0"))
    assert operator.metric("kube_footprint_nodes", state="NotReady") == 1
    assert operator.metric("kube_footprint_free", resource=b.GPU) == free - 8
    eventually(lambda: list(loud(ns, "daemonset-agent")), ["RolloutBlocked"])

    update(ns, "DaemonSet", "agent")
    eventually(lambda: f"node {dead} is unreachable" in loud(ns, "daemonset-agent")["RolloutStuck"])
    eventually(lambda: "deletionTimestamp" in ns.get("Pod", stranded["metadata"]["name"])["metadata"])
    assert sum("deletionTimestamp" in pod["metadata"] for pod in ns.list("Pod")) == 1
    set_ready("True")
    ns.delete("Pod", stranded["metadata"]["name"])
    eventually(lambda: (loud(ns, "daemonset-agent"), node_report()), ({}, ("Ready", "8")))
    ns.patch("Node", dead, {"spec": {"unschedulable": True}})
    eventually(node_report, ("Cordoned", "0"))


def test_a_pod_that_will_not_go_blocks_a_cron_job(ns):
    cron_job = ns.create(b.cron_job("sync", spec={"concurrencyPolicy": "Forbid"}))
    ns.create(b.owned_by(b.job("sync-1", spec={"podReplacementPolicy": "Failed"}, **add_nodes(ns)), cron_job))
    (pod,) = new_pods(ns)
    report(ns, pod)
    eventually(lambda: loud(ns, "cronjob-sync"), {})
    ns.delete("Pod", pod["metadata"]["name"], grace=1)
    eventually(lambda: list(loud(ns, "cronjob-sync")), ["CronJobBlocked", "PodStuckTerminating"])
    ns.patch("Pod", pod["metadata"]["name"], {"status": {"phase": "Succeeded"}}, subresource="status")
    ns.delete("Pod", pod["metadata"]["name"])
    eventually(lambda: loud(ns, "cronjob-sync"), {})


def test_a_suspension_and_then_a_gate_are_named_until_they_are_lifted(ns):
    gate = {"schedulingGates": [{"name": "example.com/approval"}]}
    ns.create(b.job("work", spec={"suspend": True}, **gate, **add_nodes(ns)))
    eventually(lambda: list(loud(ns, "job-work")), ["SchedulingGated", "Suspended"])
    ns.patch("Job", "work", {"spec": {"suspend": False}})
    (pod,) = eventually(lambda: ns.list("Pod"))
    eventually(lambda: list(loud(ns, "job-work")), ["SchedulingGated"])
    ns.patch("Pod", pod["metadata"]["name"], {"spec": {"schedulingGates": []}})
    eventually(lambda: loud(ns, "job-work"), {})


def test_refusals_that_only_events_record(ns):
    pool, names = add_nodes(ns), ("job-work", "statefulset-work", "daemonset-work")
    policy = b.manifest(
        "admissionregistration.k8s.io/v1",
        "ValidatingAdmissionPolicy",
        ns.namespace,
        spec={
            "matchConstraints": {
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.namespace}},
                "resourceRules": [
                    {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
                ],
            },
            "validations": [{"expression": "false", "message": "no pods today"}],
        },
    )
    binding = {"policyName": ns.namespace, "validationActions": ["Deny"]}
    ns.apply(policy, b.manifest(policy["apiVersion"], "ValidatingAdmissionPolicyBinding", ns.namespace, spec=binding))
    eventually(lambda: is_refused(ns, b.pod("probe")))
    ns.apply(*(make("work", **pool) for make in (b.job, b.stateful_set, b.daemon_set)))

    def outcomes():
        statuses = (ns.get("Footprint", name)["status"] for name in names)
        return [(status["verdict"], status["message"].endswith("no pods today")) for status in statuses]

    eventually(outcomes, [("Rejected", True)] * 3)
    live = plugin("inspect", "-n", ns.namespace, "--kubeconfig", ns.admin_kubeconfig, "-o", "json").statuses
    assert [live[name]["findings"][0]["reason"] for name in names] == ["FailedCreate"] * 3
    ns.delete("ValidatingAdmissionPolicyBinding", ns.namespace)
    eventually(outcomes, [("Ok", False)] * 3)
    assert ns.list("Event", fields="reason=FailedCreate")


def is_refused(ns, obj):
    try:
        ns.create(obj, dry_run=True)
    except HTTPError as error:
        assert error.code == 422, error
        return True
    return False


def test_names_are_refused_as_the_api_server_refuses_them(ns):
    indexed = [{"completionMode": "Indexed", "completions": count} for count in (10, 11)]
    manifests = [
        *(b.cron_job("a" * length) for length in (52, 53)),
        *(b.job(name) for name in ("a" * 63, "a" * 64, "a.b", "Work", "a_b")),
        *(b.job(name, spec=spec) for name in ("a" * 61, "a.b") for spec in indexed),
        *(b.stateful_set(name, spec={"serviceName": "db"}) for name in ("a" * 52, "a" * 64, "a.b")),
        *(b.deployment("a" * length) for length in (253, 254)),
    ]
    predicted = [footprint.inspect([obj])[0].status.verdict == "Rejected" for obj in manifests]
    assert predicted == [is_refused(ns, obj) for obj in manifests]
