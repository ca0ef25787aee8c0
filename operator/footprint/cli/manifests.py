"""The objects in the files, each with where it was written."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from footprint.api.reasons import Culprit
from footprint.cli import terminal
from footprint.cli.errors import Failure, NoObjects
from footprint.core.documents.document import Document, Place
from footprint.core.manifest.field import Field, InputError
from footprint.core.manifest.meta import group_of
from footprint.core.manifest.misspelt import closest_name, find_misspellings
from footprint.core.manifest.search import pod_specs
from footprint.core.model import Key, Object, Unreadable, Workload
from footprint.core.model.other import OtherObject
from footprint.core.state.catalog import Catalog
from footprint.library import DocumentReader
from footprint.simulate.live_objects import is_stored_object
from footprint.workloads.misspelt import describe

_NAME = re.compile(r"([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?)?")
_OTHER_HOOKS = {"pre-delete", "post-delete", "pre-rollback", "post-rollback", "test", "test-success", "test-failure"}


class Manifest(NamedTuple):
    record: Object
    field: Field
    document: Document
    stored: "Manifest | None" = None  # the stored object of the same name, where the files hold both

    def place(self, culprit: Culprit | None = None) -> Place:
        """Returns where a finding's field or container is written, or else where the object is."""
        if isinstance(self.record, Unreadable):
            return self.document.place(self.field.path + self.record.path)
        if culprit and culprit.field:
            return self.document.place(self.field.path + culprit.field)
        name = culprit.container if culprit else ""
        containers = [
            (*path, side, index, "resources")
            for path, spec in (pod_specs(self.field.value) if name else ())
            for side in ("initContainers", "containers")
            for index, container in enumerate(spec[side] if isinstance(spec.get(side), list) else ())
            if isinstance(container, dict) and container.get("name") == name
        ]
        return self.document.place(self.field.path + (containers[0] if len(containers) == 1 else ("kind",)))


def read_manifests(documents: Iterable[Document], catalog: Catalog, namespace: str) -> dict[Key, Manifest]:
    reader, found, is_empty = DocumentReader(catalog, namespace), dict[Key, Manifest](), True
    for document in documents:
        is_empty = False
        try:
            for field in reader.objects(document.value):
                record = reader.record(field)
                if record is None or isinstance(record, OtherObject):
                    _refuse_mistyped_kind(field, catalog)
                if record and not _is_for_another_time(field):
                    _add(found, Manifest(record, field, document))
        except InputError as error:
            raise Failure(f"{document.place(error.path)}: {error}") from None
    if is_empty:
        raise NoObjects("the input holds no object")
    return found


def _add(found: dict[Key, Manifest], manifest: Manifest) -> None:
    record, earlier = manifest.record, found.get(manifest.record.key)
    if not isinstance(record, OtherObject):
        if odd := [name for name in record.key[2:] if not _NAME.fullmatch(name)]:
            terminal.note(f"{manifest.place()}: Kubernetes would refuse the name {odd[0]!r}")
        if not (isinstance(record, Workload | Unreadable) or is_stored_object(record)):  # a workload gets findings
            for each in find_misspellings(manifest.field.value, record.key[:2]):
                terminal.note(f"{manifest.place(Culprit(field=each.path))}: {record.key}: {describe(each)}")
    if earlier and is_stored_object(earlier.record) == is_stored_object(record) and _differs(earlier, manifest):
        terminal.note(f"{manifest.place()}: {record.key} replaces the one at {earlier.place()}")
    if earlier is None or is_stored_object(earlier.record) == is_stored_object(record):
        found[record.key] = manifest._replace(stored=earlier and earlier.stored)
    else:
        written, stored = (earlier, manifest) if is_stored_object(record) else (manifest, earlier)
        if written is manifest:  # the manifest's place in the order counts, not the stored object's
            del found[record.key]
        found[record.key] = written._replace(stored=stored)


def _differs(earlier: Manifest, later: Manifest) -> bool:
    if isinstance(later.record, OtherObject):
        return later.record.makes_pods and earlier.field.value != later.field.value
    return earlier.record != later.record


def _is_for_another_time(obj: Field) -> bool:
    """Whether an object is a Helm hook that runs neither at an install nor at an upgrade."""
    hooks = {hook.strip() for hook in str(obj["metadata"]["annotations"]["helm.sh/hook"].value or "").split(",")}
    return hooks <= _OTHER_HOOKS


def _refuse_mistyped_kind(obj: Field, catalog: Catalog) -> None:
    """Raises for a known kind that is misspelt or under a wrong apiVersion, which would hide a workload or a rule."""
    api_version, kind = obj["apiVersion"].text(), obj["kind"].text()
    # The API server would refuse a group with no dot that is not its own, so this is no other product's kind.
    is_builtin = "." not in api_version
    versions = {
        known.kind: known.api_version(known.versions[0])
        for known in reversed(catalog.resources.values())  # so that Job is Kubernetes' own, not Volcano's
        if is_builtin or known.group == group_of(api_version)
    }
    if is_builtin and not kind.endswith("List"):
        versions["List"] = "v1"
        meant = closest_name(kind, tuple(versions))
    else:
        meant = next((known for known in versions if known.lower() == kind.lower()), "")
    if meant:
        fix = f"write `apiVersion: {versions[meant]}` and `kind: {meant}`"
        raise obj["kind"].error(f"{api_version} has no {kind}; {fix}")
