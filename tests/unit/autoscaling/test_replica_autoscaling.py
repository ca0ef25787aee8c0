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
    ("spec", "bounds", "count"),
    [
        ({}, (0, 100), 1),
        ({"minReplicaCount": 2, "maxReplicaCount": 4}, (2, 4), 2),
        ({"minReplicaCount": 2, "idleReplicaCount": 0}, (0, 100), 2),
        ({"triggers": [CPU_TRIGGER]}, (1, 100), 1),
    ],
)
def test_a_scaled_object_comes_before_the_autoscaler_that_it_makes(spec, bounds, count):
    scaler = s.stored(scaled_object(**spec))
    made = s.stored(b.pod_autoscaler("work", 1, 7), owner=scaler)
    status = s.status(b.deployment("work", replicas=None, **ONE), made, scaler)
    assert (status["autoscaling"]["minReplicas"], status["autoscaling"]["maxReplicas"]) == bounds
    assert (status["count"], status["findings"]) == (count, [])


@pytest.mark.parametrize(
    ("replicas", "annotations", "spec", "count", "most"),
    [
        (0, {}, {}, 3, 8),
        (0, {}, {"idleReplicaCount": 0}, 0, 8),
        (9, {}, {}, 8, 8),
        (1, {"paused": "true"}, {}, 1, 1),
        (1, {"paused": "no"}, {}, 1, 1),
        (1, {"paused": "false"}, {}, 3, 8),
        (5, {"paused-replicas": "0"}, {}, 0, 0),
        (0, {"paused-replicas": "12", "paused": "false"}, {}, 12, 12),
        (5, {"paused-scale-out": "true"}, {}, 5, 5),
        (5, {"paused-scale-in": "true"}, {}, 5, 8),
    ],
)
def test_what_keda_does_to_the_count(replicas, annotations, spec, count, most):
    scaler = scaled_object(minReplicaCount=3, maxReplicaCount=8, **spec)
    scaler["metadata"]["annotations"] = {f"autoscaling.keda.sh/{name}": value for name, value in annotations.items()}
    status = s.status(b.deployment("work", replicas=replicas, **ONE), scaler)
    assert (status["count"], status["autoscaling"]["maxReplicas"], status["findings"]) == (count, most, [])


@pytest.mark.parametrize(
    ("spec", "others", "why"),
    [
        ({"triggers": [CPU_TRIGGER]}, [], "minReplicaCount must be at least 1"),
        ({"minReplicaCount": 3, "idleReplicaCount": 3}, [], "idleReplicaCount 3 is not below"),
        ({"minReplicaCount": 3, "triggers": [{"type": "memory"}]}, [], "container main requests none"),
        ({"minReplicaCount": 3}, [b.pod_autoscaler("work", 1, 2)], "HorizontalPodAutoscaler work has the same target"),
    ],
)
def test_a_scaled_object_that_the_webhook_refuses_scales_nothing(spec, others, why):
    work, scaler = b.deployment("work", **ONE), scaled_object(**spec)
    status = s.status(work, scaler, *others)
    assert_finding(status, "AutoscalerRefused", "KEDA's webhook refuses ScaledObject scaler", why)
    assert status["count"] == 1
    assert "AutoscalerRefused" not in s.findings(s.status(work, s.stored(scaler), *others))


def test_a_scaled_object_may_take_over_an_autoscaler():
    scaler = scaled_object(minReplicaCount=3, advanced={"horizontalPodAutoscalerConfig": {"name": "work"}})
    scaler["metadata"]["annotations"] = {"scaledobject.keda.sh/transfer-hpa-ownership": "true"}
    status = s.status(b.deployment("work", **ONE), scaler, s.stored(b.pod_autoscaler("work", 1, 2)))
    assert (status["count"], status["findings"]) == (3, [])


def test_a_workload_at_zero_whose_pod_fits_no_node_is_at_fault():
    work = b.deployment("work", replicas=0, requests={"cpu": 16})
    assert s.status(work, scaled_object(), b.node("a", cpu=4))["verdict"] == "NoNodeFits"
    assert s.status(work, b.pod_autoscaler("work", 1, 2), b.node("a", cpu=4))["verdict"] == "Ok"


@pytest.mark.parametrize(
    ("version", "went_itself", "most"), [("1.36", False, 4), ("1.37", False, 0), ("1.37", True, 4)]
)
def test_an_autoscaler_leaves_zero_only_if_it_went_there_itself(version, went_itself, most):
    scaler = b.pod_autoscaler("work", 0, 4, metrics=[{"type": "External", "external": {"metric": {"name": "lag"}}}])
    scaler = s.stored(scaler, status={"conditions": [{"type": "ScaledToZero", "status": str(went_itself)}]})
    status = s.status(b.deployment("work", replicas=0, **ONE), scaler, kube_version=version)
    assert (status["count"], status["autoscaling"]["maxReplicas"]) == (0, most)


def test_autoscalers_with_no_count_in_common_leave_it_unknown():
    first, second = b.pod_autoscaler("work", 1, 2), b.pod_autoscaler("work", 5, 6)
    second["metadata"]["name"] = "second"
    status = s.status(b.deployment("work", **ONE), first, second)
    assert (status["verdict"], status["count"]) == ("Unknown", 5)
    assert_finding(status, "AutoscalerInactive", "second and HorizontalPodAutoscaler work")


def test_a_stored_autoscaler_says_itself_that_its_selector_is_ambiguous():
    condition = {"type": "ScalingActive", "status": "False", "reason": "AmbiguousSelector"}
    scaler = s.stored(b.pod_autoscaler("work", 2, 5), status={"conditions": [condition]})
    status = s.status(b.deployment("work", **ONE), scaler)
    assert (status["count"], list(s.findings(status)), "autoscaling" in status) == (2, ["AutoscalerInactive"], False)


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
    objects = b.deployment("work"), scaled_object(minReplicaCount=1, triggers=[CPU_TRIGGER])
    assert_finding(s.status(*map(s.stored, objects)), "UtilizationNeedsRequest", "ScaledObject scaler")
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
