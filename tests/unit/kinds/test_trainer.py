import pytest

from tests.support import Json
from tests.support.builders import GPU, container, downward_env, node, pod_spec
from tests.unit.kinds.support import (
    container_names,
    counts,
    plan,
    pod_set,
    replicated_job,
    reports,
    runtime,
    status,
    template,
    train_job,
    with_metadata,
)

NODE = {"spec": pod_spec(container("node", requests={"cpu": 1, "memory": "1Gi"}))}
TRAINER = replicated_job("node", NODE, step="trainer")
TORCH = runtime(
    replicated_job("data", template(3), step="dataset-initializer"), TRAINER, policy={"numNodes": 2, "torch": {}}
)


def test_the_runtime_gives_the_defaults() -> None:
    report = status(train_job(), TORCH)
    assert (counts(report), report["requests"]) == ({"data": 1, "node": 2}, {"cpu": "5", "memory": "2Gi"})


def test_resources_per_node_are_merged_name_by_name() -> None:
    trainer = {"numNodes": 4, "resourcesPerNode": {"requests": {"cpu": "8"}, "limits": {GPU: "2"}}}
    report = status(train_job(trainer=trainer), TORCH)
    assert counts(report) == {"data": 1, "node": 4}
    assert pod_set(report, "node")["requests"] == {"cpu": "8", "memory": "1Gi", GPU: "2"}
    assert pod_set(report, "data")["requests"] == {"cpu": "3"}


def test_resources_per_node_need_an_ml_policy() -> None:
    work = train_job(trainer={"numNodes": 3, "resourcesPerNode": {"requests": {"cpu": "8"}}})
    assert status(work, runtime(TRAINER, policy=None))["requests"] == {"cpu": "3", "memory": "3Gi"}


@pytest.mark.parametrize(
    ("as_node", "nodes", "workers", "cpu"), [(True, 4, 3, "8"), (True, 1, 1, "8"), (False, 4, 4, "1")]
)
def test_an_mpi_launcher_may_be_one_of_the_nodes(as_node: bool, nodes: int, workers: int, cpu: str) -> None:
    jobs = replicated_job("launcher", NODE, step="trainer"), replicated_job("node", NODE)
    work = train_job(trainer={"numNodes": nodes, "resourcesPerNode": {"requests": {"cpu": "8"}}})
    report = status(work, runtime(*jobs, policy={"mpi": {"runLauncherAsNode": as_node}}))
    assert counts(report) == {"launcher": 1, "node": workers}
    assert [item["requests"]["cpu"] for item in report["podSets"]] == ["8", cpu]


def test_flux_adds_its_installer() -> None:
    report = status(train_job(), runtime(TRAINER, policy={"flux": {}}))
    assert container_names(report, "node") == ["flux-installer", "node"]


def test_a_finished_step_gives_back_its_pod() -> None:
    work = train_job() | {"status": {"jobsStatus": [{"name": "data", "succeeded": 1}]}}
    assert counts(status(work, TORCH)) == {"data": 0, "node": 2}


@pytest.mark.parametrize(("pool", "verdict"), [("fast", "Ok"), ("slow", "NoNodeFits")])
def test_patches_decide_where_pods_can_run(pool: str, verdict: str) -> None:
    job = replicated_job("node", {"spec": {"nodeSelector": {"pool": pool}}})
    work = train_job(runtimePatches=[{"trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [job]}}}}])
    report = status(work, TORCH, node("a", labels={"pool": "fast"}))
    assert (counts(report), report["verdict"]) == ({"data": 1, "node": 2}, verdict)


def test_the_trainers_environment_reaches_the_node_container() -> None:
    report = status(train_job(trainer={"env": [downward_env("THREADS", "requests.cpu")]}), TORCH)
    assert [(item["env"], item["value"]) for item in pod_set(report, "node")["downward"]] == [("THREADS", "1")]


def test_one_jobs_changes_do_not_reach_another() -> None:
    other = with_metadata(train_job(), name="other")
    found = reports(train_job(trainer={"numNodes": 9}), other, TORCH)
    assert sorted(counts(item["status"])["node"] for item in found) == [2, 9]


@pytest.mark.parametrize("metadata", [{}, {"namespace": "team"}])
def test_a_training_runtime_is_found_in_the_jobs_namespace(metadata: Json) -> None:
    work = with_metadata(train_job(runtimeRef={"name": "rt", "kind": "TrainingRuntime"}), **metadata)
    own = with_metadata(runtime(TRAINER, policy={"numNodes": 5}, kind="TrainingRuntime"), **metadata)
    foreign = with_metadata(runtime(TRAINER, policy={"numNodes": 7}, kind="TrainingRuntime"), namespace="other")
    assert counts(status(work, own, foreign, TORCH)) == {"node": 5}


def test_a_missing_runtime_is_named() -> None:
    report = status(train_job())
    assert report["verdict"] == "Unknown"
    assert "ClusterTrainingRuntime rt" in report["message"]


def test_a_mistake_in_the_runtime_is_named() -> None:
    report = status(train_job(), runtime(TRAINER, policy={"numNodes": "two"}))
    assert report["verdict"] == "Unknown"
    assert "ClusterTrainingRuntime rt: spec.mlPolicy.numNodes" in report["message"]


def test_overrides_of_an_older_trainer_are_reported() -> None:
    report = status(train_job(podTemplateOverrides=[{"targetJobs": [{"name": "node"}]}]), TORCH)
    assert (counts(report), report["verdict"]) == ({"data": 1, "node": 2}, "Unknown")


def test_progress_leaves_the_record_equal() -> None:
    running = {
        "jobsStatus": [{"name": "node", "active": 1, "succeeded": 0}],
        "trainerStatus": {"progressPercentage": 5},
    }
    assert plan(train_job() | {"status": running}) == plan(train_job())
