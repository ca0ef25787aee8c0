"""How a workload is handed to Kueue: to which queue, at what priority, and in how many Workloads."""

import re
from typing import TypedDict

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import ADMISSION_GATES, QUEUE_LABEL
from footprint.core.model import NO_LABELS, Plan
from footprint.core.model.kind import Kind
from footprint.core.model.workload import NO_TERMS, QueuedAs, QueueTerms

PRIORITY_CLASS_LABEL = "kueue.x-k8s.io/priority-class"

_MAX_GATES = 200  # characters
_NOT_SUSPENDED: dict[tuple[str, str], QueuedAs] = {
    ("", "Pod"): "Whole",
    ("apps", "Deployment"): "Pods",
    ("apps", "StatefulSet"): "Whole",
    ("batch", "CronJob"): "Whole",
    ("keda.sh", "ScaledJob"): "Replicas",
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): "Replicas",
}


class Queued(TypedDict):
    """The arguments of a `Workload` that concern Kueue."""

    queue: str
    queue_priority_class: str
    queued_as: QueuedAs
    terms: QueueTerms


def read_queued(obj: Field, kind: Kind, plan: Plan) -> Queued:
    """Reads a workload's queue and priority class, and how Kueue admits it.

    Where only the pod template names a queue, Kueue admits the pods one by one.
    """
    labels = _labels(obj, kind)
    queue, priority_class = labels[QUEUE_LABEL].text(), labels[PRIORITY_CLASS_LABEL].text()
    of_pods = plan.pod_sets[0].template.labels if len(plan.pod_sets) == 1 else NO_LABELS
    if not queue and QUEUE_LABEL in of_pods:
        priority_class = of_pods.get(PRIORITY_CLASS_LABEL, "")
        return Queued(queue=of_pods[QUEUE_LABEL], queue_priority_class=priority_class, queued_as="Pods", terms=NO_TERMS)
    queued_as = _NOT_SUSPENDED.get(kind.id, "Whole" if is_suspendable(kind) else "Nothing")
    if plan.own_scaling and not plan.pods_per_replica[0]:  # its Jobs have no pods
        queued_as = "Nothing"
    return Queued(
        queue=queue,
        queue_priority_class=priority_class,
        queued_as=queued_as,
        terms=NO_TERMS if queued_as == "Nothing" else _read_terms(obj, kind),
    )


def _labels(obj: Field, kind: Kind) -> Field:
    """The labels that Kueue sees: the workload's own, or those that it gives its Jobs."""
    metadata = (obj["spec"]["jobTemplate"] if kind.id == ("batch", "CronJob") else obj)["metadata"]
    if kind.id != ("keda.sh", "ScaledJob"):
        return metadata["labels"]
    excluded = metadata["annotations"]["scaledjob.keda.sh/job-excluded-labels"].text().split(",")
    copied = {name: value for name, value in metadata["labels"].mapping().items() if name not in excluded}
    return Field(copied, metadata, "labels")


def _read_terms(obj: Field, kind: Kind) -> QueueTerms:
    job = obj["spec"]["jobTemplate"] if kind.id == ("batch", "CronJob") else obj
    annotations, spec = job["metadata"]["annotations"], job["spec"]
    limit = _labels(obj, kind)["kueue.x-k8s.io/max-exec-time-seconds"].text()
    deadline = spec["activeDeadlineSeconds"] if kind.group == "batch" else None
    terms = QueueTerms(
        int(limit) or None if re.fullmatch("[0-9]{1,9}", limit) else None,
        deadline.integer() if deadline else None,
        obj["status"]["startTime"].timestamp() if deadline else "",
        annotations["kueue.x-k8s.io/elastic-job"].value == "true",
        annotations[ADMISSION_GATES].text()[:_MAX_GATES],
        kind.id == ("ray.io", "RayService") and spec["upgradeStrategy"]["type"].value != "None",
    )
    return NO_TERMS if terms == NO_TERMS else terms


def is_suspendable(kind: Kind) -> bool:
    """Whether Kueue holds a workload of this kind back by suspending it. Of other kinds it holds back the pods."""
    return kind.id == ("batch", "Job") or not (kind.builtin or kind.charged_from_pods or kind.id in _NOT_SUSPENDED)
