"""Everything that a command has read, from files, a cluster or both."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from footprint.api.workload import Footprint
from footprint.cli import selectors, terminal
from footprint.cli.errors import UNUSABLE, Failure
from footprint.cli.files.reading import read_all, read_one
from footprint.cli.manifests import Manifest, read_manifests
from footprint.cli.options import Request
from footprint.core.manifest.field import Field, InputError
from footprint.core.model import Key, Object, Unreadable, Workload
from footprint.core.model.other import OtherObject
from footprint.planning.forecast import Forecast
from footprint.planning.together import judge_together
from footprint.settings import OLDEST_KNOWN, Settings, parse_version
from footprint.settings.documents import read_settings
from footprint.simulate.apply import Proposal
from footprint.simulate.live_objects import LiveObjects
from footprint.subjects import new_cluster
from footprint.workloads.versions import newer_than_rules

if TYPE_CHECKING:
    from footprint.cli.live.api import Api

EVERYWHERE = ("",)


class Inputs:
    """A command's flags, the manifests that it has read, and the snapshot of the cluster that it judges."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.cluster = new_cluster(_settings(request))
        self.forecast = Forecast(self.cluster)
        self.manifests: dict[Key, Manifest] = {}
        self.others: dict[Key, Manifest] = {}  # the objects in the files that only quotas count
        self.group_values: dict[Key, str] = {}  # of the label that --group-by names
        self.labels: dict[Key, dict[str, str]] = {}  # of each object, those that -l names
        self._faults: list[str] = []

    @classmethod
    def load(cls, request: Request) -> "Inputs":
        """Reads the files, or the cluster, or the cluster with the files applied to it."""
        inputs = cls(request)
        inputs.manifests = inputs.read_files(request.files)
        if not request.is_live:
            inputs.put(manifest.record for manifest in (inputs.manifests | inputs.others).values())
            return inputs
        in_files = sorted({key.namespace for key in inputs.manifests | inputs.others} - {""})
        live_objects = LiveObjects(inputs.cluster, inputs.manifests)
        inputs.read_cluster(EVERYWHERE if request.all_namespaces else in_files or [inputs.namespace], live_objects)
        proposals = proposals_of(inputs.manifests.values(), live_objects)
        inputs.put_others(inputs.others, inputs.manifests)
        # Now, while our rules are the ones that the API server goes by.
        admitted = inputs._dry_run(proposal.record for proposal in proposals)
        inputs.forecast.apply(proposals)
        inputs.put(admitted)
        return inputs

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
            read_all(names, recursive=self.request.recursive), self.cluster.catalog, self.namespace
        )
        for key, manifest in manifests.items():
            self._note_labels(key, manifest.field)
            if isinstance(manifest.record, Unreadable):
                self._faults.append(f"{manifest.place()}: {key.kind} {key.name}: {manifest.record.message}")
            elif isinstance(manifest.record, OtherObject) and not manifest.record.makes_pods:
                self.others[key] = manifest
        return {key: manifest for key, manifest in manifests.items() if key not in self.others}

    def read_cluster(self, namespaces: Sequence[str], live_objects: LiveObjects | None = None) -> None:
        from footprint.cli.live.listing import Listing, server_version

        terminal.progress("Connecting")
        if self.request.kube_version is None:
            version = parse_version(server_version(self.api))
            if version < OLDEST_KNOWN:
                terminal.note(f"the cluster is older than 1.{OLDEST_KNOWN[1]}, whose rules stand in for its own")
            self.cluster.set_version(max(version, OLDEST_KNOWN))
        catalog = self.cluster.catalog
        for resource, item in Listing(self.api, self.cluster).read(namespaces):
            key = catalog.key_of(Field(item), resource)
            self.cluster.put(record := catalog.read(item, key))
            self._note_labels(key, Field(item))
            if live_objects:
                live_objects.offer(record, Field(item))

    def put(self, records: Iterable[Object]) -> None:
        for record in records:
            self.cluster.put(record)

    def document(self, key: Key) -> Field:
        """Returns an object in full, from the files or the API server. Its record holds only some fields."""
        if key in self.manifests:
            return Field(self.manifests[key].field.value)
        from footprint.cli.live.listing import fetch

        record = self.cluster.get(key)
        assert record is not None
        return Field(fetch(self.api, self.cluster.catalog.resources[key[:2]], record.api_version, key))

    def is_selected(self, key: Key) -> bool:
        selector = self.request.selector
        return not selector or (key in self.labels and selectors.selects(selector, self.labels[key]))

    def footprints(self, keys: Sequence[Key]) -> dict[Key, Footprint]:
        """Returns the reports of these workloads. Finished workloads have none."""
        if not self.request.files:
            self.put(self._dry_run(filter(None, map(self.cluster.get, keys))))
        elif not self.request.is_live:
            judge_together(self.forecast, self.manifests)
        return self.forecast.footprints(keys)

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

    def put_others(self, others: Mapping[Key, Manifest], release: Iterable[Key]) -> None:
        """Adds to a live cluster the objects of a release that only quotas count."""
        from footprint.cli.live.existing import as_applied

        self.put(list(as_applied(self.api, self.cluster, release, (item.record for item in others.values()))))

    def _dry_run(self, records: Iterable[Object]) -> list[Workload]:
        if not self.request.dry_run:
            return []
        from footprint.cli.live.dry_run import DryRun

        admitted, files = [], {key: manifest.record for key, manifest in self.manifests.items()}
        for record in records:
            if isinstance(record, Workload) and not record.plan.finished:
                terminal.progress(f"Asking for a dry run of {record.key}")
                run = DryRun(self.api, self.cluster, record, self.document(record.key), files)
                self.forecast.known[record.key] += run.problems
                admitted.append(run.workload)
        terminal.progress()
        return admitted

    def _note_labels(self, key: Key, obj: Field) -> None:
        with suppress(InputError):
            if selector := self.request.selector:
                labels = obj["metadata"]["labels"].labels()
                self.labels[key] = {term.key: labels[term.key] for term in selector if term.key in labels}
            if self.request.group_by and (value := obj["metadata"]["labels"][self.request.group_by]):
                self.group_values[key] = value.text()


def proposals_of(manifests: Iterable[Manifest], live_objects: LiveObjects) -> list[Proposal]:
    """Turns each manifest into a proposal, given the stored object that it replaces."""
    proposals = []
    for manifest in manifests:
        try:
            proposals.append(live_objects.proposal(manifest.record, manifest.field))
        except InputError as error:
            raise Failure(f"{manifest.place()}: {error}") from None
        if proposals[-1].recreated:
            terminal.note(
                f"{manifest.place()}: a Job's template cannot be changed, so it is judged as if deleted first"
            )
        if live_objects.changes_claim_templates(manifest.record):
            refusal = "a StatefulSet's volumeClaimTemplates cannot be changed, so the API server will refuse this"
            terminal.note(f"{manifest.place()}: {refusal}")
    return proposals


def _settings(request: Request) -> Settings:
    arguments: dict[str, Any] = {
        "kube_version": request.kube_version,
        "kueue_version": request.kueue_version,
        "kueue_defaulting": request.kueue_defaulting,
    }
    settings = read_settings(**arguments)
    for argument, name in (("kueue_config", request.kueue_config), ("config", request.config)):
        if name is not None:  # one at a time, so that an error names its file
            document = read_one(name)
            arguments[argument] = document.value
            try:
                settings = read_settings(**arguments)
            except InputError as error:
                raise Failure(f"{document.place(error.path)}: {error}") from None
    return settings
