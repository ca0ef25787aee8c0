"""Registers the kinds of workload, and reads one."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from footprint.core.manifest.context import read_template_source
from footprint.core.manifest.field import Field, InputError
from footprint.core.manifest.kueue_image import read_own_version
from footprint.core.manifest.meta import Meta
from footprint.core.manifest.misspelt import find_misspellings
from footprint.core.manifest.pod import is_stored, read_pod
from footprint.core.model import Object, Owner, PodGroupRole, Workload
from footprint.core.model.kind import ApiResource, Kind
from footprint.core.model.meta import pod_group_key
from footprint.core.subject import Reader, Subject
from footprint.kinds import REGISTRY
from footprint.kinds.apps import POD, read_create_failure, read_revision_number, read_spread_selector
from footprint.kinds.names import read_name_fault
from footprint.kinds.pod_group import read_group
from footprint.kinds.queued import read_queued

_MULTIKUEUE = "kueue.x-k8s.io/multikueue"


def workload_kinds(extra: tuple[Kind, ...]) -> Subject:
    """The kinds that are built in, and those that the config file describes."""
    kinds = {kind.id: kind for kind in (*REGISTRY, *extra)}
    readers: dict[ApiResource, Reader] = {
        resource: read_template_source for kind in REGISTRY for resource in kind.template_sources
    }
    readers |= {kind: partial(_read_workload, kind) for kind in kinds.values()}
    return Subject(readers=readers | {POD: partial(_read_pod, kinds)})


def _read_pod(kinds: Mapping[tuple[str, str], Kind], obj: Field, meta: Meta) -> Object:
    role, owner = None, meta["owner"]
    # Kueue also puts the pods of some kinds in groups, but those count under their owner.
    if not (owner and owner.key[:2] in kinds) and (group := read_group(obj)):
        name, role = group
        meta["owner"] = Owner(pod_group_key(meta["key"].namespace, name), "v1")
    return read_pod(obj, meta, role) if is_stored(obj) else _read_workload(POD, obj, meta, role)


def _read_workload(kind: Kind, obj: Field, meta: Meta, role: PodGroupRole | None = None) -> Workload:
    plan, is_deployment = kind.read(obj), kind.id == ("apps", "Deployment")
    return Workload(
        **meta,
        plan=plan,
        selector=read_spread_selector(obj, kind),
        **read_queued(obj, kind, plan),
        kueue_version=read_own_version(obj["spec"]["template"]["spec"], meta["key"]) if is_deployment else None,
        remote=_is_remote(obj),
        role=role,
        misspellings=() if meta["uid"] else find_misspellings(obj.value, kind.id),
        name_fault="" if meta["uid"] else read_name_fault(obj, meta["key"]),
        revision_number=read_revision_number(obj) if kind.kind == "ReplicaSet" else 0,
        create_failure=read_create_failure(obj) if kind.builtin else "",
    )


def _is_remote(obj: Field) -> bool:
    with suppress(InputError):  # a kind from the config file may have any shape
        return _MULTIKUEUE in (obj["spec"]["managedBy"].value, obj["spec"]["runPolicy"]["managedBy"].value)
    return False
