"""Finds changes after which a workload runs. The subjects propose steps, and each is tried in the simulation."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from footprint.api.reasons import Reason
from footprint.api.workload import FootprintStatus
from footprint.autoscaling.nodes.new_nodes import NodeMaker, template_of
from footprint.core.fixing import Step, Trouble
from footprint.core.manifest.field import Field, InputError
from footprint.core.model import Key, Pod, Unreadable, Workload
from footprint.core.state.cluster import Cluster
from footprint.planning.patches import patched
from footprint.planning.prediction import Known, forget_explained_failures, predict
from footprint.quota.records import QUOTA, Quota
from footprint.simulate.apply import Proposal, apply, delete
from footprint.simulate.changes import Change, DeletePods, Release, Update, updates_in
from footprint.simulate.live_objects import LiveObjects, superseding
from footprint.simulate.settle import MOST_PLAYS
from footprint.workloads.grouping import view_of

_MAX_STEPS = 6  # of one fix
_MAX_TRIALS = 150
_MIN_TRIALS = 10
_WORK = 300_000  # trials times pods and workloads, since each trial looks at the whole cluster
_CURABLE = {Reason.RolloutBlocked.name, Reason.EvictionBlocked.name}  # warnings of a workload that runs
_PREEMPTING = {Reason.PreemptsOthers.name, Reason.PreemptsWorkloads.name}
_EDITABLE_GROUPS = ("apps", "batch")  # of other workloads, we do not know which fields an update may change

Steps = tuple[Step, ...]


class Patch(Struct, frozen=True, rename="camel"):
    api_version: str
    kind: str
    namespace: str
    name: str
    patch: list[dict[str, Any]]


class Fix(NamedTuple):
    steps: Steps
    patches: dict[Key, Patch]
    notes: tuple[str, ...]
    recreates: bool  # the workload has to be deleted, and made again with its patch

    @property
    def message(self) -> str:
        return ", and ".join(step.message for step in sorted(self.steps, key=lambda step: bool(step.deletes)))


class _Trial(NamedTuple):
    fix: Fix | None  # if it works
    placed: int = 0
    next_steps: Sequence[Step] = ()


def needs_fix(status: FootprintStatus) -> bool:
    return status.verdict != "Unknown" and (
        status.verdict != "Ok" or any(finding.reason in _CURABLE for finding in status.findings)
    )


def find_fixes(
    cluster: Cluster,
    changes: Sequence[Change],
    known: Known,
    workload: Key,
    status: FootprintStatus,
    document: Callable[[Key], Field],
    most: int,
) -> list[Fix]:
    """Returns the `most` fixes that are least drastic. `status` is the workload's once `changes` have settled."""
    if not needs_fix(status):
        return []
    with cluster.fork():
        forget_explained_failures(cluster)
        return _Search(cluster, changes, known, workload, status, cache(document)).run(most)


class _Search:
    def __init__(
        self,
        cluster: Cluster,
        changes: Sequence[Change],
        known: Known,
        workload: Key,
        status: FootprintStatus,
        document: Callable[[Key], Field],
    ) -> None:
        self._cluster, self._changes, self._known = cluster, changes, known
        self._key, self._status, self._document = workload, status, document
        self._trials: dict[tuple[str, ...], _Trial] = {}
        self._budget = min(max(_WORK // (len(cluster.ownership.members) + 1), _MIN_TRIALS), _MAX_TRIALS)

    def run(self, most: int) -> list[Fix]:
        kept: list[Fix] = []
        # Single steps go first, so that a long search cannot use up their trials.
        for attempt in (lambda steps: self._try(steps).fix, self._complete):
            for step in self._try(()).next_steps:
                if (len(kept) < most or step.cost < _cost(kept[-1])) and (fix := attempt((step,))):
                    kept = _distinct([*kept, fix])[:most]
        return kept

    def _complete(self, steps: Steps) -> Fix | None:
        """Adds steps until the workload runs, and then drops those that it runs without."""
        while not (trial := self._try(steps)).fix:
            longer = [(*steps, step) for step in trial.next_steps]
            if not longer or len(steps) == _MAX_STEPS:
                return None
            working = next((each for each in longer if self._try(each).fix), None)
            steps = working or max(longer, key=lambda each: self._try(each).placed)
        for step in reversed(steps):
            if len(steps) > 1 and self._try(fewer := tuple(each for each in steps if each is not step), must=True).fix:
                steps = fewer
        return self._try(steps).fix

    def _try(self, steps: Steps, *, must: bool = False) -> _Trial:
        steps = _without_superseded(steps)
        name = tuple(sorted(step.message for step in steps))
        if name not in self._trials:
            if len(self._trials) >= self._budget and not must:
                return _Trial(None)
            self._trials[name] = _Trial(None)
            with suppress(InputError), self._cluster.fork():
                self._trials[name] = self._simulate(steps)
        return self._trials[name]

    def _simulate(self, steps: Steps) -> _Trial:
        cluster, key = self._cluster, self._key
        edits = [edit for step in steps for edit in step.edits]
        documents, patches, changes, recreates = dict[Key, Field](), dict[Key, Patch](), list(self._changes), False
        for target in sorted(dict.fromkeys(edit.key for edit in edits), key=lambda target: target == key):
            old = self._document(target).required()
            new, patch = patched(old.value, (edit for edit in edits if edit.key == target))
            documents[target] = Field(new)
            patches[target] = Patch(new["apiVersion"], target.kind, target.namespace, target.name, patch)
            proposal = _proposal(cluster, target, old, new)
            if proposal.recreated:
                recreates = True
                delete(cluster, target)
            changes = _joined(changes, _store(cluster, proposal))
        for model in (model for step in steps for model in step.new_nodes):
            NodeMaker(cluster).add(template_of(cluster.nodes[model]))
        changes += (DeletePods(step.deletes) for step in steps if step.deletes)
        # A fix has to work in every play, so one is enough to rule most steps out.
        for most_plays in (1, MOST_PLAYS) if steps else (MOST_PLAYS,):
            with predict(cluster, changes, self._known, most_plays=most_plays) as prediction:
                if (report := prediction.footprints([key]).get(key)) is None:
                    return _Trial(None)
                status = report.status
                if not (steps and self._works(status)):
                    with prediction.settlement.before_pods_of(key):
                        return self._failed(steps, status, documents)
                if prediction.settlement.had_no_race:
                    break
        return _Trial(Fix(steps, patches, tuple(self._notes(steps, status, recreates)), recreates))

    def _failed(self, steps: Steps, status: FootprintStatus, edited: dict[Key, Field]) -> _Trial:
        """A trial that did not work, with the steps that the subjects propose next."""
        cluster = self._cluster
        if (view := view_of(cluster, self._key)) is None:
            return _Trial(None)
        trouble = Trouble(cluster, view, status, lambda each: edited.get(each) or self._document(each))
        proposed = (step for subject in cluster.subjects if subject.fixes for step in subject.fixes(trouble))
        taken = {step.message for step in steps}
        fresh = {step.message: step for step in proposed if step.message not in taken}
        placed = sum(pod_set.placeable or 0 for pod_set in status.pod_sets)
        return _Trial(None, placed, sorted(fresh.values(), key=lambda step: step.cost))

    def _works(self, status: FootprintStatus) -> bool:
        if self._status.verdict == "Ok" and needs_fix(status):
            return False
        errors = {finding.reason for finding in status.findings if finding.severity == "error"}
        return status.verdict == "Ok" and errors <= {finding.reason for finding in self._status.findings}

    def _notes(self, steps: Steps, status: FootprintStatus, recreates: bool) -> Iterator[str]:
        edited = (edit.key for step in steps for edit in step.edits)
        if any(step.new_nodes for step in steps) or any(not key.namespace or key[:2] == QUOTA.id for key in edited):
            yield "this is an administrator's change to make"
        if recreates:
            yield f"the {self._key.kind} may not be changed in place, so delete it and create it again with this change"
        before = {finding.reason for finding in self._status.findings} - _PREEMPTING
        before.add(Reason.NamespaceMissing.name)  # a patched object is tried as a manifest, though it is stored
        yield from (
            f"afterwards, {finding.message}"
            for finding in status.findings
            if finding.severity != "info" and finding.reason not in before
        )


def _cost(fix: Fix) -> int:
    return sum(step.cost for step in fix.steps)


def _distinct(fixes: list[Fix]) -> list[Fix]:
    """Sorts fixes by cost, and leaves out each that changes all that a cheaper one does."""
    kept: list[Fix] = []
    for fix in sorted(fixes, key=_cost):
        if not any(_topics(other.steps) <= _topics(fix.steps) for other in kept):
            kept.append(fix)
    return kept


def _topics(steps: Steps) -> set[object]:
    return {step.topic for step in steps}


def _without_superseded(steps: Steps) -> Steps:
    """Of the steps that set one field, keeps the last."""
    return tuple({step.topic: step for step in steps}.values())


def _proposal(cluster: Cluster, key: Key, old: Field, new: dict[str, Any]) -> Proposal:
    """What storing an edited object does. `old` is the stored object, or a manifest that has been applied already."""
    live = cluster.get(key)
    if not isinstance(live, Workload | Pod):
        return Proposal(superseding(live, cluster.catalog.read(new, key)))
    kept = {name: value for name, value in new["metadata"].items() if name != "uid"}
    manifest = {name: value for name, value in new.items() if name != "status"} | {"metadata": kept}
    is_stored = bool(old["metadata"]["uid"])
    if isinstance(live, Workload) and is_stored and (key.group in _EDITABLE_GROUPS or new["spec"] == old["spec"].value):
        proposal = LiveObjects(cluster, ()).patched(live, old, Field(manifest))
        if not (isinstance(proposal.record, Workload) and proposal.record.immutable_field):
            return proposal._replace(recreated=False)
    if isinstance(live, Workload) and live.updates_stored and not is_stored and key.group == "apps":
        if live.plan.pods_per_replica:  # a manifest with no replicas keeps those that are stored
            manifest["spec"] = {"replicas": live.plan.replicas} | manifest["spec"]
        if old["spec"]["volumeClaimTemplates"].value == new["spec"].get("volumeClaimTemplates"):
            record = cluster.catalog.read(manifest, key)
            if isinstance(record, Workload):
                return Proposal(replace(record, updates_stored=True, immutable_field=live.immutable_field))
    exists = is_stored or isinstance(live, Pod) or bool(live.uid or live.updates_stored)
    return Proposal(cluster.catalog.read(manifest, key), recreated=exists)


def _store(cluster: Cluster, proposal: Proposal) -> list[Change]:
    record, live = proposal.record, cluster.get(proposal.record.key)
    if isinstance(record, Unreadable):
        raise InputError(record.message)
    if isinstance(record, Quota) and isinstance(live, Quota):  # a new bound changes nothing of what is in use
        cluster.put(replace(live, hard=record.hard))
        return []
    return apply(cluster, [proposal])


def _joined(changes: list[Change], more: list[Change]) -> list[Change]:
    """The changes with some more. A manifest that is edited keeps its place in its release."""
    earlier, later = updates_in(changes), updates_in(more)
    if not earlier.keys() & later.keys():
        return [*changes, *more]

    def joined(update: Update) -> Update:
        edited = later.get(update.workload)
        return update._replace(outdated=update.outdated | edited.outdated) if edited else update

    return [Release(tuple(map(joined, each.updates))) if isinstance(each, Release) else each for each in changes]
