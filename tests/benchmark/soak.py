"""Memory under lasting churn. It takes an hour, so it runs only when it is named."""

import asyncio
import random
import statistics
import time
from collections import deque

from tests.benchmark.api import path_of
from tests.benchmark.objects import REPLICAS, Objects, Size, running
from tests.benchmark.results import Row, progress, require
from tests.benchmark.subject import operator
from tests.benchmark.usage import heap_of
from tests.benchmark.venue import Venue, filled
from tests.support import Json, builders

SIZE = Size(namespaces=10, nodes=20, replica_sets=100, jobs=50)
PODS_AN_HOUR = 5400
PARTS = 6
JOBS_AT_ONCE = 20
MAX_GROWTH = 1.0  # MB, over the second half


class Churn:
    """Each step replaces one pod. Two in three are replicas; the third is the pod of a Job of a size never seen before.

    One Job in five fits no node, so that waiting workloads and Events come and go too.
    """

    def __init__(self, venue: Venue) -> None:
        self._venue, self._api, self._objects = venue, venue.api, venue.objects
        self._random = random.Random(0)
        self._jobs: deque[tuple[str, str]] = deque()  # the paths of each Job's pod, and of the Job

    async def step(self, number: int) -> None:
        await (self._replace_replica(number) if number % 3 else self._replace_job(number))

    async def finish(self) -> None:
        while self._jobs:
            await self._delete(*self._jobs.popleft())

    async def _replace_replica(self, number: int) -> None:
        paths = self._venue.pod_paths
        place = self._random.randrange(len(paths))
        await self._delete(paths[place])
        owner = self._venue.replica_sets[place // REPLICAS]
        paths[place] = await self._run(self._objects.pod(owner, len(paths) + number))

    async def _replace_job(self, number: int) -> None:
        name, fits = f"churn-{number}", number % 5 != 0
        job = builders.job(name, requests={"cpu": "100m" if fits else "1000", "memory": f"{100_000 + number}Ki"})
        job["metadata"]["namespace"] = self._objects.namespace_name(number)
        job = await self._api.create(job)
        template = job["spec"]["template"]
        pod = builders.owned_by(builders.manifest("v1", "Pod", name, spec=template["spec"]), job)
        pod["metadata"] |= {"namespace": job["metadata"]["namespace"], "labels": template["metadata"]["labels"]}
        if fits:
            pod["spec"]["nodeName"] = self._objects.node_name(number)
        self._jobs.append((await self._run(pod) if fits else path_of(await self._api.create(pod)), path_of(job)))
        if len(self._jobs) > JOBS_AT_ONCE:
            await self._delete(*self._jobs.popleft())

    async def _run(self, pod: Json) -> str:
        stored = await self._api.create(pod)
        await self._api.patch(f"{path_of(stored)}/status", {"status": running(stored)["status"]})
        return path_of(stored)

    async def _delete(self, *paths: str) -> None:
        for path in paths:
            await self._api.send("DELETE", path, {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})


async def soak(scale: float) -> list[Row]:
    """`scale` shortens it. Memory is the median of the heap's sizes in each sixth of the time."""
    steps, interval = round(PODS_AN_HOUR * scale), 3600 / PODS_AN_HOUR
    async with filled(Objects(SIZE)) as venue, operator(venue.cluster) as subject:
        await subject.settle()
        churn, samples, started = Churn(venue), [], time.monotonic()
        annotated = await subject.metric("writes_total", kind="Pod", result="ok")
        for number in range(steps):
            await asyncio.sleep(started + number * interval - time.monotonic())
            await churn.step(number)
            samples.append(heap_of(subject.process.pid))
            if number % 45 == 0:  # every 30 s, as Prometheus would
                await subject.metric("ready")
                progress(f"{number:,} of {steps:,} pods replaced: {samples[-1]:.1f} MB")
        minutes = (time.monotonic() - started) / 60
        await churn.finish()
        await subject.settle()
        annotated = await subject.metric("writes_total", kind="Pod", result="ok") - annotated
        require(annotated > steps * 0.95, f"only {annotated:.0f} of {steps} new pods were annotated")
        await venue.check_reports()
    medians = [statistics.median(samples[steps * n // PARTS : steps * (n + 1) // PARTS]) for n in range(PARTS)]
    growth = medians[-1] - medians[PARTS // 2 - 1]
    figure, target = ", ".join(f"{median:.1f}" for median in medians), f"at most {MAX_GROWTH:g} MB"
    return [
        Row(f"{steps:,} pods replaced in {minutes:.0f} minutes: heap in each sixth", f"{figure} MB"),
        Row("Growth over the second half", f"{growth:.1f} MB", "", target, growth <= MAX_GROWTH),
    ]
