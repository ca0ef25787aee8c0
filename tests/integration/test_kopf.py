"""What the operator takes for granted about kopf. Run these and the fault tests first when kopf is upgraded.

The real kopf runs in this process, with our handlers and middleware, against the real server.
"""

import asyncio
import logging
from contextlib import asynccontextmanager

import kopf
import pytest

from footprint.connection.client import Client
from footprint.connection.credentials import Connection
from footprint.connection.flags import ConnectionFlags
from footprint.controller import handlers, kopf_runner, options
from footprint.controller.cache import Cache
from footprint.controller.clock import Clock
from footprint.controller.informer import Informer
from footprint.controller.pipeline import Pipeline
from footprint.controller.watch_health import STALE_SECONDS
from footprint.core.model import Key
from tests.support import builders as b
from tests.support.observing import RAY_CLUSTERS, install_ray_clusters
from tests.support.proxy import WRITES, Proxy


@pytest.fixture(scope="module")
def proxy(cluster):
    with Proxy(cluster) as started:
        yield started


@pytest.fixture(autouse=True)
def _quick(proxy, monkeypatch):
    proxy.reset()
    monkeypatch.setattr(kopf_runner, "POLL_SECONDS", 0.1)
    monkeypatch.setattr("footprint.controller.informer.POLL_SECONDS", 0.1)
    monkeypatch.setattr("footprint.controller.discovery.POLL_SECONDS", 1.1)


@asynccontextmanager
async def watching(proxy):
    """Only kopf runs, so nothing is planned or written. A fault of kopf's is raised on leaving."""
    client = Client(Connection(ConnectionFlags(kubeconfig=str(proxy.kubeconfig)), use_home=False))
    pipeline = Pipeline(client, options.parse([]), Clock())
    try:
        async with asyncio.timeout(60), asyncio.TaskGroup() as tasks:
            task = tasks.create_task(pipeline.kopf.run())
            yield pipeline
            task.cancel()
    finally:
        await client.close()


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.02)


def test_handlers_get_the_servers_objects_and_kopf_writes_and_logs_nothing(ns, proxy, monkeypatch, caplog):
    seen, update = [], Cache.update

    def recording(self, resource, body, *, deleted):
        if body["metadata"].get("namespace") == ns.namespace:
            seen.append((resource.kind, body["metadata"]["uid"], body["spec"], deleted))
        update(self, resource, body, deleted=deleted)

    monkeypatch.setattr(Cache, "update", recording)
    monkeypatch.setattr(handlers, "PAGE_SIZE", 1)
    # Another kopf operator's marks, which kopf would by default remove or stumble over.
    marked = b.job("marked")
    marked["metadata"]["finalizers"] = ["kopf.zalando.org/KopfFinalizerMarker", "kube-footprint.io/unused"]
    marked["metadata"]["annotations"] = {"kopf.zalando.org/last-handled-configuration": "{"}
    listed = [Key("", "Pod", ns.namespace, ns.create(b.pod(name))["metadata"]["name"]) for name in "ab"]

    async def scenario():
        async with watching(proxy) as pipeline:
            await until(lambda: pipeline.cache.has_synced)
            assert all(map(pipeline.cluster.get, listed))
            made = [ns.create(obj) for obj in (b.pod("c"), b.limit_range(default={"cpu": "1"}), marked)]
            await until(lambda: len(seen) == len(made))
            assert sorted(seen) == sorted((obj["kind"], obj["metadata"]["uid"], obj["spec"], False) for obj in made)
            ns.delete("LimitRange", "defaults")
            await until(lambda: seen[-1][::3] == ("LimitRange", True))

    asyncio.run(scenario())
    assert proxy.requests("GET /api/v1$") and not proxy.requests(WRITES)
    assert [record.message for record in caplog.records if record.levelno >= logging.WARNING] == []


def test_a_later_page_that_fails_is_asked_for_again(ns, proxy, monkeypatch):
    monkeypatch.setattr(handlers, "PAGE_SIZE", 1)
    keys = [Key("apps", "DaemonSet", ns.namespace, ns.create(b.daemon_set(name))["metadata"]["name"]) for name in "ab"]
    lists = "GET /apis/apps/v1/daemonsets"
    faults = [proxy.inject(lists, status, times=1, later_pages=True) for status in (429, 503)]

    async def scenario():
        async with watching(proxy) as pipeline:
            await until(lambda: pipeline.cache.has_synced)
            assert all(map(pipeline.cluster.get, keys))

    asyncio.run(scenario())
    assert [fault.hits for fault in faults] == [1, 1]
    assert sum(not request.is_later_page for request in proxy.requests(lists)) == 1


def test_failed_discovery_is_waited_out(proxy):
    faults = [proxy.inject("GET /api$", 500, times=1), proxy.inject("GET /apis/apps/v1$", 200, times=1)]

    async def scenario():
        async with watching(proxy) as pipeline:
            await until(lambda: pipeline.cache.has_synced)

    asyncio.run(scenario())
    assert [fault.hits for fault in faults] == [1, 1]


def test_a_kind_that_kopf_missed_is_offered_again_and_watched_once(proxy, monkeypatch):
    monkeypatch.setattr(kopf_runner, "START_SECONDS", 0.5)
    missed = proxy.inject("GET /apis/apps/v1$", 404, times=1)

    async def scenario():
        async with watching(proxy) as pipeline:
            await until(lambda: pipeline.cache.has_synced and proxy.requests("WATCH /apis/apps/v1/deployments"))

    asyncio.run(scenario())
    assert missed.hits and len(proxy.requests("GET /apis/apps/v1/deployments")) == 1


def test_a_new_kind_and_a_new_version_are_picked_up_without_listing_the_others_again(cluster, ns, proxy):
    key = Key("kueue.x-k8s.io", "Workload", ns.namespace, "job-train")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}

    def serve(version):
        versions = [
            {"name": name, "served": name == version, "storage": name == "v1beta1", "schema": schema}
            for name in ("v1beta1", "v1beta2")
        ]
        names = {"kind": "Workload", "plural": "workloads"}
        spec = {"group": key.group, "scope": "Namespaced", "names": names, "versions": versions}
        cluster.apply(
            b.manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"workloads.{key.group}", spec=spec)
        )

    async def scenario():
        async with watching(proxy) as pipeline:
            await until(lambda: pipeline.cache.has_synced)
            serve("v1beta1")
            await until(lambda: proxy.requests(f"WATCH /apis/{key.group}/v1beta1/workloads"))
            ns.create(b.manifest(f"{key.group}/v1beta1", "Workload", key.name, spec={"queueName": "q", "podSets": []}))
            await until(lambda: pipeline.cluster.get(key))
            serve("v1beta2")
            await until(lambda: pipeline.cluster.get(key).api_version.endswith("v1beta2"))  # and it is never missing

    asyncio.run(scenario())
    assert len(proxy.requests("GET /api/v1/pods")) == 1


@pytest.mark.parametrize("path", ["/apis/ray.io/v1$", ".*/rayclusters"], ids=["discovery", "list"])
@pytest.mark.parametrize(("status", "state"), [(403, "forbidden"), (404, "absent"), (500, "failing")])
def test_an_optional_kind_that_is_refused_holds_up_nothing(cluster, proxy, monkeypatch, path, status, state):
    monkeypatch.setattr("footprint.controller.informer.GIVE_UP_SECONDS", 0.1)
    if not cluster.exists("CustomResourceDefinition", RAY_CLUSTERS):
        install_ray_clusters(cluster)
    fault = proxy.inject(f"GET {path}", status)

    async def scenario():
        async with watching(proxy) as pipeline:
            (ray,) = (informer for informer in pipeline.informers if informer.name == RAY_CLUSTERS)
            await until(lambda: pipeline.cache.has_synced)
            assert (ray.state, ray.is_fresh) == (state, True)
            fault.end()
            await until(lambda: ray.state == "watching")

    asyncio.run(scenario())


def test_a_fault_in_an_informer_ends_kopf_rather_than_going_unseen(proxy, monkeypatch):
    monkeypatch.setattr(Informer, "watch_opened", lambda _: 1 / 0)

    async def scenario():
        async with watching(proxy):
            await asyncio.Event().wait()

    with pytest.raises(ExceptionGroup) as raised:
        asyncio.run(scenario())
    assert isinstance(raised.value.exceptions[0].__cause__, ZeroDivisionError)


def test_a_silent_watch_is_reopened_twice_before_that_counts_as_stale():
    assert 2 * kopf.OperatorSettings().watching.inactivity_timeout < STALE_SECONDS
