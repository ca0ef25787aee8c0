"""The Rollout of Argo Rollouts: a Deployment with canary and blue-green updates."""

from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import group_of
from footprint.core.manifest.spec import read_template
from footprint.core.model import Key, Plan, PodSet, Rollout
from footprint.core.model.kind import MAIN, Kind
from footprint.core.model.workload import CanaryStep, TemplateReference
from footprint.kinds.apps import read_progress, read_rolling_update, read_scale_selector

_MAX_STEPS = 100


def _read(obj: Field) -> Plan:
    spec, status = obj["spec"], obj["status"]
    replicas, reference = spec["replicas"].count(1), spec["workloadRef"]
    under_way = not spec["paused"].flag() and status["updatedReplicas"].count() < status["replicas"].count()
    update = _update(spec["strategy"], max(replicas, 1), under_way=under_way)
    too_long = f"its canary update has more than {_MAX_STEPS} steps that change the number of pods"
    return Plan(
        () if reference else (PodSet(MAIN, replicas, read_template(spec["template"])),),
        rollout=update if len(update.steps) <= _MAX_STEPS else None,
        pods_per_replica=(1,),
        progress=read_progress(obj),
        selector=read_scale_selector(obj),
        template_from=_reference(obj, replicas) if reference else None,
        incomplete=too_long if len(update.steps) > _MAX_STEPS else "",
    )


def _reference(obj: Field, replicas: int) -> TemplateReference:
    reference = obj["spec"]["workloadRef"]
    group = group_of(reference["apiVersion"].text() or "apps/v1")
    source = Key(group, reference["kind"].required().text(), "", reference["name"].required().text())
    # Argo scales the Deployment down only while the Rollout is at its first revision.
    is_first = obj["metadata"]["annotations"]["rollout.argoproj.io/revision"].text("1") == "1"
    scale_down = reference["scaleDown"].text()
    if not is_first or source.kind != "Deployment" or scale_down not in ("onsuccess", "progressively"):
        return TemplateReference(source, replicas)
    if obj["status"]["phase"].value == "Healthy":
        return TemplateReference(source, replicas, "Done")
    return TemplateReference(source, replicas, "OnSuccess" if scale_down == "onsuccess" else "Progressively")


def _update(strategy: Field, replicas: int, *, under_way: bool) -> Rollout:
    canary = strategy["canary"]
    if strategy["blueGreen"] or canary["trafficRouting"]:
        # Old pods stay until traffic has left them, whatever maxSurge and maxUnavailable say.
        steps = tuple(step for step, _ in groupby(_steps(canary)))
        is_plain = all(step.old == step.whole and step.new_pods is None for step in steps)
        update = Rollout(
            replicas, 0, under_way=under_way, keeps_old=True, steps=() if is_plain else steps, percentages=(100, None)
        )
    else:
        update = read_rolling_update(canary, replicas, under_way=under_way)
    rules = (strategy["blueGreen"] or canary)["antiAffinity"]
    is_required = bool(rules) and not rules["preferredDuringSchedulingIgnoredDuringExecution"]
    return replace(update, avoids_old=is_required)


def _steps(canary: Field) -> Iterator[CanaryStep]:
    """Yields the sizes after each step of a canary that routes traffic."""
    whole = canary["trafficRouting"]["maxTrafficWeight"].count(100) or 100
    shrinks, least = canary["dynamicStableScale"].flag(), canary["minPodsPerReplicaSet"].count()
    traffic, scale = 0, Field(None)
    for step in canary["steps"]:
        traffic = min(step["setWeight"].count(traffic), whole)
        if step["setCanaryScale"]:
            scale = Field(None) if step["setCanaryScale"]["matchTrafficWeight"].flag() else step["setCanaryScale"]
        pods = scale["replicas"].count() if scale["replicas"] else None
        weight = 0 if scale["replicas"] else min(scale["weight"].count(traffic), whole)
        yield CanaryStep(weight, whole - min(weight, traffic) * shrinks, whole, pods, least)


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
