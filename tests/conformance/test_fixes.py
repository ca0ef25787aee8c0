"""The fixes for the recorded cases' blocked workloads, each applied to the files and judged anew."""

import json
import os
from copy import deepcopy
from pathlib import Path

from tests.support.plugin import plugin

CASES = Path(__file__).parent / "cases"
STRIDE = 1 if os.environ.get("ALL_CASES") else 4


def explain(objects, folder):
    work, path = objects[-1], folder / "cluster.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    name, namespace = f"{work['kind'].lower()}/work", work["metadata"]["namespace"]
    versions = "--kube-version=1.34", "--kueue-version=0.19"
    return plugin("explain", name, "-n", namespace, "-f", path, "-o", "json", *versions).json


def with_patches(objects, patches):
    objects = deepcopy(objects)
    by_name = {(obj["kind"], obj["metadata"].get("namespace", ""), obj["metadata"]["name"]): obj for obj in objects}
    for each in patches:
        for operation in each["patch"]:
            parent = by_name[each["kind"], each["namespace"], each["name"]]
            *parts, last = (part.replace("~1", "/").replace("~0", "~") for part in operation["path"].split("/")[1:])
            for part in parts:
                parent = parent[int(part) if isinstance(parent, list) else part]
            if operation["op"] == "remove":
                del parent[int(last) if isinstance(parent, list) else last]
            elif last == "-":
                parent.append(operation["value"])
            else:
                parent[last] = operation["value"]
    return objects


def test_nine_in_ten_blocked_workloads_get_a_patch_and_every_patch_works(tmp_path):
    blocked, unfixed = 0, []
    files = (CASES / f"{suite}.jsonl" for suite in ("spread", "affinity", "queueing"))
    for case in (json.loads(line) for file in files for line in file.read_text().splitlines()[::STRIDE]):
        report = explain(case["objects"], tmp_path)
        if report["status"]["verdict"] in ("Ok", "Unknown"):
            continue
        blocked += 1
        fixes = [fix for fix in report.get("fixes", []) if "patches" in fix and " like " not in fix["message"]]
        unfixed += [] if fixes else [(case["name"], report["status"]["message"])]
        for fix in fixes:
            after = explain(with_patches(case["objects"], fix["patches"]), tmp_path)["status"]
            assert after["verdict"] == "Ok", (case["name"], fix["message"], after["message"])
    print(f"{blocked - len(unfixed)} of {blocked} get a patch")
    assert blocked > 30
    assert len(unfixed) <= blocked / 10, unfixed
