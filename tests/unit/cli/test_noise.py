"""What people are shown is what bears on them, in one style."""

import pytest

from footprint.core import quantity
from footprint.core.resources import approximate, show
from tests.support import builders as b
from tests.support import engine as s
from tests.support import kueue as k
from tests.support.plugin import plugin, saved

GPU_TAINT = {"key": b.GPU, "value": "present", "effect": "NoSchedule"}


@pytest.mark.parametrize(
    ("name", "written", "exact", "rounded"),
    [
        ("cpu", "405400m", "405.4", "405.4"),
        ("requests.cpu", "1m", "0.001", "0.001"),
        ("cpu", "100", "100", "100"),
        ("cpu", "0", "0", "0"),
        ("memory", "1536Mi", "1.5Gi", "1.5Gi"),
        ("memory", "1025Mi", "1025Mi", "1Gi"),
        ("memory", "2G", "2G", "1.86Gi"),
        ("memory", "512", "512", "512"),
    ],
)
def test_units(name, written, exact, rounded):
    value = quantity.parse(written)
    assert (show(name, value), approximate(name, value), quantity.parse(exact)) == (exact, rounded, value)


@pytest.mark.parametrize("command", ["inspect -o wide", "explain job/work"])
def test_kueue_is_mentioned_only_where_it_is(tmp_path, command):
    job = saved(tmp_path, b.job("work", requests={"cpu": 2}, resources={"limits": {"cpu": "8"}}))
    assert "kueue" not in plugin(*command.split(), "-f", job).out.lower().replace(str(job).lower(), "")
    shown = plugin(*command.split(), "-f", job, "-f", saved(tmp_path, k.cluster_queue())).out
    assert "KUEUE" in shown and "KueueMismatch" in shown


def test_totals_count_only_the_nodes_that_the_pods_could_use(tmp_path):
    nodes = b.node("a", cpu=4), b.node("b", cpu=8, labels={"pool": "x"}), b.node("gpu", cpu=64, taints=[GPU_TAINT])
    logs = b.daemon_set("logs", requests={"cpu": 1}, tolerations=[{"operator": "Exists"}])

    def cpu_row(*workloads):
        lines = plugin("inspect", "-f", saved(tmp_path, *nodes, *workloads)).lines
        return next(line for line in lines if line.startswith("nodes cpu"))

    assert cpu_row(b.job("any", requests={"cpu": 2})) == "nodes cpu 2 0 12 10"
    assert cpu_row(b.job("x", requests={"cpu": 2}, nodeSelector={"pool": "x"}), logs) == "nodes cpu 3 0 8 5"
    assert cpu_row(logs) == "nodes cpu 3 0 76 73"


@pytest.mark.parametrize(
    ("taints", "gpus", "is_named"),
    [([GPU_TAINT], 1, True), ([GPU_TAINT], 9, False), ([GPU_TAINT, {"key": "a", "effect": "NoSchedule"}], 1, False)],
)
def test_the_setting_is_named_where_it_would_lift_a_taint(taints, gpus, is_named):
    objects = b.node("cpu"), b.node("gpu", gpus=8, taints=taints), b.job("work", limits={b.GPU: gpus})
    status = s.status(*objects)
    assert (status["verdict"], "extendedResourceToleration" in status["message"]) == ("NoNodeFits", is_named)
    config = {"apiVersion": "kube-footprint.io/v1alpha1", "kind": "Config", "extendedResourceToleration": True}
    assert (s.status(*objects, config=config)["verdict"] == "Ok") == is_named


def test_a_namespace_holds_what_is_not_queued():
    queues = k.flavor(), k.cluster_queue(), k.local_queue()
    status = s.namespace_status(*queues, k.job("waits", cpu=500), b.job("runs", requests={"cpu": "1500m"}))
    assert (status["summary"], status["reserved"]) == ({"cpu": "1.5"}, {"cpu": "501500m"})


def test_a_node_shows_its_pool():
    assert s.node_status(b.node("a", labels={"eks.amazonaws.com/nodegroup": "web"}))["summary"]["pool"] == "web"


def test_problems_only(tmp_path):
    init = [b.container("setup", requests={"cpu": 2})]  # gives a finding that is no warning
    fine = saved(tmp_path, b.node("a"), b.job("fine", requests={"cpu": 1}, initContainers=init))
    big = saved(tmp_path, b.job("big", requests={"cpu": 99}))
    result = plugin("inspect", "-f", fine, "-f", big, "--problems")
    assert result.status == 1 and "job/big" in result.out and "fine" not in result.out
    assert "In all: 2 workloads, 2 pods, 101 cpu" in result.lines
    result = plugin("inspect", "-f", fine, "-f", big, "--problems", "--ignore", "NoNodeFits", "-o", "json")
    assert (result.status, result.json["items"]) == (0, []) and "no problem was found in 2 workloads" in result.err


def test_a_drain_lists_only_what_has_something_to_say(tmp_path):
    agent = s.replicas(b.daemon_set("agent", requests={"cpu": 1}), "a", "b")
    cache = s.replicas(b.deployment("cache", volumes=[{"name": "tmp", "emptyDir": {}}]), "a")
    flags = "--against", saved(tmp_path, b.node("a"), b.node("b"), *agent, *cache), "--remove-node", "a", "-o", "json"
    assert [item["workloadRef"]["name"] for item in plugin("what-if", *flags).json["items"]] == ["cache"]
    assert plugin("what-if", *flags, "--ignore", "LocalDataLost").json["items"] == []
