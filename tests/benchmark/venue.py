"""A real API server, filled with objects, and the ways to bring it to the state that a scenario starts from."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec

from footprint.api import ANNOTATION_PREFIX
from footprint.sandbox import Process
from tests.benchmark.api import PODS, REPORTS, Api, connect, for_each, path_of
from tests.benchmark.objects import REPLICAS, Objects, Size, running
from tests.benchmark.results import progress, require_equal
from tests.benchmark.subject import operator
from tests.benchmark.usage import Usage, usage_of
from tests.support import Json, builders
from tests.support.cluster import Cluster, running_cluster

COLLECTIONS = (
    "/api/v1/namespaces",
    "/api/v1/limitranges",
    "/api/v1/nodes",
    "/apis/apps/v1/replicasets",
    "/apis/batch/v1/jobs",
    PODS,
)
UNTHROTTLED = "--qps=100000"


class Venue:
    def __init__(self, cluster: Cluster, api: Api, objects: Objects) -> None:
        self.cluster, self.api, self.objects, self.size = cluster, api, objects, objects.size
        self.replica_sets: list[Json] = []
        self.pod_paths: list[str] = []
        self.pod_bytes = 0
        self._baseline: Usage | None = None

    async def fill(self) -> None:
        objects, size, create = self.objects, self.size, self.api.create
        namespaces = range(size.namespaces)
        await for_each("namespaces", namespaces, lambda n: create(builders.namespace(objects.namespace_name(n))))
        await for_each("nodes", range(size.nodes), lambda n: create(objects.node(n)))
        owners = range(size.replica_sets)
        self.replica_sets = await for_each("ReplicaSets", owners, self._create_owner)
        self.pod_paths = await for_each("pods", range(size.pods), self._run_pod)
        await for_each("Jobs", range(size.jobs), lambda n: create(objects.job(n)))
        await for_each("LimitRanges", namespaces, lambda n: create(objects.limit_range(n)))

    async def _create_owner(self, index: int) -> Json:
        return await self.api.create(self.objects.replica_set(index))

    def _pod(self, owner: Json, number: int) -> Json:
        return self.objects.pod(owner, number)

    async def _run_pod(self, number: int) -> str:
        pod = await self.api.create(self._pod(self.replica_sets[number // REPLICAS], number))
        stored = await self.api.send("PUT", f"{path_of(pod)}/status?fieldManager=kubelet", running(pod))
        self.pod_bytes += len(msgspec.json.encode(stored))
        return path_of(pod)

    async def baseline(self) -> Usage:
        if self._baseline is None:
            progress("baseline")
            counts = {path.rpartition("/")[2]: len(await self.api.list(path)) for path in COLLECTIONS}
            plane = self.cluster.plane
            done = plane.directory / "baseline.done"
            script = Path(__file__).with_name("baseline.py")
            process = Process(
                [sys.executable, "-P", "-m", "kopf", "run", "--standalone", "--all-namespaces", script],
                plane.directory / "baseline.log",
                plane.env | {"EXPECTED_OBJECTS": json.dumps(counts), "DONE_FILE": str(done)},
                ready=done.exists,
            )
            plane.adopt(process)
            await asyncio.to_thread(process.start)
            self._baseline = usage_of(process.pid)
            process.kill()
        return self._baseline

    async def settle(self, *args: str) -> None:
        async with operator(self.cluster, UNTHROTTLED, *args) as subject:
            await subject.settle()

    async def strip_annotations(self) -> None:
        async def strip(pod: Json) -> None:
            patch = {"metadata": {"annotations": dict.fromkeys(our_annotations(pod))}}
            await self.api.patch(path_of(pod | {"apiVersion": "v1", "kind": "Pod"}), patch)

        await for_each("removing annotations", list(filter(our_annotations, await self.api.list(PODS))), strip)

    async def check_reports(self) -> None:
        check_reports(self.size, {plural: await self.api.list(f"{REPORTS}/{plural}") for plural in self.size.reports})


@asynccontextmanager
async def filled(objects: Objects, kind: type[Venue] = Venue) -> AsyncIterator[Venue]:
    progress(f"starting an API server for {objects.size}")
    with running_cluster() as cluster:
        async with connect(cluster.plane) as api:
            venue = kind(cluster, api, objects)
            await venue.fill()
            yield venue


def our_annotations(pod: Json) -> list[str]:
    return [name for name in pod["metadata"].get("annotations", ()) if name.startswith(ANNOTATION_PREFIX)]


def check_reports(size: Size, reports: dict[str, list[Json]]) -> None:
    """Every report is there, and each of the three kinds accounts for every pod."""

    def statuses(plural: str) -> Iterable[Json]:
        return (report["status"] for report in reports[plural])

    require_equal("reports", {plural: len(items) for plural, items in reports.items()}, size.reports)
    require_equal("pods on nodes", sum(status["pods"] for status in statuses("nodefootprints")), size.pods)
    for plural in ("footprints", "namespacefootprints"):
        require_equal(f"pods in {plural}", sum(status["live"]["pods"] for status in statuses(plural)), size.pods)
    require_equal("unknown verdicts", sum(status["verdict"] == "Unknown" for status in statuses("footprints")), 0)
