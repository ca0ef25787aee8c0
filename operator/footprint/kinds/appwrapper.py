"""AppWrapper. Kueue charges the pod sets that it declares or implies; the kinds that it wraps make the pods."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from footprint.core.manifest.field import Field, Path
from footprint.core.manifest.meta import group_of, has_condition
from footprint.core.manifest.placement import read_tolerations
from footprint.core.manifest.spec import read_template
from footprint.core.model import Container, Labels, Plan, PodSet, PodSpec
from footprint.core.model.kind import Kind
from footprint.core.model.workload import phase_of
from footprint.kinds.batch import pods_at_once
from footprint.kinds.paths import follow, read_path

Readers = dict[tuple[str, str], Callable[[Field], Plan]]

_WRAPPED_SPEC_DEPTH = 5  # spec.components[0].template.spec
_MAX_TERMS = 8  # keeps a message to one line
# The label that a controller gives its pods to name their owner.
_OWNER_LABELS = {
    ("batch", "Job"): "batch.kubernetes.io/job-name",
    ("jobset.x-k8s.io", "JobSet"): "jobset.sigs.k8s.io/jobset-name",
    ("kubeflow.org", "PyTorchJob"): "training.kubeflow.org/job-name",
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): "leaderworkerset.sigs.k8s.io/name",
    ("ray.io", "RayCluster"): "ray.io/cluster",
}
_ROLE_KEYS = {
    "headGroupSpec": "head",
    "submitterPodTemplate": "submitter",
    "leaderTemplate": "leader",
    "workerTemplate": "worker",
}


def _read(readers: Readers, obj: Field) -> Plan:
    components = [(item, _declared(item) or list(_inferred(item["template"]))) for item in obj["spec"]["components"]]
    several = sum(bool(templates) for _, templates in components) > 1
    pod_sets: list[PodSet] = []
    doubts = []
    for component, templates in components:
        wrapped = component["template"].required()
        read = readers.get(_group_kind(wrapped))
        plan = read(wrapped) if read else None
        own = {pod_set.name: pod_set for pod_set in plan.pod_sets} if plan else {}
        for index, (template, count) in enumerate(templates):
            pod_set = _pod_set(template, count, _own_set(own, obj, template.path))
            pod_set = _as_admitted(pod_set, follow(component, ("podSetInfos", index)))
            pod_sets.append(_told_apart(pod_set, wrapped, template) if several else pod_set)
        if plan and (doubt := _doubt(plan, [count for _, count in templates if count])):
            doubts.append(f"wrapped {wrapped['kind'].text()}: {doubt}")
    if not pod_sets:
        doubts.append("no component has podSets, and none is of a kind whose pod sets are inferred")

    name = (obj["metadata"]["name"].text() or obj["metadata"]["generateName"].text()).lower()
    phase = obj["status"]["phase"].text()
    return Plan(
        tuple(replace(pod_set, name=f"{name}-{index}") for index, pod_set in enumerate(pod_sets)),
        phase=phase_of(
            finished=phase == "Succeeded" or (phase == "Failed" and not has_condition(obj, "ResourcesDeployed"))
        ),
        suspended=obj["spec"]["suspend"].flag(),
        incomplete=doubts[0] if doubts else "",
    )


def _group_kind(wrapped: Field) -> tuple[str, str]:
    return group_of(wrapped["apiVersion"].text()), wrapped["kind"].text()


def _declared(component: Field) -> list[tuple[Field, int]]:
    found = []
    for declared in component["podSets"]:
        path = read_path(declared["path"])
        template = follow(component, path)
        if path[0] != "template" or not template:
            raise declared["path"].error("must lead to a pod template in this component, as template.spec.template may")
        found.append((template, declared["replicas"].count(1)))
    return found


def _inferred(wrapped: Field) -> Iterator[tuple[Field, int]]:
    """Yields the templates and counts that AppWrapper infers for a component.

    Its reading has no CRD defaults, no numOfHosts and no RayJob submitter.
    """
    spec = wrapped["spec"]
    match wrapped["apiVersion"].text(), wrapped["kind"].text():
        case "v1", "Pod":
            yield wrapped, 1
        case "apps/v1", "Deployment" | "StatefulSet":
            yield _replicated(spec)
        case "batch/v1", "Job":
            yield spec["template"], pods_at_once(spec)
        case "jobset.x-k8s.io/v1alpha2", "JobSet":
            for job in spec["replicatedJobs"]:
                job_spec = job["template"]["spec"]
                yield job_spec["template"], job["replicas"].count(1) * pods_at_once(job_spec)
        case "kubeflow.org/v1", "PyTorchJob":
            roles = (spec["pytorchReplicaSpecs"][role] for role in ("Master", "Worker"))
            yield from (_replicated(role) for role in roles if role)
        case "ray.io/v1", "RayCluster" | "RayJob" as kind:
            cluster = spec if kind == "RayCluster" else spec["rayClusterSpec"]
            yield cluster["headGroupSpec"]["template"], 1
            yield from map(_replicated, cluster["workerGroupSpecs"])


def _replicated(spec: Field) -> tuple[Field, int]:
    return spec["template"], spec["replicas"].count(1)


def _own_set(own: dict[str, PodSet], obj: Field, path: Path) -> PodSet | None:
    """The wrapped kind's pod set for a template. A step of the path, or the list item there, gives its name."""
    if len(own) == 1:
        return next(iter(own.values()))
    for depth in range(len(path), _WRAPPED_SPEC_DEPTH, -1):
        step = path[depth - 1]
        if isinstance(step, int):
            item = follow(obj, path[:depth])
            return own.get((item["groupName"] or item["name"]).text().lower())
        if step not in ("template", "spec") and (pod_set := own.get(_ROLE_KEYS.get(step, step.lower()))):
            return pod_set
    return None


def _pod_set(template: Field, count: int, own: PodSet | None) -> PodSet:
    written = read_template(template)
    real = own or PodSet("", count, written, template["metadata"]["labels"].labels())
    return replace(real, count=count, charged=_as_copied(written), older=None, min_count=None, after=())


def _as_copied(spec: PodSpec) -> PodSpec:
    """Returns the spec as Kueue sees it.

    AppWrapper hands Kueue a copy without the RuntimeClass, pod-level resources or a sidecar's restartPolicy.
    """
    containers = tuple(
        Container(
            item.name,
            "InitContainer" if item.type == "Sidecar" else item.type,
            item.requests.to_milli(),
            item.limits.to_milli(),
        )
        for item in spec.containers
    )
    return PodSpec(containers, overhead=spec.overhead.to_milli(), priority_class=spec.priority_class)


def _as_admitted(pod_set: PodSet, info: Field) -> PodSet:
    """Adds a flavor's node labels and tolerations to a pod set. Kueue writes them beside the template, not into it."""
    placement = pod_set.template.placement
    placement = replace(
        placement,
        selector=Labels(placement.selector | info["nodeSelector"].labels()),
        tolerations=placement.tolerations + read_tolerations(info["tolerations"]),
    )
    return replace(pod_set, template=replace(pod_set.template, placement=placement))


def _told_apart(pod_set: PodSet, wrapped: Field, template: Field) -> PodSet:
    """Adds labels to a pod set's selector that tell its component's pods from another's.

    A kind's own selector tells only its roles apart.
    """
    label, name = _OWNER_LABELS.get(_group_kind(wrapped)), wrapped["metadata"]["name"].text()
    labels = {label: name} if label and name else template["metadata"]["labels"].labels()
    return replace(pod_set, selector=Labels(labels | pod_set.selector))


def _doubt(plan: Plan, counted: list[int]) -> str:
    if plan.deferred or plan.counted_by == "Nodes":
        return "its pods depend on objects outside the AppWrapper"
    running = [pod_set.count for pod_set in plan.pod_sets if pod_set.count]
    if sorted(running) != sorted(counted):
        return f"it runs {_terms(running)} pods, but Kueue counts {_terms(counted)}"
    return plan.incomplete


def _terms(counts: list[int]) -> str:
    return " + ".join(map(str, counts)) if 0 < len(counts) <= _MAX_TERMS else str(sum(counts))


def kind(wrappable: tuple[Kind, ...]) -> Kind:
    """Returns the AppWrapper kind.

    It takes the other kinds as an argument, because the registry that lists them also lists this one.
    """
    return Kind(
        group="workload.codeflare.dev",
        kind="AppWrapper",
        plural="appwrappers",
        versions=("v1beta2",),
        short_names=("aw",),
        read=partial(_read, {(other.group, other.kind): other.read for other in wrappable}),
    )
