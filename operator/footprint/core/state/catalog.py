"""Every kind of object that the engine reads, and the reading of one."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from footprint.core.manifest.field import Field, InputError
from footprint.core.manifest.meta import Meta, group_of, read_meta
from footprint.core.manifest.pod import FINISHED_PHASES
from footprint.core.model import Key, Object, Unreadable
from footprint.core.model.kind import POD_ID, ApiResource, Kind
from footprint.core.subject import Subject

UNDECODABLE = "#undecodable"  # a key that the decoder adds to an object whose text it had to repair


class Catalog:
    def __init__(self, subjects: Iterable[Subject]) -> None:
        readers = [item for subject in subjects for item in subject.readers.items()]
        self._readers = {resource.id: reader for resource, reader in readers}
        self.resources = {resource.id: resource for resource, _ in readers}
        self.kinds = {key: kind for key, kind in self.resources.items() if isinstance(kind, Kind)}

    def resource_of(self, obj: Field) -> ApiResource | None:
        """Returns an object's kind, or None for a kind that has no bearing on any footprint."""
        return self.resources.get((group_of(obj["apiVersion"].required().text()), obj["kind"].required().text()))

    def key_of(self, obj: Field, resource: ApiResource, default_namespace: str = "", generated_name: str = "") -> Key:
        metadata = obj["metadata"]
        namespace = (metadata["namespace"].text() or default_namespace) if resource.namespaced else ""
        name = generated_name or metadata["name"].required().text()
        return Key(resource.group, resource.kind, sys.intern(namespace), name)

    def read(self, data: Any, key: Key) -> Object:
        """Reads an object into its record. It never raises for bad content: the record is then `Unreadable`."""
        obj = Field(data)
        meta = Meta(key=key, api_version=data["apiVersion"], uid="", owner=None, created="", terminating=False)
        try:
            meta = read_meta(obj, key)
            if UNDECODABLE in data:
                raise InputError("it holds text that is not valid Unicode")
            return self._readers[key[:2]](obj, meta)
        except InputError as error:
            return _unreadable(obj, meta, error)


def _unreadable(obj: Field, meta: Meta, error: InputError) -> Unreadable:
    node, finished = "", False
    if meta["key"][:2] == POD_ID:
        with suppress(InputError):
            node, finished = obj["spec"]["nodeName"].text(), obj["status"]["phase"].text() in FINISHED_PHASES
    return Unreadable(**meta, path=error.path, message=str(error), node=node, finished=finished)
