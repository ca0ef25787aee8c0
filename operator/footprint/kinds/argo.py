"""The Rollout of Argo Rollouts: a Deployment with canary and blue-green updates."""

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import group_of
from footprint.core.manifest.spec import read_template
from footprint.core.model import Key, Plan, PodSet, Rollout
from footprint.core.model.kind import MAIN, Kind
from footprint.core.model.workload import TemplateReference
from footprint.kinds.apps import read_rolling_update


def _read(obj: Field) -> Plan:
    spec, status = obj["spec"], obj["status"]
    replicas, reference = spec["replicas"].count(1), spec["workloadRef"]
    under_way = not spec["paused"].flag() and status["updatedReplicas"].count() < status["replicas"].count()
    return Plan(
        () if reference else (PodSet(MAIN, replicas, read_template(spec["template"])),),
        rollout=_update(spec["strategy"], replicas, under_way=under_way) if replicas else None,
        pods_per_replica=(1,),
        replicas_unset=not spec["replicas"],
        template_from=TemplateReference(_source(reference), replicas) if reference else None,
    )


def _source(reference: Field) -> Key:
    group = group_of(reference["apiVersion"].text() or "apps/v1")
    return Key(group, reference["kind"].required().text(), "", reference["name"].required().text())


def _update(strategy: Field, replicas: int, *, under_way: bool) -> Rollout:
    canary = strategy["canary"]
    if strategy["blueGreen"] or (canary["trafficRouting"] and not canary["dynamicStableScale"].flag()):
        # Every old pod stays until all the new ones are ready, so that traffic can go back at once.
        return Rollout(replicas, 0, under_way=under_way, keeps_old=True, percentages=(100, None))
    return read_rolling_update(canary, replicas, under_way=under_way)


KINDS = (
    Kind(
        group="argoproj.io",
        kind="Rollout",
        plural="rollouts",
        versions=("v1alpha1",),
        short_names=("ro",),
        read=_read,
        charged_from_pods=True,
    ),
)
