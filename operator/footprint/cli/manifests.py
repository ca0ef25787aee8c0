"""The objects in the files, each with where it was written."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from footprint.cli import terminal
from footprint.cli.errors import Failure, NoObjects
from footprint.documents.document import Document, Place
from footprint.library import DocumentReader
from footprint.manifest.field import Field, InputError, Path
from footprint.manifest.meta import group_of
from footprint.model import Key, Object, Unreadable
from footprint.state.catalog import Catalog

_NAME = re.compile(r"([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?)?")
_NAMED_CONTAINER = re.compile(r"\b(?:container|sidecar) ([-a-z0-9]+)")


class Manifest(NamedTuple):
    record: Object
    field: Field
    document: Document

    def place(self, message: str = "") -> Place:
        """Of the field or the one container that a finding's message is about, or else of the object."""
        if isinstance(self.record, Unreadable):
            return self.document.place(self.field.path + self.record.path)
        named = _NAMED_CONTAINER.search(message)
        containers = [
            (*path, side, index, "resources")
            for path, spec in (pod_specs(self.field.value) if named else ())
            for side in ("initContainers", "containers")
            for index, container in enumerate(spec[side] if isinstance(spec.get(side), list) else ())
            if named and isinstance(container, dict) and container.get("name") == named[1]
        ]
        return self.document.place(self.field.path + (containers[0] if len(containers) == 1 else ("kind",)))


def pod_specs(obj: dict[str, Any]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Whatever looks like a pod's spec, in the order of the document."""
    pending: list[tuple[Path, Any]] = [(("spec",), obj.get("spec"))]
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict) and isinstance(value.get("containers"), list):
            yield path, value
        elif isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed([((*path, step), member) for step, member in members])


def read_manifests(documents: Iterable[Document], catalog: Catalog, namespace: str) -> dict[Key, Manifest]:
    reader, found, is_empty = DocumentReader(catalog, namespace), dict[Key, Manifest](), True
    for document in documents:
        is_empty = False
        try:
            for field in reader.objects(document.value):
                if (record := reader.record(field)) is None:
                    _passed_over(field, document, catalog)
                    continue
                manifest = Manifest(record, field, document)
                if odd := [name for name in record.key[2:] if not _NAME.fullmatch(name)]:
                    terminal.note(f"{manifest.place()}: Kubernetes would refuse the name {odd[0]!r}")
                if (earlier := found.get(record.key)) and earlier.record != record:
                    terminal.note(f"{manifest.place()}: {record.key} replaces the one at {earlier.place()}")
                found[record.key] = manifest
        except InputError as error:
            raise Failure(f"{document.place(error.path)}: {error}") from None
    if is_empty:
        raise NoObjects("the input holds no object")
    return found


def _passed_over(obj: Field, document: Document, catalog: Catalog) -> None:
    """Says so where that may hide a workload or a rule."""
    api_version, kind = obj["apiVersion"].text(), obj["kind"].text()
    for known in catalog.resources.values():
        # The API server would refuse a group with no dot that is not its own, so this is no other product's kind.
        if known.kind.lower() == kind.lower() and (group_of(api_version) == known.group or "." not in api_version):
            fix = f"write `apiVersion: {known.api_version(known.versions[0])}` and `kind: {known.kind}`"
            raise obj["kind"].error(f"{api_version} has no {kind}; {fix}")
    if any(pod_specs(obj.value)) and kind != "CustomResourceDefinition":
        place = document.place((*obj.path, "kind"))
        terminal.note(
            f"{place}: {api_version} {kind} is not a kind that we know, so its pods are left out; see --config"
        )
