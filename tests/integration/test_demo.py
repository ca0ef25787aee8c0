"""`make demo` shows what the README says that it shows."""

import re
import subprocess
import sys

from tests.support import ROOT


def test_the_demo_prints_the_rows_of_the_readme():
    demo = subprocess.run([sys.executable, "-m", "footprint.sandbox"], cwd=ROOT, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stderr

    shown = re.search(r"\$ kubectl get footprints\n.*\n([^`]+)```", (ROOT / "README.md").read_text())[1].splitlines()
    printed = [line.split() for line in demo.stdout.splitlines()]
    assert shown and all(["default", *row.split()] in printed for row in shown), demo.stdout
    assert {"nodefootprints", "namespacefootprints"} <= {words[3] for words in printed if words[:1] == ["$"]}

    assert "No plan was found for job/train: it needs 32 nvidia.com/gpu" in demo.stdout
    assert ["default", "pod/notebook-1", "3"] in printed

    page = ROOT / "build" / "footprint.html"
    assert page.as_uri() in demo.stdout and "job/train" in page.read_text()

    (claiming,) = (words for words in printed if words[:2] == ["default", "job-finetune"])
    assert claiming[2:7] == ["3", "6", "24Gi", "3", "NoRoom"]
    assert ["job-sweep", "Later"] in printed and ["job-pretrain", "Never"] in printed, demo.stdout
