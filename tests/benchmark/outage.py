"""Every single-node outage of a large cluster, against one `inspect -A` of the same."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.benchmark.objects import REPLICAS, ZONE, Objects, Size, running
from tests.benchmark.offline import COMMAND, median_run
from tests.benchmark.results import Row, progress, ratio_row, require, require_equal
from tests.support import Json, builders

SIZE = Size(namespaces=50, nodes=1000, replica_sets=3000, jobs=0)


async def outage(scale: float) -> list[Row]:
    size, rows = SIZE.times(scale), []
    for state, is_full in (("with room", False), ("with no room", True)):
        progress(f"losing each of {size.nodes:,} nodes, {state}")
        with tempfile.TemporaryDirectory() as directory:
            (path := Path(directory) / "cluster.json").write_text(json.dumps(list(_cluster(Objects(size), is_full))))
            flags = ("-A", "-f", path, "-o", "json", "--fail-on=never")
            inspected, lost = (median_run(COMMAND, command, *flags, runs=1) for command in ("inspect", "outage"))
        outages = json.loads(lost.output)["items"]
        require_equal("outages", len(outages), size.nodes)
        require_equal("lost pods", sum(each["pods"] for each in outages), size.pods)
        stranded = sum(item["pods"] for each in outages for item in each["stranded"])
        require(stranded == (size.pods if is_full else 0), f"{stranded} pods are stranded in a cluster {state}")
        name = f"outage of each of {size.nodes:,} nodes, {size.pods:,} pods, {state}, against inspect: CPU"
        rows.append(ratio_row(name, lost.cpu, inspected.cpu, "s", 3))
    return rows


def _cluster(objects: Objects, is_full: bool) -> Iterator[Json]:
    """One workload in ten has an anti-affinity, and one in ten a topology spread."""
    size = objects.size
    for index in range(size.nodes):
        node = objects.node(index)
        if is_full:
            node["status"]["allocatable"]["pods"] = str(size.pods // size.nodes)
        yield node
    for index in range(size.replica_sets):
        owner = objects.replica_set(index)
        app = owner["metadata"]["uid"] = owner["metadata"]["name"]
        rules = {3: builders.anti_affinity(builders.pod_term(app=app)), 7: builders.spread(ZONE, app=app)}
        owner["spec"]["template"]["spec"] |= rules.get(index % 10, {})
        yield owner
        for number in range(index * REPLICAS, (index + 1) * REPLICAS):
            pod = objects.pod(owner, number)
            pod["metadata"]["uid"] = pod["metadata"]["name"]
            yield running(pod | {"status": {}})
