"""Deletions, under the real garbage collector and namespace controller."""

import pytest

from tests.support import builders as b
from tests.support.convergence import wait_until_idle
from tests.support.observing import FAST, SMALL, footprint_names, populate, settle, writes
from tests.support.operator import Operator
from tests.support.waiting import consistently, eventually

pytestmark = pytest.mark.cluster(controllers=True, nodes=b.standard_nodes())

HOLD = {"metadata": {"finalizers": ["example.com/hold"]}}
RELEASE = [{"op": "remove", "path": "/metadata/finalizers/0"}]


@pytest.fixture(scope="module")
def operator(cluster):
    with Operator(cluster, *FAST) as started:
        yield started


@pytest.fixture
def pods(cluster, ns, operator):
    """Those of a Deployment named web, all reported on."""
    ns.create(b.deployment("web", replicas=2, requests=SMALL))
    eventually(lambda: len(ns.list("Pod")), 2)
    settle(cluster, operator)
    return [pod["metadata"]["name"] for pod in ns.list("Pod")]


def assert_no_loop(operator):
    wait_until_idle(operator)
    consistently(lambda: writes(operator), writes(operator), duration=1.2)


def test_an_orphaning_delete_hands_the_report_to_the_orphan(cluster, ns, operator, pods):
    (replica_set,) = ns.list("ReplicaSet")

    ns.delete("Deployment", "web", propagation="Orphan")

    eventually(lambda: footprint_names(ns), {f"replicaset-{replica_set['metadata']['name']}"})
    ns.delete("ReplicaSet", replica_set["metadata"]["name"], propagation="Orphan")
    eventually(lambda: footprint_names(ns), {f"pod-{name}" for name in pods})
    settle(cluster)
    assert_no_loop(operator)


def test_a_foreground_delete_that_is_held_up_causes_no_loop(cluster, ns, operator, pods):
    ns.patch("Pod", pods[0], HOLD)

    ns.delete("Deployment", "web", propagation="Foreground")

    eventually(lambda: len(ns.list("Pod")), 1)
    settle(cluster)
    assert_no_loop(operator)
    assert ns.exists("Deployment", "web")
    assert footprint_names(ns) == set()

    ns.patch("Pod", pods[0], RELEASE, type="json")
    eventually(lambda: not ns.exists("Deployment", "web"))
    settle(cluster)


def test_a_pod_that_outlives_its_owners_causes_no_loop(cluster, ns, operator, pods):
    ns.patch("Pod", pods[0], HOLD)

    ns.delete("Deployment", "web")

    eventually(lambda: len(ns.list("Pod")), 1)
    settle(cluster)
    assert_no_loop(operator)
    assert footprint_names(ns) == set()


def test_an_owner_of_unknown_kind_takes_its_report_with_it(cluster, ns, operator):
    owner = ns.create(b.manifest("v1", "ConfigMap", "owner"))
    ns.create(b.owned_by(b.pod("worker", requests=SMALL), owner))
    ns.patch("Pod", "worker", HOLD)
    eventually(lambda: footprint_names(ns), {"configmap-owner"})

    ns.delete("ConfigMap", "owner")

    eventually(lambda: ns.get("Pod", "worker")["metadata"]["deletionTimestamp"])
    settle(cluster)
    assert_no_loop(operator)
    assert footprint_names(ns) == set()


def test_a_namespace_finishes_terminating(cluster, ns, operator):
    populate(ns)
    settle(cluster, operator)

    cluster.delete("Namespace", ns.namespace)

    eventually(lambda: ns.get("Pod", "solo")["metadata"]["deletionTimestamp"])  # with no kubelet, it holds things up
    settle(cluster)
    assert_no_loop(operator)
    assert ns.list("Footprint") == ns.list("NamespaceFootprint") == []

    ns.delete("Pod", "solo")
    eventually(lambda: not cluster.exists("Namespace", ns.namespace), timeout=120)
    settle(cluster, operator)
    assert writes(operator, result="refused") == 0
