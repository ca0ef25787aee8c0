"""The operator's predictions, against what the real scheduler and controllers then do."""

import json
import random
import re

import pytest

from footprint.core.quantity import UNIT, parse
from footprint.sandbox.fake_kubelet import running_status
from tests.support import builders as b
from tests.support.convergence import wait_until_converged, wait_until_idle
from tests.support.waiting import consistently, eventually

pytestmark = pytest.mark.cluster(scheduler=True, controllers=True, fake_kubelet=True)


def status(ns, name):
    return ns.get("Footprint", name)["status"]


def reasons(report_status):
    return [finding["reason"] for finding in report_status["findings"]]


def add_nodes(ns, count, **size):
    """Nodes for this test alone. Returns their names, and the pod fields that select them."""
    names = [f"{ns.namespace}-{index}" for index in range(count)]
    for name in names:
        ns.create(b.node(name, labels={"pool": ns.namespace}, **size))
    return names, {"nodeSelector": {"pool": ns.namespace}}


def scheduler_has_decided(ns, count):
    pods = ns.list("Pod")
    assert len(pods) == count
    assert all(pod["spec"].get("nodeName") or "Unschedulable" in json.dumps(pod["status"]) for pod in pods)
    return pods


def test_placeable_is_what_the_scheduler_then_binds(ns, operator):
    nodes, pool = add_nodes(ns, 2, gpus=8)
    for node in nodes:
        ns.create(b.pod(f"busy-{node}", limits={b.GPU: 3}, nodeName=node))
    queued = {"spec": {"suspend": True}, **pool}
    ns.apply(b.job("whole", limits={b.GPU: 8}, **queued), b.job("pairs", parallelism=6, limits={b.GPU: 2}, **queued))
    eventually(lambda: status(ns, "job-pairs")["podSets"][0]["placeable"], 4)
    eventually(lambda: status(ns, "job-whole")["message"], f"10 {b.GPU} free, at most 5 on one node; a pod needs 8")

    for name in ("whole", "pairs"):
        ns.patch("Job", name, {"spec": {"suspend": False}})
    pods = eventually(lambda: scheduler_has_decided(ns, 9))
    bound = [pod["metadata"]["name"].split("-")[0] for pod in pods if pod["spec"].get("nodeName")]
    assert bound == ["busy"] * 2 + ["pairs"] * 4
    eventually(lambda: status(ns, "job-pairs")["live"]["pods"], 6)
    eventually(lambda: status(ns, "job-pairs")["podSets"][0]["placeable"], 4)

    ns.create(b.node(f"{ns.namespace}-new", gpus=16, labels={"pool": ns.namespace}))
    eventually(lambda: [status(ns, name)["verdict"] for name in ("job-pairs", "job-whole")], ["Ok", "Ok"])


def test_node_footprints_equal_the_schedulers_view_after_random_churn(ns, operator):
    nodes, pool = add_nodes(ns, 3, cpu=40, memory="80Gi")
    chance, alive = random.Random(7), []

    def size():
        return {"cpu": f"{chance.randrange(1, 900)}m", "memory": f"{chance.randrange(1, 900)}Mi"}

    for step in range(80):
        action = chance.random()
        if action < 0.65 or not alive:
            makers = [chance.choice((b.container, b.sidecar)) for _ in range(chance.randrange(3))]
            inits = [make(f"init-{index}", requests=size()) for index, make in enumerate(makers)]
            alive.append(f"pod-{step}")
            ns.create(b.pod(alive[-1], requests=size(), initContainers=inits, **pool))
            continue
        name = chance.choice(alive)
        eventually(lambda name=name: ns.get("Pod", name)["status"]["phase"], "Running")
        if action < 0.8:
            resize = {"spec": {"containers": [{"name": "main", "resources": {"requests": size()}}]}}
            ns.patch("Pod", name, resize, subresource="resize", type="strategic")
        elif action < 0.9:
            ns.patch("Pod", name, {"status": {"phase": "Succeeded"}}, subresource="status")
            alive.remove(name)
        else:
            ns.delete("Pod", name)
            alive.remove(name)
    eventually(lambda: len(ns.list("Pod", fields="status.phase=Running")), len(alive))
    wait_until_converged(ns)
    assert sum(ns.get("NodeFootprint", node)["status"]["pods"] for node in nodes) == len(alive)

    # The scheduler's view is exact if a pod of all that we call free binds, and the least bit more then does not.
    for node in nodes:
        free = ns.get("NodeFootprint", node)["status"]["free"]
        here = {"nodeSelector": {"kubernetes.io/hostname": node}}
        ns.create(b.pod(f"fill-{node}", requests={name: free[name] for name in ("cpu", "memory")}, **here))
        eventually(lambda node=node: ns.get("Pod", f"fill-{node}")["spec"]["nodeName"], node)
        for name, least in (("cpu", "1m"), ("memory", "1")):
            extra = ns.create(b.pod(f"extra-{name}-{node}", requests={name: least}, **here))["metadata"]["name"]
            refusal = eventually(lambda extra=extra: ns.get("Pod", extra)["status"]["conditions"][0]["message"])
            assert re.search(f"1 Insufficient {name}", refusal)


@pytest.mark.parametrize(("cpus", "unavailable", "blocked"), [(2, "25%", True), (3, "25%", False), (2, 1, False)])
def test_a_rollout_stalls_exactly_when_we_call_it_blocked(ns, operator, cpus, unavailable, blocked):
    _, pool = add_nodes(ns, 1)
    ns.apply(b.quota(hard={"requests.cpu": cpus}))
    eventually(lambda: ns.get("ResourceQuota", "quota")["status"]["used"])
    strategy = {"strategy": {"rollingUpdate": {"maxUnavailable": unavailable}}}
    ns.apply(b.deployment("web", replicas=2, requests={"cpu": 1}, spec=strategy, **pool))
    eventually(lambda: ns.get("Deployment", "web")["status"]["availableReplicas"], 2)
    eventually(lambda: ns.get("NamespaceFootprint", ns.namespace)["status"]["quotas"][0]["used"], {"requests.cpu": "2"})
    eventually(lambda: status(ns, "deployment-web")["live"]["pods"], 2)
    wait_until_idle(operator)
    report = status(ns, "deployment-web")
    assert (report["verdict"], report["podSets"][0]["quotaAllows"]) == ("Ok", 2)
    assert report["rollout"] == {"peakPods": 3, "peak": {"cpu": "3"}, "blocked": blocked}
    assert ("RolloutBlocked" in reasons(report)) == blocked

    old = {pod["metadata"]["uid"] for pod in ns.list("Pod")}
    ns.kubectl("rollout", "restart", "deployment/web")
    if blocked:
        eventually(lambda: "exceeded quota" in json.dumps(ns.get("Deployment", "web")["status"]))
        consistently(lambda: {pod["metadata"]["uid"] for pod in ns.list("Pod")}, old, duration=3)
    else:
        eventually(lambda: [pod["metadata"]["uid"] in old for pod in ns.list("Pod")], [False, False])


def roll_to_larger_pods(ns, cpus):
    """Returns whether we called the rollout blocked beforehand, and how many new pods it ended with."""
    _, pool = add_nodes(ns, 1)
    ns.apply(b.quota(hard={"requests.cpu": cpus}))
    eventually(lambda: ns.get("ResourceQuota", "quota")["status"]["used"])
    spec = {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}
    ns.apply(b.deployment("web", replicas=3, requests={"cpu": 1}, spec=spec, **pool))
    eventually(lambda: ns.get("Deployment", "web")["status"]["availableReplicas"], 3)
    ns.apply(b.deployment("web", replicas=3, requests={"cpu": 2}, spec=spec | {"paused": True}, **pool))
    eventually(lambda: status(ns, "deployment-web")["reserved"], {"cpu": "6"})
    wait_until_converged(ns)
    predicted = status(ns, "deployment-web")["rollout"]["blocked"]

    ns.kubectl("rollout", "resume", "deployment/web")
    eventually(lambda: {pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] for pod in ns.list("Pod")}, {"2"})
    eventually(lambda: len(ns.list("Pod")) == 3 or cpus < 6)
    wait_until_converged(ns)
    return predicted, len(ns.list("Pod"))


@pytest.mark.parametrize(("cpus", "blocked"), [(5, True), (6, False)])
def test_a_rollout_to_larger_pods_stalls_half_way_exactly_when_we_said_so(cluster, operator, cpus, blocked):
    # Now and then the quota controller's recount races with a new pod, and the cluster exceeds its own quota.
    for _ in range(5):
        predicted, pods = roll_to_larger_pods(ns := cluster.new_namespace(), cpus)
        if pods * 2 <= cpus:
            break

    assert (predicted, pods) == (blocked, 2 if blocked else 3)
    if blocked:
        eventually(lambda: "exceeded quota" in json.dumps(ns.get("Deployment", "web")["status"]))
    eventually(lambda: status(ns, "deployment-web")["verdict"], "OverQuota" if blocked else "Ok")


def test_a_stuck_resize_shows_on_the_pod_its_footprint_and_its_node(start_cluster, start_operator):
    cluster = start_cluster(nodes=[b.node("small", cpu=4)])
    operator = start_operator(cluster)
    env = [b.downward_env("CPUS", "requests.cpu")]
    for pod in (b.pod("grow", b.container(requests={"cpu": 1}, env=env)), b.pod("other", requests={"cpu": 2})):
        pod["spec"]["nodeName"] = "small"
        stored = cluster.create(pod)
        cluster.patch("Pod", stored["metadata"]["name"], {"status": running_status(stored)}, subresource="status")

    def annotation(name):
        return json.loads(cluster.get("Pod", "grow")["metadata"]["annotations"][f"kube-footprint.io/{name}"])

    eventually(lambda: annotation("downward")[0]["run"])
    cluster.kubectl("patch", "pod/grow", "--subresource=resize", "-p", json.dumps(_resized_to(3)))
    eventually(lambda: annotation("resize")["state"], "Proposed")
    since = "2026-01-01T00:00:00Z"
    deferred = {"type": "PodResizePending", "status": "True", "reason": "Deferred", "lastTransitionTime": since}
    cluster.patch("Pod", "grow", {"status": {"conditions": [deferred]}}, subresource="status")

    eventually(lambda: annotation("resize")["since"], since)
    figures = {name: annotation("resize")[name]["cpu"] for name in ("desired", "allocated", "actual", "reserved")}
    assert figures == {"desired": "3", "allocated": "1", "actual": "1", "reserved": "3"}
    stuck = ("get", "fp", "-A", "-o", "name", "--field-selector=status.resize.stuck=true")
    eventually(lambda: cluster.kubectl(*stuck).split(), ["footprint.kube-footprint.io/pod-grow"])
    eventually(lambda: cluster.get("NodeFootprint", "small")["status"]["summary"]["cpu"], "5/4 (125%)")
    assert reasons(cluster.get("NodeFootprint", "small")["status"]) == ["NodeOvercommitted"]

    # The resize completes while the operator is down. Its own annotation tells it what the process started with.
    operator.stop()
    done = cluster.get("Pod", "grow")["status"]["containerStatuses"]
    done[0] |= {"allocatedResources": {"cpu": "3"}, "resources": {"requests": {"cpu": "3"}}}
    cluster.patch("Pod", "grow", {"status": {"conditions": [], "containerStatuses": done}}, subresource="status")
    operator.start()
    eventually(lambda: reasons(status(cluster, "pod-grow")), ["DownwardStale"])
    eventually(lambda: (annotation("downward")[0]["value"], annotation("downward")[0]["afterRestart"]), ("1", "3"))
    assert "kube-footprint.io/resize" not in cluster.get("Pod", "grow")["metadata"]["annotations"]
    assert cluster.kubectl(*stuck).split() == []


def _resized_to(cpu):
    return {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": str(cpu)}}}]}}


def test_one_pods_start_among_500_queued_jobs_rewrites_only_the_reports_that_change(start_cluster, start_operator):
    cluster = start_cluster(nodes=[b.node("a", cpu=8), b.node("b", cpu=8)])
    cluster.create(b.pod("busy", requests={"cpu": 2}, nodeName="a"))
    shapes = [(1, 1)] * 300 + [(3, 8)] * 97 + [(1, 64)] * 100 + [(2, 6)] * 3  # fits, no room, never, just fits
    for index, (pods, cpu) in enumerate(shapes):
        cluster.create(b.job(f"queued-{index}", parallelism=pods, requests={"cpu": cpu}, spec={"suspend": True}))
    operator = start_operator(cluster, "--qps=1000")
    eventually(lambda: len(cluster.list("Footprint")), 501)
    wait_until_idle(operator)
    before = {item["metadata"]["name"]: item for item in cluster.list("Footprint")}
    patches = operator.metric("kube_footprint_writes_total", kind="Footprint", verb="patch")

    cluster.create(b.pod("new", requests={"cpu": 1}, nodeName="a"))
    eventually(lambda: status(cluster, "job-queued-499")["verdict"], "NoRoom")
    eventually(lambda: parse(cluster.get("NodeFootprint", "a")["status"]["reserved"]["cpu"]), 3 * UNIT)
    wait_until_idle(operator)
    after = {item["metadata"]["name"]: item for item in cluster.list("Footprint")}
    assert {name for name in before if before[name] != after[name]} == {f"job-queued-{n}" for n in (497, 498, 499)}
    assert operator.metric("kube_footprint_writes_total", kind="Footprint", verb="patch") == patches + 3
