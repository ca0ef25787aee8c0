"""The engine against recorded answers of the real programs. README.md here says which answered what."""

import json
import math
import re
from fractions import Fraction
from pathlib import Path

import msgspec
import pytest

import footprint
from footprint.core import quantity

CASES = Path(__file__).parent / "cases"
SUITES = {
    "admission": 500,
    "kinds": 200,
    "quota": 206,
    "fit": 164,
    "kubelet": 57,
    "downward": 29,
    "resized": 53,
    "resize": 220,
}

# Independent of the engine's parser, so that a fault there cannot cancel out.
UNITS = {"n": Fraction(1, 10**9), "u": Fraction(1, 10**6), "m": Fraction(1, 1000), "": 1}
UNITS |= {unit: 1000**power for power, unit in enumerate("kMGTPE", 1)}
UNITS |= {unit + "i": 1024**power for power, unit in enumerate("KMGTPE", 1)}


def load(suite):
    return [json.loads(line) for line in (CASES / f"{suite}.jsonl").read_text().splitlines()]


def amounts(resources):
    """Millicores and whole units, rounded up, with zero the same as absent."""
    counted = {}
    for name, text in (resources or {}).items():
        number, unit = re.fullmatch(r"([\d.]+(?:[eE][-+]?\d+)?)(\D*)", text).groups()
        counted[name] = math.ceil(Fraction(number) * UNITS[unit] * (1000 if name == "cpu" else 1))
    return {name: value for name, value in counted.items() if value}


def status_of(case, **options):
    options.setdefault("kube_version", case.get("kubeVersion", "1.34"))
    reports = footprint.inspect(case["objects"], kueue_config=case.get("kueueConfig"), **options)
    (report,) = (item for item in reports if item.kind == "Footprint" and item.spec.workload_ref.name == "work")
    return json.loads(msgspec.json.encode(report.status))


def downward_values(status):
    env, files = {}, {}
    for entry in status["podSets"][0].get("downward", []):
        if "env" in entry:
            env[entry["container"], entry["env"]] = entry.get("value")
        else:
            files[entry["path"]] = entry.get("value")
    return env, files


def flat_env(by_container):
    return {(container, name): value for container, values in by_container.items() for name, value in values.items()}


def assert_matches(expect, status):
    pod_set = status["podSets"][0]
    containers = {container["name"]: container for container in pod_set["containers"]}
    env, files = downward_values(status)
    for key, wanted in expect.items():
        if key in ("admitted", "qosClass", "placeable", "quotaAllows"):
            assert pod_set.get(key) == wanted, key
        elif key in ("reserved", "limits"):
            assert amounts(pod_set[key]) == amounts(wanted), key
        elif key == "podSets":
            assert {item["name"]: item["count"] for item in status["podSets"]} == wanted
        elif key == "finding":
            assert wanted in [finding["reason"] for finding in status["findings"]]
        elif key == "containers":
            for name, resources in wanted.items():
                for side in ("requests", "limits"):
                    assert amounts(containers[name][side]) == amounts(resources.get(side)), f"{name} {side}"
        elif key == "env":
            assert flat_env(wanted).items() <= env.items()
        elif key == "files":
            assert wanted.items() <= files.items()
        else:
            assert key in ("message", "kueue"), f"no rule to check {key}"


@pytest.mark.parametrize("case", [case for suite in SUITES for case in load(suite)], ids=lambda case: case["name"])
def test_case(case):
    expect = case["expect"]
    if "1.34" in expect:
        for version in ("1.32", "1.33", "1.34"):
            assert_matches(expect.get(version, expect["1.34"]), status_of(case, kube_version=version))
    else:
        assert_matches(expect, status_of(case))
    for order, charge in expect.get("kueue", {}).items():
        assert amounts(status_of(case, kueue_defaulting=order)["requests"]) == amounts(charge), order


@pytest.mark.parametrize("case", [case for case in load("resized") if case.get("seen")], ids=lambda case: case["name"])
def test_a_value_given_for_a_resized_pod_is_the_one_that_its_container_saw(case):
    status = status_of(case)
    env, files = downward_values(status)
    given = {name: value for name, value in env.items() if value is not None}
    assert given.items() <= flat_env(case["seen"]["env"]).items()
    assert case["seen"].get("files", {}).items() <= files.items()
    if given != env:
        assert "DownwardStale" in [finding["reason"] for finding in status["findings"]]


@pytest.mark.parametrize("case", load("quantity"), ids=lambda case: ascii(case["text"]))
def test_quantity(case):
    if case["value"] is None:
        with pytest.raises(quantity.QuantityError):
            quantity.parse(case["text"])
    else:
        assert Fraction(quantity.parse(case["text"]), quantity.UNIT) == Fraction(case["value"])


def test_no_case_is_missing():
    assert {suite: len(load(suite)) for suite in (*SUITES, "quantity")} == SUITES | {"quantity": 472}
