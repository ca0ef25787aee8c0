"""`inspect` on a job that claims its GPUs, against the same job with `nvidia.com/gpu`."""

import json
import tempfile
from pathlib import Path

from footprint.devices import selectors
from tests.benchmark.offline import COMMAND, median_run
from tests.benchmark.results import Row, progress, ratio_row, require_equal
from tests.support import builders
from tests.support import devices as d
from tests.support.generated import predict

NODES, GPUS, PODS = 1000, 8, 64
MODELS = ("a100", "h100")
SELECTOR = f'device.attributes["{d.DRIVER}"].model in ["a100", "h100"]'


async def devices(scale: float) -> list[Row]:
    names = [f"node-{index}" for index in range(round(NODES * scale))]
    published = [d.device_class(), *(_slice(index, name) for index, name in enumerate(names))]
    size = {"parallelism": PODS, "requests": {"cpu": 8}}
    by_plugin = [
        *(builders.node(name, gpus=GPUS) for name in names),
        builders.job("work", limits={builders.GPU: GPUS}, **size),
    ]
    by_claim = [
        *map(builders.node, names),
        *published,
        d.claim_template("gpus", d.request(d.option(GPUS, SELECTOR))),
        builders.job("work", **size, **d.from_template("gpus")),
    ]
    claimed, same_input, no_slices = map(_cpu_seconds, (by_claim, [*published, *by_plugin], by_plugin))
    selectors.evaluate.cache_clear()
    predict(by_claim, "default")
    evaluations, distinct = selectors.evaluate.cache_info().misses, 1 + len(MODELS)  # the class reads only the driver
    name = f"inspect, {PODS} pods on {len(names):,} nodes of {GPUS} devices: CPU time against nvidia.com/gpu"
    return [
        ratio_row(f"{name}, with the ResourceSlices in both inputs", claimed, same_input, "s", 1.5),
        # This one is mostly the cost of reading an input twice as large, and not of judging.
        Row(
            f"{name}, with no ResourceSlices to read",
            f"{claimed:.2f} s against {no_slices:.2f}",
            f"{claimed / no_slices:.2f}",
        ),
        Row("selector evaluations", str(evaluations), "", f"at most {distinct}", evaluations <= distinct),
    ]


def _slice(index: int, node: str) -> dict:
    """Each device has a serial number, as real ones do, so no two are equal."""
    model = MODELS[index % len(MODELS)]
    cards = [d.device(f"gpu-{n}", {"model": model, "index": n, "uuid": f"{node}-{n}"}, "80Gi") for n in range(GPUS)]
    return d.resource_slice(node, cards)


def _cpu_seconds(objects: list[dict]) -> float:
    progress(f"inspecting {len(objects):,} objects")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "cluster.json"
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        measured = median_run(COMMAND, "inspect", "job/work", "-f", path, "-o", "json")
    status = json.loads(measured.output)["items"][0]["status"]
    require_equal("pods placed, and GPUs", (status["podSets"][0]["placeable"], status["gpu"]), (PODS, str(PODS * GPUS)))
    return measured.cpu
