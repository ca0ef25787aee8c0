"""Whether a manifest asks for the pods that a stored object already has."""

from contextlib import suppress
from typing import Any

import msgspec

from footprint.core import quantity
from footprint.core.manifest.field import Field

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_QUANTITIES = ("resources", "sizeLimit", "divisor")


def has_same_pods(manifest: Field, live: Field, *, amended: bool = False) -> bool:
    """Whether a manifest asks for the same pods as a stored object.

    Others add to the lists of an object that is `amended`, so a longer list there is no sign of a removal.
    """
    written = _pods_of(manifest)
    # Nor does kubectl remove others' additions, where it has nothing of its own to change.
    return _is_within(written, _pods_of(live), lenient=amended or written == _last_applied(live))


def _pods_of(obj: Field) -> Any:
    return obj["spec"]["template"].value or obj["spec"].value


def _last_applied(live: Field) -> Any:
    with suppress(ValueError, msgspec.DecodeError):
        return _pods_of(Field(msgspec.json.decode(live["metadata"]["annotations"][_LAST_APPLIED].text())))
    return None


def _is_within(written: Any, stored: Any, *, lenient: bool, amounts: bool = False) -> bool:
    """Whether the stored value holds all that was written.

    The API server adds defaults, drops empty values and rewrites quantities. Kueue unsuspends what it admits.
    """
    if isinstance(written, dict):
        known = stored if isinstance(stored, dict) else {}
        return all(
            _is_within(value, known.get(name), lenient=lenient, amounts=amounts or name in _QUANTITIES)
            for name, value in written.items()
            if name != "suspend"
        )
    if isinstance(written, list):
        items = stored if isinstance(stored, list) else []
        if lenient and all(isinstance(value, dict) for value in written):
            return all(any(_is_within(value, item, lenient=True) for item in items) for value in written)
        pairs = zip(written, items, strict=False)
        return len(written) == len(items) and all(_is_within(*pair, lenient=lenient) for pair in pairs)
    if amounts:
        with suppress(ValueError):
            return quantity.parse(str(written)) == quantity.parse(str(stored))
    return written is None or written == stored or (not written and (lenient or not stored))
