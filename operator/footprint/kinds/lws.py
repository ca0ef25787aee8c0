"""LeaderWorkerSet. Kueue admits each replica apart; the pod sets here are the sum of them all."""

from msgspec.structs import replace

from footprint.kinds.base import MAIN, Kind
from footprint.kinds.inject import with_unmodelled, with_volumes
from footprint.manifest.field import Field
from footprint.manifest.spec import read_template
from footprint.manifest.storage import read_claim_templates
from footprint.model import Labels, Plan, PodSet, PodSpec

_GROUP = "leaderworkerset.sigs.k8s.io"
_LEADER = Labels({f"{_GROUP}/worker-index": "0"})
_EXCLUSIVE = (f"{_GROUP}/exclusive-topology", f"{_GROUP}/subgroup-exclusive-topology")


def _read(obj: Field) -> Plan:
    group = obj["spec"]["leaderWorkerTemplate"]
    replicas, size = _replicas(obj), group["size"].count(1)
    if not size:
        raise group["size"].error("must be at least 1, as it counts the leader")
    worker = _template(obj, group["workerTemplate"])
    plan = Plan(awaits_leavers=True, replicas_unset=not obj["spec"]["replicas"])
    if not group["leaderTemplate"]:
        return replace(plan, pod_sets=(PodSet(MAIN, replicas * size, worker),), pods_per_replica=(size,))
    leaders = PodSet("leader", replicas, _template(obj, group["leaderTemplate"]), _LEADER)
    workers = PodSet("worker", replicas * (size - 1), worker)
    return replace(plan, pod_sets=(leaders, workers), pods_per_replica=(1, size - 1))


def _replicas(obj: Field) -> int:
    """Kueue charges a rolling update's surge while it lasts, unless maxSurge is a percentage."""
    replicas, status = obj["spec"]["replicas"].count(1), obj["status"]
    surge = obj["spec"]["rolloutStrategy"]["rollingUpdateConfiguration"]["maxSurge"]
    if not isinstance(surge.value, str) and surge.count() and status["updatedReplicas"].count() < replicas:
        return max(replicas, status["replicas"].count())
    return replicas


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
