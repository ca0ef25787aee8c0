"""ResourceQuota for what is not a pod: claims, their storage, and numbers of objects."""

import re

from footprint.core.model import ClaimSpec
from footprint.core.quantity import UNIT, round_up
from footprint.core.resources import Resources
from footprint.core.rules.scheduler import satisfies
from footprint.quota.records import Quota

CLAIMS = "persistentvolumeclaims"
STORAGE = "requests.storage"
LOAD_BALANCERS = "services.loadbalancers"
NODE_PORTS = "services.nodeports"
_ALSO_BY_PLURAL = ("configmaps", CLAIMS, "replicationcontrollers", "resourcequotas", "secrets", "services")


def count_entry(group: str, plural: str) -> str:
    return f"count/{plural}.{group}" if group else f"count/{plural}"


def one_object(group: str, plural: str) -> Resources:
    """Returns the usage of one object, under every name that a quota can count it by."""
    short = [plural] if not group and plural in _ALSO_BY_PLURAL else []
    return Resources(dict.fromkeys([count_entry(group, plural), *short], UNIT))


def likely_plural(kind: str) -> str:
    """The plural of a kind whose definition we have not seen, by the rules of English that most definitions follow."""
    name = kind.lower()
    if name == "endpoints":
        return name
    if re.search(r"[^aeiou]y$", name):
        return f"{name[:-1]}ies"
    return f"{name}es" if name.endswith(("s", "x", "ch", "sh")) else f"{name}s"


def one_claim(claim: ClaimSpec, class_name: str | None) -> Resources:
    """Returns the usage of one claim. For a claim that names no StorageClass, pass the default one."""
    amounts = {CLAIMS: UNIT, STORAGE: round_up(claim.size, UNIT)}
    by_class = {f"{class_name}.storageclass.storage.k8s.io/{entry}": amount for entry, amount in amounts.items()}
    return Resources(one_object("", CLAIMS) | amounts | (by_class if class_name else {})).nonzero()


def counts_claims(entry: str) -> bool:
    return entry.rpartition("/")[2] in (CLAIMS, STORAGE)


def applies_to_claim(quota: Quota, claim: ClaimSpec) -> bool:
    """Whether a quota counts a claim. Every scope but VolumeAttributesClass selects only pods."""
    return all(
        scope.key == "VolumeAttributesClass" and satisfies(claim.attributes_class or None, scope)
        for scope in quota.scopes
    )
