"""What the real HorizontalPodAutoscaler controller did to a workload, with no metrics and then under load."""

import json
from pathlib import Path

import pytest

from tests.support import engine as s

CASES = [json.loads(line) for line in (Path(__file__).parent / "cases" / "hpa.jsonl").read_text().splitlines()]
FINDING_FOR = {
    "Refused": "AutoscalerRefused",
    "FailedGetScale": "AutoscalerInactive",
    "AmbiguousSelector": "AutoscalerInactive",
    "FailedGetResourceMetric": "UtilizationNeedsRequest",
    "FailedGetContainerResourceMetric": "UtilizationNeedsRequest",
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_replicas_and_conditions(case):
    expect, status = case["expect"], s.status(*case["objects"])
    own = [obj for obj in case["objects"] if obj["spec"].get("scaleTargetRef", {}).get("name") == "work"]
    conditions = {expect["conditions"].get(obj["metadata"]["name"], "Refused") for obj in own}
    found = s.findings(status).keys() & FINDING_FOR.values()
    assert found == {FINDING_FOR[condition] for condition in conditions - {None, "ScalingDisabled"}}
    assert (status["verdict"], status["count"]) == ("Ok", expect["replicas"])
    grows = "autoscaling" in status and "UtilizationNeedsRequest" not in found
    assert (status["autoscaling"]["maxReplicas"] if grows else status["count"]) == expect["underLoad"]
