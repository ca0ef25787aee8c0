"""Cuts reports and annotations down to a size that the API server stores, whatever fields they have."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from footprint.api.common import Finding
from footprint.api.namespace import NamespaceFootprint
from footprint.api.node import NodeFootprint
from footprint.api.reasons import Reason
from footprint.api.workload import Footprint
from footprint.core.resources import importance

T = TypeVar("T")
R = TypeVar("R", bound=Footprint | NodeFootprint | NamespaceFootprint)

WHOLE_BYTES = 8 << 10  # nearly every report is smaller, and is spared the walk over its fields
MAX_REPORT_BYTES = 128 << 10
MAX_ANNOTATION_BYTES = 32 << 10
MAX_LIST = 256
MAX_MAP = 64
MAX_STRING = 512
MAX_INTEGER = 2**63 - 1


class _Limits(NamedTuple):
    list_items: int
    map_entries: int


# Tried in turn until the result fits. Eight entries still hold a request and a limit of cpu, memory and two GPUs.
_STEPS = (
    *(_Limits(MAX_LIST, entries) for entries in (MAX_MAP, 32, 16, 8)),
    *(_Limits(items, 8) for items in (64, 16, 4, 1)),
)
# These explain the verdict, and their length does not depend on the input.
_WHOLE_LISTS = ("status.findings", "status.conditions", "status.truncated")
_LONG_INTEGER = re.compile(rb"[:,\[][0-9]{19}")


class _Cutter:
    """One pass over a value, which notes the path of each field that it cuts."""

    def __init__(self, limits: _Limits) -> None:
        self.cut: dict[str, None] = {}  # an ordered set
        self.overflowed: dict[str, int] = {}
        self._limits = limits

    def walk(self, value: Any, path: str) -> Any:
        match value:
            case str() if len(value) > MAX_STRING:
                self.cut[path] = None
                return value[: MAX_STRING - 3] + "..."
            case int() if value > MAX_INTEGER:
                self.cut[path] = None
                self.overflowed.setdefault(path, value)
                return MAX_INTEGER
            case tuple() | list():
                if len(value) > self._limits.list_items and path not in _WHOLE_LISTS:
                    self.cut[path] = None
                    value = value[: self._limits.list_items]
                return tuple(self.walk(item, path) for item in value)
            case dict():
                kept = _most_important(value, self._limits.map_entries)
                if len(kept) < len(value):
                    self.cut[path] = None
                return {name: self.walk(item, path) for name, item in value.items() if name in kept}
            case msgspec.Struct():
                names = zip(value.__struct_fields__, value.__struct_encode_fields__, strict=True)
                prefix = path and f"{path}."
                return replace(value, **{name: self.walk(getattr(value, name), prefix + key) for name, key in names})
        return value


def bounded(report: R) -> R:
    """Cuts a report to fit the bounds. `status.truncated` names what was cut, and a finding any count that was."""
    result, cutter = _fit(report, MAX_REPORT_BYTES)
    if not cutter.cut:
        return report
    if any(path.startswith("metadata.ownerReferences") for path in cutter.cut):
        # The garbage collector would not find an owner by a shortened name, and would delete the report.
        result = replace(result, metadata=replace(result.metadata, owner_references=()))
    status = result.status
    fields = [path.removeprefix("status.") for path in cutter.cut]
    truncated = tuple(dict.fromkeys((*status.truncated, *fields)))
    findings = _with_overflow(status.findings, cutter.overflowed) if cutter.overflowed else status.findings
    return replace(result, status=replace(status, truncated=truncated, findings=findings))


def bounded_annotation(value: T) -> tuple[T, bool]:
    """Cuts an annotation's value to fit the bounds, and also returns whether anything was cut."""
    result, cutter = _fit(value, MAX_ANNOTATION_BYTES)
    return result, bool(cutter.cut)


def _fit(value: T, max_bytes: int) -> tuple[T, _Cutter]:
    encoded = msgspec.json.encode(value)
    if len(encoded) <= WHOLE_BYTES and not _LONG_INTEGER.search(encoded):
        return value, _Cutter(_STEPS[0])
    for limits in _STEPS:
        cutter = _Cutter(limits)
        result = cutter.walk(value, "")
        if len(msgspec.json.encode((result, list(cutter.cut)))) <= max_bytes:
            break
    return result, cutter


def _most_important(names: Iterable[str], count: int) -> set[str]:
    """The keys to keep. Those of a quota, or of sources, rank as the resource that they name."""
    short = [name for name in names if len(name) <= MAX_STRING]
    short.sort(key=lambda name: (importance(name.removeprefix("requests.").removeprefix("limits.")), name))
    return set(short[:count])


def _with_overflow(findings: tuple[Finding, ...], overflowed: dict[str, int]) -> tuple[Finding, ...]:
    path, value = next(iter(overflowed.items()))
    reason = Reason.CountTooLarge
    message = f"{path} is {value}, more than the API can store; {MAX_INTEGER} is shown in its place"
    place = next((index for index, finding in enumerate(findings) if finding.severity == "info"), len(findings))
    return *findings[:place], Finding(reason.name, reason.value.severity, message), *findings[place:]
