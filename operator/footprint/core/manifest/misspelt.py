"""Finding the misspelt and misplaced fields of a manifest that would have changed its report.

The API server drops a field that it does not know, or refuses the object if the client asks for strict validation.
Other unknown fields are left alone: they may belong to a newer Kubernetes, and they change no answer.
"""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

from footprint.core.manifest.field import Path
from footprint.core.manifest.search import pod_specs
from footprint.core.model.misspelling import Misspelling


class _Fields(NamedTuple):
    """The fields of one kind of mapping."""

    read: dict[str, "_Fields | None"]  # those that bear on a report, each with its own fields or its items'
    others: frozenset[str] = frozenset()  # valid ones that could be taken for a misspelling


def _fields(read: str = "", others: str = "", /, **nested: _Fields) -> _Fields:
    return _Fields(dict.fromkeys(read.split()) | nested, frozenset(others.split()))


_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_EXPRESSION = _fields("key operator values")
_SELECTOR = _fields("matchLabels", matchExpressions=_EXPRESSION)
_NODE_TERM = _fields(matchExpressions=_EXPRESSION, matchFields=_EXPRESSION)
_POD_TERM = _fields(
    "topologyKey namespaces matchLabelKeys mismatchLabelKeys", labelSelector=_SELECTOR, namespaceSelector=_SELECTOR
)
_POD_AFFINITY = _fields("", _PREFERRED, **{_REQUIRED: _POD_TERM})
_CONTAINER = _fields(
    "resources restartPolicy securityContext", "restartPolicyRules", ports=_fields("hostPort", "hostIP")
)
_POD = _fields(
    "nodeName nodeSelector hostNetwork overhead priorityClassName resourceClaims resources runtimeClassName "
    "schedulerName securityContext serviceAccountName volumes",
    "serviceAccount hostname",
    containers=_CONTAINER,
    initContainers=_CONTAINER,
    tolerations=_fields("key operator value effect"),
    affinity=_fields(
        nodeAffinity=_fields("", _PREFERRED, **{_REQUIRED: _fields(nodeSelectorTerms=_NODE_TERM)}),
        podAffinity=_POD_AFFINITY,
        podAntiAffinity=_POD_AFFINITY,
    ),
    topologySpreadConstraints=_fields(
        "maxSkew minDomains topologyKey whenUnsatisfiable matchLabelKeys nodeAffinityPolicy nodeTaintsPolicy",
        labelSelector=_SELECTOR,
    ),
)
_STRATEGY = _fields("type", rollingUpdate=_fields("maxSurge maxUnavailable partition"))
_JOB = _fields("parallelism completions suspend", "completionMode")
_WORKLOAD_SPECS = {
    ("apps", "Deployment"): _fields("replicas", strategy=_STRATEGY),
    ("apps", "ReplicaSet"): _fields("replicas"),
    ("apps", "StatefulSet"): _fields("replicas volumeClaimTemplates", "serviceName", updateStrategy=_STRATEGY),
    ("apps", "DaemonSet"): _fields(updateStrategy=_STRATEGY),
    ("batch", "Job"): _JOB,
    ("batch", "CronJob"): _fields("suspend", jobTemplate=_fields(spec=_JOB)),
}
_SINGULARS = ("request", "limit")
# Fields of a pod's spec that people indent too far or too little.
_POD_ONLY = frozenset({
    "affinity", "hostNetwork", "initContainers", "nodeSelector", "priorityClassName", "runtimeClassName",
    "serviceAccountName", "tolerations", "topologySpreadConstraints", "volumes",
})  # fmt: skip


def find_misspellings(obj: dict[str, Any], kind: tuple[str, str]) -> tuple[Misspelling, ...]:
    found: list[Misspelling] = []
    if fields := _WORKLOAD_SPECS.get(kind):
        found += _misspelt(obj.get("spec"), fields, ("spec",))
        found += _misplaced(obj.get("spec"), ("spec",))
    for path, spec in pod_specs(obj):
        found += _misspelt(spec, _POD, path)
        for side in ("initContainers", "containers"):
            found += _misplaced(spec.get(side), (*path, side))
            for place, container in _mappings(spec.get(side), (*path, side)):
                found += (Misspelling((*place, key), f"resources.{key}s") for key in _SINGULARS if key in container)
    return tuple(found)


def _mappings(value: Any, path: Path) -> Iterator[tuple[Path, dict[Any, Any]]]:
    """Yields the value if it is a mapping, or else the mappings in a list, each with its path."""
    items = (((*path, index), item) for index, item in enumerate(value)) if isinstance(value, list) else [(path, value)]
    return ((place, item) for place, item in items if isinstance(item, dict))


def _misspelt(value: Any, fields: _Fields, path: Path) -> Iterator[Misspelling]:
    for place, mapping in _mappings(value, path):
        for key, member in mapping.items():
            if nested := fields.read.get(key):
                yield from _misspelt(member, nested, (*place, key))
            elif key not in fields.read and key not in fields.others:
                meant = closest_name(str(key), tuple(fields.read))
                if meant and _says_something(member):
                    yield Misspelling((*place, str(key)), meant)


@lru_cache(maxsize=1024)
def closest_name(written: str, names: tuple[str, ...]) -> str:
    """The name that was probably meant, whatever the case. Empty where none is close."""
    by_lower = {name.lower(): name for name in names}
    return next((by_lower[close] for close in get_close_matches(written.lower(), by_lower, n=1, cutoff=0.85)), "")


def _misplaced(value: Any, path: Path) -> Iterator[Misspelling]:
    for place, mapping in _mappings(value, path):
        yield from (Misspelling((*place, key)) for key in mapping if key in _POD_ONLY and _says_something(mapping[key]))


def _says_something(value: Any) -> bool:
    return value not in (None, {}, [], "")
