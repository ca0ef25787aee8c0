"""Two processes with --leader-elect."""

import signal
from datetime import datetime

import pytest

from tests.support import builders as b
from tests.support.convergence import wait_until_idle
from tests.support.credentials import NAME
from tests.support.observing import FAST, footprint_names, log_records, populate, readiness, settle, writes
from tests.support.proxy import Proxy
from tests.support.waiting import consistently, eventually

pytestmark = pytest.mark.cluster(nodes=b.standard_nodes())

FLAGS = ("--leader-elect", *FAST)


def leads(operator):
    return operator.metric("kube_footprint_leader") == 1


def lease(cluster):
    return cluster.get("Lease", NAME, NAME)["spec"]


@pytest.fixture(autouse=True)
def _no_lease(cluster):
    """Or each test would wait for the previous one's to expire."""
    if cluster.exists("Lease", NAME, NAME):
        cluster.delete("Lease", NAME, NAME)


@pytest.fixture
def leader(cluster, ns, start_operator):
    populate(ns)
    started = start_operator(cluster, *FLAGS)
    eventually(lambda: leads(started))
    return started


@pytest.fixture
def standby(cluster, leader, start_operator):
    started = start_operator(cluster, *FLAGS)
    settle(cluster, leader, started)
    return started


def test_the_standby_is_warm_and_takes_over_on_sigterm(cluster, ns, leader, standby):
    ns.create(b.job("too-big", requests={"cpu": "1000"}, limits={"cpu": "1000"}))
    settle(cluster, leader, standby)
    assert (leads(standby), readiness(standby), writes(standby)) == (False, 200, 0)
    assert standby.metric("kube_footprint_workloads", verdict="NoNodeFits") == 1
    holder, lists = lease(cluster)["holderIdentity"], len(log_records(standby, "watching"))

    standby.send(signal.SIGSTOP)  # so that the Lease is seen as the leader leaves it
    assert leader.stop() == 0
    assert holder and not lease(cluster).get("holderIdentity"), "it is released, so nobody waits for it to expire"
    standby.send(signal.SIGCONT)

    eventually(lambda: leads(standby))
    wait_until_idle(standby)
    assert writes(standby) == 0, "all was written already, the Event included"
    assert len(log_records(standby, "watching")) == lists
    ns.delete("Job", "too-big")
    settle(cluster)


def test_a_frozen_leader_is_waited_out_and_writes_nothing_when_it_wakes(cluster, ns, leader, standby):
    """Until it wakes, this is also what a killed leader looks like."""
    sent = writes(leader)
    leader.send(signal.SIGSTOP)
    last = lease(cluster)
    ns.create(b.pod("meanwhile"))

    settle(cluster, standby)

    taken = lease(cluster)
    waited = datetime.fromisoformat(taken["acquireTime"]) - datetime.fromisoformat(last["renewTime"])
    assert waited.total_seconds() >= last["leaseDurationSeconds"]
    assert taken["leaseTransitions"] == last["leaseTransitions"] + 1
    standby.send(signal.SIGSTOP)  # leaves the next change for the old leader alone to see
    ns.create(b.pod("tempting"))

    leader.send(signal.SIGCONT)

    eventually(lambda: leader.metric("kube_footprint_queue_depth", queue="changes"))
    assert (leads(leader), writes(leader)) == (False, sent)
    standby.send(signal.SIGCONT)
    settle(cluster, leader)
    assert writes(leader) == sent


def test_a_leader_stops_writing_when_its_lease_is_taken(cluster, ns, leader):
    settle(cluster, leader)

    cluster.patch("Lease", NAME, {"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}}, NAME)

    eventually(lambda: log_records(leader, "lost the Lease"))
    ns.create(b.pod("later"))
    eventually(lambda: leader.metric("kube_footprint_queue_depth", queue="changes"))
    consistently(lambda: "pod-later" not in footprint_names(ns), duration=1)
    cluster.patch("Lease", NAME, {"spec": {"holderIdentity": ""}}, NAME)
    settle(cluster)


def test_a_leader_stops_writing_when_it_cannot_renew(cluster, ns, start_operator):
    with Proxy(cluster) as proxy:
        leader = start_operator(cluster, *FLAGS, kubeconfig=proxy.kubeconfig)
        eventually(lambda: leads(leader))

        cut_off = proxy.inject(".*/leases", 500)

        eventually(lambda: not leads(leader))
        ns.create(b.pod("later"))
        eventually(lambda: leader.metric("kube_footprint_queue_depth", queue="changes"))
        consistently(lambda: footprint_names(ns), set(), duration=1)
        cut_off.end()
        settle(cluster)
