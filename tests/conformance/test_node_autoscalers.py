"""Whether a node comes, from which pool, and whether the pods then run. README.md here has the method."""

import json
import re
from pathlib import Path

import pytest

from tests.support import engine as s

CASES = Path(__file__).parent / "cases"
SUITES = {"karpenter": 300, "cluster-autoscaler": 69}


def answer(case):
    """The verdict on the case's workload, and what its findings say about nodes."""
    status = s.status(*case["objects"], kube_version="1.34", config=case.get("config"))
    reasons = ("WaitsForNewNode", "NoRoom", "NoNodeFits")
    return status["verdict"], " ".join(each["message"] for each in status["findings"] if each["reason"] in reasons)


def agrees(case, verdict, message):
    expect = case["expect"]
    if not expect["allRun"]:
        return verdict in ("NoRoom", "NoNodeFits") and not (expect["pools"] and "no pool can add a node" in message)
    named = re.search(r"from pool ([a-z ]+)", message)
    pools = set(named[1].split()) - {"and", "or"} if named else set()
    if named and " or " in named[1]:  # it names the pools that may grow
        return verdict == "Ok" and set() < set(expect["pools"]) <= pools
    return verdict == "Ok" and pools == set(expect["pools"])


@pytest.mark.parametrize("suite", SUITES)
def test_no_answer_is_wrong_and_at_most_a_tenth_are_unknown(suite):
    cases = [json.loads(line) for line in (CASES / f"{suite}.jsonl").read_text().splitlines()]
    answers = [(case, *answer(case)) for case in cases]
    sure = [each for each in answers if each[1] != "Unknown"]
    assert [(case["name"], *said) for case, *said in sure if not agrees(case, *said)] == []
    assert len(cases) == SUITES[suite]
    assert len(sure) >= 0.9 * len(cases)
