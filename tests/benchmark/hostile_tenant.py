"""One namespace does all that it can to hold the operator up, while another times its changes."""

import asyncio
import itertools
import math
import time

from tests.benchmark.api import REPORTS, Api, at_rate, for_each, path_of
from tests.benchmark.objects import Objects, Size
from tests.benchmark.results import Row, progress, require, require_equal
from tests.benchmark.subject import operator
from tests.benchmark.venue import filled
from tests.support import Json, hostile
from tests.support import builders as b

SIZE = Size(namespaces=10, nodes=200, replica_sets=100, jobs=0)
CHANGES, CHANGE_RATE = 200, 5
HOSTILE, CALM = "hostile", "calm"


def _in(namespace: str, obj: Json) -> Json:
    return obj | {"metadata": obj["metadata"] | {"namespace": namespace}}


async def hostile_tenant(scale: float) -> list[Row]:
    async with filled(Objects(SIZE.times(scale))) as venue, operator(venue.cluster, "--qps=1000") as subject:
        api = venue.api
        for name in (HOSTILE, CALM):
            await api.create(b.namespace(name))
        venue.cluster.create(b.storage_class("disk", default=True))
        await subject.settle()
        await _create_hostile_objects(api, venue.objects.node_name(0))
        editing = asyncio.create_task(_keep_editing(api))
        before = await subject.metric("evaluations_total")
        delays = await _time_changes(api, round(CHANGES * scale))
        evaluations = await subject.metric("evaluations_total") - before - len(delays)
        require(not editing.done(), "the hostile namespace stopped its edits")
        require(await subject.metric("queue_depth", queue="evaluations") > 10, "the hostile namespace has no backlog")
        editing.cancel()
        peak = subject.usage().peak
    median, p99 = (delays[math.ceil(share * len(delays)) - 1] for share in (0.5, 0.99))
    name = "Beside a hostile namespace"
    return [
        Row(f"{name}: change to report, p99", f"{p99:.2f} s (median {median:.2f} s)", "", "under 1 s", p99 < 1),
        Row(f"{name}: peak memory", f"{peak:.0f} MB", "", "under 200 MB", peak < 200),
        Row(f"{name}: its own evaluations meanwhile", f"{evaluations:.0f}"),
    ]


async def _create_hostile_objects(api: Api, node: str) -> None:
    for name, value in hostile.UNDECODABLE.items():
        await api.post_bytes(hostile.claim_templates_path(HOSTILE), hostile.claim_template_holding(name, value))
    objects = [
        b.pod("repelling", nodeName=node, **hostile.repelling_everything(f"k{index}" for index in range(2000))),
        *hostile.probing_job("probe", CALM),
        *(obj for claims in (10, 30) for obj in hostile.growing_stateful_set(f"wide-{claims}", claims, 10_000)),
        *(obj for index in range(80) for obj in hostile.growing_stateful_set(f"many-{index}", 2, 200)),
    ]
    await for_each("hostile objects", objects, lambda obj: api.create(_in(HOSTILE, obj)))


async def _keep_editing(api: Api) -> None:
    """Each edit of the namespace puts all its reports out of date, and each of the widest set jumps its queue."""
    for number in itertools.count():
        await api.patch(path_of(b.namespace(HOSTILE)), {"metadata": {"labels": {"edit": str(number)}}})
        await api.patch(path_of(_in(HOSTILE, b.stateful_set("wide-30"))), {"spec": {"replicas": 1 + number % 2}})
        await asyncio.sleep(1)


async def _time_changes(api: Api, count: int) -> list[float]:
    """Creates Jobs in the calm namespace, and returns the sorted seconds until each had its Footprint."""
    created: dict[str, float] = {}
    delays: dict[str, float] = {}

    async def create(number: int) -> None:
        created[f"job-{number}"] = time.monotonic()
        await api.create(_in(CALM, b.job(str(number), requests={"cpu": "100m"}, spec={"suspend": True})))

    progress(f"timing {count} changes")
    async with asyncio.timeout(count / CHANGE_RATE + 120), api.watch(f"{REPORTS}/namespaces/{CALM}/footprints") as seen:
        creating = asyncio.create_task(at_rate(CHANGE_RATE, count / CHANGE_RATE, create))
        async for report in seen:
            name = report["metadata"]["name"]
            require_equal(f"the verdict of {name}", report["status"]["verdict"], "Ok")
            delays.setdefault(name, time.monotonic() - created[name])
            if len(delays) == count:
                break
        await creating
    return sorted(delays.values())
