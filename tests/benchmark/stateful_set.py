"""`inspect` of a large StatefulSet with spread and anti-affinity, against kube-scheduler placing the same pods."""

import asyncio
import json

from tests.benchmark.api import PODS, for_each
from tests.benchmark.objects import ZONE, Objects, Size
from tests.benchmark.offline import COMMAND, median_run
from tests.benchmark.results import Row, progress, ratio_row, require_equal
from tests.benchmark.usage import usage_of
from tests.benchmark.venue import filled
from tests.support import builders as b

SIZE = Size(namespaces=50, nodes=2500, replica_sets=500, jobs=0)
REPLICAS = 2000


async def stateful_set(scale: float) -> list[Row]:
    size, replicas = SIZE.times(scale), round(REPLICAS * scale)
    rules = b.spread(ZONE, app="db") | b.anti_affinity(b.pod_term(app="db"))
    work = b.stateful_set("db", replicas=replicas, requests={"cpu": 2, "memory": "4Gi"}, **rules)
    async with filled(Objects(size)) as venue:
        plane, namespace = venue.cluster.plane, venue.objects.namespace_name(0)
        work["metadata"]["namespace"] = namespace
        stored = await venue.api.create(work)
        progress("inspecting")
        flags = ("-n", namespace, "--kubeconfig", plane.admin_kubeconfig, "-o", "json")
        ours = await asyncio.to_thread(median_run, COMMAND, "inspect", "sts/db", *flags)
        require_equal("placeable", json.loads(ours.output)["items"][0]["status"]["podSets"][0]["placeable"], replicas)

        def pod(ordinal: int) -> dict:
            template = work["spec"]["template"]
            made = b.manifest(
                "v1", "Pod", f"db-{ordinal}", labels=template["metadata"]["labels"], spec=template["spec"]
            )
            made["metadata"]["namespace"] = namespace
            return b.owned_by(made, stored)

        await for_each("waiting pods", range(replicas), lambda ordinal: venue.api.create(pod(ordinal)))
        plane.scheduler.start()
        while await venue.api.list(f"{PODS}?fieldSelector=spec.nodeName%3D&limit=1&resourceVersion=0"):
            progress("kube-scheduler is binding them", passing=True)
            await asyncio.sleep(1)
        theirs = usage_of(plane.scheduler.pid).cpu
    name = f"inspect, {replicas:,} spread pods on {size.nodes:,} nodes: CPU against kube-scheduler's"
    return [ratio_row(name, ours.cpu, theirs, "s", 0.05)]
