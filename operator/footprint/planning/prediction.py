"""The reports of a cluster once some changes have settled. Every command that asks about a change starts here."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

from footprint.api.common import Finding
from footprint.api.reasons import Culprit, Problem, Reason
from footprint.api.workload import Footprint
from footprint.core.effort import PLUGIN_BUDGET
from footprint.core.model import Key, Workload
from footprint.core.state.cluster import Cluster
from footprint.quota.controller import with_usage
from footprint.quota.copies import discount_copied_usage
from footprint.quota.findings import ledger_of
from footprint.quota.index import quotas_in
from footprint.quota.rules import is_counted
from footprint.report.findings import culprits_of
from footprint.report.judgement import judge
from footprint.report.reporter import Reporter
from footprint.scheduling.priority import priority_of, ranks_below
from footprint.simulate import pods as stored_pods
from footprint.simulate.apply import without_outdated
from footprint.simulate.changes import Change, Release, Resume, Update, updates_in
from footprint.simulate.findings import foreseen_of
from footprint.simulate.play import Scope
from footprint.simulate.recorded import failing_workloads, forget_failures
from footprint.simulate.settle import MOST_PLAYS, Settlement, settle
from footprint.workloads.grouping import view_of
from footprint.workloads.view import View

_RECORDED = (Reason.FailedScheduling, Reason.FailedCreate, Reason.QuotaNotReserved)

Known = Mapping[Key, Sequence[Problem]]  # problems that the cluster cannot show, such as those of a dry run


class Prediction:
    """Each workload is judged by the code that judges the real cluster, as the last to arrive, and then by its fate."""

    def __init__(self, settlement: Settlement, reporter: Reporter, known: Known, resumed: Sequence[Key] = ()) -> None:
        self.settlement, self.fates, self.reporter = settlement, settlement.fates, reporter
        self.culprits: dict[tuple[Key, Finding], Culprit] = {}  # of the findings in its reports
        self.resumed = resumed  # the workloads that lacked pods, or nodes for them, before any change
        self._cluster, self._known = reporter.cluster, known

    @property
    def harmed(self) -> list[Key]:
        """The workloads that lose pods which run now, for good or until those find another node."""
        return [
            workload
            for workload, fate in self.fates.items()
            if fate.most_lost or any(note.reason is Reason.Preempted for note in fate.notes)
        ]

    def footprints(self, workloads: Iterable[Key]) -> dict[Key, Footprint]:
        """The reports of these workloads. One that has finished, or is gone, has none."""
        reports = {}
        for workload in workloads:
            foreseen = foreseen_of(self.settlement, workload)
            with self.settlement.before_pods_of(workload) if foreseen else nullcontext():
                evaluation = self.reporter.workload(workload, self._known.get(workload, ()), foreseen)
            if evaluation:
                reports[workload] = evaluation.report
                culprits = culprits_of(evaluation.problems).items()
                self.culprits |= {(workload, finding): culprit for finding, culprit in culprits if any(culprit)}
        return reports

    def after_restart(self, workload: Key, scope: Scope) -> Footprint | None:
        """The report, were all the workload's pods deleted and made anew. None if it has none, or has just got some."""
        cluster, view = self._cluster, view_of(self._cluster, workload)
        if view is None or not view.pods or self.settlement.simulated_pods(workload):
            return None
        usage = ledger_of(cluster, workload.namespace).before(workload)
        with cluster.fork():
            for quota in (quota for quota in usage if not is_counted(quota)):
                cluster.put(with_usage(quota, usage[quota]))  # or the whole namespace would be added up again
            stored_pods.restart(cluster, view)
            evaluation = Reporter(cluster).workload(workload, scope=scope)
        return evaluation.report if evaluation else None


@contextmanager
def predict(
    cluster: Cluster,
    changes: Sequence[Change],
    known: Known | None = None,
    reporter: Reporter | None = None,
    most_plays: int = MOST_PLAYS,
) -> Iterator[Prediction]:
    """Settles what is unfinished in the cluster, and then the changes. Within the block, it is as they leave it."""
    with cluster.fork():
        forget_explained_failures(cluster)
        known = dict(known or {})
        for workload, doubt in discount_copied_usage(cluster, updates_in(changes)).items():
            known[workload] = [*known.get(workload, ()), doubt]
        first = resume(cluster, updates_in(changes))
        with settle(cluster, _worth_playing(cluster, [first, *changes]), most_plays=most_plays) as settlement:
            yield Prediction(settlement, reporter or Reporter(cluster), known, first.workloads)


@contextmanager
def as_it_is(cluster: Cluster, known: Known | None = None, reporter: Reporter | None = None) -> Iterator[Prediction]:
    """The prediction of no change, in which each workload is judged against what is bound now, as the operator does."""
    with settle(cluster, ()) as settlement:
        yield Prediction(settlement, reporter or Reporter(cluster), known or {})


@contextmanager
def beside_partners(cluster: Cluster, changes: Sequence[Change], workload: Key) -> Iterator[None]:
    """The room that there is now for a workload's new pods. One with a pod affinity needs the other manifests' too."""
    view = view_of(cluster, workload)
    if changes and view and any(group.shape.spec.placement.pod_affinity for group in view.groups):
        with predict(cluster, changes) as prediction, prediction.settlement.before_pods_of(workload):
            yield
    else:
        own = updates_in(changes).get(workload)
        with without_outdated(cluster, [Release((own,))] if own else ()):
            yield


def each_alone(
    cluster: Cluster,
    changes: Sequence[Change],
    workloads: Iterable[Key],
    known: Known,
    reporter: Reporter,
    culprits: dict[tuple[Key, Finding], Culprit],
) -> dict[Key, Footprint]:
    """The reports of manifests that are alternatives: each as if no other workload were released with it."""
    updates, reports = updates_in(changes), dict[Key, Footprint]()
    others = [change for change in changes if not isinstance(change, Release)]
    records = (cluster.get(key) for key in updates)
    new = {each.key: each for each in records if isinstance(each, Workload) and not (each.uid or each.updates_stored)}
    with cluster.fork():
        for key in new:
            cluster.remove(key)
        for key in workloads:
            with cluster.fork():
                if key in new:
                    cluster.put(new[key])
                own = [*others, Release((updates[key],))] if key in updates else []
                with predict(cluster, own, known, reporter) if own else as_it_is(cluster, known, reporter) as alone:
                    reports |= alone.footprints([key])
                    culprits |= alone.culprits
    return reports


def forget_explained_failures(cluster: Cluster) -> None:
    """Forgets the recorded failures that our rules explain, since a change may lift them. Call it before any change."""
    views = [view for workload in failing_workloads(cluster) if (view := view_of(cluster, workload))]
    with cluster.effort.apart(PLUGIN_BUDGET * len(views)):
        found = [judge(cluster, view).gates.problems for view in views]
    for view, problems in zip(views, found, strict=True):
        if not any(problem.reason in _RECORDED for problem in problems):
            forget_failures(cluster, view)


def resume(cluster: Cluster, released: Container[Key] = ()) -> Resume:
    """The change by which all that is unfinished goes on, apart from the workloads that are yet to be `released`.

    Terminating pods go only where something waits for them: their own workload, or a pod that has preempted them.
    """
    workloads, leaving = (
        [],
        [each for pod in cluster.loads.nominated() for each in cluster.loads.on(pod.nominated).pods.values()],
    )
    for top in sorted(top for state in cluster.namespaces.values() for top in state.tops):
        if (view := view_of(cluster, top)) and (top in released or is_unfinished(view)):
            workloads += [] if top in released else [top]
            leaving += view.pods
    terminating = {pod.key: pod for pod in leaving if pod.terminating and pod.node and not pod.holding_finalizers}
    return Resume(tuple(workloads), tuple(terminating.values()))


def is_unfinished(view: View) -> bool:
    update = view.rollout or view.replacement
    groups = (*view.groups, *view.runs)
    return bool(update and update.under_way) or any(
        group.missing or len(group.pods) > group.count or not all(pod.node for pod in group.pods) for group in groups
    )


def _worth_playing(cluster: Cluster, changes: Sequence[Change]) -> list[Change]:
    """Leaves out of a release what has nothing to do, or nobody to compete with. Judging that alone is exact."""
    if not all(isinstance(change, Resume | Release) for change in changes):
        return list(changes)

    def competes(workload: Key) -> bool:
        return bool(cluster.nodes or quotas_in(cluster, workload.namespace))

    def acts(update: Update) -> bool:
        view = view_of(cluster, update.workload)
        return bool(update.outdated or (view and is_unfinished(view) and (view.pods or competes(view.key))))

    kept: list[Change] = []
    for change in changes:
        if isinstance(change, Release):
            kept.append(Release(tuple(filter(acts, change.updates))))
        elif isinstance(change, Resume):
            kept.append(change._replace(workloads=tuple(filter(competes, change.workloads))))
    acting = {*updates_in(kept), *(key for each in kept if isinstance(each, Resume) for key in each.workloads)}
    is_waiting = any(isinstance(each, Resume) and each.terminating for each in kept)
    return [] if len(acting) == 1 and not is_waiting and _is_newcomer(cluster, *acting) else kept


def _is_newcomer(cluster: Cluster, workload: Key) -> bool:
    """Whether a workload has no pods yet, and could preempt none."""
    view = view_of(cluster, workload)
    priorities = (priority_of(cluster, group.shape.spec).value or 0 for group in view.groups) if view else ()
    return view is not None and not view.pods and not ranks_below(cluster, max(priorities, default=0))
