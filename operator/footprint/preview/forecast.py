"""A cluster as it would be after some changes."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from typing import NamedTuple

from msgspec.structs import replace

from footprint.api.reasons import Problem
from footprint.api.workload import Footprint
from footprint.checks import quota
from footprint.kinds.base import MAIN
from footprint.model import Key, Object, Placement, Plan, Pod, PodSet, Quota, Toleration, Workload
from footprint.report.reporter import Reporter
from footprint.resources import NOTHING, Resources
from footprint.rules import quota as quota_rules
from footprint.rules import resize, scheduler
from footprint.state.catalog import NODE
from footprint.state.cluster import Cluster
from footprint.state.grouping import view_of
from footprint.state.view import Group, View

_FORGOTTEN = Placement(tolerations=(Toleration(operator="Exists"),), unmodelled=("where a running pod may go next",))


class Proposal(NamedTuple):
    record: Object
    restarts: bool = False  # its pods go even if no figure changes, as they do for a new image
    leaves_alone: Callable[[Pod], bool] = lambda _: False  # the pods that a new template does not replace


def ordinal(pod: Pod) -> int:
    """Of a StatefulSet's pod."""
    suffix = pod.key.name.rpartition("-")[2]
    return int(suffix) if suffix.isdecimal() else 0


class Forecast:
    """Workloads that a change adds, alters or displaces arrive in turn, and each takes its room from the next."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.reporter = Reporter(cluster)
        self.known: defaultdict[Key, list[Problem]] = defaultdict(list)
        self.arriving: dict[Key, None] = {}
        self._stalls: dict[Key, list[Problem]] = {}
        self._grown: set[Key] = set()
        self._serial = count()

    def apply(self, proposals: Iterable[Proposal]) -> None:
        """Each replaces its namesake. Workloads go last, so that they meet the new rules."""
        for proposal in sorted(proposals, key=lambda proposal: isinstance(proposal.record, Workload)):
            if isinstance(obj := proposal.record, Workload):
                self._apply_workload(obj, proposal)
            else:
                self.cluster.put(self._counted(obj) if isinstance(obj, Quota) else obj)

    def remove_node(self, name: str) -> None:
        for pod in list(self.cluster.room.load(name).pods.values()):
            top = self.cluster.ownership.top(pod.key)
            view = None if top in self.cluster.ownership.members else view_of(self.cluster, top)
            self._restart(view, [pod])
            self.arriving[top] = None
        self.cluster.remove(Key(*NODE.id, "", name))

    def footprints(self, keys: Iterable[Key]) -> dict[Key, Footprint]:
        """Call it once, since what arrives stays."""
        wanted, found = dict.fromkeys(keys), {}
        for key in self.arriving | wanted:
            if evaluation := self.reporter.workload(key, self.known.get(key, ()), self._stalls.get(key, ())):
                found[key] = evaluation.report
                if key in self.arriving and evaluation.report.status.verdict != "Rejected":
                    self._take_room(key)
        return {key: found[key] for key in wanted if key in found}

    def after_restart(self, key: Key) -> Footprint | None:
        """Were all its pods deleted and made anew. Leaves the cluster as it was.

        None for one that has just been given pods on paper, which has been judged by them.
        """
        view, quotas = view_of(self.cluster, key), self.cluster.namespace(key.namespace).quotas
        if view is None or not view.pods or key in self._grown:
            return None
        self._restart(view, view.pods)
        evaluation = Reporter(self.cluster).workload(key)
        for obj in (*view.pods, *quotas):
            self.cluster.put(obj)
        return evaluation.report if evaluation else None

    def _apply_workload(self, workload: Workload, proposal: Proposal) -> None:
        """The pods of its namesake stay only where they are still wanted, and like the new ones."""
        key = workload.key
        before = view_of(self.cluster, key)
        if isinstance(old := self.cluster.get(key), Pod):
            self._delete([old])
        self.cluster.put(workload)
        self.arriving[self.cluster.ownership.top(key)] = None
        if before is None or isinstance(old, Pod) or (after := view_of(self.cluster, key)) is None:
            return
        successors, outdated = {group.name: group for group in after.groups}, list[Pod]()
        for group in before.groups:
            new = successors.get(group.name)
            kept = self._scale_down(key, group.pods, new.count) if new and new.count < group.count else group.pods
            if proposal.restarts or new is None or new.shape.spec != group.shape.spec:
                outdated += (pod for pod in kept if not proposal.leaves_alone(pod))
        if outdated:
            self._foresee_stall(workload)
            self._delete(outdated)

    def _scale_down(self, key: Key, pods: list[Pod], count: int) -> list[Pod]:
        """Returns those that stay. Most controllers first give up the pods that have no node, and then the newest."""
        if key.kind == "CronJob":  # its Jobs keep their own counts
            return pods
        ranked = sorted(pods, key=lambda pod: (not pod.node, pod.created, pod.key))
        if key.kind == "StatefulSet":
            ranked.sort(key=ordinal)
        if ranked[count:]:
            self._delete(ranked[count:])
        return ranked[:count]

    def _foresee_stall(self, workload: Workload) -> None:
        """Only with the old pods in place does it show whether this very rollout can start."""
        key = workload.key
        if (view := view_of(self.cluster, key)) and view.rollout:
            view.rollout = replace(view.rollout, under_way=not workload.plan.by_children)
            usage = quota.allowance(view, self.reporter.ledger(key.namespace).before(key)).usage
            self._stalls[key] = quota.blocked_rollout(view, usage)

    def _counted(self, new: Quota) -> Quota:
        """Where there are manifests too, it stays uncounted, so that they are added up against it."""
        tops = list(self.cluster.namespace(new.key.namespace).tops)
        if any(isinstance(obj, Workload) and not obj.uid for obj in map(self.cluster.get, tops)):
            return replace(new, used=None)
        used = quota.used_by_pods(self.cluster, tops, [new])[new]
        entries = filter(quota_rules.counts_pods, new.hard)
        return replace(new, used=Resources({entry: used.get(entry, 0) for entry in entries}))

    def _restart(self, view: View | None, pods: list[Pod]) -> None:
        """A pod with no template above it comes back as it is, as far as we can tell."""
        loose = {pod.key for group in view.groups if group.shape.template is None for pod in group.pods} if view else ()
        self._delete(pods)
        for pod in pods:
            if pod.key in loose:
                spec = replace(pod.spec, overhead=NOTHING, placement=_FORGOTTEN if pod.accepted else pod.spec.placement)
                plan = Plan((PodSet(MAIN, 1, spec),))
                self.cluster.put(Workload(key=pod.key, owner=pod.owner, plan=plan, role=pod.role))

    def _delete(self, pods: list[Pod]) -> None:
        for pod in pods:
            self.cluster.remove(pod.key)
        for counted in self._counted_quotas(pods[0].key.namespace):
            used = counted.used or NOTHING
            for pod in pods:
                spec = resize.scheduler_view(pod, self.cluster.settings.version)
                if not pod.finished and quota_rules.applies(counted, spec):
                    used -= quota_rules.usage(spec).at_most(used).only(used.__contains__)
            self.cluster.put(replace(counted, used=used))

    def _counted_quotas(self, namespace: str) -> list[Quota]:
        return list(filter(quota_rules.is_counted, self.cluster.namespace(namespace).quotas))

    def _take_room(self, key: Key) -> None:
        view, top = view_of(self.cluster, key), self.cluster.get(key)
        waits = isinstance(top, Workload) and (top.plan.suspended or key.kind == "CronJob")
        if view is None or waits or (view.queue and not view.pods):
            return
        allowed = quota.allowance(view, self.reporter.ledger(key.namespace).before(key))
        if any(allows > group.existing for group, allows in zip(view.groups, allowed.allows, strict=True)):
            self._grown.add(key)
        for counted in self._counted_quotas(key.namespace):
            self.cluster.put(replace(counted, used=allowed.usage[counted].only(counted.hard.__contains__)))
        for group, allows in zip(view.groups, allowed.allows, strict=True):
            for node in list(islice(self._nodes_for(group), allows - group.existing)):
                pod_key = Key("", "Pod", "", str(next(self._serial)))
                self.cluster.room.bind(
                    Pod(key=pod_key, spec=group.shape.spec, node=node, accepted=True), group.shape.held
                )

    def _nodes_for(self, group: Group) -> Iterator[str]:
        """The emptiest first, as the scheduler prefers by default."""
        slots = self.cluster.room.survey(
            scheduler.ask_of(group.shape.spec, self.cluster.settings.ignored_resources)
        ).slots
        if group.empty_nodes is not None:
            yield from (node for node in group.empty_nodes if slots.get(node))
            return
        emptiest = sorted((-free, node) for node, free in slots.items())
        while emptiest and emptiest[0][0]:
            taken, node = emptiest[0]
            yield node
            heapq.heapreplace(emptiest, (taken + 1, node))
