"""KubeRay's RayCluster, and the RayJob and RayService that each hold one."""

from msgspec.structs import replace

from footprint.core.manifest.field import Field
from footprint.core.manifest.spec import read_requirements, read_template
from footprint.core.model import Container, Labels, Plan, PodSet, PodSpec
from footprint.core.model.kind import Kind
from footprint.core.model.kueue_versions import Change
from footprint.core.model.workload import OlderCharge, phase_of
from footprint.kinds.added_ports import with_named_port
from footprint.kinds.inject import compute, with_container, with_uncharged

_AUTOSCALER = Container("autoscaler", "Container", compute("500m", "512Mi"), compute("500m", "512Mi"))
_SUBMITTER = Container("ray-job-submitter", "Container", compute("500m", "200Mi"), compute("1", "1Gi"))
_COLLECTOR = Container("ray-history-collector", "Container", compute("50m", "64Mi"), compute("200m", "256Mi"))
_WAIT_FOR_GCS = Container("wait-gcs-ready", "InitContainer", compute("200m", "256Mi"), compute("200m", "256Mi"))
_WAIT_FOR_TLS = Container("wait-for-tls-ip-san", "InitContainer", compute("50m", "64Mi"), compute("50m", "64Mi"))
_REDIS_CLEANUP = compute("200m", "256Mi")

_METRICS_PORT = 8080
_FINISHED = ("Complete", "Failed", "ValidationFailed")
_SUBMISSION_MODES = ("K8sJobMode", "HTTPMode", "InteractiveMode", "SidecarMode")
_AUTOSCALED = "the autoscaler resizes its RayCluster; the figures are for the size that it started with"


def _read_cluster(obj: Field) -> Plan:
    return _cluster(obj, obj["spec"])


def _read_service(obj: Field) -> Plan:
    spec = obj["spec"]
    plan = _owned_cluster(obj, spec["rayClusterConfig"], obj["status"]["activeServiceStatus"])
    return replace(plan, suspended=plan.suspended or spec["suspend"].flag())


def _read_job(obj: Field) -> Plan:
    spec = obj["spec"]
    mode = spec["submissionMode"].text() or "K8sJobMode"
    if mode not in _SUBMISSION_MODES:
        raise spec["submissionMode"].error(f"must be one of {', '.join(_SUBMISSION_MODES)}")
    if spec["clusterSelector"].labels():
        plan = Plan(incomplete="it runs on an existing RayCluster, whose pods are not in these figures")
    else:
        sidecars = (_SUBMITTER,) if mode == "SidecarMode" else ()
        plan = _owned_cluster(obj, spec["rayClusterSpec"], obj["status"], sidecars)
    if mode == "K8sJobMode":
        custom = spec["submitterPodTemplate"]
        submitter = PodSet("submitter", 1, read_template(custom) if custom else PodSpec((_SUBMITTER,)))
        plan = replace(plan, pod_sets=(*plan.pod_sets, submitter))
    finished = obj["status"]["jobDeploymentStatus"].text() in _FINISHED
    return replace(plan, phase=phase_of(finished=finished), suspended=spec["suspend"].flag())


def _owned_cluster(obj: Field, spec: Field, status: Field, head_extras: tuple[Container, ...] = ()) -> Plan:
    plan = _cluster(obj, spec, head_extras)
    # The autoscaler writes its counts to the RayCluster, and never to the owner.
    if spec["enableInTreeAutoscaling"].flag() and status["rayClusterName"].text():
        return replace(plan, incomplete=_AUTOSCALED)
    return plan


def _cluster(obj: Field, spec: Field, head_extras: tuple[Container, ...] = ()) -> Plan:
    groups = list(spec.required()["workerGroupSpecs"])
    pod_sets = [_head(obj, spec, head_extras), *map(_workers, groups)]
    if spec["tlsOptions"]["enabled"].flag():
        pod_sets = [_with_tls(pod_set) for pod_set in pod_sets]
    if collector := spec["historyServerOptions"]["collectorOptions"]:
        pod_sets = [_with_collector(pod_set, _sized(_COLLECTOR, collector)) for pod_set in pod_sets]
    miscounts = filter(None, map(_miscount, groups))
    return Plan(tuple(pod_sets), suspended=spec["suspend"].flag(), incomplete=next(miscounts, ""))


def _head(obj: Field, spec: Field, extras: tuple[Container, ...]) -> PodSet:
    template = _ray_pod(spec["headGroupSpec"]["template"])
    if spec["enableInTreeAutoscaling"].flag():
        extras = (*extras, _sized(_AUTOSCALER, spec["autoscalerOptions"]))
    for container in extras:
        template = with_container(template, container)
    annotation = obj["metadata"]["annotations"]["ray.io/ft-enabled"].text()
    fault_tolerant = spec["gcsFaultToleranceOptions"] or annotation.lower() == "true"
    charged = _with_room_for_cleanup(template) if fault_tolerant else None
    return PodSet("head", 1, template, Labels({"ray.io/node-type": "head"}), charged)


def _ray_pod(template: Field) -> PodSpec:
    return with_named_port(read_template(template), template, "metrics", _METRICS_PORT)


def _with_room_for_cleanup(head: PodSpec) -> PodSpec:
    """Raises the head's requests to cover the Job that cleans Redis once the head is gone.

    Kueue charges this, and no pod is changed.
    """
    ray = next(container for container in head.containers if container.type == "Container")
    raised = replace(ray, requests=ray.requests.at_least(_REDIS_CLEANUP))
    return replace(head, containers=tuple(raised if item is ray else item for item in head.containers))


def _workers(group: Field) -> PodSet:
    name = group["groupName"].required().text()
    count = group["replicas"].count() * _hosts(group)
    pod_set = PodSet(name.lower(), count, _ray_pod(group["template"]), Labels({"ray.io/group": name}))
    return with_uncharged(pod_set, _WAIT_FOR_GCS)


def _hosts(group: Field) -> int:
    return max(group["numOfHosts"].count(), 1)


def _miscount(group: Field) -> str:
    """Says how KubeRay's count of a worker group differs from Kueue's, if it does.

    KubeRay keeps a group within its bounds, and Kueue does not.
    """
    replicas = group["replicas"].count()
    bounded = max(min(replicas, group["maxReplicas"].count(replicas)), group["minReplicas"].count())
    running = 0 if group["suspend"].flag() else bounded
    if running == replicas:
        return ""
    return f"KubeRay runs {running} replicas of group {group['groupName'].text()}, but Kueue counts {replicas}"


def _with_collector(pod_set: PodSet, collector: Container) -> PodSet:
    """Adds the history collector to what Kueue charges.

    KubeRay adds it to the pods only under a feature gate, which is off by default.
    """
    without = pod_set.charged or pod_set.template
    older = OlderCharge(Change.RayCollector, pod_set.count, without)
    return replace(pod_set, charged=with_container(without, collector), older=older)


def _with_tls(pod_set: PodSet) -> PodSet:
    template = replace(pod_set.template, containers=(_WAIT_FOR_TLS, *pod_set.template.containers))
    return replace(pod_set, template=template, charged=pod_set.charged or pod_set.template)


def _sized(container: Container, options: Field) -> Container:
    """Gives a container the resources in the options, which replace its defaults as a whole."""
    if not options["resources"]:
        return container
    resources = read_requirements(options["resources"])
    return replace(container, requests=resources.requests, limits=resources.limits)


KINDS = (
    Kind(group="ray.io", kind="RayCluster", plural="rayclusters", read=_read_cluster),
    Kind(group="ray.io", kind="RayJob", plural="rayjobs", read=_read_job),
    Kind(group="ray.io", kind="RayService", plural="rayservices", read=_read_service),
)
