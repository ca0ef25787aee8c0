import pytest

from tests.support import builders as b
from tests.support import engine as s

ONE = {"requests": {"cpu": 1}}


def by_priority(operator, *values):
    rule = {"scopeName": "PriorityClass", "operator": operator, "values": list(values)}
    return {"scopeSelector": {"matchExpressions": [rule]}}


def replicas(work, count, **fields):
    return [s.running(f"work-{index}", owner=work, **fields) for index in range(count)]


@pytest.mark.parametrize(
    ("scope", "inside", "outside"),
    [
        ({"scopes": ["Terminating"]}, {"activeDeadlineSeconds": 5}, {"spec": {"activeDeadlineSeconds": 5}}),
        ({"scopes": ["NotTerminating"]}, {}, {"activeDeadlineSeconds": 5}),
        ({"scopes": ["BestEffort"]}, {}, ONE),
        ({"scopes": ["NotBestEffort", "NotTerminating"]}, ONE, ONE | {"activeDeadlineSeconds": 5}),
        (by_priority("In", "high"), {"priorityClassName": "high"}, {}),
        (by_priority("NotIn", "high"), {}, {"priorityClassName": "high"}),
        (by_priority("Exists"), {"priorityClassName": "high"}, {}),
    ],
)
def test_scopes(scope, inside, outside):
    quota = b.quota(hard={"pods": 1}, **scope)
    allowed = [s.pod_set(quota, b.job("work", parallelism=3, **fields))["quotaAllows"] for fields in (inside, outside)]
    assert allowed == [1, 3]


def test_the_default_priority_class_puts_a_pod_in_scope():
    context = b.priority_class("usual", globalDefault=True), b.quota(hard={"pods": 0}, **by_priority("In", "usual"))
    assert s.status(*context, b.job("work"))["verdict"] == "OverQuota"


@pytest.mark.parametrize(("hard", "allows"), [(2, 2), (3, 3), (4, 4), (1, 2)])
def test_a_workloads_own_pods_are_counted_once(hard, allows):
    quota, work = b.quota(hard={"cpu": hard}), b.stateful_set("work", replicas=4, **ONE)
    for each in (quota, s.counted(quota, {"cpu": "2"})):
        assert s.pod_set(each, work, *replicas(work, 2, **ONE))["quotaAllows"] == allows


def test_with_no_status_the_workloads_of_the_input_share_it():
    objects = b.quota(hard={"cpu": 5}), b.job("z", parallelism=3, **ONE), b.job("a", parallelism=3, **ONE)
    objects += (s.running("stored", **ONE),)
    reasons = {name: set(s.findings(status)) for name, status in s.statuses(*objects).items()}
    racing = {"PlacementOrderMatters", "OverQuotaTogether"}
    assert reasons == {"pod-stored": set(), "job-z": racing, "job-a": racing}
    (quota,) = s.namespace_status(*objects)["quotas"]
    assert (quota["used"], quota["headroom"], quota["estimated"]) == ({"cpu": "5"}, {"cpu": "0"}, True)


def test_a_rejected_workload_uses_no_quota():
    rejected = b.job("bad", requests={"cpu": 2}, limits={"cpu": 1})
    assert s.status(b.quota(hard={"cpu": 2}), rejected, b.job("work", **ONE))["verdict"] == "Ok"


def test_pod_sets_share_the_quota_and_overhead_counts():
    half = b.job("half", parallelism=2, runtimeClassName="kata", **ONE)
    context = b.runtime_class("kata", overhead={"cpu": 1}), b.quota(hard={"cpu": 7})
    status = s.status(*context, s.job_set("work", first=half, second=half))
    assert [item["quotaAllows"] for item in status["podSets"]] == [2, 1]
    assert status["message"].startswith("second: ")


@pytest.mark.parametrize(
    ("hard", "rolling", "peak", "blocked"),
    [
        (4, {}, 5, False),  # a quarter may go first
        (4, {"maxUnavailable": 0}, 5, True),
        (5, {"maxUnavailable": 0, "maxSurge": "100%"}, 8, False),  # slower, but it gets there
        (4, {"maxUnavailable": "10%", "maxSurge": 0}, 4, False),
        (3, {}, 5, True),  # the pod that may be unavailable never existed
    ],
)
def test_rollouts(hard, rolling, peak, blocked):
    work = b.deployment("work", replicas=4, spec={"strategy": {"rollingUpdate": rolling}}, **ONE)
    status = s.status(b.quota(hard={"cpu": hard}), work)
    assert status["rollout"] == {"peakPods": peak, "peak": {"cpu": str(peak)}, "blocked": blocked}
    assert ("RolloutBlocked" in s.findings(status)) == blocked


def test_recreate_has_no_rollout():
    assert "rollout" not in s.status(b.deployment("work", spec={"strategy": {"type": "Recreate"}}))


@pytest.mark.parametrize(
    ("hard", "unavailable", "blocked"), [(6, 1, True), (7, 1, True), (8, 1, False), (8, 0, True), (9, 0, False)]
)
def test_a_rollout_to_larger_pods_is_played_to_its_end(hard, unavailable, blocked):
    strategy = {"strategy": {"rollingUpdate": {"maxUnavailable": unavailable}}}
    work = b.deployment("work", replicas=4, requests={"cpu": 2}, spec=strategy)
    quota = s.counted(b.quota(hard={"cpu": hard}), {"cpu": "4"})
    assert s.status(quota, work, *replicas(work, 4, **ONE))["rollout"]["blocked"] == blocked


def test_a_rollout_that_is_under_way_is_not_blocked_by_its_own_surge():
    work, quota = b.deployment("work", replicas=2, **ONE), s.counted(b.quota(hard={"cpu": 3}), {"cpu": "3"})
    first, *rest = replicas(work, 3, **ONE)
    for extra in (first, s.stored(first, deletionTimestamp=s.STARTED)):
        assert not s.status(quota, work, extra, *rest)["rollout"]["blocked"]
