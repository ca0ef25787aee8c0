"""What Kueue's webhooks do with a workload: which queue they hand it to, if any, and what they refuse."""

from collections.abc import Iterator
from typing import NamedTuple

from footprint.core.model import Workload
from footprint.core.model.kind import NAMESPACE
from footprint.core.model.kueue_versions import Change
from footprint.core.state.cluster import Cluster
from footprint.kinds.queued import is_suspendable
from footprint.kueue.records import DEFAULT_NAME, LOCAL_QUEUE, LocalQueue
from footprint.kueue.results import Closed, UnseenObject
from footprint.kueue.setup import selects_namespace
from footprint.workloads.view import View

# By kind, the name of the integration in Kueue's Configuration.
_INTEGRATIONS = {
    ("", "Pod"): "pod",
    ("apps", "Deployment"): "deployment",
    ("apps", "StatefulSet"): "statefulset",
    **dict.fromkeys([("batch", "Job"), ("batch", "CronJob"), ("keda.sh", "ScaledJob")], "batch/job"),
} | {
    (group, kind): f"{group}/{kind.lower()}"
    for group, kinds in {
        "jobset.x-k8s.io": ["JobSet"],
        "kubeflow.org": ["JAXJob", "MPIJob", "PaddleJob", "PyTorchJob", "TFJob", "XGBoostJob"],
        "leaderworkerset.x-k8s.io": ["LeaderWorkerSet"],
        "ray.io": ["RayCluster", "RayJob", "RayService"],
        "sparkoperator.k8s.io": ["SparkApplication"],
        "trainer.kubeflow.org": ["TrainJob"],
        "workload.codeflare.dev": ["AppWrapper"],
    }.items()
    for kind in kinds
}
_BY_PODS = ("pod", "deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset")


class Handover(NamedTuple):
    """How a workload comes to Kueue."""

    queue: str  # the LocalQueue
    by_pods: bool = False  # Kueue does not manage the workload, but each of its pods
    fault: Closed | UnseenObject | None = None  # why it never reaches a queue, or may not


def handover_of(cluster: Cluster, view: View) -> Handover | None:
    """Returns how a workload comes to Kueue, or None if Kueue leaves it alone."""
    top = cluster.ownership.members.get(view.key)
    workload = top if isinstance(top, Workload) else None
    if view.kueue_workloads:
        # Where the pods name a queue and their owner does not, each was handed over by itself.
        by_pods = bool(
            workload and not (workload.queue or workload.plan.by_children) and any(p.queue for p in view.pods)
        )
        queue = view.kueue_workloads[0].queue
        return Handover(queue, by_pods, None if queue else Closed("NoQueueName", ""))
    if view.queue:
        return _by_label(cluster, view, workload)
    return _by_default(cluster, view, workload) if workload else None


def _by_label(cluster: Cluster, view: View, workload: Workload | None) -> Handover | None:
    namespace = view.key.namespace
    is_job = bool(workload and workload.queued_as == "Whole" and is_suspendable(cluster.catalog.kinds[view.key[:2]]))
    integration = "pod" if workload and workload.queued_as == "Pods" else _INTEGRATIONS.get(view.key[:2], "")
    is_held = bool(is_job and workload and workload.plan.suspended) or any(pod.gated for pod in view.pods)
    if cluster.is_absent(LOCAL_QUEUE) and not cluster.has_any(LOCAL_QUEUE, namespace):
        fault = Closed("KueueMissing", "")
    elif integration and not _is_enabled(cluster, integration, names_queue=True):
        fault = Closed("IntegrationOff", integration)
    elif selects_namespace(cluster, cluster.settings.kueue.managed_namespaces, namespace) is False:
        fault = Closed("NamespaceUnmanaged", "")
    else:
        return Handover(view.queue)
    return Handover(view.queue, fault=fault) if is_held else None


def _by_default(cluster: Cluster, view: View, workload: Workload) -> Handover | None:
    """Follows a workload that names no queue. The webhooks see a manifest, and of a stored one only what it makes."""
    settings, namespace, plan = cluster.settings.kueue, view.key.namespace, workload.plan
    if workload.uid and not (plan.by_children or any(group.missing for group in view.groups)):
        return None
    has_default = cluster.find(LocalQueue, LOCAL_QUEUE, DEFAULT_NAME, namespace) is not None
    if not (has_default or settings.manages_without_queue):
        return None
    integration = _INTEGRATIONS.get(view.key[:2], "")
    is_managed = bool(integration) and _is_enabled(cluster, integration)
    is_new = not workload.uid or plan.by_children
    is_whole = is_managed and (is_new or (settings.manages_without_queue and integration not in _BY_PODS))
    if not is_whole and (plan.suspended or not _is_enabled(cluster, "pod")):
        return None
    if (selected := selects_namespace(cluster, settings.managed_namespaces, namespace)) is False:
        return None
    queue = DEFAULT_NAME if has_default and (is_new or not is_whole) else ""
    fault = UnseenObject(NAMESPACE, namespace) if selected is None else None if queue else Closed("NoQueueName", "")
    return Handover(queue, not is_whole, fault)


def _is_enabled(cluster: Cluster, integration: str, *, names_queue: bool = False) -> bool:
    """Whether Kueue manages a kind. With no Configuration it is as shipped, or on for a workload that names a queue."""
    settings = cluster.settings.kueue
    if settings.integrations is None:
        return names_queue or integration not in _BY_PODS or settings.has(Change.PodIntegrations)
    # The integrations that work through pods turn that of pods on.
    return not settings.integrations.isdisjoint(_BY_PODS if integration == "pod" else [integration])


def refusals(cluster: Cluster, view: View) -> Iterator[str]:
    """Yields why Kueue's webhook refuses a queued workload's manifest."""
    workload = cluster.ownership.members.get(view.key)
    if not isinstance(workload, Workload) or (workload.uid and not workload.plan.by_children):
        return
    terms = workload.terms
    for group in view.groups:
        if group.pod_set and (request := group.pod_set.template.topology):
            if request.fault:
                yield request.fault
            elif request.slices and request.slices[0][1] > group.count + workload.plan.reclaimed:
                yield f"its slice size of {request.slices[0][1]} is above the {group.count} pods of {group.name}"
    if terms.upgrades_beside and not terms.elastic and cluster.settings.kueue.has(Change.RayUpgrades):
        yield "a queued RayService needs upgradeStrategy.type: None, or the annotation kueue.x-k8s.io/elastic-job"
