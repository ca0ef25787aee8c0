"""The engine, for objects that are already in memory."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from unicodedata import normalize

from footprint.core.manifest.field import Field, InputError
from footprint.core.manifest.meta import group_of
from footprint.core.model import Key, Object
from footprint.core.state.catalog import Catalog
from footprint.kueue.charges import Defaulting
from footprint.planning.prediction import as_it_is, forget_explained_failures, predict
from footprint.quota.other_objects import read_other
from footprint.report.reporter import Report, Reporter
from footprint.settings.documents import read_settings
from footprint.simulate.apply import apply
from footprint.simulate.live_objects import LiveObjects
from footprint.subjects import new_cluster

_KIND = re.compile(r"[-A-Za-z0-9]+")
_BLANKS = re.compile(r"[\s\u200b\ufeff]")


def inspect(
    objects: Iterable[Mapping[str, Any]],
    *,
    namespace: str = "default",
    kube_version: str | None = None,
    kueue_config: Mapping[str, Any] | None = None,
    kueue_version: str | None = None,
    kueue_defaulting: Defaulting | None = None,
    config: Mapping[str, Any] | None = None,
) -> list[Report]:
    """The reports that the operator would write for a cluster of these Kubernetes objects.

    Stored objects are the cluster, and manifests are applied to it.
    Objects are plain data, as YAML or JSON gives them. Lists are opened, and unrelated kinds count only against quotas.
    `namespace` is for objects that name none. An object whose content cannot be read gets an `Unreadable` finding.
    `InputError` is raised for bad settings, and for an object with no apiVersion, kind or name.
    """
    settings = read_settings(
        kube_version=kube_version,
        kueue_config=kueue_config,
        kueue_version=kueue_version,
        kueue_defaulting=kueue_defaulting,
        config=config,
    )
    cluster = new_cluster(settings)
    reader = DocumentReader(cluster.catalog, namespace)
    live_objects = LiveObjects(cluster, ())
    manifests = live_objects.store((record, obj) for document in objects for obj, record in reader.read(document))
    if manifests:
        forget_explained_failures(cluster)
    changes, reporter = apply(cluster, [live_objects.proposal(*each) for each in manifests]), Reporter(cluster)
    workloads = [key for state in cluster.namespaces.values() for key in state.tops]
    with predict(cluster, changes, None, reporter) if changes else as_it_is(cluster, None, reporter) as prediction:
        footprints = prediction.footprints(workloads)
    return reporter.with_summaries(footprints.values())


class DocumentReader:
    """Reads documents as `kubectl create` would take them."""

    def __init__(self, catalog: Catalog, default_namespace: str) -> None:
        self._catalog = catalog
        self._default_namespace = default_namespace
        self._generated: Counter[tuple[str, str, str]] = Counter()

    def read(self, document: Any) -> Iterator[tuple[Field, Object]]:
        """Yields the record of each object that matters, with its place in the document."""
        return ((obj, record) for obj in self.objects(document) if (record := self.record(obj)))

    @staticmethod
    def objects(document: Any) -> Iterator[Field]:
        top = Field(document)
        return (obj for item in (top if isinstance(document, list) else [top]) for obj in _objects(item))

    def record(self, obj: Field) -> Object | None:
        """Reads one object into a record.

        Returns None for one of a kind that is not in the catalog, if it has no name or cannot be read.
        """
        if resource := self._catalog.resource_of(obj):
            key = self._catalog.key_of(obj, resource, self._default_namespace, self._generated_name(obj))
            return self._catalog.read(obj.value, key)
        with suppress(InputError):
            metadata = obj["metadata"]
            name = self._generated_name(obj) or metadata["name"].required().text()
            namespace = metadata["namespace"].text() or self._default_namespace
            return read_other(obj, Key(group_of(obj["apiVersion"].text()), obj["kind"].text(), namespace, name))
        return None

    def _generated_name(self, obj: Field) -> str:
        """Returns a name for an object that has only `generateName`.

        Objects with the same prefix get different names.
        """
        metadata = obj["metadata"]
        if metadata["name"].value or not (prefix := metadata["generateName"].text()):
            return ""
        series = (obj["kind"].text(), metadata["namespace"].text() or self._default_namespace, prefix)
        self._generated[series] += 1
        return prefix + (str(self._generated[series]) if self._generated[series] > 1 else "").rjust(5, "x")


def _objects(document: Field) -> Iterator[Field]:
    kind = document["kind"].text()
    for field in (document["kind"], document["apiVersion"]):
        # It would pass for some other product's kind, and count for nothing.
        if isinstance(field.value, str) and (bare := _BLANKS.sub("", field.value)) != field.value:
            raise field.error(f"{field.value[:60]!a} has spaces in it; write `{field.path[-1]}: {bare[:60]}`")
    if kind and not _KIND.fullmatch(kind):
        meant = "".join(_KIND.findall(normalize("NFKC", kind)))[:60]
        raise document["kind"].error(f"no kind can be called {kind[:60]!r}" + (meant and f"; did you mean {meant}?"))
    if not (kind.endswith("List") and "items" in document.mapping()):
        if document:
            yield document
        return
    # The items of a typed list, as the API serves it, do not repeat their kind.
    implied = {"apiVersion": document["apiVersion"].value, "kind": kind.removesuffix("List")} if kind != "List" else {}
    for item in document["items"]:
        item.value = implied | item.mapping()
        yield from _objects(item)
