"""LeaderWorkerSet. Kueue admits each replica apart; the pod sets here are the sum of them all."""

from msgspec.structs import replace

from footprint.core.manifest.field import Field
from footprint.core.manifest.spec import read_template
from footprint.core.manifest.volumes import read_claim_templates
from footprint.core.model import NO_LABELS, Labels, Plan, PodSet, PodSpec
from footprint.core.model.kind import MAIN, Kind
from footprint.core.model.kueue_versions import Change
from footprint.core.model.workload import OlderCharge
from footprint.kinds.inject import with_unmodelled, with_volumes

_GROUP = "leaderworkerset.sigs.k8s.io"
_LEADER = Labels({f"{_GROUP}/worker-index": "0"})
_EXCLUSIVE = (f"{_GROUP}/exclusive-topology", f"{_GROUP}/subgroup-exclusive-topology")


def _read(obj: Field) -> Plan:
    group = obj["spec"]["leaderWorkerTemplate"]
    (replicas, older_replicas), size = _replicas(obj), group["size"].count(1)
    if not size:
        raise group["size"].error("must be at least 1, as it counts the leader")

    def pod_set(name: str, pods: int, template: Field, selector: Labels = NO_LABELS) -> PodSet:
        older = OlderCharge(Change.PercentSurge, older_replicas * pods, None) if older_replicas != replicas else None
        return PodSet(name, replicas * pods, _template(obj, template), selector, older=older)

    plan = Plan(pod_replacement="WhenGone")
    if not group["leaderTemplate"]:
        return replace(plan, pod_sets=(pod_set(MAIN, size, group["workerTemplate"]),), pods_per_replica=(size,))
    leaders = pod_set("leader", 1, group["leaderTemplate"], _LEADER)
    workers = pod_set("worker", size - 1, group["workerTemplate"])
    return replace(plan, pod_sets=(leaders, workers), pods_per_replica=(1, size - 1))


def _replicas(obj: Field) -> tuple[int, int]:
    """Returns the replicas that Kueue charges, and those that an older Kueue does.

    A rolling update's surge is charged while it lasts, but an older Kueue overlooks one that is a percentage.
    """
    replicas, status = obj["spec"]["replicas"].count(1), obj["status"]
    surge = obj["spec"]["rolloutStrategy"]["rollingUpdateConfiguration"]["maxSurge"]
    is_percentage = isinstance(surge.value, str)
    surges = surge.text().strip("0%") if is_percentage else surge.count()
    if not surges or status["updatedReplicas"].count() >= replicas:
        return replicas, replicas
    surged = max(replicas, status["replicas"].count())
    return surged, replicas if is_percentage else surged


def _template(obj: Field, template: Field) -> PodSpec:
    spec = read_template(template)
    if any(obj["metadata"]["annotations"][key] for key in _EXCLUSIVE):
        spec = with_unmodelled(spec, "exclusive topology")
    return with_volumes(spec, read_claim_templates(obj["spec"]["leaderWorkerTemplate"]["volumeClaimTemplates"]))


KINDS = (
    Kind(
        group="leaderworkerset.x-k8s.io",
        kind="LeaderWorkerSet",
        plural="leaderworkersets",
        short_names=("lws",),
        read=_read,
    ),
)
