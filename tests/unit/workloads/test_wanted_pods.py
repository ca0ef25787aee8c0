"""A verdict is about the pods that a controller still wants, which are not always all that it lacks."""

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.unit.kinds import support as k

ONE = {"requests": {"cpu": 1}}
NO_SURGE = {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}


def full(cpu):
    """A quota and a node, each with no room beyond this much."""
    return s.counted(b.quota(hard={"cpu": cpu}), {"cpu": str(cpu)}), b.node("a", cpu=cpu)


def progressing(work, reason, **status):
    return work | {"status": {"conditions": [{"type": "Progressing", "reason": reason}], **status}}


def succeeded(pod):
    return pod | {"status": {"phase": "Succeeded"}}


@pytest.mark.parametrize(
    ("work", "verdict"),
    [
        (b.stateful_set("work", **ONE), "Ok"),
        (b.daemon_set("work", **ONE), "Ok"),
        (b.deployment("work", spec={"strategy": {"type": "Recreate"}}, **ONE), "Ok"),
        (k.lws(1, 1, leaderWorkerTemplate={"workerTemplate": k.template()}), "Ok"),
        (b.job("work", spec={"podReplacementPolicy": "Failed"}, **ONE), "Ok"),
        (b.job("work", spec={"suspend": True}, **ONE), "Ok"),
        (progressing(b.deployment("work", spec=NO_SURGE, **ONE), "ReplicaSetUpdated"), "Ok"),
        (progressing(b.deployment("work", spec=NO_SURGE, **ONE), "NewReplicaSetAvailable"), "OverQuota"),
        (b.replica_set("work", **ONE), "OverQuota"),  # it asks for the next pod at once
    ],
)
def test_a_terminating_pod_holds_the_place_of_a_replacement_that_waits_for_it(work, verdict):
    leaving = s.stored(s.running("old", owner=work, **ONE), deletionTimestamp=s.STARTED)
    assert s.status(*full(1), s.stored(work), leaving)["verdict"] == verdict


@pytest.mark.parametrize(
    ("reason", "verdict"), [("ReplicaSetUpdated", "Ok"), ("ProgressDeadlineExceeded", "OverQuota")]
)
def test_a_rollout_counts_on_a_terminating_pod_only_until_its_deadline(reason, verdict):
    work = s.stored(progressing(b.deployment("work", **ONE), reason, replicas=1, updatedReplicas=0))
    old, stuck = (s.running(name, owner=work, **ONE) for name in ("old", "stuck"))
    assert s.status(full(1)[0], work, old, s.stored(stuck, deletionTimestamp=s.STARTED))["verdict"] == verdict


@pytest.mark.parametrize(
    ("condition", "verdict"), [("SuccessCriteriaMet", "Ok"), ("FailureTarget", "Ok"), ("Other", "OverQuota")]
)
def test_a_job_whose_end_is_decided_wants_no_pod(condition, verdict):
    work = s.stored(b.job("work", **ONE), status={"conditions": [{"type": condition, "status": "True"}]})
    assert s.status(*full(1), work)["verdict"] == verdict


def test_a_job_for_another_cluster_is_not_judged_by_this_one():
    work = b.job("work", requests={"cpu": 9}, spec={"managedBy": "kueue.x-k8s.io/multikueue"})
    status = s.status(*full(1), work)
    assert (status["verdict"], status["requests"], list(s.findings(status))) == (
        "Unknown",
        {"cpu": "9"},
        ["IncompleteData"],
    )
    assert not status["podSets"][0].keys() & {"admitted", "quotaAllows", "placeable"}


def test_each_run_is_held_against_its_own_booking():
    work = s.stored(b.cron_job("work", **ONE))

    def run(cpu, booked):
        job = s.stored(b.job(f"run-{cpu}", requests={"cpu": cpu}), owner=work)
        return job, s.running(f"pod-{cpu}", owner=job, requests={"cpu": cpu}), s.kueue_workload(job, 1, {"cpu": booked})

    assert "KueueMismatch" not in s.findings(s.status(work, *run(1, "1"), *run(2, "2")))
    s.assert_finding(s.status(work, *run(1, "1"), *run(2, "1")), "KueueMismatch", "booked 1 cpu", "holds 2")


def test_a_failed_pod_leaves_a_gap_in_its_group():
    pods = [s.running(name, labels={"kueue.x-k8s.io/pod-group-name": "work"}, **ONE) for name in "ab"]
    first, second = (s.stored(pod, annotations={"kueue.x-k8s.io/pod-group-total-count": "2"}) for pod in pods)
    assert s.status(first, succeeded(second))["verdict"] == "Ok"
    assert s.status(first, second | {"status": {"phase": "Failed"}})["verdict"] == "Unknown"


def test_a_worker_that_has_succeeded_is_not_waited_for():
    work = s.stored(k.pytorch_job(Worker=k.role(2)))
    labels = {"training.kubeflow.org/replica-type": "worker"}
    first, second = (s.running(name, owner=work, labels=labels, **ONE) for name in ("first", "second"))

    status = s.status(*full(1), work, first, succeeded(second))

    assert (status["verdict"], status["count"], status["podSets"][0]["placeable"]) == ("Ok", 2, 2)
    assert s.status(*full(1), work, first, second | {"status": {"phase": "Failed"}})["verdict"] == "OverQuota"


@pytest.mark.parametrize(("completions", "verdict"), [(2, "Ok"), (3, "OverQuota")])
def test_a_job_set_waits_only_for_what_its_jobs_still_need(completions, verdict):
    job = b.job("work-0", parallelism=2, spec={"completions": completions}, **ONE)
    work = s.stored(s.job_set("work", main=job))
    job = s.stored(job, owner=work, status={"succeeded": 1})
    labels = {"jobset.sigs.k8s.io/replicatedjob-name": "main"}
    first, second = (s.running(name, owner=job, labels=labels, **ONE) for name in ("first", "second"))
    assert s.status(*full(1), work, job, first, succeeded(second))["verdict"] == verdict


def test_runs_that_pile_up_are_judged_together_and_change_no_figure():
    work = s.stored(b.cron_job("work", **ONE))
    jobs = [s.stored(b.job(f"run-{index}", **ONE), owner=work) for index in range(4)]

    status = s.status(b.node("a", cpu=2), work, *jobs, s.running("pod", owner=jobs[0], **ONE))

    assert (status["verdict"], status["reserved"], len(status["podSets"])) == ("NoRoom", {"cpu": "1"}, 1)
    assert status["message"].startswith("Job run-1 and 2 more: room for 1 of 3 pods")


def test_a_partition_that_holds_back_a_revision_is_unknown():
    work = b.stateful_set("work", spec={"updateStrategy": {"rollingUpdate": {"partition": 1}}})
    for revision, verdict in (("old", "Unknown"), ("new", "Ok")):
        assert s.status(work | {"status": {"currentRevision": revision, "updateRevision": "new"}})["verdict"] == verdict


@pytest.mark.parametrize(("surge", "peak"), [(1, 5), ("30%", 6), (9, 8), (0, None), ("0%", None)])
def test_a_daemon_set_surges_by_the_number_of_its_nodes(surge, peak):
    work = b.daemon_set("work", spec={"updateStrategy": {"rollingUpdate": {"maxSurge": surge}}})
    assert s.status(*map(b.node, "abcd"), work).get("rollout", {}).get("peakPods") == peak


def test_a_pending_pod_from_before_an_edit_is_told_from_the_template():
    work = s.stored(b.stateful_set("work", **ONE))
    status = s.status(b.node("a"), work, s.pending("old", owner=work, requests={"cpu": 100}))
    assert status["message"].startswith("for a pod that differs from the template: a pod needs 100 cpu")
