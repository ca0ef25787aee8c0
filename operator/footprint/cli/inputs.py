"""Everything that a command has read, from files, a cluster or both."""

import time
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from footprint.api.common import Finding
from footprint.api.reasons import Culprit, Problem
from footprint.api.workload import Footprint
from footprint.cli import selectors, snapshots, terminal
from footprint.cli.errors import UNUSABLE, Failure
from footprint.cli.files.reading import read_all
from footprint.cli.manifests import Manifest, read_manifests
from footprint.cli.options import Request
from footprint.core.manifest.field import Field, InputError
from footprint.core.model import Key, Object, Unreadable, Workload
from footprint.core.model.kind import NODE
from footprint.core.model.other import OtherObject
from footprint.health.index import Health
from footprint.planning.prediction import Prediction, as_it_is, each_alone, forget_explained_failures, predict
from footprint.report.reporter import Reporter
from footprint.settings import OLDEST_KNOWN, Settings, parse_version
from footprint.settings_flags import load_settings
from footprint.simulate.apply import Proposal, apply
from footprint.simulate.changes import Change
from footprint.simulate.live_objects import LiveObjects, superseding
from footprint.subjects import new_cluster
from footprint.workloads.versions import newer_than_rules

if TYPE_CHECKING:
    from footprint.cli.live.api import Api
    from footprint.cli.live.dry_run import DryRuns

EVERYWHERE = ("",)


class Inputs:
    """A command's flags, the manifests that it has read, and the snapshot of the cluster that it judges.

    Manifests are stored in the snapshot at once. What the controllers then do is in `changes`, for `predict`.
    """

    def __init__(self, request: Request) -> None:
        self.request = request
        self.cluster = new_cluster(_settings(request))
        self.cluster.index(Health).clock = time.time()
        self.reporter = Reporter(self.cluster)
        self.changes: list[Change] = []
        self.known: defaultdict[Key, list[Problem]] = defaultdict(list)  # problems that the snapshot cannot show
        self.culprits: dict[tuple[Key, Finding], Culprit] = {}  # of the findings in the reports made so far
        self.manifests: dict[Key, Manifest] = {}  # those of -f
        self.present: dict[Key, Manifest] = {}  # those of --against
        self.others: dict[Key, Manifest] = {}  # the objects in the files that only quotas count
        self.group_values: dict[Key, str] = {}  # of the label that --group-by names
        self.labels: dict[Key, dict[str, str]] = {}  # of each object, those that -l names
        self.access: snapshots.Accesses = {}
        self._faults: list[str] = []
        self._live_objects = LiveObjects(self.cluster, ())

    @classmethod
    def load(cls, request: Request) -> "Inputs":
        """Reads the cluster, and applies the manifests of -f to it.

        The cluster is the live one, or the files of --against, or else the stored objects among those of -f.
        """
        if request.against and (request.cluster or request.dry_run):
            raise Failure("--against stands in for the cluster, so it cannot go with --cluster or --dry-run")
        inputs = cls(request.everywhere_by_default() if request.against and not request.files else request)
        request = inputs.request
        inputs.manifests = inputs.read_files(request.files)
        written = inputs.manifests | inputs.others
        if request.is_live or request.against:
            in_files = sorted({key.namespace for key in written} - {""})
            inputs.read_present(EVERYWHERE if request.all_namespaces else in_files or [inputs.namespace], written)
            inputs.changes += inputs.apply(written)
        else:
            inputs._take_as_present(written)
        return inputs

    def read_present(self, namespaces: Sequence[str], proposed: Container[Key] = ()) -> None:
        """Reads the cluster, or the files that stand in for it. `proposed` are the objects that will be applied."""
        self._live_objects = LiveObjects(self.cluster, proposed)
        if self.request.is_live:
            self.read_cluster(namespaces)
        else:
            proposed_others, self.others = self.others, {}
            self.present = self.read_files(self.request.against)
            self._take_as_present(self.present | self.others)
            self.others = proposed_others

    def apply(self, manifests: Mapping[Key, Manifest]) -> list[Change]:
        """Stores manifests in the snapshot, and returns what follows from them."""
        if not manifests:
            return []
        forget_explained_failures(self.cluster)
        others = [each.record for each in manifests.values() if _is_only_counted(each.record)]
        proposals = [self._proposal(each) for each in manifests.values() if not _is_only_counted(each.record)]
        if self.request.is_live:
            from footprint.cli.live.existing import as_applied

            self.put(list(as_applied(self.api, self.cluster, manifests, others)))
        else:
            self.put(superseding(self.cluster.get(record.key), record) for record in others)
        if not self.request.is_live or self.request.dry_run is False:
            return apply(self.cluster, proposals)
        with self._dry_runs(manifests) as runs:
            for proposal in proposals:  # now, while our rules are the ones that the API server goes by
                if isinstance(workload := proposal.record, Workload) and not workload.plan.finished:
                    document, stored = self.document(workload.key), self._live_objects.stored(workload.key)
                    runs.try_workload(workload, document, stored, restarts=proposal.restarts)
                    runs.try_pods(workload, document)
            return apply(self.cluster, proposals)

    @contextmanager
    def predicting(self, changes: Sequence[Change] = ()) -> Iterator[Prediction]:
        """The cluster once the manifests, and then any further changes, have settled."""
        changes = [*self.changes, *changes]
        with (
            predict(self.cluster, changes, self.known, self.reporter)
            if changes
            else as_it_is(self.cluster, self.known, self.reporter)
        ) as prediction:
            yield prediction
            self.culprits |= prediction.culprits

    def _take_as_present(self, manifests: Mapping[Key, Manifest]) -> None:
        everything = (each for manifest in manifests.values() for each in (manifest.stored, manifest) if each)
        unstored = self._live_objects.store((each.record, each.field) for each in everything)
        self.changes += self.apply({record.key: manifests[record.key] for record, _ in unstored})

    def _proposal(self, manifest: Manifest) -> Proposal:
        try:
            return self._live_objects.proposal(manifest.record, manifest.field)
        except InputError as error:
            raise Failure(f"{manifest.place()}: {error}") from None

    @cached_property
    def api(self) -> "Api":
        from footprint.cli.live.api import Api

        return Api(self.request.connection, click.get_current_context())

    @property
    def namespace(self) -> str:
        return self.request.namespace or (self.api.namespace if self.request.is_live else "default")

    def read_files(self, names: tuple[str, ...]) -> dict[Key, Manifest]:
        if not names:
            return {}
        manifests = read_manifests(
            read_all(names, recursive=self.request.recursive, exclude=self.request.exclude),
            self.cluster.catalog,
            self.namespace,
        )
        for key in [key for key in manifests if key[:2] == snapshots.HEADER]:
            self._restore(manifests.pop(key))
        for key, manifest in manifests.items():
            self._note_labels(key, manifest.field)
            if isinstance(manifest.record, Unreadable):
                self._faults.append(f"{manifest.place()}: {key.kind} {key.name}: {manifest.record.message}")
            elif _is_only_counted(manifest.record):
                self.others[key] = manifest
        return {key: manifest for key, manifest in manifests.items() if key not in self.others}

    def _restore(self, header: Manifest) -> None:
        """Takes from a snapshot's header the cluster's version, and which kinds were read."""
        try:
            if not self.request.is_live:
                self.access = snapshots.restore(self.cluster, header.field, self.request.kube_version)
        except InputError as error:
            raise Failure(f"{header.document.place(error.path)}: {error}") from None

    def read_cluster(
        self, namespaces: Sequence[str], keep: Callable[[Key, Any], object] = lambda _key, _item: None
    ) -> None:
        """Reads the live cluster, and gives each object in full to `keep`."""
        from footprint.cli.live.listing import Listing, server_version

        terminal.progress("Connecting")
        if self.request.kube_version is None:
            version = parse_version(server_version(self.api))
            if version < OLDEST_KNOWN:
                terminal.note(f"the cluster is older than 1.{OLDEST_KNOWN[1]}, whose rules stand in for its own")
            self.cluster.set_version(max(version, OLDEST_KNOWN))
        catalog, listing = self.cluster.catalog, Listing(self.api, self.cluster)
        for resource, item in listing.read(namespaces):
            key = catalog.key_of(Field(item), resource)
            self.cluster.put(record := catalog.read(item, key))
            self._note_labels(key, Field(item))
            self._live_objects.offer(record, Field(item))
            keep(key, item)
        self.access = listing.access

    def put(self, records: Iterable[Object]) -> None:
        for record in records:
            self.cluster.put(record)

    def document(self, key: Key) -> Field:
        """Returns an object in full, from the files or the API server. Its record holds only some fields."""
        if manifest := self.manifests.get(key) or self.present.get(key):
            return Field(manifest.field.value)
        from footprint.cli.live.listing import fetch

        record = self.cluster.get(key)
        assert record is not None
        return Field(fetch(self.api, self.cluster.catalog.resources[key[:2]], record.api_version, key))

    def is_selected(self, key: Key) -> bool:
        selector = self.request.selector
        return not selector or (key in self.labels and selectors.selects(selector, self.labels[key]))

    def footprints(self, keys: Sequence[Key], *, with_harmed: bool = False) -> dict[Key, Footprint]:
        """Returns the reports of these workloads, and if asked, of those that the manifests take pods from.

        Finished workloads have none.
        """
        if self.request.dry_run and not self.request.files:
            with self._dry_runs({}) as runs:
                for workload in map(self.cluster.get, keys):
                    if isinstance(workload, Workload) and not workload.plan.finished:
                        runs.try_pods(workload, self.document(workload.key))
        if self.request.alone:
            reports = each_alone(self.cluster, self.changes, keys, self.known, self.reporter, self.culprits)
        else:
            with self.predicting() as prediction:
                reports = prediction.footprints(dict.fromkeys((*keys, *(prediction.harmed if with_harmed else ()))))
        if self.request.is_live and (self.cluster.unlisted(NODE) or not self.cluster.all_pods_known):
            from footprint.cli.live.limited import with_operators_reports, with_what_is_known

            if not (self.request.files or self.request.dry_run):
                reports = with_operators_reports(self.api, reports)
            return {key: with_what_is_known(report) for key, report in reports.items()}
        return reports

    def show_faults(self) -> None:
        for problem in newer_than_rules(self.cluster.settings.version):
            terminal.note(problem.message)
        for fault in self._faults:
            terminal.error(fault)

    def finish(self, status: int = 0) -> None:
        """Ends the command with an exit status.

        An object in the files that could not be read costs none of the other answers, but fails the command.
        """
        self.show_faults()
        click.get_current_context().exit(UNUSABLE if self._faults else status)

    @contextmanager
    def _dry_runs(self, manifests: Mapping[Key, Manifest]) -> Iterator["DryRuns"]:
        from footprint.cli.live.dry_run import DryRuns

        files = {key: manifest.record for key, manifest in manifests.items()}
        runs = DryRuns(self.api, self.cluster, files, required=bool(self.request.dry_run))
        terminal.progress("Asking for dry runs")
        yield runs
        terminal.progress()
        for key, problems in runs.conclude().items():
            self.known[key] += problems

    def _note_labels(self, key: Key, obj: Field) -> None:
        with suppress(InputError):
            if selector := self.request.selector:
                labels = obj["metadata"]["labels"].labels()
                self.labels[key] = {term.key: labels[term.key] for term in selector if term.key in labels}
            if self.request.group_by and (value := obj["metadata"]["labels"][self.request.group_by]):
                self.group_values[key] = value.text()


def _is_only_counted(record: Object) -> bool:
    return isinstance(record, OtherObject) and not record.makes_pods


def _settings(request: Request) -> Settings:
    return load_settings(
        terminal.note,
        kube_version=request.kube_version,
        kueue_version=request.kueue_version,
        kueue_defaulting=request.kueue_defaulting,
        kueue_config=request.kueue_config,
        config=request.config,
    )
