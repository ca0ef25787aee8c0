"""Many workloads waiting for room on many nodes, while pods come and go."""

import asyncio
import time

import aiohttp

from tests.benchmark.api import at_rate, path_of
from tests.benchmark.objects import ZONE, Objects, Size
from tests.benchmark.results import Row, progress, require
from tests.benchmark.subject import operator
from tests.benchmark.venue import UNTHROTTLED, Venue, filled
from tests.support import Json

SIZE = Size(namespaces=50, nodes=5000, replica_sets=500, jobs=5000)
SHAPES = 200
POD_RATE = 10  # created a second, and as many deleted
SECONDS = 60
_POD_LIFE_SECONDS = 2
_PROBE_SECONDS = 0.005


class Crowded(Objects):
    """Each node has one pod, which leaves it 4 to 8 cores."""

    def requests(self, index: int) -> Json:
        return super().requests(index) | {"cpu": 56 + index % 5}

    def job(self, index: int) -> Json:
        """They need 4 to 14 cores a pod, so some fit and most do not. Half are tied to a zone."""
        job, shape = super().job(index), index % SHAPES
        spec = job["spec"]["template"]["spec"]
        spec["containers"][0]["resources"]["requests"]["cpu"] = f"{4000 + 50 * shape}m"
        spec["nodeSelector"] = {ZONE: f"zone-{shape // 2 % 4}"} if shape % 2 else {}
        return job


async def pending(scale: float) -> list[Row]:
    size = SIZE.times(scale)
    async with (
        filled(Crowded(size)) as venue,
        operator(venue.cluster, "--no-annotate", UNTHROTTLED) as subject,
    ):
        before = await subject.settle()
        await venue.check_reports()
        no_room = await subject.metric("workloads", verdict="NoRoom")
        require(0 < no_room < size.jobs, f"{no_room:.0f} of {size.jobs} Jobs have no room, but some should, not all")
        evaluated, written = await subject.metric("evaluations_total"), await subject.metric("writes_total")
        progress(f"creating and deleting pods for {SECONDS} s")
        churn = asyncio.create_task(at_rate(POD_RATE, SECONDS, lambda number: short_lived_pod(venue, number)))
        longest = await longest_wait(subject.process.url, until=churn)
        after = subject.usage()
        refreshes = (await subject.metric("evaluations_total") - evaluated) / size.jobs
        writes = await subject.metric("writes_total") - written
    require(refreshes >= 1, "the waiting workloads were not all refreshed")
    name = f"{size.jobs:,} pending on {size.nodes:,} nodes"
    cost = f"{(after.cpu - before.cpu) / SECONDS * 1000:.0f}m, {after.peak:.0f} MB, {writes / SECONDS:.0f} a second"
    return [
        Row(f"{name}: longest hold of the loop", f"{longest * 1000:.0f} ms", "", "at most 100 ms", longest <= 0.1),
        Row(f"{name}: each is refreshed every", f"{SECONDS / refreshes:.0f} s"),
        Row(f"{name}: CPU, peak memory, writes", cost),
    ]


async def short_lived_pod(venue: Venue, number: int) -> None:
    pod = venue.objects.pod(venue.replica_sets[number % len(venue.replica_sets)], venue.size.pods + number * 7)
    pod["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "2"}}
    await venue.api.create(pod)
    await asyncio.sleep(_POD_LIFE_SECONDS)
    await venue.api.send("DELETE", path_of(pod), {"gracePeriodSeconds": 0})


async def longest_wait(url: str, until: asyncio.Task) -> float:
    """The longest time between two answers from /healthz. The event loop serves it, so no hold can be longer."""
    longest = 0.0
    async with aiohttp.ClientSession(url, raise_for_status=True) as session:
        answered = time.monotonic()
        while not until.done():
            async with session.get("/healthz") as reply:
                await reply.read()
            previous, answered = answered, time.monotonic()
            longest = max(longest, answered - previous)
            await asyncio.sleep(_PROBE_SECONDS)
    await until
    return longest
