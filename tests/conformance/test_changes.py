"""Releases and drains that were really carried out, three times each. README.md has the method.

An answer about a workload is `runs`, `fails` or `unsure`. It is wrong if it is certain and some run went the other way.
"""

import json
import lzma
from collections import Counter
from pathlib import Path

from tests.support.plugin import plugin

CASES = Path(__file__).parent / "cases"
MOST_WRONG, MOST_UNSURE = 0.03, 0.15
EVERY_COMMAND = 4  # one case in so many is also put to `diff` and `inspect`


def cases_in(name):
    return [json.loads(line) for line in lzma.decompress((CASES / f"{name}.jsonl.xz").read_bytes()).splitlines()]


def ask(case, *argv):
    for part in {"objects", "old", "new"} & case.keys():
        Path(part).write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": case[part]}))
    result = plugin(*argv, "-o", "json", "--kube-version=1.34", "--fail-on=never")
    assert result.status == 0, (case["name"], result.err)
    return result.json["items"]


def answer(verdict, findings):
    if verdict == "Unknown" or any(finding["reason"] == "PlacementOrderMatters" for finding in findings):
        return "unsure"
    return "runs" if verdict == "Ok" else "fails"


def changed(items, names):
    found = {
        each["workloadRef"]["name"]: answer(each["after"]["verdict"], each["newFindings"])
        for each in items
        if "after" in each
    }
    return {name: found.get(name, "runs") for name in names}


def compare(case, answers, steady):
    """Returns the wrong answers of one case, and counts those about workloads that ended alike in every run."""
    wrong = []
    for name, said in answers.items():
        disproved = {"runs" if name in run["stuck"] else "fails" for run in case["runs"] if "stuck" in run}
        wrong += [f"{name} {said}"] if said in disproved else []
        steady[said] += len(disproved) == 1
    return wrong


def assert_good_enough(cases, wrong, steady):
    wrong = {name: faults for name, faults in wrong.items() if faults}
    print(f"of {len(cases)} cases {len(wrong)} wrong; {steady['unsure'] / steady.total():.0%} unsure", wrong)
    assert len(wrong) <= MOST_WRONG * len(cases), wrong
    assert steady["unsure"] <= MOST_UNSURE * steady.total(), steady


def test_releases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases, wrong, steady = cases_in("releases"), {}, Counter()
    for number, case in enumerate(cases):
        names = [obj["metadata"]["name"] for obj in case["new"]]
        answers = changed(ask(case, "what-if", "-f", "new", "--against", "objects"), names)
        wrong[case["name"]] = compare(case, answers, steady)
        if number % EVERY_COMMAND == 0:
            assert changed(ask(case, "diff", "old", "new", "-f", "objects"), names) == answers, case["name"]
            reports = (
                each for each in ask(case, "inspect", "-A", "-f", "objects", "-f", "new") if each["kind"] == "Footprint"
            )
            inspected = {
                each["spec"]["workloadRef"]["name"]: answer(each["status"]["verdict"], each["status"]["findings"])
                for each in reports
            }
            assert {name: inspected[name] for name in names} == answers, case["name"]
    assert_good_enough(cases, wrong, steady)


def test_drains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases, wrong, steady = cases_in("drains"), {}, Counter()
    for case in cases:
        items = ask(case, "what-if", "--remove-node", case["drain"], "--against", "objects")
        names = [
            obj["metadata"]["name"]
            for obj in case["objects"]
            if obj["kind"] in ("Deployment", "StatefulSet", "DaemonSet")
        ]
        answers = changed(items, names)
        wrong[case["name"]] = compare(case, answers, steady)
        hangs = any(finding["reason"] == "DrainBlocked" for item in items for finding in item["newFindings"])
        if any(run["hangs"] != hangs for run in case["runs"]) and "unsure" not in answers.values():
            wrong[case["name"]].append(f"the drain {'hangs' if hangs else 'ends'}")
    assert_good_enough(cases, wrong, steady)
