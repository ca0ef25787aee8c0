"""Lists as much of a cluster as the user may see."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote

from footprint.cli import terminal
from footprint.cli.errors import Failure
from footprint.cli.live.api import Api, Refusal, Unreachable
from footprint.connection.client import ApiError
from footprint.connection.decoding import Page, decode_item
from footprint.core.model import Key
from footprint.core.model.kind import NAMESPACE, NODE, ApiResource
from footprint.core.state.cluster import Cluster
from footprint.core.state.gaps import Access
from footprint.devices.records import DEVICE_CLASS, RESOURCE_CLAIM, RESOURCE_SLICE
from footprint.kinds.apps import POD

PAGE_SIZE = 500
_RETRY_SECONDS = (0.25, 0.5, 1, 2)  # the waits before a later page is asked for again
_FOR_NODES = [NODE, POD, DEVICE_CLASS, RESOURCE_SLICE, RESOURCE_CLAIM]

Listed = Iterator[tuple[ApiResource, dict[str, Any]]]


def server_version(api: Api) -> str:
    info = api.get("/version")
    emulated = info.get("emulationMinor", "").rstrip("+")
    return f"1.{emulated}" if emulated else str(info["gitVersion"])


def fetch(api: Api, resource: ApiResource, api_version: str, key: Key) -> Any:
    path = resource.path(api_version.rpartition("/")[2], quote(key.namespace, safe=""))
    return api.get(f"{path}/{quote(key.name, safe='')}")


class Listing:
    """Reads every kind that it can, and tells the cluster of the others, so that what depends on them is Unknown."""

    def __init__(self, api: Api, cluster: Cluster) -> None:
        self._api, self._cluster = api, cluster
        self._first_pages: dict[str, bytes | ApiError] = {}
        self._forbidden: dict[str, None] = {}
        self._failed: dict[str, str] = {}
        self._sees_workloads = False
        self.access: dict[tuple[ApiResource, str], Access] = {}  # to each kind, in each namespace that was asked for

    def read(self, namespaces: Sequence[str]) -> Listed:
        """Yields the objects of these namespaces, and those that have none.

        An empty name stands for all namespaces. With no names, it reads only what the nodes' figures need.
        """
        resources = list(self._cluster.catalog.resources.values()) if namespaces else _FOR_NODES
        lists = [
            (resource, namespace)
            for resource in resources
            for namespace in (namespaces if resource.namespaced and not resource.crosses_namespaces else [""])
        ]
        # Most kinds fit on one page, so asking for these together saves nearly all of the round trips.
        terminal.progress("Reading the cluster")
        paths = [
            _path(resource, version, namespace)
            for resource, namespace in lists
            for version in self._candidate_versions(resource)[:1]
        ]
        self._first_pages = self._api.get_all(paths, limit=str(PAGE_SIZE))
        for resource, namespace in lists:
            fallback = [name for name in namespaces if name] if resource.crosses_namespaces else []
            yield from self._list_or_skip(resource, namespace, fallback)
        if self._cluster.unlisted(NAMESPACE):
            yield from self._namespaces_by_name([name for name in namespaces if name])
        terminal.progress()
        self._explain_gaps(namespaces)

    def _namespaces_by_name(self, names: list[str]) -> Listed:
        """A role in a namespace lets its holder read that Namespace, whose labels Pod Security goes by."""
        for name in names:
            with suppress(Refusal):
                yield NAMESPACE, fetch(self._api, NAMESPACE, "v1", Key(*NAMESPACE.id, "", name))

    def _explain_gaps(self, namespaces: Sequence[str]) -> None:
        if namespaces and not self._sees_workloads:
            where = "across the cluster" if "" in namespaces else f"in namespace {', '.join(namespaces)}"
            fix = "name a namespace of yours with -n" + ", or in the manifests" * ("" not in namespaces)
            fix += " or, to ask about nodes, use --against with an administrator's `snapshot`" * ("" in namespaces)
            raise Failure(f"you may not list pods or any other workload {where}; {fix}")
        if self._forbidden:
            first, *others = self._forbidden
            more = f" and {others[0] if len(others) == 1 else f'{len(others)} other kinds'}" if others else ""
            terminal.note(f"you may not list {first}{more}; what depends on them is left unknown")
        for name, why in self._failed.items():
            terminal.note(f"{name} could not be listed, so what depends on them is left unknown; {why}")

    def _list_or_skip(self, resource: ApiResource, namespace: str, fallback: Sequence[str] = ()) -> Listed:
        """Lists a kind in the best version that has it. A kind that is forbidden, or optional and failing, is noted.

        Where it may not be listed across the cluster, it is listed in the `fallback` namespaces.
        """
        for version in self._candidate_versions(resource):
            try:
                yield from self._pages(resource, version, namespace)
            except (Refusal, Unreachable) as error:
                status = error.status if isinstance(error, Refusal) else 0
                if status == 404 and not resource.required:
                    continue
                if status == 403 and resource is POD and not namespace:
                    self._cluster.all_pods_known = False
                    self._forbidden["pods in all namespaces"] = None
                if status == 403 and (fallback or (resource is POD and not namespace)):
                    for name in fallback:
                        yield from self._list_or_skip(resource, name)
                    return
                if status != 403 and resource.required:
                    raise
                self._set_access(resource, namespace, "forbidden" if status == 403 else "failing")
                if status != 403:
                    self._failed[resource.qualified_name] = str(error)
                elif resource is not NAMESPACE:  # no figure depends on it
                    self._forbidden[resource.qualified_name] = None
            return
        self._set_access(resource, namespace, "absent")

    def _pages(self, resource: ApiResource, version: str, namespace: str) -> Listed:
        path, listed = _path(resource, version, namespace), list[tuple[str, str]]()
        implied = {"apiVersion": resource.api_version(version), "kind": resource.kind}
        terminal.progress(f"Reading {resource.plural}")
        first = self._first_pages.pop(path, None)
        page = self._api.get_page(path, limit=str(PAGE_SIZE)) if first is None else self._api.unpack(first, Page)
        self._sees_workloads |= resource.id in self._cluster.catalog.kinds
        while True:
            for item in page.items or ():
                body: dict[str, Any] = decode_item(item, resource) | implied
                listed.append((body["metadata"].get("namespace", ""), body["metadata"]["name"]))
                yield resource, body
            if not (token := page.metadata.get("continue")):
                break
            remaining = page.metadata.get("remainingItemCount")
            total = f" of {len(listed) + remaining:,}" if remaining else ""
            terminal.progress(f"Reading {resource.plural}: {len(listed):,}{total}")
            try:
                page = self._later_page(path, token)
            except Refusal as error:
                if error.status != 410:
                    raise
                # The token has expired. Another list in pages could expire too, so this one is asked for whole.
                page = self._api.get_page(path)
                while listed:  # some of them may have been deleted since
                    self._cluster.remove(Key(*resource.id, *listed.pop()))
        self._set_access(resource, namespace, "watched")

    def _set_access(self, resource: ApiResource, namespace: str, access: Access) -> None:
        self.access[resource, namespace] = access
        self._cluster.set_access(resource, namespace, access)

    def _later_page(self, path: str, token: str) -> Page:
        """Returns the page that a continue token names. It waits out a few 429s and 5xxs, to keep the pages so far."""
        query = {"limit": str(PAGE_SIZE), "continue": token}
        for seconds in _RETRY_SECONDS:
            try:
                return self._api.get_page(path, **query)
            except Refusal as error:
                if error.status != 429 and error.status < 500:
                    raise
            time.sleep(seconds)
        return self._api.get_page(path, **query)

    def _candidate_versions(self, resource: ApiResource) -> list[str]:
        """The versions that we can read and that the server has of the kind's group, best first."""
        if resource.required or not resource.group:
            return list(resource.versions)
        return [version for version in resource.versions if resource.api_version(version) in self._group_versions]

    @cached_property
    def _group_versions(self) -> set[str]:
        return {version["groupVersion"] for group in self._api.get("/apis")["groups"] for version in group["versions"]}


def _path(resource: ApiResource, version: str, namespace: str) -> str:
    selector = f"?fieldSelector={quote(resource.field_selector)}" if resource.field_selector else ""
    return resource.path(version, quote(namespace, safe="")) + selector
