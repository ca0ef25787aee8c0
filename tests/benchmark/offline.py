"""`kubectl-footprint inspect`, which needs no cluster."""

import json
import os
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import NamedTuple

from footprint.core.documents.yaml_writing import to_yaml
from tests.benchmark.objects import Objects, Size
from tests.benchmark.results import Row, progress, ratio_row, require, require_equal

SIZE = Size(namespaces=5, nodes=20, replica_sets=100, jobs=200)
COMMAND = Path(sysconfig.get_path("scripts")) / "kubectl-footprint"
_RUNS = 5
# A child inherits its parent's peak memory, so each is started from a small interpreter that reports on it.
_LAUNCHER = (
    "import os, sys, time; began = time.monotonic(); pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ); "
    "_, status, used = os.wait4(pid, 0); "
    "print(time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr); "
    "sys.exit(os.waitstatus_to_exitcode(status))"
)


class Run(NamedTuple):
    seconds: float
    cpu: float
    peak: float
    output: str


async def inspect(scale: float) -> list[Row]:
    with tempfile.TemporaryDirectory() as directory:
        one = _write(Path(directory) / "one.yaml", Size(namespaces=1, nodes=0, replica_sets=1, jobs=0))
        bare, single = median_run(sys.executable, "-c", ""), median_run(COMMAND, "inspect", "-f", one)
        require_equal("rows for the workload", single.output.count("replicaset/"), 1)
        heavy = _imports(one) & {"kopf", "kubernetes"}
        size = SIZE.times(scale)
        small, large = (_inspect_all(Path(directory) / "all.yaml", each) for each in (size, size.times(10)))
    above = single.seconds - bare.seconds
    name = f"inspect, {size.reports['footprints'] * 10:,} workloads against {size.reports['footprints']:,}"
    return [
        Row("inspect, one file: time above a bare interpreter", f"{above:.2f} s", "", "at most 0.4 s", above <= 0.4),
        Row("inspect: imports of kopf or kubernetes", ", ".join(sorted(heavy)) or "none", "", "none", not heavy),
        ratio_row(f"{name}: time", large.seconds, small.seconds, "s", 12),
        ratio_row(f"{name}: peak memory", large.peak, small.peak, "MB", 12),
    ]


def _write(path: Path, size: Size) -> Path:
    objects = Objects(size)
    makers = (objects.limit_range, objects.node, objects.replica_set, objects.job)
    documents = (make(index) for make, count in zip(makers, size, strict=True) for index in range(count))
    path.write_text("---\n".join(map(to_yaml, documents)))
    return path


def _inspect_all(path: Path, size: Size) -> Run:
    progress(f"inspecting {size}")
    run = median_run(COMMAND, "inspect", "-f", _write(path, size), "-o", "json")
    footprints = sum(item["kind"] == "Footprint" for item in json.loads(run.output)["items"])
    require_equal("Footprints", footprints, size.reports["footprints"])
    return run


def median_run(*command: str | Path, runs: int = _RUNS, status: int = 0) -> Run:
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *command]
    results = [subprocess.run(launch, capture_output=True, text=True) for _ in range(runs)]
    require(all(result.returncode == status for result in results), f"{command} failed: {results[0].stderr[-500:]}")
    figures = [map(float, result.stderr.split()[-3:]) for result in results]
    seconds, cpu, kilobytes = map(statistics.median, zip(*figures, strict=True))
    return Run(seconds, cpu, kilobytes * 1024 / 1e6, results[0].stdout)


def _imports(path: Path) -> set[str]:
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    log = subprocess.run([COMMAND, "inspect", "-f", path], env=env, capture_output=True, text=True, check=True).stderr
    packages = set(re.findall(r"\| +(\w+)\S*$", log, re.MULTILINE))
    require_equal("whether the import log names our package", "footprint" in packages, True)
    return packages
