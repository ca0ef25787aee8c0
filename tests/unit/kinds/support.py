"""Workloads of the optional kinds, and short ways to read their reports."""

from typing import Any

import msgspec

import footprint
from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import group_of
from footprint.core.model import Plan
from footprint.kinds import REGISTRY
from tests.support import Json
from tests.support.builders import manifest, owned_by, pod, pod_spec

ANCESTOR = "trainer.kubeflow.org/trainjob-ancestor-step"


def template(cpu: str | int = 1, **requests: str) -> Json:
    return {"spec": pod_spec(requests={"cpu": cpu, **requests})}


def role(replicas: int, cpu: str | int = 1) -> Json:
    return {"replicas": replicas, "template": template(cpu)}


def replicated_job(name: str, pods: Json, *, replicas: int | None = None, step: str = "", **spec: Any) -> Json:
    metadata = {"labels": {ANCESTOR: step}} if step else {}
    return {"name": name, "replicas": replicas, "template": {"metadata": metadata, "spec": {"template": pods, **spec}}}


def jobset(*jobs: Json, name: str = "work") -> Json:
    return manifest("jobset.x-k8s.io/v1alpha2", "JobSet", name, spec={"replicatedJobs": list(jobs)})


def pytorch_job(name: str = "work", **roles: Json) -> Json:
    return manifest("kubeflow.org/v1", "PyTorchJob", name, spec={"pytorchReplicaSpecs": roles})


def mpi_job(**roles: Json) -> Json:
    return manifest("kubeflow.org/v2beta1", "MPIJob", "work", spec={"mpiReplicaSpecs": roles})


def ray_spec(*groups: Json, head: Json | None = None, **fields: Any) -> Json:
    return {"headGroupSpec": {"template": head or template()}, "workerGroupSpecs": list(groups), **fields}


def ray(kind: str, spec: Json, name: str = "work") -> Json:
    return manifest("ray.io/v1", kind, name, spec=spec)


def lws(replicas: int | None, size: int | None, *, leader: Json | None = None, **spec: Any) -> Json:
    group = {"size": size, "leaderTemplate": leader, "workerTemplate": template(2)}
    own = {"replicas": replicas, "leaderWorkerTemplate": group, **spec}
    return manifest("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "work", spec=own)


def app_wrapper(*components: Json) -> Json:
    """Each is a component, or an object to wrap with no declared pod sets."""
    items = [{"template": item} if "kind" in item else item for item in components]
    return manifest("workload.codeflare.dev/v1beta2", "AppWrapper", "work", spec={"components": items})


def spark(driver: Json | None = None, executor: Json | None = None, **spec: Any) -> Json:
    own = {"type": "Scala", "driver": driver or {}, "executor": executor or {}, **spec}
    return manifest("sparkoperator.k8s.io/v1beta2", "SparkApplication", "work", spec=own)


def train_job(**spec: Any) -> Json:
    return manifest("trainer.kubeflow.org/v1alpha1", "TrainJob", "work", spec={"runtimeRef": {"name": "rt"}, **spec})


def runtime(*jobs: Json, policy: Json | None, kind: str = "ClusterTrainingRuntime") -> Json:
    spec = {"mlPolicy": policy, "template": {"spec": {"replicatedJobs": list(jobs)}}}
    return manifest("trainer.kubeflow.org/v1alpha1", kind, "rt", spec=spec)


def with_metadata(obj: Json, **fields: Any) -> Json:
    return obj | {"metadata": obj["metadata"] | fields}


def stored(obj: Json, owner: Json | None = None) -> Json:
    obj = with_metadata(obj, uid=f"{obj['kind']}-{obj['metadata']['name']}")
    return owned_by(obj, owner) if owner else obj


def live_pod(name: str, owner: Json, labels: Json | None = None, cpu: str | int = 1) -> Json:
    running = pod(name, labels=labels, requests={"cpu": cpu}, nodeName="a") | {"status": {"phase": "Running"}}
    return stored(running, owner)


def reports(*objects: Json, **options: Any) -> list[Json]:
    found = msgspec.json.decode(msgspec.json.encode(footprint.inspect(list(objects), **options)))
    return [item for item in found if item["kind"] == "Footprint"]


def status(*objects: Json, **options: Any) -> Json:
    (report,) = reports(*objects, **options)
    return report["status"]


def counts(report: Json) -> dict[str, int]:
    return {item["name"]: item["count"] for item in report["podSets"]}


def pod_set(report: Json, name: str) -> Json:
    return next(item for item in report["podSets"] if item["name"] == name)


def container_names(report: Json, name: str) -> list[str]:
    return [item["name"] for item in pod_set(report, name)["containers"]]


def plan(obj: Json) -> Plan:
    """What the kind's own reader makes of it."""
    kind = next(kind for kind in REGISTRY if kind.id == (group_of(obj["apiVersion"]), obj["kind"]))
    return kind.read(Field(obj))
