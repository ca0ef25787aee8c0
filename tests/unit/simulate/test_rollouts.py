"""Updates played through on the nodes."""

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding

ONE = {"requests": {"cpu": 1}}
ALONE = b.anti_affinity(b.pod_term(app="work"))
PER_REVISION = b.anti_affinity(b.pod_term(app="work", fields={"matchLabelKeys": ["pod-template-hash"]}))
PORT = b.container(ports=[{"containerPort": 80, "hostPort": 80}])


def rolling(unavailable, surge=1):
    return {"strategy": {"rollingUpdate": {"maxUnavailable": unavailable, "maxSurge": surge}}}


def nodes(names, **fields):
    return [b.node(name, labels={b.ZONE: name}, **fields) for name in names]


@pytest.mark.parametrize(
    ("containers", "fields", "words"),
    [
        ([], {"requests": {"cpu": 10}}, "no node has 10 cpu free"),
        ([PORT], {}, "host port 80"),
        ([], ALONE, "anti-affinity allows one pod a node, and there are 2 nodes for 3 pods"),
    ],
)
@pytest.mark.parametrize("is_running", [True, False])
def test_a_surge_pod_needs_a_node_unless_an_old_one_may_go_first(containers, fields, words, is_running):
    def status(names, unavailable):
        work = b.deployment("work", *containers, replicas=2, spec=rolling(unavailable), **fields)
        return s.status(*nodes(names), *(s.replicas(work, "a", "b") if is_running else [work]))

    assert (status("ab", 0)["verdict"], status("ab", 0)["rollout"]["blocked"]) == ("Ok", True)
    assert_finding(status("ab", 0), "RolloutBlocked", "may not drop below 2", words)
    assert status("abc", 0)["findings"] == status("ab", 1)["findings"] == []


def test_a_rule_that_goes_by_the_revision_lets_old_and_new_pods_share_a_node():
    work = b.deployment("work", replicas=2, spec=rolling(0), **PER_REVISION)
    assert s.status(*nodes("ab"), *s.replicas(work, "a", "b", labels={"pod-template-hash": "1"}))["findings"] == []


def test_a_full_zone_stalls_a_rollout_through_spread():
    work = b.deployment("work", replicas=3, spec=rolling(0), **ONE, **b.spread(app="work"))
    status = s.status(*nodes("a"), *nodes("b", cpu=1), *s.replicas(work, "a", "a", "b"))
    assert_finding(status, "RolloutBlocked", "topology spread", "zone b")


def test_a_claim_for_one_pod_stalls_a_rollout():
    objects = s.replicas(b.deployment("work", **b.mounting("data")), "a")
    status = s.status(*nodes("ab"), *s.bound_claim("data", mode="ReadWriteOncePod"), *objects)
    assert_finding(status, "RolloutBlocked", "ReadWriteOncePod")


@pytest.mark.parametrize(("unavailable", "verdict"), [(0, "NoRoom"), (1, "Ok")])
def test_a_rollout_under_way_is_judged_by_its_end_and_not_by_its_waiting_surge_pod(unavailable, verdict):
    work = b.deployment("work", replicas=2, spec=rolling(unavailable), **ALONE)
    _, *old = s.replicas(work, "a", "b", labels={"pod-template-hash": "1"})
    new = s.pending("work-new", owner=work, labels={"app": "work", "pod-template-hash": "2"}, **ALONE)
    new["metadata"]["creationTimestamp"] = "2026-02-01T00:00:00Z"
    status = s.status(*nodes("ab"), s.stored(work, status={"replicas": 3, "updatedReplicas": 1}), *old, new)
    assert (status["verdict"], status["rollout"]["blocked"]) == (verdict, verdict != "Ok")


def test_a_rollout_to_larger_pods_stalls_half_way():
    _, *old = s.replicas(b.deployment("work", replicas=3, **ONE), *"aaa")
    larger = s.stored(b.deployment("work", replicas=3, requests={"cpu": 2}, spec=rolling(1)))
    assert [s.status(b.node("a", cpu=cpu), larger, *old)["rollout"]["blocked"] for cpu in (5, 6)] == [True, False]


def test_a_daemon_set_that_surges_needs_room_on_every_node():
    work = b.daemon_set("work", PORT, spec={"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}})
    assert_finding(s.status(*nodes("ab"), *s.replicas(work, "a", "b")), "RolloutBlocked", "node a", "host port 80")
    assert_finding(s.status(*nodes("ab"), work), "RolloutBlocked", "node a", "host port 80")


@pytest.mark.parametrize(("room", "stalls"), [(11, True), (12, False)])
@pytest.mark.parametrize("bound", [lambda cpu: b.node("a", cpu=cpu), lambda cpu: b.quota(hard={"cpu": cpu})])
def test_a_blue_green_update_needs_room_for_all_its_new_pods_at_once(bound, room, stalls):
    spec = b.deployment("work", replicas=6, **ONE)["spec"] | {"strategy": {"blueGreen": {"activeService": "work"}}}
    status = s.status(bound(room), b.manifest("argoproj.io/v1alpha1", "Rollout", "work", spec=spec))
    assert (status["verdict"], list(s.findings(status))) == ("Ok", ["RolloutBlocked"] * stalls)


def test_a_daemon_set_that_has_grown_needs_only_the_difference():
    _, *old = s.replicas(b.daemon_set("work", **ONE), "a", "b")
    grown, busy = s.stored(b.daemon_set("work", requests={"cpu": 2})), s.running("busy", node="b", **ONE)
    assert "RolloutBlocked" not in s.findings(s.status(*nodes("ab", cpu=2), grown, *old))
    assert_finding(s.status(*nodes("ab", cpu=2), grown, *old, busy), "RolloutBlocked", "node b has too little cpu")


def test_a_stateful_pod_would_not_come_back_to_a_cordoned_node_that_has_its_volume():
    work = b.stateful_set("work", spec={"volumeClaimTemplates": [b.claim("data")]})
    objects = *nodes("b"), *s.bound_claim("data-work-0", on={b.HOSTNAME: "a"}), *s.replicas(work, "a")
    assert s.status(*nodes("a"), *objects)["findings"] == []
    status = s.status(*nodes("a", unschedulable=True), *objects)
    assert status["verdict"] == "Ok"
    assert_finding(status, "RolloutBlocked", "would not come back", "claim data-work-0")
