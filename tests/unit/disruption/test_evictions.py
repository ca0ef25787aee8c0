"""What a drain waits for, and the Jobs that it fails."""

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.plugin import plugin, saved

TRACKED = ["batch.kubernetes.io/job-tracking"]
ON_DISRUPTION = [{"type": "DisruptionTarget"}]


@pytest.fixture
def drain(tmp_path):
    """Drains node a, and returns the new findings by reason, and the verdict."""

    def run(*objects):
        cluster = saved(tmp_path, b.node("a"), b.node("b"), *objects)
        items = plugin("what-if", "--remove-node", "a", "--against", cluster, "-o", "json").json["items"]
        if not items:
            return {}, "Ok"
        (item,) = items
        return {found["reason"]: found["message"] for found in item["newFindings"]}, item["after"]["verdict"]

    return run


def failed(name, job, **metadata):
    return s.stored(b.pod(name, nodeName="b"), owner=job, status={"phase": "Failed"}, **metadata)


@pytest.mark.parametrize(("seconds", "warns"), [(3599, False), (3600, True)])
def test_a_grace_period_of_an_hour_delays_it(drain, seconds, warns):
    findings, _ = drain(*s.replicas(b.stateful_set("work", terminationGracePeriodSeconds=seconds), "a"))
    assert list(findings) == ["DrainDelayed"] * warns


def test_a_finalizer_delays_it_unless_kubernetes_removes_it(drain):
    work, pod = s.replicas(b.stateful_set("work"), "a")
    assert "example.com/keep" in drain(work, s.stored(pod, finalizers=["example.com/keep"]))[0]["DrainDelayed"]
    assert drain(work, s.stored(pod, finalizers=TRACKED))[0] == {}


def test_a_pod_that_is_stuck_terminating_blocks_it(drain):
    work, pod = s.replicas(b.stateful_set("work"), "a")
    stuck = s.stored(pod, finalizers=["example.com/keep"], deletionTimestamp="2026-01-01T00:00:00Z")
    assert "stuck terminating" in drain(work, stuck)[0]["DrainBlocked"]


@pytest.mark.parametrize(
    ("status", "metadata", "fails"),
    [
        ({"failed": 1}, {}, False),
        ({"failed": 2}, {}, True),
        ({"failed": 1}, {"finalizers": TRACKED}, True),
        ({"failed": 1, "uncountedTerminatedPods": {"failed": ["uid-old"]}}, {}, True),
        ({"uncountedTerminatedPods": {"failed": ["uid-old"]}}, {"finalizers": TRACKED}, False),
    ],
)
def test_each_failed_pod_counts_once_wherever_the_controller_has_got_to(drain, status, metadata, fails):
    job = s.stored(b.job("work", spec={"backoffLimit": 2}), status=status)
    findings, verdict = drain(job, s.running("new", owner=job), failed("old", job, **metadata))
    assert ("JobWouldFail" in findings, verdict) == (fails, "Rejected" if fails else "Ok")


@pytest.mark.parametrize(("earlier", "fails"), [("0", False), ("1", True)])
def test_an_index_has_retries_of_its_own(drain, earlier, fails):
    job = s.stored(b.job("work", spec={"completionMode": "Indexed", "completions": 1, "backoffLimitPerIndex": 1}))
    pod = s.stored(s.running("work-0", owner=job), annotations={"batch.kubernetes.io/job-index-failure-count": earlier})
    assert ("JobWouldFail" in drain(job, pod)[0]) == fails


@pytest.mark.parametrize(("action", "fails"), [("Ignore", False), ("Count", True), ("FailJob", True)])
def test_a_pod_failure_policy_decides_first(drain, action, fails):
    policy = {"rules": [{"action": action, "onPodConditions": ON_DISRUPTION}]}
    job = s.stored(b.job("work", spec={"backoffLimit": 0, "podFailurePolicy": policy}))
    assert ("JobWouldFail" in drain(job, s.running("work-0", owner=job))[0]) == fails


@pytest.mark.parametrize(
    ("policy", "verdict"),
    [
        (None, "Rejected"),
        ({"maxRestarts": 1}, "Ok"),
        ({"maxRestarts": 1, "rules": [{"action": "FailJobSet"}]}, "Rejected"),
    ],
)
def test_a_job_set_fails_with_its_job_unless_it_may_restart(drain, policy, verdict):
    template = b.job("work-main-0", spec={"backoffLimit": 0})
    job_set = s.stored(s.job_set("work", main=template))
    job_set["spec"]["failurePolicy"] = policy
    job = s.stored(template, owner=job_set)
    pod = s.running("work-main-0-0", owner=job, labels={"jobset.sigs.k8s.io/replicatedjob-name": "main"})
    findings, found = drain(job_set, job, pod)
    assert "Job work-main-0" in findings["JobWouldFail"] and found == verdict
