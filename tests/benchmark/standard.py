"""The scenarios on the standard cluster. Each brings the cluster to the state that it needs."""

import asyncio
import gc
import math
import time
from collections import Counter

import msgspec

from tests.benchmark.api import PODS, REPORTS, at_rate, path_of
from tests.benchmark.objects import Size
from tests.benchmark.results import Row, ratio_row, require, require_equal
from tests.benchmark.subject import operator
from tests.benchmark.usage import Usage, usage_of
from tests.benchmark.venue import Venue, our_annotations
from tests.support import Json

SIZE = Size(namespaces=50, nodes=200, replica_sets=1000, jobs=2000)
CHURN_RATE = 100
EDIT_RATE = 7  # out of step with the debounce, so that edits arrive all through it


async def cold(venue: Venue, qps: str) -> list[Row]:
    """It needs a cluster with no reports, so it goes first."""
    baseline, before = await venue.baseline(), await venue.api.writes()
    async with operator(venue.cluster, "--no-annotate", qps) as subject:
        used = await subject.settle()
    require_equal("writes", dict(await venue.api.writes() - before), venue.size.reports)
    await venue.check_reports()
    footprints = await venue.api.list(f"{REPORTS}/footprints")
    return [
        ratio_row("Cold start to every report: CPU", used.cpu, baseline.cpu, "s", 0.6),
        ratio_row("Cold start: peak memory", used.peak, baseline.peak, "MB", 0.25),
        Row("Cold start: time to ready", f"{subject.ready_after:.1f} s"),
        Row("Mean size as JSON: pod, Footprint", f"{venue.pod_bytes // venue.size.pods:,} B, {_mean(footprints):,} B"),
    ]


async def latency(venue: Venue, _qps: str) -> list[Row]:
    """At the default --qps, which is what makes annotations a backlog."""
    await venue.settle("--no-annotate")
    await venue.strip_annotations()
    seconds = venue.size.pods / 250  # a fifth of the time that the backlog lasts
    sent: dict[tuple[str, int], float] = {}
    delays: list[float] = []
    patches: list[float] = []  # how long each edit itself took, which shows when it is the API server that stalls

    async def edit(number: int) -> None:
        job = venue.objects.job(number)
        count = job["spec"]["parallelism"] + 1
        began = sent[job["metadata"]["name"], count] = time.monotonic()
        await venue.api.patch(path_of(job), {"spec": {"parallelism": count}})
        patches.append(time.monotonic() - began)

    async with operator(venue.cluster) as subject, venue.api.watch(f"{REPORTS}/footprints") as reports:
        await subject.settle(except_queue="annotations")
        gc.freeze()  # a full collection of the benchmark's own objects would count as the operator's delay
        load = asyncio.gather(_change_statuses(venue, seconds), at_rate(EDIT_RATE, seconds, edit))
        async with asyncio.timeout(seconds + 60):
            async for report in reports:
                if began := sent.pop((report["spec"]["workloadRef"]["name"], report["status"]["count"]), None):
                    delays.append(time.monotonic() - began)
                if len(delays) == round(EDIT_RATE * seconds):
                    break
        await load
        backlog = await subject.metric("queue_depth", queue="annotations")
    require(not sent, f"{len(sent)} edits never reached their reports")
    require(backlog, "the backlog of annotations ran out before the end")
    delays.sort()
    median, p99 = (delays[math.ceil(len(delays) * share) - 1] for share in (0.5, 0.99))
    figure = f"p99 {p99:.2f} s, median {median:.2f} s, of {len(delays)}; {backlog:,.0f} annotations still queued"
    return [
        Row("A change to its report, under churn", figure, "", "p99 under 1 s", p99 < 1),
        Row("Of which the API server's time for the slowest edit", f"{max(patches):.2f} s"),
    ]


async def annotate(venue: Venue, qps: str) -> list[Row]:
    """The cost is that of a start which annotates every pod, less that of a start which has nothing to do."""
    await venue.settle("--no-annotate")
    await venue.strip_annotations()
    pods, before, servers_before = venue.size.pods, await venue.api.writes(), _servers_cpu(venue)
    bare = _mean(await venue.api.list(PODS))
    async with operator(venue.cluster, qps) as subject:
        used = await subject.settle()
    servers = _servers_cpu(venue) - servers_before
    writes, annotated = await venue.api.writes() - before, await venue.api.list(PODS)
    require_equal("annotated pods", sum(len(our_annotations(pod)) >= 3 for pod in annotated), pods)
    idle, _ = await _restart(venue)
    each = (used.cpu - idle.cpu) / pods * 1000
    return [
        Row("Annotating: writes a pod", f"{writes.total() / pods:g}", "", "1", writes == {"pods": pods}),
        Row("Annotating: CPU a pod", f"{each:.2f} ms", "", "at most 1.5 ms", each <= 1.5),
        Row("Annotating: peak memory", f"{used.peak:.0f} MB"),
        Row("Annotating: API server and etcd CPU a pod", f"{servers / pods * 1000:.1f} ms"),
        Row("Annotating: growth of a pod as JSON", f"{_mean(annotated) - bare} B"),
    ]


async def restart(venue: Venue, _qps: str) -> list[Row]:
    baseline = await venue.baseline()
    await venue.settle()
    used, writes = await _restart(venue)
    await venue.check_reports()
    return [
        Row("Restart: writes", str(writes.total()), "", "0", not writes),
        ratio_row("Restart: CPU", used.cpu, baseline.cpu, "s", 0.45),
    ]


async def churn(venue: Venue, qps: str) -> list[Row]:
    seconds = 20
    async with operator(venue.cluster, qps) as subject:
        settled, before = await subject.settle(), await venue.api.writes()
        await asyncio.sleep(seconds)
        idle = subject.usage()
        await _change_statuses(venue, seconds)
        busy = subject.usage()
        require(await subject.metric("watch_age_seconds", resource="pods") < 2, "the operator did not hear the changes")
        await subject.settle()
    writes = await venue.api.writes() - before
    idle_share, busy_share = (idle.cpu - settled.cpu) / seconds, (busy.cpu - idle.cpu) / seconds
    return [
        Row(f"{CHURN_RATE} status changes a second: writes", str(writes.total()), "", "0", not writes),
        Row("CPU under that churn, and idle", f"{busy_share * 1000:.0f}m, {idle_share * 1000:.0f}m"),
    ]


async def limit_range(venue: Venue, qps: str) -> list[Row]:
    namespace, api = venue.objects.namespace_name(0), venue.api
    edited = venue.objects.limit_range(0)
    edited["spec"]["limits"][0]["defaultRequest"]["memory"] = "192Mi"
    async with operator(venue.cluster, qps) as subject:
        await subject.settle()
        before, evaluated = await api.writes(), await subject.metric("evaluations_total")
        await api.patch(path_of(edited), {"spec": edited["spec"]})
        await subject.settle()
        evaluations = await subject.metric("evaluations_total") - evaluated
    writes, reports = await api.writes() - before, await api.list(f"{REPORTS}/namespaces/{namespace}/footprints")
    jobs = [report for report in reports if report["spec"]["workloadRef"]["kind"] == "Job"]
    require_equal("Jobs' memory", {job["status"]["podSets"][0]["requests"]["memory"] for job in jobs}, {"192Mi"})
    figure = f"{evaluations:.0f} evaluations, {writes.total()} writes; the namespace has {len(reports)} workloads"
    met = evaluations <= len(reports) and writes.total() <= len(reports) + 1
    return [Row("A LimitRange edit", figure, f"{evaluations / len(reports):.2f}", "at most 1", met)]


async def _restart(venue: Venue) -> tuple[Usage, Counter[str]]:
    before = await venue.api.writes()
    async with operator(venue.cluster) as subject:
        used = await subject.settle()
        evaluations = await subject.metric("evaluations_total")
    require(evaluations >= venue.size.reports["footprints"], "the restart did not evaluate every workload")
    return used, await venue.api.writes() - before


async def _change_statuses(venue: Venue, seconds: float) -> None:
    async def change(number: int) -> str:
        path = venue.pod_paths[number * 7 % len(venue.pod_paths)]
        ready = {"type": "Ready", "status": str(number % 2 == 0), "message": f"probed at {time.time()}"}
        pod = await venue.api.patch(
            f"{path}/status?fieldManager=kubelet", {"status": {"conditions": [ready]}}, "strategic"
        )
        return pod["metadata"]["resourceVersion"]

    require_equal("status changes", len(set(await at_rate(CHURN_RATE, seconds, change))), round(CHURN_RATE * seconds))


def _servers_cpu(venue: Venue) -> float:
    plane = venue.cluster.plane
    return usage_of(plane.api_server.pid).cpu + usage_of(plane.etcd.pid).cpu


def _mean(objects: list[Json]) -> int:
    return len(msgspec.json.encode(objects)) // len(objects)
