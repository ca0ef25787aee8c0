import pytest

from tests.support import Json
from tests.support.builders import job
from tests.unit.kinds.support import (
    app_wrapper,
    jobset,
    mpi_job,
    plan,
    pytorch_job,
    ray,
    ray_spec,
    replicated_job,
    role,
    spark,
    template,
    train_job,
)

JOBSET = jobset(replicated_job("a", template()))
PYTORCH = pytorch_job(Master=role(1))
MPI = mpi_job(Launcher=role(1))
RAY_CLUSTER = ray("RayCluster", ray_spec())
RAY_JOB = ray("RayJob", {"rayClusterSpec": ray_spec()})
RAY_SERVICE = ray("RayService", {"rayClusterConfig": ray_spec()})
WRAPPER = app_wrapper(job("j"))


def condition(name: str, value: str = "True") -> Json:
    return {"conditions": [{"type": name, "status": value}]}


@pytest.mark.parametrize(
    ("work", "state", "finished"),
    [
        (job("j"), condition("Complete"), True),
        (JOBSET, condition("Completed"), True),
        (JOBSET, condition("Failed"), True),
        (JOBSET, condition("Failed", "False"), False),
        (PYTORCH, condition("Succeeded"), True),
        (PYTORCH, condition("Restarting"), False),
        (MPI, condition("Failed"), True),
        (train_job(), condition("Complete"), True),
        (train_job(), condition("Failed"), True),
        (train_job(), condition("Suspended"), False),
        (RAY_JOB, {"jobDeploymentStatus": "Complete"}, True),
        (RAY_JOB, {"jobDeploymentStatus": "Failed"}, True),
        (RAY_JOB, {"jobDeploymentStatus": "Retrying", "jobStatus": "FAILED"}, False),
        (RAY_CLUSTER, {"state": "failed"}, False),
        (spark(), {"applicationState": {"state": "COMPLETED"}}, True),
        (spark(), {"applicationState": {"state": "SUBMISSION_FAILED"}}, False),
        (RAY_JOB, {"jobDeploymentStatus": "ValidationFailed"}, True),
        (spark(), {"applicationState": {"state": "FAILING"}}, False),
        (WRAPPER, {"phase": "Succeeded"}, True),
        (WRAPPER, {"phase": "Failed"}, True),
        (WRAPPER, {"phase": "Failed", **condition("ResourcesDeployed")}, False),
    ],
)
def test_finished(work: Json, state: Json, finished: bool) -> None:
    assert plan(work | {"status": state}).finished is finished


@pytest.mark.parametrize(
    ("work", "change"),
    [
        *(
            (work, {"suspend": True})
            for work in (JOBSET, RAY_CLUSTER, RAY_JOB, RAY_SERVICE, WRAPPER, spark(), train_job())
        ),
        *((work, {"runPolicy": {"suspend": True}}) for work in (PYTORCH, MPI)),
        (RAY_SERVICE, {"rayClusterConfig": ray_spec(suspend=True)}),
    ],
)
def test_suspended(work: Json, change: Json) -> None:
    assert not plan(work).suspended
    assert plan(work | {"spec": work["spec"] | change}).suspended
