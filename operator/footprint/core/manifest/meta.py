"""Reading `metadata`."""

import sys
from typing import TypedDict

from footprint.core.manifest.field import Field
from footprint.core.manifest.sharing import shared
from footprint.core.model import Key, Owner

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
ADMISSION_GATES = "kueue.x-k8s.io/admission-gated-by"


class Meta(TypedDict):
    """The arguments that every `Object` takes."""

    key: Key
    api_version: str
    uid: str
    owner: Owner | None
    created: str
    terminating: bool


def group_of(api_version: str) -> str:
    return sys.intern(api_version.rpartition("/")[0])


def read_meta(obj: Field, key: Key) -> Meta:
    metadata = obj["metadata"]
    references = list(metadata["ownerReferences"])
    controlling = [ref for ref in references if ref["controller"].flag()] if len(references) > 1 else []
    owner = read_owner((controlling or references)[0], key.namespace) if references else None
    return Meta(
        key=key,
        api_version=sys.intern(obj["apiVersion"].text()),
        uid=metadata["uid"].text(),
        # A static pod is owned by its Node, which is no workload.
        owner=owner if owner and owner.key[:2] not in (("", "Node"), ("", "Namespace")) else None,
        created=sys.intern(metadata["creationTimestamp"].timestamp()),
        terminating=bool(metadata["deletionTimestamp"]),
    )


def read_owner(ref: Field, namespace: str) -> Owner:
    api_version = ref["apiVersion"].text()
    key = Key(group_of(api_version), ref["kind"].required().text(), namespace, ref["name"].required().text())
    return shared(Owner(key, api_version, ref["uid"].text()))


def has_condition(obj: Field, *types: str) -> bool:
    """Whether any of these status conditions is True."""
    return any(item["type"].value in types and item["status"].value == "True" for item in obj["status"]["conditions"])
