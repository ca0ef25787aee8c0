"""Many workloads waiting in many Kueue queues of one cohort, while others finish and are admitted."""

import asyncio
from collections import deque

from footprint.sandbox.kueue_crds import write_kueue_crds
from tests.benchmark.api import at_rate, for_each, path_of
from tests.benchmark.objects import Size
from tests.benchmark.pending import POD_RATE, SECONDS, SHAPES, Crowded, longest_wait, short_lived_pod
from tests.benchmark.results import Row, progress, require, require_equal
from tests.benchmark.subject import operator
from tests.benchmark.venue import UNTHROTTLED, Venue, filled
from tests.support import Json, kueue

WAITING = 5000
QUEUES = 200
SIZE = Size(namespaces=50, nodes=5000, replica_sets=500, jobs=0)
ADMISSION_RATE = 1  # a second, each after another workload has finished
_QUOTA = 64  # cores in each queue, all held by one workload


class _Queues:
    """Stands in for Kueue: each queue is full, and admits its head when its running workload finishes."""

    def __init__(self, venue: Venue, waiting: int, queues: int) -> None:
        self._venue, self._waiting = venue, waiting
        self._lines = [deque[tuple[Json, Json]]() for _ in range(queues)]

    async def fill(self) -> None:
        create, count = self._venue.api.create, len(self._lines)
        await create(kueue.flavor())
        for index in range(count):
            quotas = {"plain": {"cpu": _QUOTA, "memory": "1Ti"}}
            await create(kueue.cluster_queue(f"queue-{index}", quotas, cohortName="all"))
            local = kueue.local_queue(f"queue-{index}", f"queue-{index}")
            await create(kueue.with_metadata(local, namespace=self._venue.objects.namespace_name(index)))
        for index, pair in enumerate(await for_each("queued Jobs", range(count + self._waiting), self._submit)):
            self._lines[index % count].append(pair)
        await for_each("admissions", range(count), self._admit_head)

    async def _submit(self, index: int) -> tuple[Json, Json]:
        """No two Jobs of a queue are alike."""
        venue, count = self._venue, len(self._lines)
        job = kueue.queued(venue.objects.job(index), f"queue-{index % count}")
        job["metadata"]["namespace"] = venue.objects.namespace_name(index % count)
        cpu = 4000 + 50 * ((index + index // count) % SHAPES)
        job["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = f"{cpu}m"
        job = await venue.api.create(job)
        return job, await venue.api.create(kueue.workload(job, refusal="insufficient unused quota"))

    async def _admit_head(self, queue: int) -> None:
        _, waiting = self._lines[queue][0]
        status = kueue.admitted(waiting, {"cpu": _QUOTA, "memory": "1Gi"}, cluster_queue=f"queue-{queue}")["status"]
        await self._venue.api.patch(path_of(waiting), {"status": status})

    async def turn_over(self, number: int) -> None:
        queue = number % len(self._lines)
        for obj in self._lines[queue].popleft():
            await self._venue.api.send("DELETE", path_of(obj), {"propagationPolicy": "Background"})
        await self._admit_head(queue)

    async def finish(self, queue: int) -> None:
        _, running = self._lines[queue][0]
        await self._venue.api.patch(
            path_of(running), {"status": {"conditions": [{"type": "Finished", "status": "True"}]}}
        )


async def queued(scale: float) -> list[Row]:
    waiting, count = round(WAITING * scale), round(QUEUES * scale)
    async with filled(Crowded(SIZE.times(scale))) as venue:
        venue.cluster.install_crds(write_kueue_crds(venue.cluster.plane.directory))
        queues = _Queues(venue, waiting, count)
        await queues.fill()
        async with operator(venue.cluster, "--no-annotate", UNTHROTTLED) as subject:
            await subject.settle()
            require_equal("workloads that wait", await subject.metric("queued_workloads", outlook="Later"), waiting)

            progress("one workload finishes, and when the reports have followed, another is admitted")
            written = await subject.metric("writes_total")
            await queues.finish(0)
            await subject.settle()
            require(await subject.metric("queued_workloads", outlook="Now"), "no workload took the freed quota")
            await queues.turn_over(0)
            before = await subject.settle()
            for_one = await subject.metric("writes_total") - written

            progress(f"admitting workloads, and creating and deleting pods, for {SECONDS} s")
            evaluated, written = await subject.metric("evaluations_total"), await subject.metric("writes_total")
            churn = asyncio.gather(
                at_rate(ADMISSION_RATE, SECONDS, lambda number: queues.turn_over(number + 1)),
                at_rate(POD_RATE, SECONDS, lambda number: short_lived_pod(venue, number)),
            )
            longest = await longest_wait(subject.process.url, until=churn)
            after = subject.usage()
            refreshes = (await subject.metric("evaluations_total") - evaluated) / waiting
            writes = await subject.metric("writes_total") - written
    require(refreshes >= 1, "the waiting workloads were not all refreshed")
    name = f"{waiting:,} waiting in {count} queues"
    cost = f"{(after.cpu - before.cpu) / SECONDS * 1000:.0f}m, {after.peak:.0f} MB, {writes / SECONDS:.0f} a second"
    share = for_one / waiting
    return [
        Row(f"{name}: longest hold of the loop", f"{longest * 1000:.0f} ms", "", "at most 100 ms", longest <= 0.1),
        Row(
            f"{name}: writes for one finish and admission",
            f"{for_one:.0f}",
            f"{share:.3f}",
            "at most 0.1",
            share <= 0.1,
        ),
        Row(f"{name}: each is refreshed every", f"{SECONDS / refreshes:.0f} s"),
        Row(f"{name}: CPU, peak memory, writes", cost),
    ]
