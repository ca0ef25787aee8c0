"""Budgets that never allow an eviction. The integration tests hold the rule against the disruption controller."""

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding
from tests.unit.core.test_incremental import Follower

WORK = {"app": "work"}


@pytest.mark.parametrize(("bound", "warns"), [({"minAvailable": "80%"}, True), ({"maxUnavailable": "1%"}, False)])
def test_a_percentage_rounds_up(bound, warns):
    status = s.status(b.deployment("work", replicas=3), b.disruption_budget("keep", WORK, **bound))
    assert (status["verdict"], list(s.findings(status))) == ("Ok", ["EvictionBlocked"] * warns)


def test_the_pods_of_every_selected_workload_count():
    budget = b.disruption_budget("keep", {}, minAvailable=2)
    assert_finding(s.status(budget, b.deployment("work"), b.stateful_set("db")), "EvictionBlocked", "2 of 2 pods")
    assert s.status(budget, b.deployment("work"), b.stateful_set("db", replicas=2))["findings"] == []


def test_an_autoscaled_manifest_is_judged_at_its_minimum():
    work, budget = (
        b.deployment("work", replicas=None, limits={"cpu": 1}),
        b.disruption_budget("k", WORK, minAvailable=1),
    )
    assert s.status(work, budget, b.pod_autoscaler("work", 2, 4))["findings"] == []


def test_two_budgets_on_one_pod_block_it_whatever_they_allow():
    budgets = [b.disruption_budget(name, WORK, maxUnavailable=1) for name in ("one", "two")]
    assert_finding(s.status(b.deployment("work", replicas=3), *budgets), "EvictionBlocked", "one and two")


@pytest.mark.parametrize("work", [b.job("work"), b.daemon_set("work"), b.deployment("work", replicas=0)])
def test_what_a_drain_need_not_evict_gets_no_warning(work):
    assert s.status(work, b.node("a"), b.disruption_budget("keep", {}, maxUnavailable=0))["findings"] == []


def test_the_count_of_selected_pods_stays_current_as_an_owning_pod_arrives():
    follower, launcher = Follower(), b.pod("launcher")
    launched = s.stored(b.replica_set("launched"), owner=launcher)
    objects = [b.disruption_budget("keep", {}, minAvailable=5), s.stored(b.deployment("work")), launched]
    s.put(follower.cluster, *objects)
    follower.catch_up()
    s.put(follower.cluster, s.running("launcher", owner=b.job("parent")))
    follower.catch_up()
    (finding,) = follower.reports()["Footprint", "default", "deployment-work"].status.findings
    assert (
        finding.message
        == s.findings(s.status(*objects, s.running("launcher", owner=b.job("parent"))))["EvictionBlocked"]
    )


def test_an_autoscalers_minimum_counts_where_the_manifest_has_fewer_replicas():
    objects = b.deployment("work", replicas=1), b.disruption_budget("keep", {"app": "work"}, minAvailable=2)
    assert "EvictionBlocked" in s.findings(s.status(*objects))
    assert "EvictionBlocked" not in s.findings(s.status(*objects, b.pod_autoscaler("work", 3, 4)))
