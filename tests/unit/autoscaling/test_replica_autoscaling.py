import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding
from tests.unit.kinds.test_bad_input import spoiled

ONE = {"requests": {"cpu": 1}}
CPU_TRIGGER = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "60"}}


def scaled_object(**spec):
    own = {"scaleTargetRef": {"name": "work"}, "triggers": [{"type": "kafka"}], **spec}
    return b.manifest("keda.sh/v1alpha1", "ScaledObject", "scaler", spec=own)


def utilization(resource, container=None):
    source = {"name": resource, "target": {"type": "Utilization", "averageUtilization": 70}}
    if container:
        return [{"type": "ContainerResource", "containerResource": source | {"container": container}}]
    return [{"type": "Resource", "resource": source}]


def test_the_report_gives_both_ends_of_the_range():
    status = s.status(b.deployment("work", replicas=3, **ONE), b.pod_autoscaler("work", 2, 5))
    assert (status["count"], status["findings"]) == (3, [])
    assert status["autoscaling"] == {
        "kind": "HorizontalPodAutoscaler",
        "name": "work",
        "minReplicas": 2,
        "maxReplicas": 5,
        "reservedAtMin": {"cpu": "2"},
        "reservedAtMax": {"cpu": "5"},
    }


def test_a_manifest_without_replicas_starts_at_the_minimum():
    status = s.status(b.deployment("work", replicas=None, **ONE), b.pod_autoscaler("work", 8, 9))
    assert (status["count"], status["reserved"], status["rollout"]["peakPods"]) == (8, {"cpu": "8"}, 10)


def test_an_autoscaler_of_another_workload_has_no_bearing():
    others = (b.pod_autoscaler("work", 2, 5, kind="StatefulSet"), b.pod_autoscaler("other", 2, 5))
    assert "autoscaling" not in s.status(b.deployment("work"), *others)


@pytest.mark.parametrize("counted", [True, False])
def test_the_quota_runs_out_beside_the_other_workloads(counted):
    quota, other = b.quota(hard={"cpu": 7}), b.job("other", parallelism=2, **ONE)
    context = [s.counted(quota, {"cpu": "2"})] if counted else [quota, other]
    status = s.status(b.deployment("work", replicas=2, **ONE), b.pod_autoscaler("work", 2, 9), *context)
    assert (status["verdict"], status["autoscaling"]["reachableReplicas"]) == ("Ok", 5)
    assert_finding(status, "ScaleUpBlocked", "to 9 replicas", "ResourceQuota quota runs out at 5")


@pytest.mark.parametrize(("most", "reachable"), [(3, None), (4, 3), (1_000_000, 3)])
def test_placement_rules_limit_it_too(most, reachable):
    work = b.stateful_set("work", **ONE, **b.anti_affinity(b.pod_term(app="work")))
    status = s.status(work, b.pod_autoscaler("work", 1, most, kind="StatefulSet"), *map(b.node, "abc"))
    assert status["autoscaling"].get("reachableReplicas") == reachable
    assert ("anti-affinity" in s.findings(status).get("ScaleUpBlocked", "")) == bool(reachable)


def test_claim_templates_limit_it_too():
    work = b.stateful_set("work", spec={"volumeClaimTemplates": [b.claim("data", size="10Gi")]}, **ONE)
    scaler, quota = b.pod_autoscaler("work", 1, 9, kind="StatefulSet"), b.quota(hard={"requests.storage": "45Gi"})
    assert_finding(s.status(work, scaler, quota), "ScaleUpBlocked", "runs out at 4", "requests.storage")


def test_a_workload_that_does_not_fit_now_gets_no_second_warning():
    status = s.status(b.deployment("work", replicas=3, **ONE), b.pod_autoscaler("work", 3, 9), b.node("a", cpu=2))
    assert list(s.findings(status)) == ["NoRoom"]


@pytest.mark.parametrize(
    ("spec", "bounds"),
    [
        ({}, (0, 100)),
        ({"minReplicaCount": 2, "maxReplicaCount": 4}, (2, 4)),
        ({"minReplicaCount": 2, "idleReplicaCount": 0}, (0, 100)),
        ({"triggers": [CPU_TRIGGER]}, (1, 100)),
    ],
)
def test_a_scaled_object_comes_before_the_autoscaler_that_it_makes(spec, bounds):
    status = s.status(b.deployment("work", replicas=None, **ONE), b.pod_autoscaler("work", 1, 7), scaled_object(**spec))
    assert (status["autoscaling"]["minReplicas"], status["autoscaling"]["maxReplicas"]) == bounds
    assert status["count"] == bounds[0]


@pytest.mark.parametrize(
    ("metrics", "fields", "lack"),
    [
        (None, {}, "container main has no cpu request"),
        (None, {"limits": {"cpu": 1}}, ""),
        (None, {"initContainers": [b.container("setup")], **ONE}, ""),
        (None, {"initContainers": [b.sidecar("proxy")], **ONE}, "proxy has no cpu request"),
        (None, {"resources": {"requests": {"cpu": "1"}}}, ""),
        (utilization("memory"), ONE, "main has no memory request"),
        (utilization("cpu", "main"), {"initContainers": [b.sidecar("proxy")], **ONE}, ""),
        (utilization("cpu", "absent"), ONE, "the pod has no container absent"),
        ([{"type": "Resource", "resource": {"name": "cpu", "target": {"averageValue": "1"}}}], {}, ""),
    ],
)
def test_utilization_needs_a_request(metrics, fields, lack):
    status = s.status(b.deployment("work", **fields), b.pod_autoscaler("work", 1, 2, metrics=metrics))
    message = s.findings(status).get("UtilizationNeedsRequest", "")
    assert message.endswith(lack) and bool(message) == bool(lack)


def test_a_default_request_is_something_to_measure_against():
    objects = b.deployment("work"), scaled_object(triggers=[CPU_TRIGGER])
    assert_finding(s.status(*objects), "UtilizationNeedsRequest", "ScaledObject scaler")
    assert s.status(*objects, b.limit_range(defaultRequest={"cpu": 1}))["findings"] == []


@pytest.mark.parametrize("limit", [b.quota(hard={"cpu": 3}), b.node("a", cpu=3)])
def test_a_maximum_that_just_fits_leaves_a_rolling_update_no_room(limit):
    work, scaler = b.deployment("work", **ONE), b.pod_autoscaler("work", 1, 3)
    status = s.status(work, scaler, limit)
    assert (list(s.findings(status)), status["rollout"]["blocked"]) == (["ScaleUpBlocked"], False)
    assert_finding(status, "ScaleUpBlocked", "to 3 replicas, and there a rolling update")
    work["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": "34%"}}
    assert s.status(work, scaler, limit)["findings"] == []


@pytest.mark.parametrize(
    "scaler",
    [b.pod_autoscaler("work", 1, 3, metrics=utilization("cpu", "main")), scaled_object(triggers=[CPU_TRIGGER])],
    ids=lambda scaler: scaler["kind"],
)
def test_a_wrong_value_in_an_autoscaler_never_costs_the_workload_its_report(scaler):
    for spec in spoiled(scaler["spec"]):
        assert s.status(b.deployment("work", **ONE), scaler | {"spec": spec})["verdict"] == "Ok"
