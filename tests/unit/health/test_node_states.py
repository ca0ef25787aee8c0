"""Nodes that are cordoned or not ready offer no room."""

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding
from tests.support.plugin import plugin, saved


def node_that_says(name, ready, **fields):
    node = b.node(name, gpus=8, **fields)
    node["status"]["conditions"] = [{"type": "Ready", "status": ready}] if ready else []
    return node


UNREACHABLE = [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]


@pytest.mark.parametrize(
    ("node", "state", "reason", "word"),
    [
        (node_that_says("a", "False"), "NotReady", "NodeNotReady", "not ready"),
        (node_that_says("a", "Unknown"), "NotReady", "NodeNotReady", "unreachable"),
        (node_that_says("a", "", taints=UNREACHABLE), "NotReady", "NodeNotReady", "unreachable"),
        (node_that_says("a", "True", unschedulable=True), "Cordoned", "NodeCordoned", "cordoned"),
    ],
)
def test_its_room_is_not_free_and_takes_no_pod(node, state, reason, word):
    status = s.node_status(node)
    assert (status["state"], set(status["free"].values()), status["allocatable"][b.GPU]) == (state, {"0"}, "8")
    assert_finding(status, reason, word)
    assert s.status(node, b.job("work", limits={b.GPU: 1}))["verdict"] == "NoNodeFits"


def test_a_node_that_says_nothing_is_ready():
    status = s.node_status(node_that_says("a", ""))
    assert (status["state"], status["free"][b.GPU], status["findings"]) == ("Ready", "8", [])


def test_the_nodes_command_and_the_totals_leave_it_out(tmp_path):
    nodes = saved(tmp_path, node_that_says("a", "True"), node_that_says("b", "Unknown"))
    assert plugin("nodes", "-f", nodes).lines[2].endswith("0 free not ready")
    grouped = ("nodes", "-f", nodes, "--group-by=kubernetes.io/os")
    assert plugin(*grouped).lines[1].startswith("linux 2 (1 not ready)")
    (group,) = plugin(*grouped, "-o", "json").json["items"]
    assert (group["notReady"], group["free"][b.GPU], group["allocatable"][b.GPU]) == (1, "8", "16")
    job = saved(tmp_path, b.job("work", limits={b.GPU: 2}))
    assert f"nodes {b.GPU} 2 0 8 6" in plugin("inspect", "-f", nodes, "-f", job).lines
