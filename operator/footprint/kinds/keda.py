"""KEDA's ScaledJob, which starts Jobs of one template as events come."""

from footprint.core.manifest.field import Field
from footprint.core.manifest.spec import read_template
from footprint.core.model import Plan, PodSet
from footprint.core.model.kind import MAIN, Kind
from footprint.kinds.batch import pods_at_once

KEDA_DEFAULT_MAXIMUM = 100


def is_set(annotation: Field) -> bool:
    """Reads one of KEDA's switches. A value that is no boolean counts as true."""
    return bool(annotation) and str(annotation.value) not in ("false", "False", "FALSE", "f", "F", "0")


def _read(obj: Field) -> Plan:
    spec, job = obj["spec"], obj["spec"]["jobTargetRef"].required()
    least = spec["minReplicaCount"].count()
    most = spec["maxReplicaCount"].count(least + KEDA_DEFAULT_MAXIMUM if least < 2**30 else least)
    least, pods = min(least, most), pods_at_once(job)
    return Plan(
        (PodSet(MAIN, least * pods, read_template(job["template"])),),
        suspended=is_set(obj["metadata"]["annotations"]["autoscaling.keda.sh/paused"]),
        counted_by="Children",
        pods_per_replica=(pods,),
        own_scaling=(least, most),
    )


KINDS = (
    Kind(
        group="keda.sh",
        kind="ScaledJob",
        plural="scaledjobs",
        versions=("v1alpha1",),
        short_names=("sj",),
        read=_read,
    ),
)
