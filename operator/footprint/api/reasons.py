"""Every finding's stable reason, with what it means and how to fix it. The findings page is generated from here."""

from enum import Enum
from typing import NamedTuple

from footprint.api.common import Severity, Verdict


class Advice(NamedTuple):
    severity: Severity
    meaning: str
    fix: str


class Reason(Enum):
    InvalidResources = Advice(
        "error",
        "The API server refuses the pod's resources or host ports, often because a LimitRange default landed below a "
        "request. The workload itself may be accepted and then never get a pod.",
        "Write both the request and the limit in the container, or correct the value that the message names.",
    )
    LimitRangeViolation = Advice(
        "error",
        "The pod breaks a LimitRange's minimum, maximum or ratio, possibly through a value that was filled in for it.",
        "Write a request and a limit within the bound, or change the LimitRange.",
    )
    RuntimeClassMismatch = Advice(
        "error",
        "The RuntimeClass is missing, or the template's overhead or node selector contradicts it.",
        "Create the class (offline, add it to the input), and leave `overhead` out of the template.",
    )
    ServiceAccountMissing = Advice(
        "error",
        "The pod names a ServiceAccount that its namespace does not have, so the API server refuses it.",
        "Create the ServiceAccount, or correct `serviceAccountName`.",
    )
    PriorityClassMissing = Advice(
        "error",
        "The pod names a PriorityClass that the cluster does not have, so the API server refuses it.",
        "Create the PriorityClass, or correct `priorityClassName`.",
    )
    PodSecurityViolation = Advice(
        "error",
        "The namespace enforces a Pod Security level that the pod does not meet, so the API server refuses it.",
        "Change the settings that the message names, or run it in a namespace with a looser level.",
    )
    NamespaceMissing = Advice(
        "warning",
        "Neither the cluster nor the files have the workload's Namespace, so the API server would refuse it.",
        "Create the Namespace first, as `helm install --create-namespace` does, or correct the name.",
    )
    InvalidName = Advice(
        "error",
        "The API server refuses the workload's name, or the names and labels that its controller makes from it.",
        "Shorten or correct the name. In a Helm chart, it often includes the release's name.",
    )
    ImmutableField = Advice(
        "error",
        "The manifest changes a field that cannot be changed in the stored object, so the API server refuses it.",
        "Keep the old value, or delete the object first. `kubectl delete --cascade=orphan` keeps its pods.",
    )
    RunsAsRoot = Advice(
        "error",
        "A container has `runAsNonRoot` and `runAsUser: 0`, its own or the pod's. The pod is accepted and scheduled, "
        "and the kubelet never starts the container.",
        "Give the container another user, or set `runAsNonRoot: false` on it.",
    )
    PrerequisiteNotChecked = Advice(
        "info",
        "The pod names a ServiceAccount or a PriorityClass, and that kind cannot be listed, usually because of RBAC.",
        "Nothing is known to be wrong. To have it checked, grant the access.",
    )
    NextPodRefused = Advice(
        "warning",
        "The workload lacks no pod now, but a later one would be refused: after a restart, an update or a scale-up, "
        "or at a later run of a CronJob.",
        "Remove the cause that the message names before a pod has to be replaced.",
    )
    QuotaNeedsResources = Advice(
        "error",
        "A ResourceQuota on cpu or memory demands that value of every container, init containers too, "
        "even while the quota is empty.",
        "Set the value on the named container, or add a LimitRange with defaults.",
    )
    QuotaExceeded = Advice(
        "error",
        "A ResourceQuota has no room for some pods, claims or other objects, so the API server will refuse them.",
        "Raise the quota, free some of it, or ask for less. The NamespaceFootprint shows the headroom.",
    )
    OverQuotaTogether = Advice(
        "error",
        "A quota has too little for several workloads together. Which of them is left short is down to chance.",
        "Raise the quota or ask for less. If the files are alternatives, use `--alone`.",
    )
    NoRoomTogether = Advice(
        "warning",
        "The nodes have too little room for several workloads together. Which is left short is down to chance.",
        "Add nodes or ask for less. If the files are alternatives, use `--alone`.",
    )
    LosesPods = Advice(
        "error",
        "From the plugin: after the change, a workload that runs now would be left with fewer pods than it has.",
        "Make room for its pods first, or make the change smaller.",
    )
    Preempted = Advice(
        "warning",
        "From the plugin: after the change, pods of a higher priority would preempt some of this workload's.",
        "Add room, or give this workload a priority that is no lower.",
    )
    ScaleUpBlocked = Advice(
        "warning",
        "A ResourceQuota or the nodes run out before the workload reaches its autoscaler's maximum, or leave no room "
        "for a rolling update there.",
        "Lower the maximum, raise the quota or add nodes.",
    )
    AutoscalerRefused = Advice(
        "error",
        "The API server or KEDA's webhook refuses the workload's HorizontalPodAutoscaler or ScaledObject. The workload "
        "itself is stored, and keeps the replicas that it was given.",
        "Correct the autoscaler as the message says.",
    )
    AutoscalerInactive = Advice(
        "warning",
        "An autoscaler names the workload and does not follow its metrics: it names the wrong API group, or another "
        "autoscaler selects some of the same pods.",
        "Correct `scaleTargetRef`, or keep one autoscaler for each pod, with selectors that do not overlap.",
    )
    UtilizationNeedsRequest = Advice(
        "warning",
        "An autoscaler's utilization target is a percentage of a request, and a container has none. The autoscaler "
        "cannot scale by that metric, and does not scale down at all.",
        "Set the request on every container, sidecars too, or use a `ContainerResource` or `AverageValue` target.",
    )
    EvictionBlocked = Advice(
        "warning",
        "A PodDisruptionBudget allows no eviction even when every pod is healthy, so node drains and upgrades hang.",
        "Add a replica, or use `maxUnavailable: 1`. Let only one budget select each pod.",
    )
    RolloutBlocked = Advice(
        "warning",
        "An update would stall: it may remove no more old pods, and a ResourceQuota or the nodes have no room for a "
        "new one. Room on nodes includes host ports, anti-affinity, topology spread and volumes.",
        "Raise `maxUnavailable`, raise the quota or add a node. If the new pods are larger, all of them must fit.",
    )
    RolloutStuck = Advice(
        "warning",
        "An update or a scale-up has stopped moving. It is past its deadline, or waits for a pod that cannot start or "
        "has not been ready for ten minutes, or for a node that is not ready.",
        "Mend what the message names, or roll back. A StatefulSet does not replace such a pod until you delete it.",
    )
    PodCannotStart = Advice(
        "warning",
        "A pod has a node, and the kubelet cannot start it: an image, a Secret, a ConfigMap or a volume is missing, or "
        "an init container keeps failing.",
        "Mend what the message quotes. `kubectl describe pod` has the kubelet's events.",
    )
    PodStuckTerminating = Advice(
        "warning",
        "A deleted pod is still there a minute after its grace period, usually because of a finalizer or a node that "
        "is not ready. It keeps its name, and until its containers stop, its room.",
        "Mend the node or the finalizer's controller. Delete the pod by force only once you know that it has stopped.",
    )
    CronJobBlocked = Advice(
        "warning",
        "A CronJob with `concurrencyPolicy: Forbid` skips every run, because an earlier Job is stuck and never ends.",
        "Mend or delete that Job. `activeDeadlineSeconds` in the Job's template ends most such runs by itself.",
    )
    SchedulingGated = Advice(
        "warning",
        "The pods have a scheduling gate that is not Kueue's. The scheduler ignores them until it is removed.",
        "Check the controller that owns the gate, or remove it from the pods' `schedulingGates`.",
    )
    Suspended = Advice(
        "warning",
        "The workload is suspended or paused, and no queue or owner will release it. The verdict is for when it runs.",
        "Set `suspend: false`, run `kubectl rollout resume`, or name a Kueue queue. If it is intended, ignore this.",
    )
    NoNodeFits = Advice(
        "error",
        "No current node could take the pod, even if it were empty. No known node pool could add one that does.",
        "Ask for less, correct the selector or tolerations, or add a suitable node.",
    )
    NoRoom = Advice(
        "warning",
        "Some node could take the pod, but not now, and preemption would not help. Other pods hold the room, or "
        "keep it away through affinity, topology spread, a host port or a volume.",
        "Wait, add a node, or relax the rule that the message names. `kubectl footprint fit` shows more.",
    )
    WaitsForNewNode = Advice(
        "info",
        "No node has room for the pods now, and a node pool can add one that would. The verdict is Ok for pods that "
        "are yet to be made, and NoRoom while real ones are pending.",
        "Nothing, unless it lasts. Then look at the autoscaler's events: the provider may be out of capacity.",
    )
    NewNodeUnsure = Advice(
        "warning",
        "No node has room for the pods. Whether a node pool adds one depends on something that the cluster does not "
        "show, such as its instance types or zones.",
        "Describe the pool's nodes under `nodePools` in the config file, or name the device or zone in the NodePool.",
    )
    DrainBlocked = Advice(
        "error",
        "From `what-if`: a PodDisruptionBudget would refuse to let a pod be evicted, so the drain would hang.",
        "Add a replica, make room for the evicted pods, or relax the budget.",
    )
    DrainDelayed = Advice(
        "warning",
        "From `what-if`: a drain waits for each pod to go, and one may take an hour or more to stop, or has a "
        "finalizer that some controller must remove.",
        "Allow for it in the upgrade's timeout, or pass `--grace-period`. Check that the finalizer's controller runs.",
    )
    BarePodLost = Advice(
        "warning",
        "From `what-if` and `outage`: the pod has no controller, so nothing makes it again when its node goes.",
        "Run it under a Deployment or a Job, or let it finish first.",
    )
    JobWouldFail = Advice(
        "warning",
        "From `what-if` and `outage`: each pod that a Job loses with a node counts against its `backoffLimit`, and "
        "these are too many, so the Job fails and makes no more pods.",
        "Let it finish first, or give it a `podFailurePolicy` that ignores the `DisruptionTarget` condition.",
    )
    LocalDataLost = Advice(
        "warning",
        "From `what-if`: a pod on a node to be removed keeps data there, in an emptyDir or a hostPath that it made.",
        "Copy out what matters. `kubectl drain` needs `--delete-emptydir-data` for such pods.",
    )
    SpreadCountsLostNodes = Advice(
        "warning",
        "From `outage`: topology spread still counts a dead node's domain, with no pods in it, so it lets few more "
        "pods go elsewhere until the Node objects are deleted.",
        "Set `nodeTaintsPolicy: Honor` on the constraint, or use `whenUnsatisfiable: ScheduleAnyway`.",
    )
    PreemptsOthers = Advice(
        "warning",
        "The pods get room only if the scheduler preempts pods of lower priority. Those in other namespaces are "
        "counted and not named. On a large cluster the scheduler may choose other victims.",
        "Often intended. If not, lower the priority, set `preemptionPolicy: Never` on its class, or add room.",
    )
    PlacementOrderMatters = Advice(
        "warning",
        "All pods fit in one order of placement and not in another, so the outcome is down to chance.",
        "Add room, or steer the pods that have a choice away from the nodes that the others need.",
    )
    SingleNodeVolume = Advice(
        "warning",
        "Several pods use a `ReadWriteOnce` disk, which attaches to one node at a time. The scheduler does not check "
        "this, so a pod on another node stays in ContainerCreating.",
        "Use the `Recreate` strategy, a `ReadWriteMany` volume, a claim for each pod, or pod affinity to one node.",
    )
    FailedScheduling = Advice(
        "warning",
        "The scheduler says that a pod fits nowhere, and kube-footprint's rules do not show why. It may have plugins "
        "or an extender of its own, or not have tried again yet.",
        "Read the scheduler's words in the message, and the pod's events.",
    )
    FailedCreate = Advice(
        "error",
        "A controller says, in a condition or an Event, that it cannot create pods. The reason is outside "
        "kube-footprint's rules, such as an admission policy or a webhook.",
        "Do what the quoted message asks. The finding goes when the controller next succeeds.",
    )
    OwnerCycle = Advice(
        "warning",
        "Objects own each other, or one owns itself. They are reported together, under the first by kind and name.",
        "Remove the wrong entry from `metadata.ownerReferences`.",
    )
    KubeletWouldReject = Advice(
        "error",
        "`nodeName` bypasses the scheduler. The API server accepts the pod, and the kubelet then fails it.",
        "Select the node with `nodeSelector` or affinity so that the pod waits, or ask for less.",
    )
    ExtendedResourceIgnored = Advice(
        "warning",
        "The pod is bound to a node that does not list an extended resource. The kubelet runs it without the device.",
        "Bind it to a node that has the resource, or let the scheduler choose.",
    )
    UnmodelledConstraint = Advice(
        "info",
        "The resources fit, but the pod has a hard constraint that kube-footprint does not judge.",
        "Nothing is known to be wrong. If the pod stays Pending, read the scheduler's events.",
    )
    TooMuchWork = Advice(
        "info",
        "Judging the workload takes more work than one evaluation is allowed, as with thousands of pods that each have "
        "claims or rules on other pods. Its figures are right, and so is whatever was found before the work ran out.",
        "Ask `kubectl footprint inspect`, which works ten times as long, or lower an autoscaler's maximum.",
    )
    DevicesNotCounted = Advice(
        "info",
        "The number of devices behind a ResourceClaim is not known, so they are in none of the figures.",
        "Add the named ResourceClaim or ResourceClaimTemplate to the input, with the cluster's ResourceSlices.",
    )
    NewerKubernetes = Advice(
        "info",
        "The cluster is newer than any whose rules kube-footprint knows, so a figure or a verdict may be out of date.",
        "Upgrade kube-footprint.",
    )
    DevicesEstimated = Advice(
        "info",
        "A claim uses firstAvailable or All, so its devices are counted as they would be allocated now.",
        "Nothing is wrong. The count is exact once the pods have their nodes.",
    )
    DevicesNotJudged = Advice(
        "warning",
        "A selector fails or costs too much, or a claim or device has a feature that kube-footprint does not judge.",
        "A failing selector stops the scheduler too: guard an attribute that some devices lack with has().",
    )
    KueueMismatch = Advice(
        "warning",
        "Kueue charges, or has booked, something other than what the pods hold.",
        "Write the requests out in the template. After a resize or an injected sidecar, bring the template in line. "
        "If Kueue excludes or transforms the resource, pass `--kueue-config`.",
    )
    WaitingInQueue = Advice(
        "warning",
        "Kueue will admit the workload once others finish. Waiting one's turn is normal, and fires no alert or Event.",
        "Wait, ask for less, allow another flavor, or use a higher priority class. See `kubectl footprint queues`.",
    )
    RefusedByKueue = Advice(
        "error",
        "Kueue's webhook refuses to create the workload as it is written.",
        "Correct the annotation or field that the message names.",
    )
    NeverAdmitted = Advice(
        "error",
        "Kueue would not admit the workload even into empty queues, as they are configured.",
        "Correct what the message names: the request, the queue's name, its quota, its flavors or its stopPolicy.",
    )
    PreemptsWorkloads = Advice(
        "warning",
        "Kueue admits the workload only by evicting others. Those of other namespaces are counted, and not named.",
        "Nothing, if that is intended. Otherwise lower its priority, or wait until quota is free.",
    )
    PartiallyAdmitted = Advice(
        "info",
        "There is quota for only some of a Job's pods, and its `job-min-parallelism` lets Kueue start it with those.",
        "Raise or remove the annotation, to wait for more pods.",
    )
    AdmissionUndecided = Advice(
        "info",
        "Quota is not all that decides: an admission check or past usage has a say, which is not predicted.",
        "Read the conditions and `admissionChecks` of the Kueue Workload.",
    )
    QuotaNotReserved = Advice(
        "warning",
        "Kueue records that it has reserved no quota for the workload, and our rules do not explain why.",
        "Do what Kueue's message asks. For a moment after quota is freed, this is normal.",
    )
    EvictedByKueue = Advice(
        "warning",
        "In a forecast, a workload that Kueue placed by topology loses more than one node, or one that its domain "
        "cannot replace, or its queue is set to `HoldAndDrain`. Kueue then evicts the whole workload, and it waits in "
        "its queue again.",
        "Let it finish first. Or add a node to the same domain and remove one node at a time, or use `Hold`.",
    )
    QuotaHeldIdle = Advice(
        "warning",
        "Kueue holds quota for pods that are refused, find no node or do not exist, and others wait behind it.",
        "Remove what stops the pods, or delete the workload. Kueue's `waitForPodsReady` frees such quota by itself.",
    )
    FlavorWithoutNodes = Advice(
        "warning",
        "No node has the `nodeLabels` of a ResourceFlavor, so what is admitted on it stays Pending.",
        "Correct the labels or add nodes. It is expected of a node pool that has scaled to zero.",
    )
    QuotaAboveNodes = Advice(
        "warning",
        "The queues' nominal quota for a flavor is more than its nodes can give, so admitted pods may stay Pending. "
        "Only `kubectl footprint queues` reports it.",
        "Lower the quota or add nodes. It is expected of a node pool that autoscales.",
    )
    DefaultFromMax = Advice(
        "warning",
        "A LimitRange with a `max` and no smaller default gives that maximum, as a request, to every container "
        "that sets nothing.",
        "Add `defaultRequest` to the LimitRange, or a request to the container.",
    )
    AmbiguousDefaults = Advice(
        "warning",
        "Several LimitRanges give different defaults, and the API server picks one at random for each pod. "
        "The figures use the larger.",
        "Keep the default in one LimitRange only, or write the value in the container.",
    )
    TemplateDrift = Advice(
        "info",
        "Live pods differ from the pod that the template would give now: a rollout, a changed LimitRange or "
        "RuntimeClass, a resize or an injected container.",
        "Compare `live` with `reserved`. Restart the pods to apply the change, or allow for what is injected.",
    )
    InitContainerDominates = Advice(
        "info",
        "An init container sets the pod's total, which stays reserved for the pod's whole life.",
        "Lower the init container's request, or start it before the sidecars.",
    )
    SuspiciousQuantity = Advice(
        "warning",
        "A valid quantity that is almost surely a slip, such as `memory: 512m`, which is half a byte.",
        "Use `Mi` or `Gi` for sizes, and `m` or no suffix for cpu.",
    )
    EmptyPodResources = Advice(
        "warning",
        "A pod-level `resources` with no cpu or memory makes the pod BestEffort, whatever its containers ask for.",
        "Remove the empty `resources` from the pod spec.",
    )
    PodResourcesDropped = Advice(
        "warning",
        "Before Kubernetes 1.34, the API server silently drops pod-level resources.",
        "Put the requests and limits on the containers.",
    )
    ResizeInfeasible = Advice(
        "warning",
        "The node can never grant this in-place resize. The pod keeps what it has.",
        "Resize back, or recreate the pod so that it is scheduled afresh.",
    )
    ResizeDeferred = Advice(
        "warning",
        "The node has no room for this in-place resize now. The scheduler already holds the larger size.",
        "Free room on the node, resize back, or recreate the pod.",
    )
    ResizeFailed = Advice(
        "warning",
        "The kubelet accepted a resize and could not apply it, as with a memory limit below usage or a limit of 0.",
        "Choose a limit above current usage, or restart the container.",
    )
    DownwardNodeFallback = Advice(
        "warning",
        "A `resourceFieldRef` names a limit that is not set, so the container is told the whole node's allocatable.",
        "Set the limit, or refer to the request.",
    )
    DownwardStale = Advice(
        "warning",
        "A variable was fixed when its container started, and a resize has changed its source, or may have.",
        "Restart the container, set `resizePolicy` to RestartContainer, or read the value from a volume file.",
    )
    BadResourceFieldRef = Advice(
        "error",
        "A `resourceFieldRef` is invalid, or names a container that does not exist, so that its container "
        "never starts.",
        "Correct its `containerName`, `resource` or `divisor`.",
    )
    NodeNotReady = Advice(
        "warning",
        "The node is not ready, or cannot be reached. None of its room counts as free.",
        "Mend the node. If it is gone for good, delete the Node object, which releases its pods.",
    )
    NodeCordoned = Advice(
        "info",
        "The node is cordoned. Its pods stay, and none of its room counts as free.",
        "Run `kubectl uncordon` when its maintenance is over.",
    )
    NodeOvercommitted = Advice(
        "warning",
        "More is reserved on the node than it has allocatable, as after a Deferred resize or a lost device.",
        "Revert the resize, repair the device, or move a pod.",
    )
    LimitsOvercommitted = Advice(
        "info",
        "The memory limits on the node exceed what it has, so pods can be evicted or killed below their limits.",
        "Often intended. If not, bring memory limits closer to requests.",
    )
    DevicesNotAllocatable = Advice(
        "warning",
        "The node has more of a device than it offers to pods. Its device plugin reports some as unhealthy.",
        "Check the device plugin and the driver on that node.",
    )
    DryRunRefused = Advice(
        "error",
        "In a dry run, the API server refused the workload or its pod. The cause is usually an admission policy or a "
        "webhook. With `--dry-run`, it may also have refused to try.",
        "Do what the API server's message asks.",
    )
    UnknownField = Advice(
        "warning",
        "A manifest has a field that Kubernetes does not have there. Kubernetes drops it, or refuses the object if "
        "the client validates strictly, as kubectl does. The report is for the object without it.",
        "Correct the field's name or its indentation.",
    )
    NotCounted = Advice(
        "warning",
        "A release that is not rendered, or an object of a kind that is not known, makes pods or looks as if it does. "
        "They are in no figure or total.",
        "Render the release, or describe the kind under `kinds` in the config file. Once an object's pods exist, they "
        "are counted under it anyway.",
    )
    Unreadable = Advice(
        "error",
        "An object could not be read, so the figures that depend on it are missing or unsure.",
        "Correct the field that the message names.",
    )
    CountTooLarge = Advice(
        "error",
        "A count, such as a workload's pods, is above 2^63 - 1, which the API cannot store. That number is shown in "
        "its place. Totals use the real count.",
        "Correct the replicas or parallelism: no cluster can run so many pods.",
    )
    IncompleteData = Advice(
        "warning",
        "Something that the answer depends on is not known: a kind that RBAC forbids, pods in namespaces that are "
        "not watched, a missing runtime, or a count decided at run time.",
        "Grant the access, or add the object to the input.",
    )


# These say that something is stuck now, so they come before other findings of their severity, in this order.
STUCK = (
    Reason.NodeNotReady,
    Reason.CronJobBlocked,
    Reason.RolloutStuck,
    Reason.PodCannotStart,
    Reason.PodStuckTerminating,
    Reason.SchedulingGated,
)


class Culprit(NamedTuple):
    """What to edit to cure a problem, so that the plugin can point to its line. At most one of the three is set."""

    container: str = ""
    field: tuple[str | int, ...] = ()  # a path from the top of the workload
    rule: tuple[str, str] | None = None  # the kind and name of a LimitRange or a ResourceQuota


class Problem(NamedTuple):
    """A finding, with the verdict that it forces."""

    reason: Reason
    message: str
    verdict: Verdict = "Ok"
    culprit: Culprit = Culprit()
