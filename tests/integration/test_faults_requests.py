"""Single requests fail, come late or are cut off."""

from itertools import pairwise

import pytest

from tests.support import builders as b
from tests.support.convergence import our_annotations, wait_until_idle
from tests.support.credentials import NAME, issue_token
from tests.support.observing import (
    FAST,
    SMALL,
    footprint_names,
    log_records,
    populate,
    readiness,
    report_versions,
    settle,
    writes,
)
from tests.support.operator import Operator
from tests.support.proxy import WRITES, Proxy
from tests.support.waiting import consistently, eventually

pytestmark = pytest.mark.cluster(nodes=b.standard_nodes())


@pytest.fixture(scope="module")
def proxy(cluster):
    with Proxy(cluster) as started:
        yield started


@pytest.fixture(scope="module")
def operator(cluster, proxy):
    with Operator(cluster, *FAST, kubeconfig=proxy.kubeconfig) as started:
        yield started


@pytest.fixture(autouse=True)
def _undisturbed(proxy, operator):
    proxy.reset()
    operator.start()


def test_retry_after_is_honoured(cluster, ns, proxy, operator):
    reads = "WATCH /apis/apps/v1/deployments"
    reports = f"POST /apis/kube-footprint.io/v1alpha1/namespaces/{ns.namespace}/footprints"
    errors = writes(operator, kind="Footprint", result="error")
    proxy.inject(reads, 429, times=1, retry_after=2)
    proxy.inject(reports, 429, times=2, retry_after=2)

    ns.create(b.job("batch"))
    settle(cluster, operator)

    for pattern in (reads, reports):
        requests = proxy.requests(pattern)
        retries = [(refused, retry) for refused, retry in pairwise(requests) if refused.status == 429]
        assert retries
        assert all(retry.arrived - refused.answered >= 1.9 for refused, retry in retries)
    assert writes(operator, kind="Footprint", result="error") == errors + 2


def test_a_429_is_a_warning_only_if_it_lasts(cluster, proxy, operator):
    operator.stop()
    brief = proxy.inject("WATCH /apis/apps/v1/statefulsets", 429, times=2)
    lasting = proxy.inject("WATCH /apis/apps/v1/daemonsets", 429)

    with Operator(cluster, *FAST, kubeconfig=proxy.kubeconfig) as throttled:
        eventually(lambda: log_records(throttled, "cannot read; retrying"))
        lasting.end()
        eventually(lambda: log_records(throttled, "reading works again"))

        assert brief.hits == 2
        for message in ("cannot read; retrying", "reading works again"):
            assert [record["resource"] for record in log_records(throttled, message)] == ["daemonsets.apps"]


def test_server_errors_and_conflicts_are_retried(cluster, ns, proxy, operator):
    faults = [
        proxy.inject("GET /api/v1/pods", 500, times=2),
        proxy.inject("GET /api/v1/pods", 200, times=1),
        proxy.inject("WATCH /api/v1/nodes", 200, times=1),
        proxy.inject("WATCH /api/v1/pods", 504, times=1),  # forces a list
        proxy.inject("WATCH /apis/batch/v1/jobs", 503, times=2),
        proxy.inject("POST .*/footprints", 504, times=1, lands=True),
        proxy.inject("POST .*/footprints", 500, times=2),
        proxy.inject("PATCH .*/pods/", 409, times=3),
        proxy.inject("PATCH .*/nodefootprints/", 409, times=2),
    ]
    populate(ns)
    settle(cluster)
    faults.append(proxy.inject("DELETE ", 503, times=2))
    ns.delete("Job", "batch")

    settle(cluster, operator)
    assert [fault.hits for fault in faults] == [fault.times for fault in faults]


def test_a_watch_that_keeps_failing_is_followed_by_ever_rarer_lists(cluster, ns, proxy, operator):
    populate(ns)
    proxy.inject("WATCH /apis/batch/v1/cronjobs", 500, times=4, in_stream=True)

    eventually(lambda: len(proxy.requests("GET /apis/batch/v1/cronjobs")), 4)

    *_, previous, last = proxy.requests("GET /apis/batch/v1/cronjobs")
    assert last.arrived - previous.arrived >= 2
    settle(cluster)


def test_nothing_is_written_from_a_stale_cache(cluster, ns, proxy, operator):
    populate(ns)
    settle(cluster, operator)
    broken = proxy.inject("WATCH /apis/apps/v1/deployments", 500)
    eventually(lambda: readiness(operator), 503)

    ns.delete("Deployment", "web")
    ns.delete("Footprint", "deployment-web")  # as the garbage collector would

    eventually(lambda: operator.metric("kube_footprint_queue_depth", queue="changes"))
    consistently(lambda: "deployment-web" not in footprint_names(ns), duration=1)
    broken.end()
    settle(cluster, operator)


@pytest.mark.parametrize("check", ["shutdown", "kms-providers"])
def test_a_failing_readyz_stops_no_write(cluster, ns, proxy, operator, check):
    operator.kill()
    unready = proxy.inject("GET /readyz", 500, text=f"[+]poststarthook/rbac ok\n[-]{check} failed: reason withheld\n")
    operator.start()

    populate(ns)

    settle(cluster, operator)
    assert unready.hits


def test_a_patch_never_lands_on_a_new_pod_of_the_same_name(cluster, ns, proxy, operator):
    patches = f"PATCH /api/v1/namespaces/{ns.namespace}/pods/db-0"
    late = proxy.inject(patches, times=1)
    later = proxy.inject(patches)
    ns.create(b.pod("db-0", requests={"cpu": "1"}))
    eventually(lambda: late.hits)
    ns.delete("Pod", "db-0")
    ns.create(b.pod("db-0", requests={"cpu": "2"}))

    late.end()

    assert eventually(lambda: proxy.requests(patches)[0].status) in (409, 422)
    assert our_annotations(ns.get("Pod", "db-0")) == {}
    later.end()
    settle(cluster, operator)
    assert writes(operator, kind="Pod", result="refused") == 0


def test_kill_in_mid_write(cluster, ns, proxy, operator):
    stuck = proxy.inject(WRITES + ".*/pods/pod-1[0-9]")
    for index in range(30):
        ns.create(b.pod(f"pod-{index}", requests=SMALL, nodeName="cpu-2"))
    eventually(lambda: stuck.hits and footprint_names(ns))

    operator.kill()
    assert not all(map(our_annotations, ns.list("Pod")))
    stuck.end()
    operator.start()

    settle(cluster)


def test_changes_made_while_down_are_caught_up_with(cluster, ns, operator):
    populate(ns)
    settle(cluster, operator)
    operator.kill()

    ns.delete("Job", "batch")
    ns.delete("Deployment", "web")
    reborn = ns.create(b.deployment("web", replicas=3, requests=SMALL))  # differs in nothing but its uid
    ns.delete("Pod", "solo")
    ns.create(b.pod("solo", requests={"cpu": "300m"}, nodeName="cpu-2"))
    operator.start()

    settle(cluster)
    assert footprint_names(ns) == {"deployment-web", "pod-solo"}
    assert ns.get("Footprint", "deployment-web")["metadata"]["ownerReferences"][0]["uid"] == reborn["metadata"]["uid"]


def test_a_restart_on_a_settled_cluster_writes_nothing(cluster, ns, proxy, operator):
    populate(ns)
    ns.create(b.job("too-big", requests={"cpu": "1000"}, limits={"cpu": "1000"}))
    settle(cluster, operator)
    assert operator.stop() == 0
    versions, sent = report_versions(cluster), len(proxy.requests(WRITES))
    slow = proxy.inject("GET /apis/apps/v1/deployments")  # until it is listed, its reports look like strays

    operator.start(wait=False)
    eventually(lambda: slow.hits)
    consistently(lambda: readiness(operator), 503, duration=1)
    slow.end()

    wait_until_idle(operator)
    assert len(proxy.requests(WRITES)) == sent
    assert report_versions(cluster) == versions


def test_a_rotated_token_is_picked_up(cluster, ns, operator):
    account = cluster.get("ServiceAccount", NAME, NAME)
    cluster.delete("ServiceAccount", NAME, NAME)  # a token is bound to its account's uid
    cluster.create(account | {"metadata": {"name": NAME, "namespace": NAME}})
    populate(ns)

    # The server remembers a good token for ten seconds.
    replicas = iter(range(10, 10_000))

    def is_turned_away():
        ns.patch("Deployment", "web", {"spec": {"replicas": next(replicas)}})
        return [record for record in log_records(operator) if record.get("error", "").startswith("401")]

    eventually(is_turned_away, interval=0.5)
    issue_token(cluster)

    settle(cluster, operator)
