"""The API server goes away and comes back."""

import pytest

from tests.support import builders as b
from tests.support.convergence import wait_until_idle
from tests.support.observing import (
    FAST,
    footprint_names,
    log_records,
    populate,
    readiness,
    report_versions,
    settle,
    wait_until_listening,
)
from tests.support.proxy import WRITES, Proxy
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(nodes=b.standard_nodes())


def test_a_long_outage_is_outlasted_and_nothing_is_rewritten(cluster, ns, start_operator):
    """Longer than it takes to give up on one kind, as a refused connection and as a load balancer's 502."""
    populate(ns)
    direct = start_operator(cluster, *FAST)
    settle(cluster, direct)
    with Proxy(cluster) as proxy:
        balanced = start_operator(cluster, *FAST, kubeconfig=proxy.kubeconfig)
        versions = report_versions(cluster)

        cluster.plane.api_server.kill()
        latecomer = start_operator(cluster, *FAST, kubeconfig=proxy.kubeconfig, wait=False)
        wait_until_listening(latecomer)
        eventually(lambda: latecomer.metric("kube_footprint_watch_age_seconds", resource="pods") > 37, interval=1)
        operators = (direct, balanced, latecomer)
        for operator in operators:
            assert readiness(operator) == 503
            assert operator.metric("kube_footprint_ready") == 0
            assert operator.get("/healthz")[0] == 200, "a restart would not help"
        assert "pods: watching, stale" in direct.get("/readyz")[1]

        cluster.plane.api_server.start()
        for operator in operators:
            wait_until_idle(operator)
            assert not log_records(operator, "skipping a kind")
        assert report_versions(cluster) == versions
        assert not proxy.requests(WRITES)

        ns.delete("Job", "batch")
        settle(cluster)


def test_a_restart_expires_the_watches_and_missed_deletions_are_noticed(cluster, ns, start_operator):
    populate(ns)
    cluster.create(b.node("short-lived"))
    with Proxy(cluster) as proxy:
        operator = start_operator(cluster, *FAST, kubeconfig=proxy.kubeconfig)
        settle(cluster, operator)
        blind = proxy.inject("WATCH ")
        for kind, name in (("Pod", "solo"), ("Job", "batch"), ("LimitRange", "defaults"), ("Node", "short-lived")):
            ns.delete(kind, name)
        ns.delete("Footprint", "deployment-web")
        ns.create(b.pod("newcomer"))
        cluster.plane.api_server.kill()  # a new server has no history to resume from
        cluster.plane.api_server.start()
        assert footprint_names(ns) == {"pod-solo", "job-batch"}

        blind.end()

        settle(cluster)
        assert footprint_names(ns) == {"deployment-web", "pod-newcomer"}
        assert any(watch.expired for watch in proxy.requests("WATCH /api/v1/pods"))
