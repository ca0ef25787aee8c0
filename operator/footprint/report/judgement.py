"""Runs every check on one workload, in the order in which a pod meets them: admission, quota, and then the nodes."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from footprint.admission import manifests, prerequisites, template
from footprint.api.reasons import Problem, Reason
from footprint.autoscaling.replicas import findings as replica_findings
from footprint.core.effort import TooMuchWork
from footprint.core.resources import NOTHING
from footprint.core.state.cluster import Cluster
from footprint.devices.findings import queue_doubts
from footprint.health import controllers, recorded
from footprint.kueue import findings as kueue_findings
from footprint.kueue import queued_fit
from footprint.kueue.status import QueueStatus, as_admitted, queue_status_of
from footprint.quota import findings as quota_findings
from footprint.quota import object_findings, objects
from footprint.quota.device_quota import pods_without_claims
from footprint.quota.index import quotas_in
from footprint.quota.records import QUOTA
from footprint.report.foreseen import revise
from footprint.simulate import rollout_findings
from footprint.simulate.findings import Foreseen
from footprint.simulate.play import Scope
from footprint.storage import single_node_volumes
from footprint.workloads import fit, gang, staged_fit
from footprint.workloads.gaps import TOO_MUCH_WORK, doubts_about, gaps_in
from footprint.workloads.naming import about
from footprint.workloads.stages import stages_of
from footprint.workloads.view import Group, View


class Gates(NamedTuple):
    """The problems at each step that a pod has to pass. Each step is one condition of the report."""

    admission: list[Problem]
    quota: list[Problem]
    placement: list[Problem]

    @property
    def problems(self) -> list[Problem]:
        return [*self.admission, *self.quota, *self.placement]


@dataclass
class Judgement:
    gates: Gates
    given: list[Problem]  # those that no check found: gaps in what is known, and what a forecast adds
    others: list[Problem]  # those that stop no pod now
    queue_status: QueueStatus | None  # with Kueue
    admitted: View  # with what Kueue's flavors add to the pods
    scaling: replica_findings.Range | None
    # For each group:
    lacks_prerequisite: list[bool]
    quota_allows: list[int | None]
    placeable: list[int | None]


class _QuotaAllowance(NamedTuple):
    allows: list[int | None]
    problems: list[Problem]


def judge(
    cluster: Cluster,
    view: View,
    known: Sequence[Problem] = (),
    foreseen: Foreseen | None = None,
    scope: Scope = Scope.CLUSTER,
) -> Judgement:
    """Runs every check on one workload.

    `known` are problems that the cluster cannot show. `foreseen` is what a simulation says of the workload. With a
    `scope` without nodes, only admission and quota are checked.
    """
    unmet = [
        [about(view, group, found) for found in prerequisites.check(cluster, view, group)] for group in view.groups
    ]
    given = [*gaps_in(view), *known]
    admission = [*given, *_admission_problems(cluster, view), *(found for problems in unmet for found in problems)]
    # Each step replaces what it finds out, so that what is left when the work runs out says that it is not known.
    unchecked, uncounted = Gates(admission, [TOO_MUCH_WORK], [TOO_MUCH_WORK]), [None] * len(view.groups)
    result = Judgement(unchecked, given, [], None, view, None, list(map(bool, unmet)), [*uncounted], [*uncounted])
    try:
        _check_quotas(cluster, view, result)
        if scope is Scope.WITHOUT_NODES:
            result.gates.placement.clear()
        else:
            _check_nodes(cluster, view, result)
            if foreseen:
                revise(result, view, foreseen)
            _check_others(cluster, view, result)
    except TooMuchWork:
        result.others.append(TOO_MUCH_WORK)
    if any(group.doubted for group in view.groups):  # the pod that was checked may not be the real one
        result.gates = Gates(*(list(map(unsure, problems)) for problems in result.gates))
    return result


def _check_quotas(cluster: Cluster, view: View, result: Judgement) -> None:
    """Fills in what the ResourceQuotas and Kueue say."""
    gates = result.gates
    queue_status = result.queue_status = queue_status_of(cluster, view)
    gates.admission.extend(kueue_findings.refusals(cluster, view) if queue_status else ())
    result.admitted = as_admitted(cluster, view, queue_status)
    within_quota = _check_quota(cluster, _with_runs(view))
    if queue_status:
        within_quota = _check_queue(cluster, _with_runs(view), queue_status, within_quota)
    result.quota_allows, gates.quota[:] = within_quota.allows, gang.within_quota(view, *within_quota)
    for refusal in recorded.create_failures(cluster, view, [*gates.admission, *gates.quota]):
        (gates.admission if refusal.verdict == "Rejected" else gates.quota).append(refusal)
    gates.quota[:] = _allowing_for_stages(view, gates.quota)


def _check_nodes(cluster: Cluster, view: View, result: Judgement) -> None:
    result.placeable, problems = _check_placement(cluster, result.admitted, result.queue_status)
    result.gates.placement[:] = _allowing_for_stages(view, problems)


def _allowing_for_stages(view: View, problems: list[Problem]) -> list[Problem]:
    is_overstated = len(view.groups) > 1 and stages_of(view)[0].is_overstated
    return list(map(_if_all_at_once, problems)) if is_overstated else problems


def _if_all_at_once(problem: Problem) -> Problem:
    """Makes a shortage Unknown where it was found with pod sets together that never run together."""
    if problem.reason not in (Reason.NoRoom, Reason.QuotaExceeded):
        return problem
    return TOO_MUCH_WORK._replace(message=f"it has too many stages to judge; with all at once, {problem.message}")


def _check_others(cluster: Cluster, view: View, result: Judgement) -> None:
    """Adds the problems that stop no pod now. The costliest check, of an autoscaler's maximum, comes last."""
    gates, others = result.gates, result.others
    others += (found for subject in cluster.subjects for check in subject.checks for found in check(cluster, view))
    others += rollout_findings.stuck_in_order(cluster, view)
    if result.queue_status:
        others += queued_fit.idle_quota(result.queue_status, gates.problems)
    else:
        others += controllers.suspended(view)
    if not any(problem.verdict in ("NoNodeFits", "Rejected") for problem in (*gates.admission, *gates.placement)):
        others += single_node_volumes.check(cluster, result.admitted)
    result.scaling = replica_findings.check(cluster, result.admitted, gates.problems)
    others += result.scaling.problems if result.scaling else ()


def unsure(problem: Problem) -> Problem:
    """The same problem, with Unknown in place of any verdict that it forces."""
    return problem if problem.verdict == "Ok" else problem._replace(verdict="Unknown")


def _with_runs(view: View) -> View:
    return dataclasses.replace(view, groups=view.groups + view.runs) if view.runs else view


def _admission_problems(cluster: Cluster, view: View) -> Iterator[Problem]:
    yield from manifests.refusals(cluster, view)
    for group in view.groups:
        yield from (about(view, group, found) for found in _template_problems(group))
        yield from prerequisites.unchecked(cluster, group)
    for run in view.runs:  # of a child's pods, only what stops them is said
        refusals = [found for found in _template_problems(run) if found.verdict != "Ok"]
        yield from (about(_with_runs(view), run, found) for found in (*refusals, *prerequisites.refusals(cluster, run)))


def _template_problems(group: Group) -> list[Problem]:
    problems = template.problems(group.shape)
    return [found for found in problems if not (group.doubted and found.reason is Reason.RuntimeClassMismatch)]


def _check_quota(cluster: Cluster, view: View) -> _QuotaAllowance:
    namespace = view.key.namespace
    wants_more = any(group.missing or pods_without_claims(cluster, group) for group in view.groups)
    if view.subject.uid and not (
        wants_more or view.rollout or (view.replacement and objects.makes_replica_sets(view.key))
    ):
        # What is in use has no bearing, and need not be followed.
        allowed = quota_findings.allowance(cluster, view, dict.fromkeys(quotas_in(cluster, namespace), NOTHING))
        later = object_findings.later_refusals(cluster, view, allowed.usage)
        return _QuotaAllowance(list(allowed.allows), [*allowed.problems, *later])
    ledger = quota_findings.ledger_of(cluster, namespace)
    allowed = quota_findings.allowance(cluster, view, ledger.before(view.key))
    blocked = quota_findings.blocked_rollout(cluster, view, ledger.after(allowed), sum(allowed.allows[:1]))
    blocked += object_findings.refused_dependencies(view, ledger.objects.refused)
    if not allowed.problems:
        blocked += object_findings.later_refusals(cluster, view, ledger.after(allowed))
    doubts = doubts_about(cluster, QUOTA, namespace) if wants_more else []
    allows = [None if doubts and group.missing else n for group, n in zip(view.groups, allowed.allows, strict=True)]
    return _QuotaAllowance(allows, [*allowed.problems, *doubts, *blocked])


def _check_queue(cluster: Cluster, view: View, queue_status: QueueStatus, within: _QuotaAllowance) -> _QuotaAllowance:
    allows, problems = within
    if (
        queue_status.outlook == "Later" and not view.pods
    ):  # those that it waits for will give back their ResourceQuota too
        alone = quota_findings.allowance(cluster, view, dict.fromkeys(quotas_in(cluster, view.key.namespace), NOTHING))
        problems = [*alone.problems, *(found for found in problems if found.verdict == "Unknown")]
        allows = allows if queue_status.near_the_front else [None] * len(allows)
    doubts = queue_doubts(cluster, view) if queue_status.unjudged else ()
    return _QuotaAllowance(allows, [*problems, *doubts, *kueue_findings.check(cluster, view, queue_status)])


def _check_placement(cluster: Cluster, view: View, queue_status: QueueStatus | None) -> fit.Fit:
    def fit_of(stage: View) -> fit.Fit:
        return queued_fit.check(cluster, stage, queue_status) if queue_status else fit.check(cluster, stage)

    now = staged_fit.check(cluster, _with_runs(view), fit_of)
    placeable, problems = rollout_findings.check(cluster, view, gang.on_nodes(cluster, view, now))
    return fit.Fit(placeable, [*problems, *recorded.scheduling_failures(view, now.problems)])
