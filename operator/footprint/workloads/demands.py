"""The pods that a workload's controller has made or will make, as demands on the scheduler."""

import dataclasses
from bisect import bisect_left
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from footprint.core.model import Container, Key, Labels, Object, Owner, Pod, PodSpec, PodVolume, Workload
from footprint.core.model.pod import PER_POD_LABELS
from footprint.core.rules.scheduler import need_of
from footprint.core.state.cluster import Cluster
from footprint.kinds.apps import POD
from footprint.kinds.labels import added_labels, revision_label
from footprint.scheduling import Demand
from footprint.scheduling.filters.unknowns import selected_keys
from footprint.storage.records import CLAIM, Claim
from footprint.workloads.view import Group, View

NEW_REVISION = "#new"  # no real label can have this value


class Wanted(NamedTuple):
    """A demand of one group."""

    group: Group
    demand: Demand
    waiting: tuple[Pod, ...] = ()  # the stored pods that it stands for; none where they are yet to be made


def wanted_by(cluster: Cluster, view: View, missing: list[int] | None = None) -> list[Wanted]:
    """The pods of a workload that have no node yet. `missing` limits, for each group, those yet to be made."""
    wanted: list[Wanted] = []
    for group, count in zip(view.groups, missing or [group.missing for group in view.groups], strict=True):
        new = (Wanted(group, demand) for demand in new_pods(cluster, group, count, group.pods))
        wanted += _on_flavors(group, [*_waiting(cluster, group), *new])
    return wanted


def _on_flavors(group: Group, wanted: list[Wanted]) -> Iterator[Wanted]:
    """Divides the pods that Kueue has yet to release among the group's flavors. The last takes any that are left."""
    shares = list(group.flavored)
    for _, demand, waiting in wanted:
        if not shares or (waiting and not demand.pod.gated):
            yield Wanted(group, demand, waiting)
            continue
        done = 0
        while done < demand.count:
            share = shares[0]
            count = min(demand.count - done, share.pods if len(shares) > 1 else demand.count)
            pod = replace(demand.pod, spec=replace(demand.pod.spec, placement=share.placement))
            yield Wanted(group, dataclasses.replace(demand, pod=pod, count=count), waiting[done : done + count])
            done += count
            if len(shares) > 1:
                shares[:1] = [share._replace(pods=share.pods - count)] if share.pods > count else []


def _waiting(cluster: Cluster, group: Group) -> Iterator[Wanted]:
    alike: dict[Hashable, list[Pod]] = {}
    for pod in group.pods:
        if not pod.accepted:
            is_apart = pod.node or pod.nominated or (pod.own_labels and _has_rules_on_own_labels(cluster, pod))
            alike.setdefault(pod.key if is_apart else (pod.spec, pod.labels, pod.volumes), []).append(pod)
    for first, *rest in alike.values():
        is_alone = first.key in alike
        yield Wanted(group, Demand(first if is_alone else replace(first, own_labels=()), 1 + len(rest)), (first, *rest))


def _has_rules_on_own_labels(cluster: Cluster, pod: Pod) -> bool:
    keys = selected_keys(pod.spec.placement) | cluster.pods.repelling_keys(pod.key.namespace)
    return not PER_POD_LABELS.isdisjoint(keys)


def new_pods(cluster: Cluster, group: Group, count: int, beside: list[Pod]) -> list[Demand]:
    """Returns demands for `count` new pods from a group's template, made beside the pods that exist."""
    if not count:
        return []
    pod = next_pod(cluster, group)
    if group.empty_nodes is not None and not pod.spec.placement.node_name:
        return [Demand(pod, count, group.empty_nodes, one_on_each=True)]
    with_claims = list(_with_existing_claims(cluster, group, pod, count, beside))
    rest = count - len(with_claims)
    return [*(Demand(each, 1) for each in with_claims), *([Demand(pod, rest)] if rest else [])]


def _with_existing_claims(cluster: Cluster, group: Group, pod: Pod, count: int, beside: list[Pod]) -> Iterator[Pod]:
    """Yields the new pods of a StatefulSet whose claims already exist.

    A StatefulSet's claims outlive its pods, so an ordinal that has had a pod before is tied to its volumes.
    """
    if group.workload is None or group.workload.key.kind != "StatefulSet":
        return
    key, first = group.workload.key, group.workload.plan.first_ordinal
    stems = (f"{volume.name}-{key.name}" for volume in pod.volumes if volume.by_ordinal)
    claims = [claim for stem in stems for claim in cluster.indexed(Claim, CLAIM, stem, key.namespace)]
    if not claims:
        return
    taken = sorted({number for number in map(ordinal, beside) if number >= first})
    for number in sorted(set(map(ordinal, claims)).difference(taken)):
        free_before = number - first - bisect_left(taken, number)
        if first <= number <= first + group.count and free_before < count:
            yield with_ordinal(pod, key, number)


def with_ordinal(pod: Pod, stateful_set: Key, number: int) -> Pod:
    """A StatefulSet's pod, with the claims of one ordinal."""

    def named(volume: PodVolume) -> PodVolume:
        return replace(volume, claim=f"{volume.name}-{stateful_set.name}-{number}") if volume.by_ordinal else volume

    return replace(pod, volumes=tuple(map(named, pod.volumes)))


def ordinal(obj: Object) -> int:
    """The number at the end of the name of a StatefulSet's pod or claim."""
    suffix = obj.key.name.rpartition("-")[2]
    return int(suffix) if suffix.isdecimal() and len(suffix) < 19 else 0


def next_pod(cluster: Cluster, group: Group, revision: str = "") -> Pod:
    """The pod that a group would get next: from its template, or else like the pods that it has."""
    if group.workload is None or group.pod_set is None:
        return like_pod(group.pods[0])
    key, template = group.workload.key, group.pod_set.template
    labels = added_labels(key, group.workload.uid, group.pod_set.name) | group.pod_set.selector | template.labels
    if name := revision_label(key):
        labels[name] = revision or current_revision(cluster, group.workload, group)
    return Pod(
        key=Key(*POD.id, key.namespace, ""),
        owner=Owner(key, group.workload.api_version, group.workload.uid) if group.workload.selector else None,
        spec=_with_injected(group.shape.spec, injected_into(cluster, group)),
        labels=Labels(labels),
        volumes=template.volumes,
    )


def like_pod(pod: Pod) -> Pod:
    """A new pod, with no name yet, that is made as another was."""
    key = pod.key._replace(name="")
    return Pod(
        key=key,
        owner=pod.owner,
        uid=pod.uid,
        spec=pod.spec,
        labels=pod.labels,
        own_labels=pod.own_labels,
        volumes=pod.volumes,
    )


def injected_into(cluster: Cluster, group: Group) -> tuple[Container, ...]:
    """The containers that a webhook has added to a group's pods, and so will add to the next."""
    if group.workload is None or group.pod_set is None or group.workload.updates_stored:
        return group.workload.injected if group.workload else ()
    template, pod = group.pod_set.template, group.pods[-1] if group.pods else None
    if pod is None or len(pod.spec.containers) <= len(template.containers):
        return ()
    # A container that an update has dropped is in the template that the pod was made from.
    maker = cluster.get(pod.owner.key) if pod.owner and pod.owner.key != group.workload.key else None
    update = group.workload.plan.rollout or group.workload.plan.replacement
    if isinstance(maker, Workload) and len(maker.plan.pod_sets) == 1:
        template = maker.plan.pod_sets[0].template
    elif update and update.under_way:
        return ()
    if not all(pod.spec.container(container.name) for container in template.containers):
        return ()
    return tuple(container for container in pod.spec.containers if not template.container(container.name))


def _with_injected(spec: PodSpec, injected: tuple[Container, ...]) -> PodSpec:
    if not (added := [container for container in injected if not spec.container(container.name)]):
        return spec
    return replace(
        spec, containers=tuple(sorted((*spec.containers, *added), key=lambda item: item.type == "Container"))
    )


def is_outdated(pod: Pod, successor: Pod, workload: Key) -> bool:
    """Whether a pod is of another revision than the next pod."""
    name = revision_label(workload)
    if name in pod.labels:
        return pod.labels[name] != successor.labels[name]
    return need_of(pod.spec) != need_of(successor.spec)


def current_revision(cluster: Cluster, workload: Workload, group: Group) -> str:
    """The revision label that pods from the workload's present template get."""
    name = revision_label(workload.key)
    if workload.plan.revision:
        return workload.plan.revision
    replica_sets = [child for child in cluster.ownership.children(workload.key) if isinstance(child, Workload)]
    if newest := max(replica_sets, key=lambda child: (child.revision_number, child.created), default=None):
        theirs, ours = newest.plan.pod_sets[0].template, workload.plan.pod_sets[0].template
        is_same = replace(theirs, labels=ours.labels) == ours
        return theirs.labels.get(name, NEW_REVISION) if is_same else NEW_REVISION
    latest = max(group.pods, key=lambda pod: (pod.created, pod.key), default=None)
    return latest.labels.get(name, NEW_REVISION) if latest else NEW_REVISION
