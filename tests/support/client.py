"""A client for plain dicts. It is built on pykube, so that it shares no code with the operator."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

import pykube
from pykube.exceptions import HTTPError

from tests.support import Json

PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
}
ENGINE_KINDS = (
    *("Namespace", "Node", "RuntimeClass", "PriorityClass", "LimitRange", "ResourceQuota", "Pod"),
    *("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob"),
)


class Resource(NamedTuple):
    api_version: str
    kind: str
    plural: str
    namespaced: bool


class Client:
    """A refusal raises pykube's `HTTPError`, with the status in `.code`.

    A kind is written `Deployment`, or `Workload.kueue.x-k8s.io` to name its group. A client with a `namespace` uses it
    wherever none is given; one without lists across all namespaces and otherwise uses `default`.
    """

    def __init__(self, kubeconfig: Path, namespace: str | None = None) -> None:
        self.namespace = namespace
        self.http = pykube.HTTPClient(pykube.KubeConfig.from_file(str(kubeconfig)), timeout=120)
        self.http.session.trust_env = False
        self._resources: dict[str, Resource] = {}

    def create(self, obj: Json, *, dry_run: bool = False) -> Json:
        return self._write("POST", obj, "", dry_run)

    def apply(self, *objects: Json) -> list[Json]:
        """Create or update each, by server-side apply."""
        options = {"content_type": "application/apply-patch+yaml", "fieldManager": "tests", "force": "true"}
        return [self._write("PATCH", obj, obj["metadata"]["name"], False, **options) for obj in objects]

    def replace(self, obj: Json, *, subresource: str = "", dry_run: bool = False) -> Json:
        return self._write("PUT", obj, f"{obj['metadata']['name']}/{subresource}", dry_run)

    def get(self, kind: str, name: str, namespace: str | None = None, *, subresource: str = "") -> Json:
        return self._call("GET", self._resource(kind), namespace, f"{name}/{subresource}")

    def exists(self, kind: str, name: str, namespace: str | None = None) -> bool:
        try:
            self.get(kind, name, namespace)
        except HTTPError as error:
            if error.code != 404:
                raise
            return False
        return True

    def list(self, kind: str, namespace: str | None = None, *, labels: str = "", fields: str = "") -> list[Json]:
        resource = self._resource(kind)
        found = self._call("GET", resource, namespace, "", labelSelector=labels, fieldSelector=fields)
        return [{"apiVersion": resource.api_version, "kind": resource.kind} | item for item in found["items"]]

    def patch(
        self,
        kind: str,
        name: str,
        patch: Json | list[Json],
        namespace: str | None = None,
        *,
        subresource: str = "",
        type: str = "merge",
        dry_run: bool = False,
    ) -> Json:
        options = {"content_type": PATCH_TYPES[type], "dryRun": "All" if dry_run else None}
        return self._call("PATCH", self._resource(kind), namespace, f"{name}/{subresource}", patch, **options)

    def delete(
        self,
        kind: str,
        name: str,
        namespace: str | None = None,
        *,
        grace: int | None = 0,
        propagation: str = "Background",
    ) -> None:
        """No kubelet is waited for, unless `grace` is a number of seconds or None, the object's own."""
        options = {"gracePeriodSeconds": grace, "propagationPolicy": propagation}
        self._call("DELETE", self._resource(kind), namespace, name, options)

    def post(self, kind: str, name: str, subresource: str, body: Json, namespace: str | None = None) -> Json:
        """For subresources such as `binding`, `eviction` and `token`."""
        return self._call("POST", self._resource(kind), namespace, f"{name}/{subresource}", body)

    def dump(self) -> list[Json]:
        """What the engine reads: its built-in kinds, and every custom resource that is not one of our reports."""
        definitions = [crd["spec"] for crd in self.list("CustomResourceDefinition")]
        custom = [
            f"{crd['names']['kind']}.{crd['group']}" for crd in definitions if crd["group"] != "kube-footprint.io"
        ]
        return [obj for kind in (*ENGINE_KINDS, *custom) for obj in self.list(kind)]

    def _write(self, method: str, obj: Json, path: str, dry_run: bool, **options: Any) -> Json:
        group = obj["apiVersion"].rpartition("/")[0]
        resource = self._resource(f"{obj['kind']}.{group}")._replace(api_version=obj["apiVersion"])
        options |= {"dryRun": "All" if dry_run else None, "fieldValidation": "Strict"}
        return self._call(method, resource, obj["metadata"].get("namespace"), path, obj, **options)

    def _call(
        self,
        method: str,
        resource: Resource,
        namespace: str | None,
        path: str,
        body: Any = None,
        content_type: str = "application/json",
        **params: str | None,
    ) -> Json:
        listing = method == "GET" and not path
        namespace = namespace or self.namespace or (None if listing else "default")
        response = self.http.request(
            method,
            version=resource.api_version,
            namespace=namespace if resource.namespaced else None,
            url=f"{resource.plural}/{path}".rstrip("/"),
            params=params,
            data=None if body is None else json.dumps(body),
            headers={"Content-Type": content_type},
        )
        self.http.raise_for_status(response)
        return response.json()

    def _resource(self, kind: str) -> Resource:
        if kind not in self._resources:
            self._discover()
        return self._resources[kind]

    def _discover(self) -> None:
        accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
        for root in ("api", "apis"):
            response = self.http.session.get(f"{self.http.url}/{root}", headers={"Accept": accept}, timeout=30)
            self.http.raise_for_status(response)
            for entry in response.json()["items"]:
                group = entry["metadata"].get("name", "")
                for version in entry["versions"]:  # the preferred one is first
                    api_version = f"{group}/{version['version']}".lstrip("/")
                    for item in version.get("resources", ()):
                        kind = item["responseKind"]["kind"]
                        resource = Resource(api_version, kind, item["resource"], item["scope"] == "Namespaced")
                        self._resources.setdefault(kind, resource)
                        self._resources.setdefault(f"{kind}.{group}", resource)
