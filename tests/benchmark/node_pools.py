"""A full cluster with NodePools, in which every waiting workload needs a new node, at ten times the size."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tests.benchmark.offline import COMMAND, Run, median_run
from tests.benchmark.results import Row, progress, ratio_row, require_equal
from tests.support import Json
from tests.support import builders as b

NODES = 500
_POOLS = 8
_DAEMON_SETS = 5
_NODES_FOR_EACH_WAITING = 5


def _pool(index: int) -> Json:
    """Half have limits, and all but the first are tainted."""
    template = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "requirements": [{"key": "karpenter.k8s.aws/instance-category", "operator": "In", "values": ["c", "m", "r"]}],
        "taints": [{"key": f"team-{index}", "effect": "NoSchedule"}] if index else [],
    }
    limits = {"cpu": 100_000} if index % 2 else None
    return b.manifest(
        "karpenter.sh/v1", "NodePool", f"pool-{index}", spec={"template": {"spec": template}, "limits": limits}
    )


def _stored(obj: Json, **status: str) -> Json:
    obj["metadata"]["uid"] = obj["metadata"]["name"]
    return obj | ({"status": status} if status else {})


def cluster(nodes: int) -> Iterator[Json]:
    """The waiting workloads all differ in size. A quarter spread over zones, and a quarter keep to one pod a node."""
    yield from map(_pool, range(_POOLS))
    only_new = {"nodeSelector": {"karpenter.sh/registered": "true"}, "tolerations": [{"operator": "Exists"}]}
    for index in range(_DAEMON_SETS):
        yield _stored(b.daemon_set(f"agent-{index}", requests={"cpu": "50m"}, **only_new))
    for index in range(nodes):
        labels = {b.ZONE: f"zone-{index % 3}", "karpenter.sh/nodepool": f"pool-{index % _POOLS}"}
        yield b.node(f"node-{index}", cpu=8, labels=labels)
        yield _stored(b.pod(f"busy-{index}", requests={"cpu": 7}, nodeName=f"node-{index}"), phase="Running")
    for index in range(nodes // _NODES_FOR_EACH_WAITING):
        name, tolerations = f"web-{index}", [{"key": f"team-{index % _POOLS}", "operator": "Exists"}]
        rules = ({}, b.spread(app=name), {}, b.anti_affinity(b.pod_term(app=name)))[index % 4]
        requests = {"cpu": 2, "memory": f"{100 + index}Mi"}
        yield _stored(b.deployment(name, replicas=4, requests=requests, tolerations=tolerations, **rules))


def _inspect(path: Path, nodes: int) -> Run:
    progress(f"inspecting {nodes:,} nodes")
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": list(cluster(nodes))}))
    run = median_run(COMMAND, "inspect", "-f", path, "-o", "json", "--fail-on=never", runs=1)
    items = json.loads(run.output)["items"]
    reasons = Counter(found["reason"] for item in items for found in item["status"].get("findings", ()))
    require_equal("workloads that get a new node", reasons["WaitsForNewNode"], nodes // _NODES_FOR_EACH_WAITING)
    return run


async def node_pools(scale: float) -> list[Row]:
    nodes = round(NODES * scale)
    with tempfile.TemporaryDirectory() as folder:
        small, large = (_inspect(Path(folder) / "cluster.json", count) for count in (nodes, 10 * nodes))
    name = f"inspect with NodePools, {10 * nodes:,} nodes against {nodes:,}"
    return [
        ratio_row(f"{name}: CPU", large.cpu, small.cpu, "s", 12),
        ratio_row(f"{name}: peak memory", large.peak, small.peak, "MB", 12),
    ]
