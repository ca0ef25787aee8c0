"""What the planning commands say, against really losing, draining and adding nodes.

Each test has nodes of its own, which its pods select.
"""

from collections import Counter

import pytest

from footprint.sandbox.process import SandboxError
from tests.support import builders as b
from tests.support.plugin import plugin, saved
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(scheduler=True, controllers=True, fake_kubelet=True)


class Case:
    def __init__(self, ns):
        self.ns, self.name = ns, ns.namespace
        self.selector, self.zone = {"case": self.name}, f"zone.example.com/{self.name}"

    def node(self, suffix, zone="east", cpu=4):
        name = f"{self.name}-{suffix}"
        self.ns.create(b.node(name, cpu=cpu, labels=self.selector | {self.zone: zone}))
        return name

    def start(self, make, name, pods, cpu, *, running=None, **fields):
        """Creates a workload, and waits until so many of its pods are `running`, by default all."""
        count = {} if make is b.daemon_set else {"replicas": pods}
        self.ns.create(make(name, requests={"cpu": cpu}, nodeSelector=self.selector, **count, **fields))
        eventually(lambda: self.pods()[0][name] + self.pods()[1][name], pods)
        eventually(lambda: self.pods()[0][name], pods if running is None else running)

    def ask(self, *arguments):
        return plugin(*arguments, "--kubeconfig", self.ns.admin_kubeconfig, "-n", self.name, "-o", "json").json

    def pods(self):
        """By workload: how many run, and how many the scheduler has tried and found no node for."""
        running, refused = Counter(), Counter()
        for pod in self.ns.list("Pod"):
            app, status = pod["metadata"]["labels"]["app"], pod["status"]
            running[app] += status["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
            refused[app] += any(item.get("reason") == "Unschedulable" for item in status.get("conditions", ()))
        return +running, +refused

    def settle(self, wanted, short):
        """Waits until just the `short` pods of those `wanted` are unschedulable, and the rest run."""
        eventually(self.pods, (Counter(wanted) - Counter(short), Counter(short)))


@pytest.fixture
def case(ns):
    return Case(ns)


def counts(casualties):
    return {item["name"]: item["pods"] for item in casualties}


def test_a_zone_outage(case):
    ns, east = case.ns, [case.node("a"), case.node("b")]
    case.node("c", zone="west")
    wanted = {"large": 3, "apart": 2, "spread": 2, "small": 4}
    case.start(b.replica_set, "large", 3, 3)
    case.start(b.replica_set, "apart", 2, "100m", **b.anti_affinity(b.pod_term(case.zone, app="apart")))
    case.start(b.replica_set, "spread", 2, "100m", **b.spread(case.zone, app="spread"))
    case.start(b.replica_set, "small", 4, "100m")
    outage, _ = case.ask("outage", "--by", case.zone)["items"]
    assert (counts(outage["stranded"]), counts(outage["atRisk"])) == ({"large": 2, "apart": 1}, {"spread": 1})

    # As the node lifecycle controller and the kubelets would leave it: the Nodes stay, tainted, and their pods go.
    taint = {"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}
    for node in east:
        ns.patch("Node", node, {"spec": {"taints": [taint]}})
    for pod in [pod for pod in ns.list("Pod") if pod["spec"]["nodeName"] in east]:
        ns.delete("Pod", pod["metadata"]["name"])
    case.settle(wanted, counts(outage["stranded"]) | counts(outage["atRisk"]))
    for node in east:
        ns.delete("Node", node)
    for pod in ns.list("Pod", fields="status.phase=Pending"):  # or the scheduler would take minutes to try it again
        ns.delete("Pod", pod["metadata"]["name"])
    case.settle(wanted, counts(outage["stranded"]))


def test_the_nodes_needed_are_enough_and_one_fewer_is_not(case):
    model = case.node("model", cpu=8)
    case.start(b.daemon_set, "agent", 1, 1)
    case.start(b.replica_set, "work", 11, 2, running=3)
    case.start(b.replica_set, "huge", 1, 8, running=0)
    answer = case.ask("nodes-needed", "--like", model)
    assert (answer["nodes"], answer["nodesIfSpread"], counts(answer["unhelped"])) == (3, 3, {"huge": 1})

    for number in range(1, answer["nodes"] + 1):
        assert case.pods()[1]["work"]
        # A startup taint, so that the DaemonSet's pod is there first, as its priority would see to on a real cluster.
        node = b.node(f"{model}-{number}", cpu=8, labels=case.selector, unschedulable=True)
        case.ns.create(node)
        eventually(lambda: case.pods()[0]["agent"], 1 + number)
        case.ns.patch("Node", node["metadata"]["name"], {"spec": {"unschedulable": False}})
        eventually(lambda: case.pods()[0]["work"], min(3 + 3 * number, 11))
    case.settle({"agent": 4, "work": 11, "huge": 1}, {"huge": 1})


@pytest.mark.parametrize(("cpu", "bounds", "hangs"), [(1, 1, False), (1, 0, True), (2, 1, True), (2, 2, False)])
def test_a_drain(case, cpu, bounds, hangs):
    ns, node = case.ns, case.node("a")
    case.start(b.replica_set, "web", 2, cpu)
    case.node("b", cpu=2 if cpu == 1 else 1)
    spec = {"maxUnavailable": bounds, "selector": {"matchLabels": {"app": "web"}}}
    ns.create(b.manifest("policy/v1", "PodDisruptionBudget", "web", spec=spec))
    eventually(lambda: ns.get("PodDisruptionBudget", "web")["status"]["currentHealthy"], 2)
    changes = [item for item in case.ask("what-if", "--remove-node", node)["items"] if item["namespace"] == case.name]
    reasons = {finding["reason"] for change in changes for finding in change["newFindings"]}
    assert ("DrainBlocked" in reasons, "NoNodeFits" in reasons) == (hangs, cpu == 2)

    if hangs:
        with pytest.raises(SandboxError, match="disruption budget"):
            ns.kubectl("drain", node, "--timeout=3s")
    else:
        ns.kubectl("drain", node, "--timeout=60s")
        case.settle({"web": 2}, {"web": 2} if cpu == 2 else {})


@pytest.mark.parametrize("surge", [0, 1])
def test_a_rolling_upgrade_of_full_nodes_needs_a_surge(case, surge):
    ns, old = case.ns, [case.node("a"), case.node("b")]
    case.start(b.replica_set, "web", 4, 2)
    ns.create(b.disruption_budget("web", {"app": "web"}, maxUnavailable=1))
    eventually(lambda: ns.get("PodDisruptionBudget", "web")["status"]["currentHealthy"], 4)
    items = case.ask("what-if", "--remove-node", ",".join(old), "--rolling", "--surge", surge)["items"]
    findings = [each for item in items if item["namespace"] == case.name for each in item["newFindings"]]
    blocked = [each["message"].partition(":")[0] for each in findings if each["reason"] == "DrainBlocked"]
    assert blocked == ([] if surge else [f"step 1 of 2, node {old[0]}"])

    if not surge:
        with pytest.raises(SandboxError, match="disruption budget"):
            ns.kubectl("drain", old[0], "--timeout=3s")
        case.settle({"web": 4}, {"web": 1})
        return
    for number, node in enumerate(old):
        case.node(f"new-{number}")
        ns.kubectl("drain", node, "--timeout=60s")
        ns.delete("Node", node)
        case.settle({"web": 4}, {})


def test_diff_applies_each_side_to_the_cluster(case, tmp_path):
    case.node("a")
    case.start(b.replica_set, "old", 1, 3)
    old, new = (b.replica_set(name, requests={"cpu": 3}, nodeSelector=case.selector) for name in ("old", "new"))

    def verdicts(*objects):
        items = case.ask("diff", saved(tmp_path, old), saved(tmp_path, *objects), "--cluster")["items"]
        return {item["workloadRef"]["name"]: item.get("after", {}).get("verdict") for item in items}

    assert verdicts(old, new) == {"new": "NoRoom"}
    assert verdicts(new) == {"old": None, "new": "Ok"}


def test_the_operator_and_the_plugin_follow_a_node_pool(case, start_operator, tmp_path):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "karpenter.sh",
        "scope": "Cluster",
        "names": {"kind": "NodePool", "plural": "nodepools"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    crd = b.manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "nodepools.karpenter.sh", spec=spec)
    case.ns.install_crds(saved(tmp_path, crd))
    case.node("a")
    case.start(b.replica_set, "work", 1, 6, running=0)
    start_operator(case.ns)

    def published():
        return case.ns.get("Footprint", "replicaset-work")["status"]

    eventually(lambda: published()["verdict"], "NoNodeFits")
    pool = {"limits": {"cpu": 8}, "template": {"metadata": {"labels": case.selector}}}
    case.ns.create(b.manifest("karpenter.sh/v1", "NodePool", "general", spec=pool))
    eventually(lambda: "waits for a new node from pool general" in published()["message"])
    assert case.ask("inspect")["items"][0]["status"]["message"] == published()["message"]
    case.start(b.daemon_set, "agent", 1, 2)
    eventually(lambda: "pool general would pass its limit of 8 cpu" in published()["message"])
