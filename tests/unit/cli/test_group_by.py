"""`inspect --group-by`, and the data behind `report`."""

from tests.support import ROOT, builders
from tests.support.plugin import plugin, saved

CLUSTER = ROOT / "docs" / "examples" / "cluster.yaml"


def groups(*arguments):
    return {group.pop("value"): group for group in plugin("inspect", *arguments, "-o", "json").json["groups"]}


def test_a_workloads_own_label_wins_over_its_namespaces():
    found = groups("-f", CLUSTER, "--group-by", "team")
    assert [(team, group["workloads"]) for team, group in found.items()] == [
        ("data", 1),
        ("retail", 2),
        ("science", 2),
        (None, 1),
    ]


def test_running_pods_are_added_up_apart_from_pending_and_missing_ones(tmp_path):
    job = builders.job("etl", parallelism=4, requests={"cpu": 2})
    job["metadata"] |= {"uid": "etl", "labels": {"team": "data"}}
    pods = [
        builders.owned_by(builders.pod(name, requests={"cpu": cpu}, nodeName=node), job) | {"status": {"phase": phase}}
        for name, cpu, node, phase in [("a", 3, "x", "Running"), ("b", 2, "", "Pending"), ("c", 2, "x", "Failed")]
    ]
    assert groups("-f", saved(tmp_path, job, *pods), "--group-by", "team")["data"] == {
        "workloads": 1,
        "running": {"pods": 1, "reserved": {"cpu": "3"}},
        "waiting": {"pods": 3, "reserved": {"cpu": "6"}},
    }


def test_an_owner_that_was_not_read_takes_the_label_of_its_pods(tmp_path):
    owner = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w", "uid": "w"}}
    pod = builders.owned_by(builders.pod("a", labels={"team": "data"}), owner) | {"status": {"phase": "Pending"}}
    assert list(groups("-f", saved(tmp_path, pod), "--group-by", "team")) == ["data"]


def test_csv_has_plain_numbers_and_no_formula(tmp_path):
    pod = builders.pod("a", labels={"team": "=1+1"}, requests={"cpu": "1500m", "memory": "1Ki"})
    assert plugin("inspect", "-f", saved(tmp_path, pod), "--group-by", "team", "-o", "csv").lines == [
        "group,state,pods,cpu_cores,memory_bytes,gpus",
        "'=1+1,running,0,0,0,0",
        "'=1+1,waiting,1,1.5,1024,0",
    ]


def test_a_selector_is_not_taken_for_a_label():
    result = plugin("inspect", "-f", CLUSTER, "--group-by", "team=data")
    assert result.status == 2 and "is not the name of a label" in result.err


def test_gpus_of_a_cordoned_node_are_not_free(tmp_path):
    nodes = builders.node("a", gpus=3), builders.node("b", gpus=8, unschedulable=True)
    (gpus,) = plugin("report", "-f", saved(tmp_path, *nodes), "-o", "json").json["gpus"]
    assert (gpus["allocatable"], gpus["free"]) == (11, 3)
    assert gpus["sizes"][1] == {"gpus": 2, "pods": 1, "stranded": 1, "waiting": 0}


def test_the_page_is_written_whatever_the_exit_status():
    result = plugin("report", "-f", ROOT / "examples")
    assert result.status == 1 and result.out.startswith("<!doctype html>") and result.out.endswith("</html>\n")


def test_pods_that_were_not_chosen_are_drawn_without_their_names():
    page = plugin("report", "-f", CLUSTER, "-l", "app=web").out
    assert "shop/web-0" in page and "other pods (2)" in page and "db-0" not in page
