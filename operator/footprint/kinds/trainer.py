"""Kubeflow Trainer's TrainJob: the JobSet of its runtime, with the TrainJob's changes made to it."""

import json
from typing import Any

from msgspec.structs import replace

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import has_condition
from footprint.core.manifest.spec import read_requirements
from footprint.core.model import Container, Deferred, Key, Plan
from footprint.core.model.kind import ApiResource, Kind
from footprint.core.model.workload import phase_of
from footprint.kinds import jobset
from footprint.kinds.added_ports import with_ports
from footprint.kinds.inject import with_uncharged

_GROUP = "trainer.kubeflow.org"
_VERSIONS = ("v1alpha1",)
_CLUSTER_RUNTIME = ApiResource(
    group=_GROUP, kind="ClusterTrainingRuntime", plural="clustertrainingruntimes", versions=_VERSIONS, namespaced=False
)
_RUNTIME = ApiResource(group=_GROUP, kind="TrainingRuntime", plural="trainingruntimes", versions=_VERSIONS)

_NODE = "node"  # names both the Job and the container that train
_STEP_LABEL = f"{_GROUP}/trainjob-ancestor-step"
_STEPS = ("trainer", "dataset-initializer", "model-initializer")
_FLUX_INSTALLER = Container("flux-installer", "InitContainer")
_MERGED_BY_NAME = ("replicatedJobs", "initContainers", "containers", "env", "volumes")
_MAX_DEPTH = 32
_TRAINER_PORT = 29500


def _read(obj: Field) -> Plan:
    spec, ref = obj["spec"], obj["spec"]["runtimeRef"]
    name, kind = ref["name"].required().text(), ref["kind"].text(_CLUSTER_RUNTIME.kind)
    plan = Plan(phase=phase_of(finished=has_condition(obj, "Complete", "Failed")), suspended=spec["suspend"].flag())
    if ref["apiGroup"].text(_GROUP) != _GROUP or kind not in (_RUNTIME.kind, _CLUSTER_RUNTIME.kind):
        return replace(plan, incomplete=f"its runtime is a {kind} of {ref['apiGroup'].text(_GROUP)}, which is not read")
    overrides = [key for key in ("podSpecOverrides", "podTemplateOverrides") if spec[key].value]
    if overrides:
        plan = replace(plan, incomplete=f"spec.{overrides[0]} is not applied, and may change where the pods can run")
    source = Key(_GROUP, kind, "", name)  # the engine adds the workload's namespace, which a file may leave out
    return replace(plan, deferred=Deferred(source, _document(obj, plan), _resolve))


def _document(obj: Field, plan: Plan) -> bytes:
    """Encodes the parts of a TrainJob that `_resolve` needs.

    They are checked now, so that a mistake is named where it was made.
    """
    trainer = obj["spec"]["trainer"]
    read_requirements(trainer["resourcesPerNode"])
    document = {
        "nodes": trainer["numNodes"].count() if trainer["numNodes"] else None,
        "resources": trainer["resourcesPerNode"].mapping(),
        "env": [variable.mapping() for variable in trainer["env"]],
        "patches": [patch["trainingRuntimeSpec"]["template"].mapping() for patch in obj["spec"]["runtimePatches"]],
        "succeeded": jobset.read_succeeded(obj["status"]["jobsStatus"]),
        "finished": plan.finished,
        "suspended": plan.suspended,
        "incomplete": plan.incomplete,
    }
    try:
        return json.dumps(document, default=str).encode()
    except (TypeError, ValueError, RecursionError):
        raise obj["spec"].error("cannot be written as JSON") from None


def _resolve(document: bytes, runtime_document: bytes) -> Plan:
    job, runtime = json.loads(document), Field(json.loads(runtime_document))
    spec, policy = runtime["spec"], runtime["spec"]["mlPolicy"]
    for patch in job["patches"]:
        _patch(spec["template"], patch)
    for replicated in spec["template"]["spec"]["replicatedJobs"]:
        _configure(replicated, policy, job)
    pod_sets = jobset.read_pod_sets(spec["template"], job["succeeded"])
    if policy["flux"]:
        pod_sets = tuple(with_uncharged(item, _FLUX_INSTALLER) if item.name == _NODE else item for item in pod_sets)
    if policy["torch"] or policy["jax"] or policy["xgboost"]:
        jobs = spec["template"]["spec"]["replicatedJobs"]
        pod_sets = tuple(
            replace(item, template=with_ports(item.template, _TRAINER_PORT)) if _step(replicated) == "trainer" else item
            for item, replicated in zip(pod_sets, jobs, strict=True)
        )
    return Plan(
        pod_sets, phase=phase_of(finished=job["finished"]), suspended=job["suspended"], incomplete=job["incomplete"]
    )


def _step(replicated: Field) -> str:
    return replicated["template"]["metadata"]["labels"][_STEP_LABEL].text()


def _configure(replicated: Field, policy: Field, job: dict[str, Any]) -> None:
    """Gives one replicated job the TrainJob's size, resources and environment."""
    step = _step(replicated)
    job_spec = replicated["template"]["spec"].required()
    is_trainer, is_node = step == "trainer", replicated["name"].text() == _NODE
    launcher_trains = policy["mpi"]["runLauncherAsNode"].flag()

    count = max(policy["numNodes"].count(1) if is_trainer and policy else job_spec["parallelism"].count(1), 1)
    if job["nodes"] is not None and (is_node if policy["mpi"] else is_trainer):
        count = max(job["nodes"] - 1, 1) if launcher_trains else job["nodes"]
    _patch(job_spec, {"parallelism": count, "completions": count})
    if step in _STEPS:
        _patch(replicated, {"replicas": 1})

    if is_trainer or (is_node and launcher_trains):
        for container in job_spec["template"]["spec"]["containers"]:
            if container["name"].value == _NODE:
                # Trainer passes over resourcesPerNode where the runtime has no mlPolicy.
                _patch(container, {"resources": job["resources"] if policy else {}})
                # Of two variables with one name, the last counts.
                container.value["env"] = [*(variable.value for variable in container["env"]), *job["env"]]


def _patch(target: Field, patch: dict[str, Any]) -> None:
    """Applies a strategic merge patch in place. It knows only the few lists that a TrainJob may patch."""
    if len(target.path) > _MAX_DEPTH:
        raise target.error("is nested too deeply")
    base = target.required().mapping()
    for key, value in patch.items():
        if isinstance(value, dict):
            base[key] = target[key].mapping()
            _patch(target[key], value)
        elif key in _MERGED_BY_NAME:
            base[key] = _merged_by_name(target[key], Field(value, target, key))
        elif value not in (None, []):
            base[key] = value


def _merged_by_name(items: Field, patches: Field) -> list[Any]:
    named = {item["name"].text(): item for item in items}
    merged = [item.value for item in items]
    for patch in patches:
        if item := named.get(patch["name"].text()):
            _patch(item, patch.mapping())
        else:
            merged.append(patch.value)
    return merged


KINDS = (
    Kind(
        group=_GROUP,
        kind="TrainJob",
        plural="trainjobs",
        versions=_VERSIONS,
        read=_read,
        template_sources=(_CLUSTER_RUNTIME, _RUNTIME),
    ),
)
