"""A release of 50 workloads into a nearly full cluster, races included, against one `inspect -A` of that cluster."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.benchmark.offline import COMMAND, median_run
from tests.benchmark.results import Row, progress, ratio_row, require, require_equal
from tests.support import Json
from tests.support import builders as b

NODES, RELEASED, REPLICAS = 1000, 50, 10
_PODS_A_NODE = 15  # of 1 cpu, on nodes of 16


def _deployment(index: int, cpu: int) -> Json:
    name = f"web-{index}"
    rules = ({}, b.spread(app=name), {}, b.anti_affinity(b.pod_term(app=name)), {})[index % 5]
    return b.deployment(name, replicas=REPLICAS, requests={"cpu": cpu}, **rules)


def _cluster(nodes: int) -> Iterator[Json]:
    yield from (b.node(f"node-{index}", cpu=16, labels={b.ZONE: f"zone-{index % 3}"}) for index in range(nodes))
    for index in range(nodes * _PODS_A_NODE // REPLICAS):
        web = _deployment(index, 1)
        web["metadata"]["uid"], template = web["metadata"]["name"], web["spec"]["template"]
        yield web
        for number in range(index * REPLICAS, (index + 1) * REPLICAS):
            spec = template["spec"] | {"nodeName": f"node-{number % nodes}"}
            pod = b.manifest("v1", "Pod", f"pod-{number}", labels=template["metadata"]["labels"], spec=spec)
            yield b.owned_by(pod, web) | {"status": {"phase": "Running"}}


async def release(scale: float) -> list[Row]:
    """Every pod doubles its request, so it fits only where an old one has left."""
    nodes = round(NODES * scale)
    progress(f"releasing {RELEASED} workloads into {nodes:,} nodes")
    with tempfile.TemporaryDirectory() as folder:
        (present := Path(folder) / "cluster.json").write_text(json.dumps(list(_cluster(nodes))))
        (new := Path(folder) / "new.json").write_text(json.dumps([_deployment(index, 2) for index in range(RELEASED)]))
        flags = ("-o", "json", "--fail-on=never")
        inspected = median_run(COMMAND, "inspect", "-A", "-f", present, *flags, runs=1)
        released = median_run(COMMAND, "what-if", "-f", new, "--against", present, *flags, runs=1)
    changed = [
        each for each in json.loads(released.output)["items"] if each["after"]["reserved"] != each["before"]["reserved"]
    ]
    require_equal("changed workloads", len(changed), RELEASED)
    require(any(each["after"]["verdict"] == "Ok" for each in changed), "no update finishes")
    name = f"a release of {RELEASED} workloads into {nodes:,} nearly full nodes, against inspect: CPU"
    return [ratio_row(name, released.cpu, inspected.cpu, "s", 3)]
