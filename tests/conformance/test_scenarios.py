"""Small clusters with a known fault, or none. Each file in scenarios/ opens with its situation and the right answer.

A line of expect-*.jsonl asks one question. `item` names a report, or the workload of a row of what-if. `verdict` lists
its honest verdicts, and `has` the honest values of other fields. `says` must match its message or a finding of at least
`severity`; with no `item`, the whole output. `never` must match nothing, `quiet` allows no warning or error, and `fix`
must match one of the fixes. With `refusal`, exit status 2 is right too, if the error matches.
"""

import json
import re
from functools import reduce
from pathlib import Path

import pytest

from footprint.sandbox import kubectl
from tests.support.plugin import plugin

SCENARIOS = Path(__file__).parent / "scenarios"
RANK = {"info": 0, "warning": 1, "error": 2}
WITHOUT_FAIL_ON = {"explain", "fit", "nodes", "queues"}
CASES = [
    json.loads(line) for path in sorted(SCENARIOS.glob("expect-*.jsonl")) for line in path.read_text().splitlines()
]


def status_of(output, name):
    for item in output.get("items", [output]):
        if item.get("metadata", {}).get("name") == name:
            return item["status"]
        if item.get("workloadRef", {}).get("name") == name and "after" in item:
            return item["after"] | {"findings": item["newFindings"]}
    raise AssertionError(f"no report for {name}")


def matches(pattern, texts):
    return any(re.search(pattern, text, re.IGNORECASE) for text in texts)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['topic']}-{case['name']}")
def test_scenario(case, monkeypatch):
    monkeypatch.chdir(SCENARIOS)
    if "kustomize" in case["name"]:
        monkeypatch.setenv("PATH", str(kubectl().parent))
    argv = [*case["argv"], "-o", "json"]
    argv += [] if "--kube-version" in argv else ["--kube-version=1.34"]
    argv += [] if argv[0] in WITHOUT_FAIL_ON else ["--fail-on=never"]
    result = plugin(*argv)
    if result.status == 2 and "refusal" in case:
        assert matches(case["refusal"], [result.err]), result.err
        return
    assert result.status == 0, result.err
    output, texts = result.json, [result.out]
    findings = [found for item in output.get("items", []) for found in item.get("newFindings", [])]
    if "item" in case:
        status = status_of(output, case["item"])
        for field, honest in ({"verdict": case.get("verdict")} | case.get("has", {})).items():
            value = reduce(lambda part, key: (part or {}).get(key), field.split("."), status)
            assert not honest or value in honest, status.get("message")
        findings, least = status.get("findings", []), RANK[case.get("severity", "info")]
        texts = [status.get("message", ""), *(each["message"] for each in findings if RANK[each["severity"]] >= least)]
    if "fix" in case:
        assert matches(case["fix"], [fix["message"] for fix in output.get("fixes", [])]), output.get("fixes")
    if case.get("quiet"):
        assert [found for found in findings if RANK[found["severity"]]] == []
    if "never" in case:
        assert not re.search(case["never"], result.out)
    if "says" in case:
        assert matches(case["says"], texts), texts
