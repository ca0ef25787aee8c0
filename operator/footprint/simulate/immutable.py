"""The fields of built-in workloads that the API server lets no update change."""

from collections.abc import Iterator
from typing import Any

from footprint.core.manifest.field import Field
from footprint.core.manifest.placement import read_selector
from footprint.core.manifest.volumes import read_claim_spec
from footprint.core.model import Key, Version
from footprint.simulate.templates import has_same_pods

_WITH_SELECTOR = {("apps", kind) for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")}
_OF_A_STATEFUL_SET = ("serviceName", "podManagementPolicy")
_OF_A_JOB = ("completionMode", "backoffLimitPerIndex", "managedBy")
_DIRECTIVES = ("nodeSelector", "affinity", "tolerations", "schedulingGates")  # a Job that has yet to start may change
_MUTABLE_IN_A_POD = ("tolerations", "activeDeadlineSeconds", "schedulingGates")
_RESOURCES_MUTABLE_FROM = (1, 36)


def is_recreated(manifest: Field) -> bool:
    """Whether Helm, Argo CD or Flux deletes the stored object, where it cannot be updated."""
    notes = manifest["metadata"]["annotations"].mapping()
    return (
        "helm.sh/hook" in notes
        or "argocd.argoproj.io/hook" in notes
        or "Force=true" in str(notes.get("argocd.argoproj.io/sync-options"))
        or str(notes.get("kustomize.toolkit.fluxcd.io/force")).lower() == "enabled"
    )


def changed_field(key: Key, manifest: Field, stored: Field, version: Version, *, has_other_pods: bool) -> str:
    """Returns the name of a field of the spec that the manifest changes and may not, or nothing."""
    if is_recreated(manifest):
        return ""
    return next(_changed(key, manifest, stored, version, has_other_pods), "")


def _changed(key: Key, manifest: Field, stored: Field, version: Version, has_other_pods: bool) -> Iterator[str]:
    new, old = manifest["spec"], stored["spec"]

    def differing(names: tuple[str, ...]) -> Iterator[str]:
        return (name for name in names if new[name] and new[name].value != old[name].value)

    if key[:2] in _WITH_SELECTOR and new["selector"] and old["selector"]:
        yield from ["selector"] * (read_selector(new["selector"]) != read_selector(old["selector"]))
    if key[:2] == ("apps", "StatefulSet"):
        if _claim_templates(new) != _claim_templates(old):
            yield "volumeClaimTemplates"
        yield from (name for name in differing(_OF_A_STATEFUL_SET) if old[name] or new[name].value == "Parallel")
    if key[:2] == ("", "Pod"):
        fixed = _without(new, _MUTABLE_IN_A_POD, "image")
        yield from (
            name for name in fixed if not has_same_pods(Field({"spec": {name: fixed[name]}}), stored, amended=True)
        )
    if key[:2] == ("batch", "Job"):
        if has_other_pods and not _may_be_amended(manifest, stored, version):
            yield "template"
        yield from (name for name in differing(_OF_A_JOB) if old[name] or new[name].value != "NonIndexed")
        is_elastic = old["completionMode"].value == "Indexed" and new["completions"].value == new["parallelism"].value
        yield from () if is_elastic else differing(("completions",))


def _claim_templates(spec: Field) -> list[Any]:
    return [
        (claim["metadata"]["name"].text(), claim["metadata"]["labels"].labels(), read_claim_spec(claim))
        for claim in spec["volumeClaimTemplates"]
    ]


def _may_be_amended(manifest: Field, stored: Field, version: Version) -> bool:
    """Whether a Job is suspended, and changes only in what may change then."""
    is_newer = version >= _RESOURCES_MUTABLE_FROM
    if not stored["spec"]["suspend"].flag() or (stored["status"]["startTime"] and not is_newer):
        return False
    fixed = _without(manifest["spec"]["template"]["spec"], _DIRECTIVES, "resources" if is_newer else "")
    return has_same_pods(Field({"spec": {"template": {"spec": fixed}}}), stored, amended=True)


def _without(spec: Field, fields: tuple[str, ...], of_containers: str) -> dict[str, Any]:
    """Returns a pod's spec less some of its fields, and less one field of each container."""
    kept = {name: value for name, value in spec.mapping().items() if name not in fields}
    for name in ("containers", "initContainers"):
        kept[name] = [container.mapping() | {of_containers: None} for container in spec[name]]
    return kept
