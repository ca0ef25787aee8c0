"""The operator runs in this process, so that its tables can be counted and its patience shortened."""

import asyncio
import os
from collections import Counter, deque
from concurrent.futures import Future
from threading import Thread

import pytest

from footprint.connection.client import Client
from footprint.controller import handlers, informer, main, options
from footprint.controller.clock import Clock
from footprint.controller.pipeline import Pipeline
from footprint.health.records import EVENT, Event
from tests.support import builders as b
from tests.support.convergence import wait_until_converged
from tests.support.credentials import operator_kubeconfig
from tests.support.observing import (
    FAST,
    RAY_CLUSTERS,
    SMALL,
    footprint_names,
    install_ray_clusters,
    populate,
    ray_cluster,
)
from tests.support.proxy import Proxy
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(nodes=b.standard_nodes())

# Their keys come from fixed sets, and appear with the first use.
FIXED_KEYS = {"Writer.counts", "NamespaceSum.verdicts", "NamespaceSum.reasons", "FlowControl._by_kind"}
FIXED_KEYS |= {"Discovery._answers", "Discovery._locks", "KopfRunner._started_at"}
# Results kept for reuse, which have a limit of their own, and the places of nodes, which the next node takes over.
MEMOS = {"Tracker._cache", "Tracker._cached_from", "PodIndex._indexed_keys"}
MEMOS |= {"NodeIndex._columns", "NodeIndex._name_order", "NodeIndex._names", "NodeIndex._vacant"}


@pytest.fixture
def run_here(monkeypatch):
    """Starts the pipeline on a thread. What that returns calls a function with it, between two of its steps."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    started, stopping = Future(), Future()

    async def run():
        client = Client(main.connect())
        pipeline = Pipeline(client, options.parse([*FAST]), Clock())
        parts = [*pipeline.loops(), pipeline.kopf.run()]
        tasks = [asyncio.create_task(part) for part in parts]
        started.set_result((asyncio.get_running_loop(), pipeline))
        await asyncio.wrap_future(stopping)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await client.close()

    def ask(question):
        loop, pipeline = started.result(60)

        async def answer():
            return question(pipeline)

        return asyncio.run_coroutine_threadsafe(answer(), loop).result(60)

    def start(kubeconfig):
        monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
        thread.start()
        return ask

    thread = Thread(target=lambda: asyncio.run(run()), daemon=True)
    yield start
    stopping.set_result(None)
    thread.join(60)


def table_sizes(root):
    """The entries of every container under `root`, by the class and attribute that holds it."""
    sizes, seen, waiting = Counter(), set(), [("", root)]
    while waiting:
        name, value = waiting.pop()
        if id(value) in seen or name in FIXED_KEYS | MEMOS:
            continue
        seen.add(id(value))
        if isinstance(value, dict | set | list | deque):
            sizes[name] += len(value)
            waiting += ((name, item) for item in (value.values() if isinstance(value, dict) else value))
        elif type(value).__module__.startswith("footprint.") and not hasattr(value, "__struct_fields__"):
            attributes = getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
            waiting += ((f"{type(value).__name__}.{field}", getattr(value, field)) for field in attributes)
    return dict(+sizes)


def come(cluster, ns, tag):
    """Pods of every sort of owner and state, all under new names. Returns what to delete."""
    cluster.create(b.node(f"node-{tag}"))
    elsewhere = cluster.new_namespace()
    app = ns.create(b.deployment(f"app-{tag}", requests=SMALL))
    owners = [
        ns.get("Deployment", "web"),
        ns.create(b.owned_by(b.replica_set(f"app-{tag}", requests=SMALL), app)),
        ns.create(b.manifest("v1", "ConfigMap", f"owner-{tag}")),
    ]
    variants = [
        {"requests": SMALL},
        {"requests": SMALL, "nodeName": "cpu-1"},
        {"requests": SMALL, "nodeName": f"node-{tag}"},
        {"requests": {"cpu": "1000"}, "limits": {"cpu": "1000"}},
        {"limits": {"memory": "1e200"}},
    ]
    pods = []
    for index, fields in enumerate(variants):
        pods += (ns.create(b.owned_by(b.pod(f"{tag}-{index}-{n}", **fields), owner)) for n, owner in enumerate(owners))
        pods += (each.create(b.pod(f"{tag}-{index}", **fields)) for each in (ns, elsewhere))
    resized = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m"}}}]}}
    ns.patch("Pod", f"{tag}-1", resized, subresource="resize", type="strategic")
    ns.patch("Pod", f"{tag}-2", {"status": {"phase": "Succeeded"}}, subresource="status")
    return [*pods, app, owners[1], cluster.get("Node", f"node-{tag}")], elsewhere


def go(cluster, objects, elsewhere):
    for obj in objects:
        cluster.delete(obj["kind"], obj["metadata"]["name"], obj["metadata"].get("namespace"))
    cluster.delete("Namespace", elsewhere.namespace)
    cluster.replace(cluster.get("Namespace", elsewhere.namespace) | {"spec": {}}, subresource="finalize")


def sizes_when_idle(pipeline):
    write_queue = pipeline.write_queue
    is_busy = (
        pipeline.planner.depth or write_queue.unconfirmed or write_queue.backing_off or any(write_queue.queues.values())
    )
    return None if is_busy else table_sizes(pipeline)


def test_every_table_returns_to_its_size(cluster, ns, run_here, monkeypatch):
    populate(ns)
    monkeypatch.setattr(handlers, "PAGE_SIZE", 2)  # so that lists take several pages, too
    ask = run_here(operator_kubeconfig(cluster))
    wait_until_converged(cluster)
    before = eventually(lambda: ask(sizes_when_idle))

    for tag in ("a", "b"):
        arrivals = come(cluster, ns, tag)
        wait_until_converged(cluster)
        during = eventually(lambda: ask(sizes_when_idle))
        for table in (
            "Ownership.members",
            "Informer._known",
            "WriteQueue.observed",
            "ReportIndex.desired",
            "Reporter.shares",
        ):
            assert during[table] > before[table]

        go(cluster, *arrivals)

        wait_until_converged(cluster)
        eventually(lambda: ask(sizes_when_idle), before)


def test_an_optional_kind_that_keeps_failing_is_skipped_until_it_recovers(cluster, ns, run_here, monkeypatch):
    """As when its conversion webhook is down."""
    monkeypatch.setattr(informer, "GIVE_UP_SECONDS", 0.5)
    install_ray_clusters(cluster)
    ns.create(ray_cluster("ray"))
    ns.create(b.job("batch"))
    with Proxy(cluster) as proxy:
        broken = proxy.inject(".*/rayclusters", 500)

        ask = run_here(proxy.kubeconfig)

        eventually(lambda: footprint_names(ns), {"job-batch"})
        assert ask(lambda pipeline: [each.name for each in pipeline.informers if each.state == "failing"]) == [
            RAY_CLUSTERS
        ]
        broken.end()
        wait_until_converged(cluster)
        assert "raycluster-ray" in footprint_names(ns)


def test_only_failed_create_events_are_listed_and_watched(ns, run_here):
    def record(name, reason):
        about = {"kind": "Job", "name": "work", "namespace": ns.namespace}
        ns.create(b.manifest("v1", "Event", name, reason=reason, involvedObject=about))

    def cached(pipeline):
        return [event.key.name for event in pipeline.cluster.objects(Event, EVENT, ns.namespace)]

    record("listed", "FailedCreate")
    record("not-listed", "Scheduled")
    ask = run_here(operator_kubeconfig(ns))
    eventually(lambda: ask(cached), ["listed"])
    record("not-watched", "Scheduled")
    record("watched", "FailedCreate")
    eventually(lambda: ask(cached), ["listed", "watched"])
