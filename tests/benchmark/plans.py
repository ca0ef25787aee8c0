"""`make-room` and `shrink` on a pool of GPU nodes, against one `inspect -A` of the same."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

from tests.benchmark.offline import COMMAND, median_run
from tests.benchmark.results import Row, progress, ratio_row, require
from tests.support import Json, engine
from tests.support import builders as b

NODES, ROOM = 500, (96, 384, 8)  # cpu, Gi of memory, GPUs
SIZES = {(3, 6, 1): 25, (12, 48, 1): 35, (8, 32, 1): 12, (18, 64, 1): 8, (4, 24, 1): 8, (16, 56, 0): 8, (32, 48, 0): 3}
TRAINERS = 4


async def plans(scale: float) -> list[Row]:
    nodes, rows = round(NODES * scale), []
    for command, fill in ((("make-room", "job/train", "-n", "default"), 0.85), (("shrink",), 0.55)):
        progress(f"{command[0]} on {nodes} nodes")
        with tempfile.TemporaryDirectory() as directory:
            (path := Path(directory) / "cluster.json").write_text(json.dumps(list(_cluster(nodes, fill))))
            flags = ("-f", path, "-o", "json", "--fail-on=never")
            inspected, planned = (median_run(COMMAND, *each, *flags, runs=1) for each in (("inspect", "-A"), command))
        plan = json.loads(planned.output)
        require(plan["evict"], f"{command[0]} found no plan")
        name = f"{command[0]}, {len(plan['evict']):,} evictions on {nodes} nodes, against inspect: CPU"
        rows.append(ratio_row(name, planned.cpu, inspected.cpu, "s", 5))
    freed, bound = len(plan["cordon"]), plan["bound"]
    share = freed / bound
    return [
        *rows,
        Row("shrink: nodes freed", f"{freed} against {bound}", f"{share:.2f}", "at least 0.93", share >= 0.93),
    ]


def _cluster(nodes: int, fill: float) -> Iterator[Json]:
    """Each pod has a ReplicaSet of its own, or for one in thirty none, and is on the emptier of a few nodes."""
    rng, free, gpus = Random(1), {f"gpu-{index}": ROOM for index in range(nodes)}, 0
    for name in free:
        yield engine.stored(b.node(name, cpu=ROOM[0], memory=f"{ROOM[1]}Gi", gpus=ROOM[2]))
    for number in range(nodes * 20):
        (size,) = rng.choices(list(SIZES), list(SIZES.values()))
        fitting = [name for name in rng.sample(list(free), 20) if all(map(int.__ge__, free[name], size))]
        if not fitting or gpus >= fill * nodes * ROOM[2]:
            continue
        node = max(fitting, key=lambda name: free[name][0])
        free[node], gpus = tuple(map(int.__sub__, free[node], size)), gpus + size[2]
        if number % 30:
            yield from engine.replicas(b.replica_set(f"app-{number}", **_resources(size)), node)
        else:
            yield engine.running(f"bare-{number}", node=node, **_resources(size))
    if fill > 0.8:
        yield b.job("train", parallelism=TRAINERS, **_resources((64, 256, 8)))


def _resources(size: tuple[int, int, int]) -> Json:
    gpus = {b.GPU: size[2]} if size[2] else {}
    return {"requests": {"cpu": size[0], "memory": f"{size[1]}Gi"} | gpus, "limits": gpus}
