"""On a pipeline that is never started, in states that take too long to reach with a real cluster."""

import asyncio

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from footprint.controller import endpoints, options
from footprint.controller.clock import Clock
from footprint.controller.metrics import MAX_NAMESPACES, MAX_RESOURCES, OTHER_NAMESPACES, Metrics
from footprint.controller.pipeline import Pipeline
from footprint.library import DocumentReader
from tests.support import builders as b


def get(path, prepare):
    async def ask():
        pipeline = Pipeline(None, options.parse([]), Clock())
        prepare(pipeline)
        runner = await endpoints.serve(pipeline, Metrics(pipeline), "127.0.0.1", 0)
        try:
            async with aiohttp.request("GET", f"http://127.0.0.1:{runner.addresses[0][1]}{path}") as response:
                return response.status, await response.text()
        finally:
            await runner.cleanup()

    return asyncio.run(ask())


def test_a_reader_that_has_stopped_trying_fails_the_liveness_probe():
    def stall(pipeline):
        next(each for each in pipeline.informers if each.name == "pods").health.tried_at -= 3600

    assert get("/healthz", lambda _: None) == (200, "ok\n")
    assert get("/healthz", stall) == (503, "pods: dead\n")


def test_reserved_resources_keep_their_sum_in_a_bounded_number_of_series():
    devices = {f"example.com/device-{index}": 1 for index in range(2 * MAX_RESOURCES)}
    cpus = range(1, MAX_NAMESPACES + 11)

    def fill(pipeline):
        objects = [("", b.node("n", allocatable=devices))]
        objects += (
            (f"ns-{cpu}", b.pod("p", requests=devices | {"cpu": cpu}) | {"status": {"phase": "Running"}})
            for cpu in cpus
        )
        for namespace, obj in objects:
            for _, record in DocumentReader(pipeline.cluster.catalog, namespace).read(obj):
                pipeline.cluster.put(record)

    families = text_string_to_metric_families(get("/metrics", fill)[1])
    samples = next(family.samples for family in families if family.name == "kube_footprint_namespace_reserved")

    by_namespace = {s.labels["namespace"]: s.value for s in samples if s.labels["resource"] == "cpu"}
    assert by_namespace == {OTHER_NAMESPACES: sum(cpus[:10])} | {f"ns-{cpu}": cpu for cpu in cpus[10:]}
    assert 1 < len({sample.labels["resource"] for sample in samples}) <= MAX_RESOURCES
