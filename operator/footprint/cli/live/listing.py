"""Listing as much of a cluster as the user may see."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

from footprint.cli import terminal
from footprint.cli.errors import Failure
from footprint.cli.live.api import Api, Refusal
from footprint.kinds.apps import POD
from footprint.kinds.base import ApiResource
from footprint.model import Key
from footprint.state.catalog import NAMESPACE, NODE
from footprint.state.cluster import Cluster

PAGE_SIZE = 500

Listed = Iterator[tuple[ApiResource, dict[str, Any]]]


def server_version(api: Api) -> str:
    info = api.get("/version")
    emulated = info.get("emulationMinor", "").rstrip("+")
    return f"1.{emulated}" if emulated else str(info["gitVersion"])


def fetch(api: Api, resource: ApiResource, api_version: str, key: Key) -> Any:
    path = resource.path(api_version.rpartition("/")[2], quote(key.namespace, safe=""))
    return api.get(f"{path}/{quote(key.name, safe='')}")


class Listing:
    """Tells the cluster of each kind that is forbidden, so that what depends on it is Unknown."""

    def __init__(self, api: Api, cluster: Cluster) -> None:
        self._api, self._cluster = api, cluster
        self._forbidden: dict[str, None] = {}
        self._sees_workloads = False

    def read(self, namespaces: Sequence[str]) -> Listed:
        """An empty name stands for all namespaces. With none, it reads only what the nodes' figures need."""
        resources = self._cluster.catalog.resources.values() if namespaces else (NODE, POD)
        for resource in resources:
            if resource is POD:
                yield from self._pods(namespaces)
            elif version := self._served_version(resource):
                for namespace in namespaces if resource.namespaced else [""]:
                    yield from self._permitted(resource, version, namespace)
        terminal.progress()
        if namespaces and not self._sees_workloads:
            where = "across the cluster" if "" in namespaces else f"in namespace {', '.join(namespaces)}"
            raise Failure(f"you may not list pods or any other workload {where}; name a namespace of yours with -n")
        if self._forbidden:
            terminal.note(f"you may not list {', '.join(self._forbidden)}; what depends on them is left unknown")

    def _pods(self, namespaces: Sequence[str]) -> Listed:
        """Those of every namespace take room on the nodes."""
        try:
            yield from self._pages(POD, "v1", "")
        except Refusal as refusal:
            if refusal.status != 403:
                raise
            self._cluster.all_pods_known = False
            self._forbidden["pods in all namespaces"] = None
            for namespace in filter(None, namespaces):
                yield from self._permitted(POD, "v1", namespace)

    def _permitted(self, resource: ApiResource, version: str, namespace: str) -> Listed:
        try:
            yield from self._pages(resource, version, namespace)
        except Refusal as refusal:
            if refusal.status != 403:
                raise
            self._cluster.set_access(resource, namespace, watched=False, forbidden=True)
            if resource is not NAMESPACE:  # no figure depends on it
                self._forbidden[resource.qualified_name] = None

    def _pages(self, resource: ApiResource, version: str, namespace: str) -> Listed:
        path, query, count = resource.path(version, quote(namespace, safe="")), {"limit": str(PAGE_SIZE)}, 0
        implied = {"apiVersion": resource.api_version(version), "kind": resource.kind}
        terminal.progress(f"Reading {resource.plural}")
        while True:
            page = self._api.get(path, **query)
            self._sees_workloads |= resource.id in self._cluster.catalog.kinds
            yield from ((resource, item | implied) for item in page["items"])
            if not (token := page["metadata"].get("continue")):
                break
            query["continue"], count = token, count + len(page["items"])
            remaining = page["metadata"].get("remainingItemCount")
            terminal.progress(
                f"Reading {resource.plural}: {count:,}" + (f" of {count + remaining:,}" if remaining else "")
            )
        self._cluster.set_access(resource, namespace, watched=True, forbidden=False)

    def _served_version(self, resource: ApiResource) -> str | None:
        if resource.builtin:
            return resource.versions[0]
        for version in resource.versions:
            if (api_version := resource.api_version(version)) in self._api_versions:
                served = self._api.get(f"/apis/{api_version}")["resources"]
                if any(item["name"] == resource.plural for item in served):
                    return version
        return None

    @cached_property
    def _api_versions(self) -> set[str]:
        return {version["groupVersion"] for group in self._api.get("/apis")["groups"] for version in group["versions"]}
