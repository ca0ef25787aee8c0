"""The plugin's commands on files, at ten times the nodes and workloads. No two workloads are of the same size."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.benchmark.offline import COMMAND, median_run
from tests.benchmark.results import Row, progress, ratio_row, require, require_equal
from tests.support import Json
from tests.support import builders as b

NODES = 500
_RUNS = 1
_OWNER = {"apiVersion": "example.com/v1", "kind": "Fleet", "metadata": {"name": "fleet", "uid": "fleet"}}


def _stored(obj: Json, owner: Json | None = None, **status: str) -> Json:
    obj["metadata"]["uid"] = obj["metadata"]["name"]
    return (b.owned_by(obj, owner) if owner else obj) | ({"status": status} if status else {})


def cluster(nodes: int) -> Iterator[Json]:
    """For each node: a Deployment of two pods, a Job whose pod waits, and a pod of an owner of unknown kind."""
    yield b.quota(hard={"requests.cpu": 100 * nodes})
    for index in range(nodes):
        yield b.node(f"node-{index}", labels={b.ZONE: f"zone-{index % 3}"})
        name, size = f"web-{index}", {"requests": {"cpu": 2, "memory": f"{100 + index}Mi"}}
        rules = ({}, b.spread(app=name), {}, b.anti_affinity(b.pod_term(app=name)))[index % 4]
        yield (web := _stored(b.deployment(name, replicas=2, **size, **rules)))
        for replica in range(2):
            pod = b.pod(
                f"{name}-{replica}", labels={"app": name}, nodeName=f"node-{(index + replica) % nodes}", **size, **rules
            )
            yield _stored(pod, web, phase="Running")
        size = {"requests": {"cpu": 1 if index % 10 == 0 else 14, "memory": f"{200 + index}Mi"}}
        yield (job := _stored(b.job(f"job-{index}", **size)))
        yield _stored(b.pod(f"job-{index}-0", **size), job, phase="Pending")
        yield _stored(b.pod(f"fleet-{index}", requests={"cpu": 1}, nodeName=f"node-{index}"), _OWNER, phase="Running")


def _write(path: Path, *objects: Json) -> Path:
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return path


def _measure(folder: Path, nodes: int) -> dict[str, tuple[float, float]]:
    present = _write(folder / "cluster.json", *cluster(nodes))
    quota = _write(folder / "quota.json", b.quota(hard={"requests.cpu": nodes}))
    limits = _write(folder / "limits.json", b.limit_range(max={"cpu": 1}))
    slips = (b.deployment(f"web-{n}", requests={"memory": "1GB" if n % 2 else f"{n}Mi"}) for n in range(2 * nodes))
    what_if = ("what-if", "--against", present, "--fail-on=never")
    commands = {
        "inspect": ("inspect", "-f", present, "--fail-on=never"),
        "inspect, half unreadable": ("inspect", "-f", _write(folder / "slips.json", *slips)),
        "fit": ("fit", "deploy/web-3", "-f", present),
        "what-if, a quota": (*what_if, "-f", quota),
        "what-if, a LimitRange": (*what_if, "-f", limits),
        "what-if, a drain": (*what_if, "--remove-node", "node-1"),
    }
    measured = {}
    for name, arguments in commands.items():
        progress(f"{name}: {nodes:,} nodes")
        run = median_run(COMMAND, *arguments, "-o", "json", runs=_RUNS, status=2 if "unreadable" in name else 0)
        items = json.loads(run.output)["items"]
        if name == "fit":
            require_equal("nodes for the next pod", len(items[0]["podSets"][0]["nextPod"]["nodes"]), nodes - 2)
        require(len(items) >= nodes or name in ("fit", "what-if, a drain"), f"{name} gave only {len(items)} answers")
        measured[name] = run.cpu, run.peak
    return measured


async def scaling(scale: float) -> list[Row]:
    nodes = round(NODES * scale)
    with tempfile.TemporaryDirectory() as folder:
        small, large = (_measure(Path(folder), count) for count in (nodes, 10 * nodes))
    against_inspect = [
        ratio_row(f"{name}, against inspect, {10 * nodes:,} nodes: CPU", large[name][0], large["inspect"][0], "s", 1)
        for name in large
        if name.startswith("what-if")
    ]
    return against_inspect + [
        ratio_row(
            f"{name}, {10 * nodes:,} nodes against {nodes:,}: {what}", large[name][index], small[name][index], unit, 12
        )
        for name in small
        for index, (what, unit) in enumerate((("CPU", "s"), ("peak memory", "MB")))
    ]
