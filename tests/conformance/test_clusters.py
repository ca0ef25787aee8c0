"""Whole small clusters, against what kube-scheduler 1.34 did with them. README.md here has the method."""

import json
from pathlib import Path

import pytest

from tests.support.plugin import plugin

CASES = Path(__file__).parent / "cases"
SUITES = {"spread": 100, "affinity": 100, "volumes": 100, "preemption": 100, "devices": 99}


def load(suite):
    return [json.loads(line) for line in (CASES / f"{suite}.jsonl").read_text().splitlines()]


def ask(case, folder, *command):
    """The command's first item about the case's last object, which is its workload."""
    work, path = case["objects"][-1], folder / "cluster.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": case["objects"]}))
    name, namespace = f"{work['kind'].lower()}/work", work["metadata"]["namespace"]
    return plugin(*command, name, "-n", namespace, "-f", path, "-o", "json", "--kube-version=1.34").json["items"][0]


@pytest.mark.parametrize("case", [case for suite in SUITES for case in load(suite)], ids=lambda case: case["name"])
def test_case(case, tmp_path):
    expect, next_pod = case["expect"], ask(case, tmp_path, "fit")["podSets"][0]["nextPod"]
    assert (next_pod["nodes"], next_pod.get("preempts")) == (expect["nodes"], expect.get("preempts"))
    status = ask(case, tmp_path, "inspect")["status"]
    if "placeable" in expect:
        assert status["podSets"][0].get("placeable") == expect["placeable"], status["message"]
    if expect.get("preempts"):
        assert "PreemptsOthers" in [finding["reason"] for finding in status["findings"]]


def test_no_case_is_missing():
    assert {suite: len(load(suite)) for suite in SUITES} == SUITES
