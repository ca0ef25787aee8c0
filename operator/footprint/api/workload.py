"""Footprint: the report on one top-level workload."""

from typing import Annotated, Literal

from footprint.api.common import Findings, Live, Metadata, Quantities, Truncated, Type, Verdict, doc

DownwardSource = Literal["Container", "PodLimit", "NodeAllocatable", "Unset"]
ResizeState = Literal["Infeasible", "Deferred", "InProgress", "Proposed"]  # worst first
Sources = Annotated[
    dict[str, str],
    doc("Where each value came from, keyed like requests.cpu: Spec, Limit, Containers or LimitRange/<name>."),
]


class WorkloadRef(Type, frozen=True):
    api_version: Annotated[str, doc("The workload's API group and version.")]
    kind: Annotated[str, doc("The workload's kind. A Kueue pod group, which is no object, is a v1 PodGroup.")]
    name: Annotated[str, doc("The workload's name, in this namespace.")]


class FootprintSpec(Type, frozen=True):
    workload_ref: Annotated[WorkloadRef, doc("The workload that this report is about.")]


class ContainerReport(Type, frozen=True):
    name: Annotated[str, doc("The container's name.")]
    type: Annotated[Literal["Container", "InitContainer", "Sidecar"], doc("Container, InitContainer or Sidecar.")]
    requests: Annotated[Quantities, doc("Its requests, after defaulting.")]
    limits: Annotated[Quantities, doc("Its limits, after defaulting.")]
    sources: Sources


class PodResources(Type, frozen=True):
    requests: Annotated[Quantities, doc("Pod-level requests, after defaulting.")]
    limits: Annotated[Quantities, doc("Pod-level limits, after defaulting.")]
    sources: Sources


class Downward(Type, frozen=True, kw_only=True):
    container: Annotated[str, doc("The container that has the variable.")] = ""
    env: Annotated[str, doc("The variable's name.")] = ""
    volume: Annotated[str, doc("The volume that has the file.")] = ""
    path: Annotated[str, doc("The file's path in the volume.")] = ""
    resource: Annotated[str, doc("What the resourceFieldRef selects, such as limits.cpu.")]
    value: Annotated[str, doc("What the container sees. Absent where it is not known, or depends on the node.")] = ""
    min: Annotated[str, doc("The smallest value over the nodes that could take the pod.")] = ""
    max: Annotated[str, doc("The largest value over the nodes that could take the pod.")] = ""
    source: Annotated[DownwardSource, doc("Where it comes from: Container, PodLimit, NodeAllocatable or Unset.")]
    after_restart: Annotated[str, doc("What a restart would give, where that differs or may differ from now.")] = ""
    run: Annotated[str, doc("The run of the container that the value belongs to: restarts@start time.")] = ""


class PodSetReport(Type, frozen=True, kw_only=True):
    name: Annotated[str, doc("The name that Kueue gives this pod set.")]
    count: Annotated[int, doc("Pods needed at once.")]
    admitted: Annotated[
        bool | None, doc("Whether the API server would accept this pod, quota aside. Absent where it is not known.")
    ] = None
    qos_class: Annotated[str, doc("Guaranteed, Burstable or BestEffort.")]
    requests: Annotated[Quantities, doc("One pod, as Kueue charges it.")]
    reserved: Annotated[Quantities, doc("One pod, as the scheduler holds it.")]
    limits: Annotated[Quantities, doc("One pod's limits, summed as Kubernetes does. See unbounded.")]
    devices: Annotated[dict[str, int] | None, doc("Devices that the pod claims for itself alone, by DeviceClass.")] = (
        None
    )
    unbounded: Annotated[tuple[str, ...], doc("Resources of which some container can use the whole node.")] = ()
    overhead: Annotated[Quantities | None, doc("The RuntimeClass overhead within these figures.")] = None
    quota_allows: Annotated[
        int | None, doc("Of count: pods that exist, plus those that every ResourceQuota has room for.")
    ] = None
    placeable: Annotated[
        int | None, doc("Of count: pods on nodes, plus those that fit now. Absent where it is not known.")
    ] = None
    pod_resources: Annotated[PodResources | None, doc("The pod's own spec.resources.")] = None
    containers: Annotated[tuple[ContainerReport, ...], doc("The containers as the API server admits them.")] = ()
    downward: Annotated[tuple[Downward, ...], doc("What each resourceFieldRef gives.")] = ()


class RolloutReport(Type, frozen=True):
    peak_pods: Annotated[int, doc("The most pods that a rolling update asks for at once.")]
    peak: Annotated[Quantities, doc("What that many pods of the current template reserve.")]
    blocked: Annotated[bool, doc("Whether quota or the nodes leave a rolling update no way to make progress.")]


class AutoscalingReport(Type, frozen=True, kw_only=True):
    kind: Annotated[str, doc("HorizontalPodAutoscaler, ScaledObject or ScaledJob.")]
    name: Annotated[str, doc("The autoscaler's name, in this namespace.")]
    min_replicas: Annotated[int, doc("The fewest replicas that it asks for. Those of a ScaledJob are Jobs.")]
    max_replicas: Annotated[int, doc("The most replicas that it asks for.")]
    reserved_at_min: Annotated[Quantities, doc("What the workload reserves with the fewest replicas.")]
    reserved_at_max: Annotated[Quantities, doc("What the workload reserves with the most replicas.")]
    reachable_replicas: Annotated[
        int | None,
        doc("The replicas at which a quota or the nodes run out. Present only if that is below the maximum."),
    ] = None


class PodResize(Type, frozen=True, kw_only=True):
    pod: Annotated[str, doc("The pod's name.")] = ""
    state: Annotated[ResizeState, doc("Proposed, InProgress, Deferred or Infeasible.")]
    since: Annotated[str, doc("When it reached that state, where the pod says.")] = ""
    message: Annotated[str, doc("The kubelet's explanation.")] = ""
    desired: Annotated[Quantities, doc("The pod's requests in its spec.")]
    allocated: Annotated[Quantities, doc("The requests that the kubelet has accepted.")]
    actual: Annotated[Quantities, doc("The requests that the containers run with.")]
    reserved: Annotated[Quantities, doc("What the scheduler holds for the pod meanwhile.")]
    desired_limits: Annotated[Quantities, doc("The pod's limits in its spec.")]
    actual_limits: Annotated[Quantities, doc("The limits that the containers run with.")]


class ResizeReport(Type, frozen=True):
    state: Annotated[ResizeState, doc("The worst state among the pods.")]
    stuck: Annotated[bool, doc("Whether any resize is Infeasible, Deferred or failing.")]
    pods: Annotated[tuple[PodResize, ...], doc("The unfinished resizes, worst first.")]


class KueueAssignment(Type, frozen=True):
    pod_set: Annotated[str, doc("The pod set's name.")]
    count: Annotated[int, doc("The pods that are admitted, which partial admission may make fewer than were asked.")]
    flavors: Annotated[dict[str, str], doc("The ResourceFlavor of each resource.")]


class KueueReport(Type, frozen=True, kw_only=True):
    queue: Annotated[str, doc("The LocalQueue.")] = ""
    cluster_queue: Annotated[str, doc("The ClusterQueue that reserved quota, or else that of the LocalQueue.")] = ""
    admitted: Annotated[bool | None, doc("Whether Kueue has admitted all its Workloads. Absent with none.")] = None
    booked: Annotated[Quantities | None, doc("The quota that Kueue really holds for it.")] = None
    outlook: Annotated[
        Literal["Now", "ByPreemption", "Later", "Never"] | None,
        doc("When Kueue admits it: Now, ByPreemption, Later (once others finish) or Never. Absent if not known."),
    ] = None
    assignments: Annotated[tuple[KueueAssignment, ...], doc("The flavors that it has or gets, for Now.")] = ()
    position: Annotated[
        int | None, doc("For Later, its place among those that wait in its ClusterQueue, from 1. Only near the front.")
    ] = None
    starts_by: Annotated[
        str,
        doc("When it starts if every job uses all of its time limit and nothing else arrives, where that is known."),
    ] = ""


class Condition(Type, frozen=True):
    type: Annotated[str, doc("Ready (the report is computed), Admissible, WithinQuota or Schedulable.")]
    status: Annotated[Literal["True", "False", "Unknown"], doc("True, False or Unknown.")]
    reason: Annotated[str, doc("Why, as one word: a finding's reason where it does not hold.")]
    message: Annotated[str, doc("Why, for people.")] = ""


class FootprintStatus(Type, frozen=True, kw_only=True):
    verdict: Annotated[Verdict, doc("The first that holds of Rejected, OverQuota, NoNodeFits, NoRoom, Unknown, Ok.")]
    message: Annotated[str, doc("One line on why the verdict is not Ok, or else the worst warning.")]
    count: Annotated[int | None, doc("Pods needed at once. Absent where the workload cannot be read.")] = None
    requests: Annotated[Quantities, doc("The whole workload, as Kueue charges it.")]
    reserved: Annotated[Quantities, doc("The whole workload, as the scheduler holds it.")]
    limits: Annotated[Quantities, doc("The whole workload's limits, summed as Kubernetes does.")]
    gpu: Annotated[str, doc("GPUs of all vendors, reserved or claimed. DRA stands for a claim of unknown size.")] = ""
    devices: Annotated[
        dict[str, int] | None, doc("Claimed devices, by DeviceClass. A claim that pods share counts once.")
    ] = None
    pod_sets: Annotated[tuple[PodSetReport, ...], doc("The kinds of pod. The figures inside are per pod.")]
    live: Annotated[Live, doc("The pods that exist.")]
    rollout: Annotated[
        RolloutReport | None, doc("The rolling update of a Deployment, or of a DaemonSet that surges.")
    ] = None
    autoscaling: Annotated[AutoscalingReport | None, doc("Present where an autoscaler sets the replicas.")] = None
    resize: Annotated[ResizeReport | None, doc("Present while an in-place resize is unfinished.")] = None
    kueue: Annotated[KueueReport | None, doc("Present where the workload is queued with Kueue.")] = None
    findings: Findings
    conditions: Annotated[tuple[Condition, ...], doc("The verdict's parts, for kubectl wait.")]
    truncated: Truncated = ()


class Footprint(Type, frozen=True):
    """What one top-level workload costs, and whether it will run."""

    api_version: str
    kind: str
    metadata: Metadata
    spec: Annotated[FootprintSpec, doc("Which workload this is about. Written by the operator.")]
    status: Annotated[FootprintStatus, doc("The figures, the verdict and the findings.")]
