"""Whole small clusters, against what a running Kueue did with them. README.md here has the method."""

import json
from pathlib import Path

import msgspec
import pytest

import footprint

CASES = Path(__file__).parent / "cases"
SUITES = {"queueing": 214, "queueing-policies": 140}
FINDINGS = {"Later": ("WaitingInQueue", "warning"), "Never": ("NeverAdmitted", "error")}


def load(suite):
    return [json.loads(line) for line in (CASES / f"{suite}.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", [case for suite in SUITES for case in load(suite)], ids=lambda case: case["name"])
def test_case(case):
    # The recorded commit is from before 0.20.0, which checks every topology node by node.
    (report,) = (item for item in footprint.inspect(case["objects"], kueue_version="0.19") if item.kind == "Footprint")
    expect, status = case["expect"], msgspec.to_builtins(report.status)
    assert status["kueue"].get("outlook") == expect["outlook"], (status["message"], expect.get("message"))
    assert list(status["kueue"].get("assignments", ())) == expect.get("assignments", [])
    findings = [(finding["reason"], finding["severity"]) for finding in status["findings"]]
    if expect["outlook"] in FINDINGS:
        assert (status["verdict"], findings[0]) == ("OverQuota", FINDINGS[expect["outlook"]])
    assert (("PreemptsWorkloads", "warning") in findings) == (expect["outlook"] == "ByPreemption")


def test_no_case_is_missing():
    assert {suite: len(load(suite)) for suite in SUITES} == SUITES
