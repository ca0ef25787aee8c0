"""Small clusters with a known fault, or none. Each file in scenarios/ opens with its situation and the right answer."""

import json
import re
from pathlib import Path

import pytest

from tests.support.plugin import plugin

SCENARIOS = Path(__file__).parent / "scenarios"
TOPICS = {"kueue", "placement", "planning", "release"}
RANK = {"info": 0, "warning": 1, "error": 2}
CASES = [json.loads(line) for line in (SCENARIOS / "expect.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", [case for case in CASES if case["topic"] in TOPICS], ids=lambda case: case["name"])
def test_scenario(case, monkeypatch):
    """`says` must match the message or a finding of at least `severity`; with no `item`, the whole output."""
    monkeypatch.chdir(SCENARIOS)
    result = plugin(*case["argv"], "-o", "json", "--kube-version=1.34", "--fail-on=never")
    assert result.status == 0, result.err
    texts, findings = [result.out], [found for item in result.json["items"] for found in item.get("newFindings", [])]
    if "item" in case:
        status = result.statuses[case["item"]]
        assert status["verdict"] in case["verdict"], status["message"]
        findings, least = status["findings"], RANK[case.get("severity", "info")]
        texts = [status["message"], *(found["message"] for found in findings if RANK[found["severity"]] >= least)]
    if case.get("quiet"):
        assert [found for found in findings if RANK[found["severity"]]] == []
    if "says" in case:
        assert any(re.search(case["says"], text, re.IGNORECASE) for text in texts), texts
