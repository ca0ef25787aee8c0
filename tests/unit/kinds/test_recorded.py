"""Generated inputs, with what Kueue's own code (main at ff69552) made of them. Never edit an expected value.

A pod set's `requests` are component-helpers' total for Kueue's template, once limits stood in for missing requests.
"""

import json
from pathlib import Path

import pytest

from footprint.core.manifest.field import Field
from footprint.kinds.pod_group import read_group
from tests.support import Json
from tests.unit.kinds.support import status

CASES = [json.loads(line) for line in Path(__file__).with_name("recorded.jsonl").read_text().splitlines()]


def figures(pod_sets: list[Json]) -> list[tuple[str, int, dict[str, int]]]:
    return [(item["name"], item["count"], Field(item["requests"]).resources()) for item in pod_sets]


@pytest.mark.parametrize("case", [case for case in CASES if "podSets" in case["expect"]], ids=lambda case: case["name"])
def test_pod_sets(case: Json) -> None:
    assert figures(status(*case["objects"], kueue_version="0.19.2")["podSets"]) == figures(case["expect"]["podSets"])


@pytest.mark.parametrize("case", [case for case in CASES if "role" in case["expect"]], ids=lambda case: case["name"])
def test_role_hash(case: Json) -> None:
    group = read_group(Field(case["objects"][0]))
    assert group
    assert group[1].name == case["expect"]["role"]
