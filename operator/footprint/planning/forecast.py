"""A cluster's reports as they would be after some changes."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from msgspec.structs import replace

from footprint.api.common import Finding
from footprint.api.namespace import NamespaceFootprint
from footprint.api.reasons import Culprit, Problem, Reason
from footprint.api.workload import Footprint
from footprint.autoscaling.nodes.new_nodes import DAEMON_SET, NodeMaker, NodeTemplate
from footprint.core.model import Key, Node, Pod, Workload
from footprint.core.model.kind import NAMESPACE
from footprint.core.state.cluster import Cluster
from footprint.disruption.findings import COMPETES_FOR_ROOM, DRAINED_FROM_QUEUE, REQUEUED
from footprint.kueue.records import KUEUE_WORKLOAD, ClusterQueue, KueueWorkload, LocalQueue
from footprint.kueue.requeue import drain_queue, requeue_if_stranded
from footprint.kueue.status import admitted_view, as_started, queue_status_of
from footprint.planning.turns import by_priority, in_turn
from footprint.quota import findings as quota_findings
from footprint.quota.controller import release, with_usage
from footprint.quota.rules import is_counted
from footprint.report.findings import culprits_of
from footprint.report.namespace import problems_of
from footprint.report.reporter import Reporter
from footprint.scheduling import Placed, place
from footprint.scheduling.outcome import MAX_REORDERED
from footprint.simulate import apply, partners, pods, rollout_findings
from footprint.simulate.apply import Proposal
from footprint.workloads.demands import Wanted, wanted_by
from footprint.workloads.grouping import view_of
from footprint.workloads.stages import largest_stage
from footprint.workloads.view import View

_RECORDED = (Reason.FailedScheduling.name, Reason.FailedCreate.name, Reason.QuotaNotReserved.name)


class Forecast:
    """Simulates changes to a cluster, and judges it with the code that judges the real one.

    Workloads that a change adds, alters or displaces arrive in turn, after the pods that wait already, and each takes
    its room from the next. It changes the cluster itself, so use `branch` to keep the present.
    """

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.reporter = Reporter(cluster)
        self.known: defaultdict[Key, list[Problem]] = defaultdict(list)
        self.partners: dict[Key, list[Pod]] = {}  # of other manifests, without which one cannot be judged alone
        self.arriving: dict[Key, None] = {}
        self.placed: defaultdict[Key, list[Placed]] = defaultdict(list)  # the simulated pods of each workload
        self.culprits: dict[tuple[Key, Finding], Culprit] = {}  # of the findings in its reports
        self._displaced: set[Key] = set()
        self._stalls: dict[Key, list[Problem]] = {}
        self._judged: dict[Key, Footprint | None] = {}  # before they took their room
        self._grown: set[Key] = set()
        self._ledgers: dict[str, quota_findings.Ledger] = {}
        self._has_changed = self._has_settled = False

    @contextmanager
    def branch(self) -> Iterator["Forecast"]:
        """A forecast that starts from this one's cluster, and whose changes are undone at the end of the block."""
        with self.cluster.fork():
            branch = Forecast(self.cluster)
            branch.known.update(self.known)
            branch._has_changed, branch._has_settled = self._has_changed, self._has_settled
            yield branch

    def apply(self, proposals: Iterable[Proposal]) -> None:
        """Applies the proposed objects, each in place of any with the same name.

        Workloads go last, so that they meet the new rules.
        """
        self._begin_changes()
        for proposal in sorted(proposals, key=lambda proposal: isinstance(proposal.record, Workload)):
            if isinstance(obj := proposal.record, Workload):
                self._apply_workload(obj, proposal)
                continue
            is_new_node = isinstance(obj, Node) and obj.key.name not in self.cluster.nodes
            self._displace(apply.apply_context(self.cluster, obj))
            if isinstance(obj, ClusterQueue | LocalQueue) and obj.drains:
                self._displace(drained := drain_queue(self.cluster, obj))
                self.known |= {key: [*self.known[key], DRAINED_FROM_QUEUE] for key in drained}
            if is_new_node:
                NodeMaker(self.cluster).start_daemons(obj.key.name)

    def add_nodes(self, templates: Iterable[NodeTemplate]) -> None:
        self._begin_changes()
        maker = NodeMaker(self.cluster)
        for template in templates:
            maker.add(template)

    def remove_nodes(self, names: Iterable[str]) -> None:
        self._begin_changes()
        displaced = pods.remove_nodes(self.cluster, names)
        self._displace(displaced)
        for key in displaced:
            if requeue_if_stranded(self.cluster, key):
                self.known[key] = [*self.known[key], REQUEUED]

    def delete(self, key: Key) -> None:
        self._begin_changes()
        self._displace(apply.delete(self.cluster, key))

    def footprints(self, keys: Iterable[Key]) -> dict[Key, Footprint]:
        """The reports of these workloads, once all that arrive have had their turn. What arrives stays."""
        if self.arriving:
            self.settle()
        arrived: list[Key] = []
        while self.arriving:
            turn, self.arriving = list(self.arriving), {}
            self._note_competition([key for key in turn if key in self._displaced])
            for key in in_turn(self.cluster, turn):
                arrived.append(key)
                report = self._judged[key] = self._judge(key)
                if report and report.status.verdict != "Rejected" and key not in self._grown:
                    self._take_room(key)
        for key in arrived[:-1]:
            self._judge_growth(key)
        reports = ((key, self._judged[key] if key in self._judged else self._judge(key)) for key in keys)
        return {key: report for key, report in reports if report}

    def beside_partners(self, key: Key) -> AbstractContextManager[None]:
        """Puts a workload's `partners` on their nodes, for the length of the block."""
        return partners.beside(self.cluster, self.partners[key]) if key in self.partners else nullcontext()

    def namespace(self, name: str) -> NamespaceFootprint | None:
        """The report of a namespace, which sums the workloads that have been judged."""
        problems = problems_of(self.cluster, name, quota_findings.ledger_of(self.cluster, name))
        self._note_culprits(Key(*NAMESPACE.id, "", name), problems)
        return self.reporter.namespace(name)

    def settle(self) -> None:
        """Gives the pods that wait already what room there is. Their workloads are judged first, each alone."""
        cluster = self.cluster
        if self._has_settled:
            return
        self._begin_changes()
        self._has_settled = True
        waiting = sorted(
            (pod for pod in cluster.waiting.values() if not pod.gated), key=lambda pod: (pod.created, pod.key)
        )
        tops = [
            top for top in dict.fromkeys(cluster.ownership.top(pod.key) for pod in waiting) if top not in self.arriving
        ]
        for top in tops if self.arriving else ():
            if (view := view_of(cluster, top)) and partners.lacks_partner(cluster, view):  # it may be about to arrive
                self.arriving[top] = None
        tops = [top for top in tops if top not in self.arriving]
        self._judged |= {top: self._judge(top) for top in tops}
        for top in by_priority(cluster, tops) if cluster.nodes else ():
            if view := view_of(cluster, top):
                wanted = wanted_by(cluster, view, [0] * len(view.groups))
                self._displace(pods.schedule(cluster, [item for item in wanted if not item.demand.pod.gated])[1])

    def start_everything(self) -> None:
        """Gives what quota and room there is to every workload that lacks pods, as manifests do. DaemonSets first."""
        tops = [top for state in self.cluster.namespaces.values() for top in state.tops if top not in self._grown]
        for top in sorted(tops, key=lambda top: top[:2] != DAEMON_SET):
            if (view := view_of(self.cluster, top)) and any(group.missing for group in (*view.groups, *view.runs)):
                self.arriving[top] = None
        self.settle()
        self.footprints(())

    def create_pods(self, view: View) -> tuple[list[Wanted], list[Problem]]:
        """Charges the pods that a workload lacks to its quotas. Returns all that then want a node, and any refusals."""
        ledger = self._ledger(view.key.namespace)
        allowed = quota_findings.allowance(self.cluster, view, ledger.before(view.key))
        missing = [allows - group.existing for group, allows in zip(view.groups, allowed.allows, strict=True)]
        if any(missing):
            self._grown.add(view.key)
        for each in ledger.with_status(allowed):
            self.cluster.put(each)
        return wanted_by(self.cluster, view, missing), allowed.problems

    def rejection(self, view: View) -> Problem | None:
        """Why the API server refuses a workload's pods, or Kueue will never admit it, if either is so."""
        report, queue_status = self._judge(view.key), queue_status_of(self.cluster, view)
        if not (report and (report.status.verdict == "Rejected" or (queue_status and queue_status.is_hopeless))):
            return None
        status = report.status
        return Problem(Reason[status.findings[0].reason], status.message, status.verdict)

    def after_restart(self, key: Key) -> Footprint | None:
        """The report, were all the workload's pods deleted and made anew. It leaves the cluster as it was.

        None for one that has just been given simulated pods, which has been judged by them.
        """
        cluster, view = self.cluster, view_of(self.cluster, key)
        if view is None or not view.pods or key in self._grown:
            return None
        usage = self._ledger(key.namespace).before(key)
        with cluster.fork():
            for each in (each for each in usage if not is_counted(each)):
                cluster.put(with_usage(each, usage[each]))  # or the whole namespace would be added up again
            pods.restart(cluster, view, view.pods)
            evaluation = Reporter(cluster).workload(key)
        return evaluation.report if evaluation else None

    def _begin_changes(self) -> None:
        """Forgets the recorded failures that our rules explain, since a change may lift them. The others stay."""
        cluster = self.cluster
        if self._has_changed:
            return
        self._has_changed = True
        failing: defaultdict[Key, list[Pod | Workload | KueueWorkload]] = defaultdict(list)
        recorded: list[Pod | Workload | KueueWorkload] = [pod for pod in cluster.waiting.values() if pod.unschedulable]
        recorded += (
            kueue_workload
            for kueue_workload in cluster.objects(KueueWorkload, KUEUE_WORKLOAD)
            if kueue_workload.refusal
        )
        for obj in [*recorded, *cluster.failing.values()]:
            failing[cluster.ownership.top(obj.key)].append(obj)
        reports = {top: self._judge(top) for top in failing}
        self._ledgers.clear()
        for top, report in reports.items():
            if report and not any(finding.reason in _RECORDED for finding in report.status.findings):
                self._forget_failures(failing[top])

    def _forget_failures(self, objects: Iterable[Pod | Workload | KueueWorkload]) -> None:
        for obj in objects:
            if isinstance(obj, KueueWorkload):
                self.cluster.put(replace(obj, refusal=""))
            else:
                self.cluster.put(
                    replace(obj, unschedulable="") if isinstance(obj, Pod) else replace(obj, create_failure="")
                )

    def _displace(self, workloads: list[Key]) -> None:
        self._displaced.update(workloads)
        self.arriving.update(dict.fromkeys(workloads))

    def _note_competition(self, displaced: list[Key]) -> None:
        """Warns the workloads whose pods come back or not by the order in which the scheduler meets the displaced."""
        cluster = self.cluster
        if not (cluster.nodes and 1 < len(displaced) <= MAX_REORDERED):
            return
        views = filter(None, (self.started(view) for key in displaced if (view := view_of(cluster, key))))
        wanted = [(view.key, item.demand) for view in views for item in wanted_by(cluster, view)]
        wanted = [(key, demand) for key, demand in wanted if not demand.pod.node]
        outcome = place(cluster, [demand for _, demand in wanted])
        for key in {key for (key, _), count in zip(wanted, outcome.left_to_chance, strict=True) if count}:
            self.known[key] = [*self.known[key], COMPETES_FOR_ROOM]

    def _apply_workload(self, workload: Workload, proposal: Proposal) -> None:
        cluster, key = self.cluster, workload.key
        old = cluster.get(key)
        outdated = apply.apply_workload(cluster, workload, proposal)
        self.arriving[cluster.ownership.top(key)] = None
        if proposal.restarts or (isinstance(old, Workload) and old.plan.pod_sets != workload.plan.pod_sets):
            self._forget_failures(view.failing if (view := view_of(cluster, key)) else ())
        if outdated:
            self._foresee_stall(workload, outdated)
            pods.delete(cluster, outdated)

    def _foresee_stall(self, workload: Workload, outdated: list[Pod]) -> None:
        """Records whether a proposed update would stall. That shows only while the old pods are still in place."""
        cluster, key = self.cluster, workload.key
        if (view := admitted_view(cluster, key)) and (update := view.rollout):
            view.rollout = replace(update, under_way=not workload.plan.by_children)
            usage = quota_findings.allowance(
                cluster, view, quota_findings.ledger_of(cluster, key.namespace).before(key)
            ).usage
            self._stalls[key] = quota_findings.blocked_rollout(self.cluster, view, usage)
            # Its partners may be changing too. If none comes, its new pods will show that.
            if cluster.nodes and any(pod.accepted for pod in outdated) and not partners.lacks_partner(cluster, view):
                self._stalls[key] += rollout_findings.stalls(cluster, view, view.rollout, outdated)

    def _ledger(self, namespace: str) -> quota_findings.Ledger:
        """Returns a namespace's quota usage.

        Quotas with no status are added up once, with every workload in them, and not again at each arrival.
        """
        if namespace not in self._ledgers:
            self._ledgers[namespace] = quota_findings.ledger_of(self.cluster, namespace)
        return self._ledgers[namespace].recounted(self.cluster)

    def _judge(self, key: Key) -> Footprint | None:
        known, stall = self.known.get(key, ()), self._stalls.get(key, ())
        ledger = self._ledger(key.namespace)
        with self.beside_partners(key):
            evaluation = self.reporter.workload(key, known, stall, ledger)
        if evaluation is None:
            return None
        self._note_culprits(key, evaluation.problems)
        return evaluation.report

    def _note_culprits(self, key: Key, problems: list[Problem]) -> None:
        self.culprits |= {(key, finding): culprit for finding, culprit in culprits_of(problems).items() if any(culprit)}

    def _judge_growth(self, key: Key) -> None:
        """Judges an autoscaled workload again as the last to arrive, since it grows only once all the others are in."""
        cluster, report = self.cluster, self._judged[key]
        made = [pod for placed in self.placed.get(key, ()) if not placed.demand.pod.uid for pod in placed.pods]
        if report is None or report.status.autoscaling is None or report.status.verdict != "Ok":
            return
        with cluster.fork():
            pods.evict(cluster, made)
            if made:
                release(cluster, [pod for pod in made for _ in range(pod.copies)])
            again = self._judge(key)
        if again and again.status.verdict == "Ok":
            self._judged[key] = again

    def _take_room(self, key: Key) -> None:
        cluster = self.cluster
        if (view := view_of(cluster, key)) is None or (view := self.started(view)) is None:
            return
        wanted, _ = self.create_pods(largest_stage(view))
        if cluster.nodes:
            outcome, preempted = pods.schedule(cluster, wanted)
            self.placed[key] += outcome.placed
            self._displace(preempted)

    def started(self, view: View) -> View | None:
        """The part of a workload that gets pods now. None while it is suspended, or waits in a queue."""
        top, queue_status = self.cluster.get(view.key), queue_status_of(self.cluster, view)
        if queue_status and queue_status.outlook and not (isinstance(top, Workload) and top.plan.by_children):
            return as_started(self.cluster, view, queue_status)
        if isinstance(top, Workload) and top.plan.by_children:
            groups = [group for group in view.groups if group.missing and view.key in self._displaced]
            return dataclasses.replace(view, groups=groups + view.runs)
        is_admitted = (
            view.key in self._displaced
            or view.pods
            or any(kueue_workload.admitted for kueue_workload in view.kueue_workloads)
        )
        is_held = (isinstance(top, Workload) and top.plan.suspended) or (view.queue and not is_admitted)
        return None if is_held else view
