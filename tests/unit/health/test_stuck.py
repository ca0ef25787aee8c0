"""Pods and controllers that are stuck, each beside a twin that is only starting."""

from copy import deepcopy

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding

LONG_AGO, JUST_NOW, NOW = "2026-01-01T08:00:00Z", "2026-01-01T11:59:30Z", "2026-01-01T12:00:00Z"
PULLING = {"state": {"waiting": {"reason": "ImagePullBackOff", "message": "Back-off pulling image"}}}
CREATING = {"state": {"waiting": {"reason": "ContainerCreating"}}}
CRASHING = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "restartCount": 4}
RUNNING = {"state": {"running": {}}}


def node(name="a", ready="True", **fields):
    """Its heartbeat dates the dump."""
    made = b.node(name, **fields)
    made["status"]["conditions"] = [{"type": "Ready", "status": ready, "lastHeartbeatTime": NOW}]
    return made


def unready(pod, container=RUNNING, *, since=LONG_AGO, field="containerStatuses"):
    is_pending = container in (PULLING, CREATING) or field != "containerStatuses"
    status = {
        "phase": "Pending" if is_pending else "Running",
        "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": since}],
        field: [{"name": "init" if field != "containerStatuses" else "main", "image": "app:2", **container}],
    }
    return pod | {"status": status}


def deleted(pod, at=LONG_AGO, **metadata):
    return s.stored(pod, deletionTimestamp=at, **metadata)


def loud(*objects):
    """The warnings and errors of the workload named `work`."""
    found = s.status(node(), *objects)["findings"]
    return {item["reason"]: item["message"] for item in found if item["severity"] != "info"}


def progressing(work, reason, **counts):
    return s.stored(work, status=counts | {"conditions": [{"type": "Progressing", "reason": reason}]})


def test_a_pod_that_cannot_start_is_quoted_under_why_in_the_same_words_at_each_retry():
    work, pod = s.replicas(b.deployment("work"), "a")
    status = s.status(node(), work, unready(pod, PULLING, since=JUST_NOW))
    message = "pod work-0 is unable to start: container main cannot pull app:2 (ErrImagePull, ImagePullBackOff)"
    assert s.outcome(status) == ("Ok", message)
    retrying = unready(pod, PULLING)
    retrying["status"]["containerStatuses"][0]["state"] = {"waiting": {"reason": "ErrImagePull", "message": "rpc"}}
    assert s.status(node(), work, retrying) == status


def test_a_slow_start_counts_after_ten_minutes_or_at_a_deployments_own_deadline():
    work, pod = s.replicas(b.deployment("work"), "a")
    assert loud(work, unready(pod, CREATING, since=JUST_NOW)) == {}
    assert "ContainerCreating" in loud(work, unready(pod, CREATING))["PodCannotStart"]
    assert loud(progressing(work, "ReplicaSetUpdated"), unready(pod, CREATING)) == {}
    overdue = loud(progressing(work, "ProgressDeadlineExceeded"), unready(pod, since=JUST_NOW))
    assert overdue == {
        "RolloutStuck": "its rollout is past its deadline, and waits for pod work-0: container main is not ready"
    }


def test_an_init_container_may_work_for_hours_and_may_not_keep_crashing():
    work, pod = s.replicas(b.deployment("work", initContainers=[b.container("init")]), "a")
    assert loud(work, unready(pod, field="initContainerStatuses")) == {}
    crashing = unready(pod, CRASHING, field="initContainerStatuses")
    assert "init container init keeps crashing" in loud(work, crashing)["PodCannotStart"]


def test_an_application_that_is_unwell_is_reported_only_where_it_holds_up_an_update():
    work, old, new = s.replicas(b.deployment("work"), "a", "a")
    assert loud(work, unready(new, CRASHING)) == {}
    updating = progressing(work, "ReplicaSetUpdated", replicas=2, updatedReplicas=1)
    assert "CrashLoopBackOff" in loud(updating, old, unready(new, CRASHING))["RolloutStuck"]


@pytest.mark.parametrize(("policy", "waits"), [("OrderedReady", True), ("Parallel", False)])
def test_an_ordered_stateful_set_makes_no_pod_after_one_that_is_stuck(policy, waits):
    work, first = s.replicas(b.stateful_set("work", replicas=3, spec={"podManagementPolicy": policy}), "a")
    assert loud(work, unready(first, since=JUST_NOW)) == {}
    assert ("pod work-1 is not made" in loud(work, unready(first)).get("RolloutStuck", "")) == waits


def test_a_workload_under_an_operators_resource_is_followed_too():
    db, first = s.replicas(b.stateful_set("db", replicas=2), "a")
    found = loud(s.stored(db, owner=s.foreign("work", "Database")), unready(first))
    assert found["RolloutStuck"].startswith("StatefulSet db: pod db-1 is not made")


def test_a_startup_probe_that_has_yet_to_pass_is_only_starting():
    probed = b.container(startupProbe={"tcpSocket": {"port": 80}})
    work, first = s.replicas(b.stateful_set("work", probed, replicas=2), "a")
    assert loud(work, unready(first, RUNNING | {"started": False})) == {}
    assert list(loud(work, unready(first, RUNNING | {"started": True}))) == ["RolloutStuck"]


def test_a_stateful_set_that_was_rolled_back_still_waits_for_the_bad_pod():
    work, pod = s.replicas(b.stateful_set("work"), "a", labels={"controller-revision-hash": "bad"})
    work["status"] = {"currentRevision": "good", "updateRevision": "good"}
    assert "until you delete it" in loud(work, unready(pod, CRASHING))["RolloutStuck"]


@pytest.mark.parametrize(
    ("update", "tolerations", "stalls"),
    [  # as the real controller behaved with one of four nodes unreachable
        ({}, [], True),
        ({}, [{"operator": "Exists"}], True),
        ({"maxUnavailable": 2}, [], False),
        ({"maxUnavailable": "26%"}, [], True),
        ({"maxUnavailable": "26%"}, [{"operator": "Exists"}], False),
        ({"maxSurge": 1, "maxUnavailable": 0}, [{"operator": "Exists"}], False),
    ],
)
def test_a_dead_node_uses_up_a_daemon_sets_allowance(update, tolerations, stalls):
    daemons = b.daemon_set("work", tolerations=tolerations, spec={"updateStrategy": {"rollingUpdate": update}})
    work, *pods = s.replicas(daemons, *"abcd")
    nodes = [node("b"), node("c"), node("d", "Unknown")]
    assert list(loud(*nodes, work, *pods)) == ["RolloutBlocked"] * stalls
    work["status"] = {"currentNumberScheduled": 3}
    stuck = "its update is stuck: node d is unreachable, which uses up its maxUnavailable of 1"
    assert loud(*nodes, work, *pods[:3], deleted(pods[3])) == ({"RolloutStuck": stuck} if stalls else {})


def test_a_pod_on_a_dead_node_is_reported():
    work, pod = s.replicas(b.deployment("work"), "b")
    assert loud(node("b", "False"), work, pod) == {"NodeNotReady": "pod work-0 is out of service: node b is not ready"}


def test_a_pod_is_stuck_terminating_a_minute_after_its_grace_period():
    work, pod = s.replicas(b.stateful_set("work"), "a")
    assert loud(work, deleted(pod, JUST_NOW)) == {}
    held = deleted(pod | {"status": {"phase": "Failed"}}, finalizers=["example.com/keep"])
    assert "finalizer example.com/keep" in loud(work, held)["PodStuckTerminating"]


def test_a_stuck_pod_with_no_owner_is_reported_and_so_is_its_node():
    pod = deleted(s.running("work"))
    assert list(loud(pod)) == ["PodStuckTerminating"]
    assert_finding(s.node_status(node(), pod), "PodStuckTerminating", "1 pod")
    assert s.statuses(node(), deleted(pod, JUST_NOW)) == {}


@pytest.mark.parametrize("policy", ["Forbid", "Allow"])
def test_a_stuck_run_blocks_a_cron_job_that_forbids_overlap(policy):
    work = s.stored(b.cron_job("work", spec={"concurrencyPolicy": policy}))
    run = s.stored(b.job("work-1"), owner=work)
    pod = s.running("work-1-a", owner=run)
    assert loud(work, run, unready(pod)) == {}
    assert ("CronJobBlocked" in loud(work, run, unready(pod, PULLING))) == (policy == "Forbid")


def test_gates_are_named_unless_they_are_kueues():
    gates = [{"name": "example.com/approval"}, {"name": "kueue.x-k8s.io/topology"}]
    for work in (s.pending("work", schedulingGates=gates), b.job("work", schedulingGates=gates)):
        assert loud(work)["SchedulingGated"].endswith("scheduling gate example.com/approval is removed")
    assert "SchedulingGated" not in loud(s.pending("work", schedulingGates=gates[1:]))


def test_what_is_suspended_says_so_unless_a_queue_will_release_it():
    job = b.job("work", spec={"suspend": True})
    for work in (job, b.cron_job("work", spec={"suspend": True}), b.deployment("work", spec={"paused": True})):
        assert list(loud(work)) == ["Suspended"]
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "team"}
    assert "Suspended" not in loud(job)


def event(work, message, **about):
    reference = b.owned_by(b.pod("x"), work)["metadata"]["ownerReferences"][0] | about
    fields = {"reason": "FailedCreate", "involvedObject": reference, "message": message, "lastTimestamp": JUST_NOW}
    return b.manifest("v1", "Event", "work.1", **fields)


@pytest.mark.parametrize(
    ("work", "lead"),
    [
        (b.job("work", parallelism=2), '(combined from similar events): Error creating: pods "work-x7k2p"'),
        (b.stateful_set("work", replicas=2), 'create Pod work-1 in StatefulSet work failed error: pods "work-1"'),
    ],
)
def test_an_event_is_believed_only_while_it_explains_missing_pods(work, lead):
    work, first = s.stored(work), s.running("work-0", owner=work)
    refusal = event(work, f"{lead} is forbidden: a policy says no")
    expected = ("Rejected", f"{work['kind']} work cannot create pods: a policy says no")
    assert s.outcome(s.status(node(), work, first, refusal)) == expected
    assert loud(work, first, s.running("work-1", owner=work), refusal) == {}
    assert loud(work, s.stored(first, creationTimestamp=NOW), refusal) == {}
    assert loud(work, first, event(work, "no", uid="an-earlier-one")) == {}
    elsewhere = deepcopy(refusal)
    elsewhere["metadata"]["namespace"], elsewhere["involvedObject"]["namespace"] = "other", "default"
    assert loud(work, first, elsewhere) == {}
