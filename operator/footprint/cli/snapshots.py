"""The file that `snapshot` writes: a List of pruned objects, led by one that says what was read."""

from typing import Any, cast, get_args

import msgspec

from footprint.api import API_VERSION, GROUP
from footprint.cli.pruning import Pruner, within
from footprint.core.manifest.field import Field
from footprint.core.model import Key
from footprint.core.model.kind import NODE, POD_ID, ApiResource
from footprint.core.state.catalog import Catalog
from footprint.core.state.cluster import Cluster
from footprint.core.state.gaps import Access
from footprint.settings import parse_version
from footprint.simulate.merge import LAST_APPLIED, last_applied
from footprint.simulate.withheld import digest, with_digests_of, without_secrets

Json = dict[str, Any]
Accesses = dict[tuple[ApiResource, str], Access]  # to each kind, in each namespace that was asked for

HEADER = (GROUP, "Snapshot")

# What a resize preview reads of a pod, beyond its record.
_OF_A_CONTAINER: Json = {"name": {}, "state": {"running": {}, "waiting": {}, "terminated": {}}, "resources": None}
_OF_A_POD: Json = {"status": {"containerStatuses": _OF_A_CONTAINER, "initContainerStatuses": _OF_A_CONTAINER}}


def header(cluster: Cluster, access: Accesses) -> Json:
    """With this, an object that the file lacks is missing, or unknown, just as it was in the cluster."""
    kinds: dict[str, list[str]] = {}
    for (resource, namespace), state in access.items():
        kinds.setdefault(state, []).append(f"{namespace}/{resource.qualified_name}".removeprefix("/"))
    version = ".".join(map(str, cluster.settings.version))
    spec = {"kubeVersion": version, "allPods": cluster.all_pods_known, "kinds": kinds}
    return {"apiVersion": API_VERSION, "kind": HEADER[1], "metadata": {"name": "cluster"}, "spec": spec}


def restore(cluster: Cluster, obj: Field, kube_version: str | None) -> Accesses:
    """Tells a cluster what a header says was read, and its version unless one is given."""
    access: Accesses = {}
    resources = {resource.qualified_name: resource for resource in cluster.catalog.resources.values()}
    obj["spec"]["kinds"].only_keys(*get_args(Access))
    for state, names in obj["spec"]["kinds"].entries():
        for namespace, _, name in (text.rpartition("/") for text in names.texts()):
            if name in resources:
                access[resources[name], namespace] = cast(Access, state)
                cluster.set_access(resources[name], namespace, cast(Access, state))
    cluster.all_pods_known = obj["spec"]["allPods"].flag(True)
    cluster.set_version(parse_version(kube_version or obj["spec"]["kubeVersion"].required().text()))
    return access


class Scrubber:
    """Cuts stored objects down to what some command reads."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._pruner = catalog, Pruner(catalog)

    def scrubbed(self, stored: Json, key: Key) -> Json:
        obj = without_secrets(stored)
        kept = self._pruner.pruned(obj, key, also=self._also(obj, key))
        if key[:2] in self._catalog.kinds:
            self._withhold_annotations(kept, key)
        if last := last_applied(Field(stored)):
            text = msgspec.json.encode(_as_kept(without_secrets(last), kept)).decode()
            kept["metadata"]["annotations"] = (kept["metadata"].get("annotations") or {}) | {LAST_APPLIED: text}
        return kept

    def _also(self, obj: Json, key: Key) -> Json:
        """The fields that are read from the object itself: labels, and what a manifest is compared with."""
        labels: Json = {"metadata": {"labels": None}}
        kind = self._catalog.kinds.get(key[:2])
        if kind is None:
            return labels | ({"status": {"allocatable": None}} if key[:2] == NODE.id else {})
        if key[:2] == POD_ID:
            return labels | _OF_A_POD | ({} if obj["metadata"].get("ownerReferences") else {"spec": None})
        return labels | {"spec": None if kind.builtin else {"template": None} if _has_pod_template(obj) else {}}

    def _withhold_annotations(self, obj: Json, key: Key) -> None:
        """Puts a digest in place of each annotation of a template that no reader misses."""
        record = self._catalog.read(obj, key)
        for annotations in _annotations_in(obj.get("spec")):
            for name, value in annotations.items():
                annotations[name] = digest(value)
                if self._catalog.read(obj, key) != record:
                    annotations[name] = value


def _has_pod_template(obj: Any) -> bool:
    for name in ("spec", "template", "spec", "containers"):
        obj = obj.get(name) if isinstance(obj, dict) else None
    return bool(obj)


def _annotations_in(value: Any) -> list[Json]:
    if not isinstance(value, dict):
        return []
    own = [value["annotations"]] if isinstance(value.get("annotations"), dict) else []
    return own + [found for member in value.values() for found in _annotations_in(member)]


def _as_kept(last: Json, kept: Json) -> Json:
    """Cuts the manifest that was last applied down to the fields that are kept of its object."""
    return cast(Json, with_digests_of(kept, within(last, kept)))
