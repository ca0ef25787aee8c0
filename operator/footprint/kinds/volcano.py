"""Volcano's Job: one pod set for each task."""

from collections.abc import Iterator

from footprint.core.manifest.field import Field
from footprint.core.manifest.spec import read_template
from footprint.core.manifest.volumes import read_claim_spec
from footprint.core.model import Labels, Plan, PodSet, PodVolume
from footprint.core.model.kind import Kind
from footprint.core.model.workload import phase_of
from footprint.kinds.inject import with_volumes

_TASK_LABEL = "volcano.sh/task-spec"
_JOB_LABEL = "volcano.sh/job-name"


def _read(obj: Field) -> Plan:
    pod_sets: dict[str, PodSet] = {}
    volumes, default_gang = tuple(_volumes(obj)), 0
    for index, task in enumerate(obj["spec"]["tasks"].required()):
        name, replicas = task["name"].text() or f"default{index}", task["replicas"].count()
        if name in pod_sets:
            raise task["name"].error(f"another task is named {name}")
        template = with_volumes(read_template(_as_created(obj, task["template"].required(), name)), volumes)
        partitions = task["partitionPolicy"]["minPartitions"].count() * task["partitionPolicy"]["partitionSize"].count()
        least = task["minAvailable"].count(partitions or replicas)
        pod_sets[name] = PodSet(name, replicas, template, Labels({_TASK_LABEL: name}), min_available=least)
        default_gang += task["minAvailable"].count(replicas)
    phase = obj["status"]["state"]["phase"].text()
    is_gang = obj["spec"]["schedulerName"].value != "default-scheduler"
    return Plan(
        tuple(pod_sets.values()),
        phase=phase_of(
            finished=phase in ("Completed", "Failed", "Terminated"), ending=phase in ("Completing", "Terminating")
        ),
        suspended=phase in ("Aborting", "Aborted"),
        min_available=(obj["spec"]["minAvailable"].count() or default_gang) * is_gang,
    )


def _volumes(job: Field) -> Iterator[PodVolume]:
    """The claims that every pod mounts. The controller makes one for each volume that names none."""
    for index, volume in enumerate(job["spec"]["volumes"]):
        if claim := volume["volumeClaimName"].text():
            yield PodVolume(f"volumes[{index}]", claim)
        elif volume["volumeClaim"]:
            template = read_claim_spec(Field({"spec": volume["volumeClaim"].value}, volume, "volumeClaim"))
            name = f"{job['metadata']['name'].text()}-pvc-#{index}"
            yield PodVolume(f"volumes[{index}]", name, template, made_once=True)


def _as_created(job: Field, template: Field, task: str) -> Field:
    """The template with the labels, scheduler and priority class that the controller gives its pods."""
    spec = template["spec"].required()
    inherited = {
        "schedulerName": spec["schedulerName"].text() or job["spec"]["schedulerName"].text() or "volcano",
        "priorityClassName": spec["priorityClassName"].text() or job["spec"]["priorityClassName"].text(),
    }
    labels = template["metadata"]["labels"].mapping() | {_JOB_LABEL: job["metadata"]["name"].text(), _TASK_LABEL: task}
    metadata = template["metadata"].mapping() | {"labels": labels}
    template.value = {"metadata": metadata, "spec": spec.mapping() | inherited}
    return template


KINDS = (
    Kind(
        group="batch.volcano.sh",
        kind="Job",
        plural="jobs",
        versions=("v1alpha1",),
        short_names=("vcjob", "vj"),
        read=_read,
        charged_from_pods=True,
        pods_run_once=True,
    ),
)
