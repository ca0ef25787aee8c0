"""The operator with waiting workloads that all differ, and with Jobs of absurdly many rules."""

import asyncio

from tests.benchmark.api import REPORTS, for_each, path_of
from tests.benchmark.objects import Size
from tests.benchmark.pending import Crowded, longest_wait
from tests.benchmark.results import Row, ratio_row, require, require_equal
from tests.benchmark.subject import Subject, operator
from tests.benchmark.venue import UNTHROTTLED, Venue, filled
from tests.support import Json
from tests.support import builders as b

SIZE = Size(namespaces=50, nodes=1000, replica_sets=100, jobs=500)
_ARRIVALS = 3


class _AllDifferent(Crowded):
    def job(self, index: int) -> Json:
        """None fits."""
        job = super().job(index)
        job["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = f"{9000 + index}m"
        return job


def _with_terms(count: int) -> Json:
    terms = [{"matchExpressions": [{"key": f"key-{number}", "operator": "DoesNotExist"}]} for number in range(count)]
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    return b.job(f"terms-{count}", affinity=affinity)


def _with_ports(count: int) -> Json:
    ports = [{"containerPort": 1 + number, "hostPort": 1 + number} for number in range(count)]
    return b.job(f"ports-{count}", b.container(ports=ports))


async def varied(scale: float) -> list[Row]:
    size = SIZE.times(scale)
    async with filled(_AllDifferent(size)) as venue, operator(venue.cluster, "--no-annotate", UNTHROTTLED) as subject:
        await subject.settle()
        rows = [
            await _hold(venue, subject, name, job, verdict)
            for name, job, verdict in (
                ("10,000 selector terms", _with_terms(10_000), "Unknown"),
                ("1,000 selector terms", _with_terms(1000), "Ok"),
                ("5,000 host ports", _with_ports(5000), "Unknown"),
                ("1,000 host ports", _with_ports(1000), "Ok"),
            )
        ]
        few = await _cost_of_arrival(venue, subject, size.jobs)
        await for_each("more Jobs", range(size.jobs, 10 * size.jobs), lambda n: venue.api.create(venue.objects.job(n)))
        many = await _cost_of_arrival(venue, subject, 10 * size.jobs)
    name = f"One pod's arrival, with {10 * size.jobs:,} distinct waiting workloads against {size.jobs:,}: CPU"
    return [ratio_row(name, many, few, "s", 15), *rows]


async def _cost_of_arrival(venue: Venue, subject: Subject, waiting: int) -> float:
    before, evaluated = await subject.settle(), await subject.metric("evaluations_total")
    require_equal("workloads with no room", await subject.metric("workloads", verdict="NoRoom"), waiting)
    for number in range(_ARRIVALS):
        pod = b.pod(f"small-{waiting}-{number}", requests={"cpu": "1m"}, nodeName=venue.objects.node_name(number))
        pod["metadata"]["namespace"] = venue.objects.namespace_name(0)
        await venue.api.create(pod)
        after = await subject.settle()
    require(await subject.metric("evaluations_total") - evaluated >= waiting, "the waiting ones were not refreshed")
    return (after.cpu - before.cpu) / _ARRIVALS


async def _hold(venue: Venue, subject: Subject, name: str, job: Json, verdict: str) -> Row:
    namespace = job["metadata"]["namespace"] = venue.objects.namespace_name(0)

    async def submit() -> None:
        await venue.api.create(job)
        await asyncio.sleep(2)

    longest = await longest_wait(subject.process.url, until=asyncio.create_task(submit()))
    await subject.settle()
    report = await venue.api.send("GET", f"{REPORTS}/namespaces/{namespace}/footprints/job-{job['metadata']['name']}")
    require_equal(f"the verdict with {name}", report["status"]["verdict"], verdict)
    await venue.api.send("DELETE", path_of(job), {"propagationPolicy": "Background"})
    measure = f"A Job with {name}, on {venue.size.nodes:,} nodes: longest hold of the loop"
    return Row(measure, f"{longest * 1000:.0f} ms, {verdict}", "", "under 100 ms", longest < 0.1)
