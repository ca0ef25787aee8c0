"""The types that describe a kind: how to watch it and, for a workload, how to read it."""

from collections.abc import Callable

from footprint.core.manifest.field import Field
from footprint.core.model import Plan, Record

MAIN = "main"
POD_ID = ("", "Pod")

_REQUIRED_CONTEXT = {"Node", "Namespace", "LimitRange", "ResourceQuota", "RuntimeClass", "PriorityClass"}


class ApiResource(Record, frozen=True, kw_only=True):
    """A kind of object, with what is needed to watch it, grant access to it and name it on a command line."""

    group: str
    kind: str
    plural: str
    versions: tuple[str, ...] = ("v1",)  # those that we can read, best first
    namespaced: bool = True
    short_names: tuple[str, ...] = ()
    builtin: bool = False  # part of Kubernetes, whose API server rounds and prunes its pod templates
    belongs_to_workload: bool = False  # it is no workload, but is listed under the one that owns it
    crosses_namespaces: bool = False  # those of every namespace bear on a workload, as pods do by taking room
    field_selector: str = ""  # only these of its objects are listed and watched

    @property
    def id(self) -> tuple[str, str]:
        """The first two parts of its objects' keys."""
        return self.group, self.kind

    @property
    def required(self) -> bool:
        """Whether every cluster serves it and every answer needs it, so that its failure is waited out.

        Any other kind is optional, built in or not: discovery says if and in which of `versions` it is served, and
        if it cannot be read, only what depends on it becomes unknown.
        """
        return self.builtin and (isinstance(self, Kind) or self.kind in _REQUIRED_CONTEXT)

    @property
    def qualified_name(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def api_version(self, version: str) -> str:
        return f"{self.group}/{version}" if self.group else version

    def path(self, version: str, namespace: str = "") -> str:
        root = f"/apis/{self.group}" if self.group else "/api"
        scope = f"/namespaces/{namespace}" if namespace and self.namespaced else ""
        return f"{root}/{version}{scope}/{self.plural}"


class Kind(ApiResource, frozen=True, kw_only=True):
    """A kind of workload."""

    read: Callable[[Field], Plan]
    charged_from_pods: bool = False  # Kueue sees admitted pods, not the template
    pods_run_once: bool = False  # a pod of its own that succeeds is not made again
    template_sources: tuple[ApiResource, ...] = ()  # kinds that a `Plan.deferred` may name


NODE = ApiResource(group="", kind="Node", plural="nodes", short_names=("no",), namespaced=False, builtin=True)
NAMESPACE = ApiResource(
    group="", kind="Namespace", plural="namespaces", short_names=("ns",), namespaced=False, builtin=True
)
OTHER_KINDS = ApiResource(group="", kind="#Other", plural="")  # `Cluster.objects` lists every OtherObject under this
