"""Types that the three reports share."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Verdict = Literal["Rejected", "OverQuota", "NoNodeFits", "NoRoom", "Unknown", "Ok"]  # worst first
Severity = Literal["error", "warning", "info"]  # worst first
Quantities = dict[str, str]


def doc(text: str) -> Meta:
    return Meta(description=text)


class Type(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    pass


class OwnerReference(Type, frozen=True):
    api_version: str
    kind: str
    name: str
    uid: str


class Metadata(Type, frozen=True):
    name: str
    namespace: str = ""
    owner_references: tuple[OwnerReference, ...] = ()


class Finding(Type, frozen=True):
    reason: Annotated[str, doc("A stable name for this kind of finding.")]
    severity: Annotated[Severity, doc("How much it matters: error, warning or info.")]
    message: Annotated[str, doc("One line that names what is to blame.")]


Findings = Annotated[tuple[Finding, ...], doc("What is wrong or surprising, worst first.")]
Truncated = Annotated[
    tuple[str, ...], doc("Lists that were cut to keep the report small. Totals always cover everything.")
]


class Live(Type, frozen=True):
    pods: Annotated[int, doc("Pods that exist and have not finished, pending and terminating ones included.")]
    reserved: Annotated[Quantities, doc("Their sum as the scheduler counts it, with resizes and injected containers.")]
