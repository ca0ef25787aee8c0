import pytest

from tests.support import Json
from tests.unit.kinds.support import (
    container_names,
    counts,
    plan,
    pod_set,
    ray,
    ray_spec,
    role,
    status,
    template,
    with_metadata,
)

GROUP = {"groupName": "GPU", **role(2, "100m")}


def test_crd_defaults_are_no_workers_and_a_submitter_job() -> None:
    report = status(ray("RayJob", {"rayClusterSpec": ray_spec({"groupName": "idle", "template": template()})}))
    assert counts(report) == {"head": 1, "idle": 0, "submitter": 1}
    assert report["requests"] == {"cpu": "1500m", "memory": "200Mi"}


def test_workers_wait_for_the_head_in_a_container_that_kueue_does_not_charge() -> None:
    workers = pod_set(status(ray("RayCluster", ray_spec(GROUP))), "gpu")
    assert (workers["requests"], workers["reserved"]) == ({"cpu": "100m"}, {"cpu": "200m", "memory": "256Mi"})


@pytest.mark.parametrize(
    ("spec", "annotations"), [({"gcsFaultToleranceOptions": {}}, {}), ({}, {"ray.io/ft-enabled": "True"})]
)
def test_fault_tolerance_raises_the_charge_but_not_the_pod(spec: Json, annotations: Json) -> None:
    cluster = ray("RayCluster", ray_spec(head=template("100m", memory="1Gi"), **spec))
    report = status(with_metadata(cluster, annotations=annotations))
    assert report["requests"] == {"cpu": "200m", "memory": "1Gi"}
    assert report["reserved"] == {"cpu": "100m", "memory": "1Gi"}


def test_autoscaler_resources_replace_the_defaults_as_a_whole() -> None:
    spec = ray_spec(enableInTreeAutoscaling=True, autoscalerOptions={"resources": {"requests": {"cpu": "2"}}})
    report = status(ray("RayCluster", spec))
    assert report["requests"] == report["reserved"] == {"cpu": "3"}


def test_the_tls_container_is_held_but_not_charged() -> None:
    report = status(ray("RayCluster", ray_spec(GROUP, tlsOptions={"enabled": True})))
    assert container_names(report, "gpu") == ["wait-for-tls-ip-san", "wait-gcs-ready", "main"]
    assert pod_set(report, "head")["requests"] == {"cpu": "1"}
    assert pod_set(report, "head")["reserved"] == {"cpu": "1", "memory": "64Mi"}


def test_the_history_collector_is_charged_from_kueue_0_20_but_not_held():
    work = ray("RayCluster", ray_spec(GROUP, historyServerOptions={"collectorOptions": {}}))
    new, old = (status(work, kueue_version=version) for version in ("0.20.0", "0.19.7"))
    assert pod_set(new, "head")["requests"] == {"cpu": "1050m", "memory": "64Mi"}
    assert pod_set(new, "gpu")["requests"]["memory"] == "64Mi"
    assert pod_set(old, "head")["requests"] == pod_set(new, "head")["reserved"] == {"cpu": "1"}


@pytest.mark.parametrize(
    ("bound", "running"), [({"minReplicas": 5}, 5), ({"maxReplicas": 1}, 1), ({"suspend": True}, 0)]
)
def test_a_group_that_kuberay_sizes_otherwise_is_in_doubt(bound: Json, running: int) -> None:
    report = status(ray("RayCluster", ray_spec(GROUP | bound)))
    assert (counts(report)["gpu"], report["verdict"]) == (2, "Unknown")
    assert f"runs {running} replicas of group GPU, but Kueue counts 2" in report["message"]


def test_a_job_on_an_existing_cluster_has_only_its_submitter() -> None:
    report = status(ray("RayJob", {"clusterSelector": {"ray.io/cluster": "shared"}}))
    assert (counts(report), report["verdict"]) == ({"submitter": 1}, "Unknown")


def test_an_autoscaled_service_is_in_doubt_once_its_cluster_exists() -> None:
    service = ray("RayService", {"rayClusterConfig": ray_spec(GROUP, enableInTreeAutoscaling=True)})
    assert plan(service).incomplete == ""
    assert "autoscaler" in plan(service | {"status": {"activeServiceStatus": {"rayClusterName": "c"}}}).incomplete
