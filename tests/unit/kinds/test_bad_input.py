"""Whatever stands in any field, a reader gives a plan or an InputError."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from footprint.core.manifest.field import Field, InputError
from footprint.core.model import Plan
from footprint.kinds.pod_group import read_group
from tests.support import Json
from tests.support.builders import GPU, container, downward_env, job, manifest, pod
from tests.unit.kinds import support as s

WRONG = (None, True, -1, 10**30, 0.5, "", "x", [], [None], [1], [[]], [{}], {}, {"x": {}})

GROUP = {"groupName": "g", "minReplicas": 0, "maxReplicas": 9, "numOfHosts": 2, "suspend": False, **s.role(2)}
CLUSTER = s.ray_spec(
    GROUP, enableInTreeAutoscaling=True, autoscalerOptions={"resources": {}}, gcsFaultToleranceOptions={}
)
NODE = s.replicated_job("node", {"spec": {"containers": [container("node", env=[{"name": "A"}])]}}, step="trainer")
RUNTIME = s.runtime(NODE, policy={"numNodes": 2, "mpi": {"runLauncherAsNode": True}, "flux": {}})
TRAIN_JOB = s.train_job(
    trainer={"numNodes": 2, "resourcesPerNode": {"limits": {"cpu": 1}}, "env": [downward_env("A", "limits.cpu")]},
    runtimePatches=[{"trainingRuntimeSpec": {"template": RUNTIME["spec"]["template"]}}],
) | {"status": {"jobsStatus": [{"name": "node", "succeeded": 1}]}}
SPARK_ROLE = {
    "cores": 1,
    "memory": "1g",
    "memoryLimit": "2g",
    "gpu": {"name": GPU, "quantity": 1},
    "template": s.template(),
    "sidecars": [container("log")],
    "env": [{"name": "A"}],
    "volumeMounts": [{"name": "v"}],
    "tolerations": [{"key": "a"}],
}
WORKLOADS = (
    s.jobset(NODE) | {"status": {"replicatedJobsStatus": [{"name": "node", "succeeded": 1}]}},
    s.pytorch_job(Master=s.role(1), Worker=s.role(1)),
    s.mpi_job(Launcher=s.role(1), Worker=s.role(1)),
    s.ray("RayJob", {"rayClusterSpec": CLUSTER, "submissionMode": "SidecarMode", "clusterSelector": {}}),
    s.ray("RayService", {"rayClusterConfig": CLUSTER}),
    s.lws(1, 2, leader=s.template(), rolloutStrategy={"rollingUpdateConfiguration": {"maxSurge": 1}}),
    s.spark(SPARK_ROLE, memoryOverheadFactor="0.1", sparkConf={"spark.driver.cores": "1"}, volumes=[{"name": "v"}]),
    s.app_wrapper(
        s.ray("RayCluster", CLUSTER),
        {"template": job("j"), "podSets": [{"path": "template.spec.template"}], "podSetInfos": [{"nodeSelector": {}}]},
    ),
    TRAIN_JOB,
    manifest("argoproj.io/v1alpha1", "Rollout", "a", spec=s.role(2) | {"strategy": {"canary": {"maxSurge": "1%"}}}),
    manifest("batch.volcano.sh/v1alpha1", "Job", "a", spec={"tasks": [{"name": "a", **s.role(2)}]}),
    manifest("keda.sh/v1alpha1", "ScaledJob", "a", spec={"jobTargetRef": s.role(1), "minReplicaCount": 1}),
)


def spoiled(value: Any) -> Iterator[Any]:
    """Copies with one field, at any depth, made wrong."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for wrong in (*WRONG, *spoiled(value[key])):
            copy = value.copy()
            copy[key] = wrong
            yield copy


def refusals(read: Callable[[Json], object], obj: Json) -> int:
    read(obj)
    refused = 0
    for copy in spoiled(obj):
        try:
            read(copy | {"apiVersion": obj["apiVersion"], "kind": obj["kind"]})
        except InputError:
            refused += 1
    return refused


def resolved(obj: Json, runtime: Json = RUNTIME) -> Plan:
    plan = s.plan(obj)
    return plan.deferred.resolve(plan.deferred.document, json.dumps(runtime).encode()) if plan.deferred else plan


@pytest.mark.parametrize("work", WORKLOADS, ids=lambda work: work["kind"])
def test_workload(work: Json) -> None:
    assert refusals(lambda obj: hash(resolved(obj)), work)


def test_runtime() -> None:
    assert refusals(lambda runtime: hash(resolved(TRAIN_JOB, runtime)), RUNTIME)


def test_pod_group() -> None:
    affinity = {
        "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": {"matchLabels": {}}}]}
    }
    member = pod("a", container(limits={"cpu": 1}, ports=[{"containerPort": 1}]), affinity=affinity, tolerations=[{}])
    annotations = {"kueue.x-k8s.io/pod-group-name": "g", "kueue.x-k8s.io/pod-group-total-count": "2"}
    assert refusals(lambda obj: read_group(Field(obj)), s.with_metadata(member, annotations=annotations))
