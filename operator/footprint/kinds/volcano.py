"""Volcano's Job: one pod set for each task."""

from footprint.core.manifest.field import Field
from footprint.core.manifest.spec import read_template
from footprint.core.model import Labels, Plan, PodSet
from footprint.core.model.kind import Kind

_TASK_LABEL = "volcano.sh/task-spec"
_JOB_LABEL = "volcano.sh/job-name"


def _read(obj: Field) -> Plan:
    pod_sets: dict[str, PodSet] = {}
    for index, task in enumerate(obj["spec"]["tasks"].required()):
        name = task["name"].text() or f"default{index}"
        if name in pod_sets:
            raise task["name"].error(f"another task is named {name}")
        template = read_template(_as_created(obj, task["template"].required(), name))
        pod_sets[name] = PodSet(name, task["replicas"].count(), template, Labels({_TASK_LABEL: name}))
    phase = obj["status"]["state"]["phase"].text()
    return Plan(
        tuple(pod_sets.values()),
        finished=phase in ("Completed", "Failed", "Terminated"),
        suspended=phase in ("Aborting", "Aborted"),
        draining=phase in ("Completing", "Terminating"),
    )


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
