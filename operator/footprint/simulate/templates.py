"""Whether a manifest asks for the pods that a stored object already has."""

from contextlib import suppress
from typing import Any

from footprint.core import quantity
from footprint.core.manifest.field import Field
from footprint.simulate.merge import last_applied

_QUANTITIES = ("resources", "sizeLimit", "divisor")


def has_same_pods(manifest: Field, live: Field, *, amended: bool = False) -> bool:
    """Whether a manifest asks for the same pods as a stored object.

    Others add to the lists of an object that is `amended`, so a longer list there is no sign of a removal.
    """
    written = _pods_of(manifest)
    # Nor does kubectl remove others' additions, where it has nothing of its own to change.
    return _is_within(written, _pods_of(live), lenient=amended or written == _pods_of(Field(last_applied(live))))


def removes_from_pods(merged: Field, live: Field) -> bool:
    """Whether a manifest that has been merged with a stored object lacks something that its pods have."""
    stored, kept = live["spec"]["template"].value, merged["spec"]["template"].value
    return not _is_within(_without_volumes(stored), _without_volumes(kept), lenient=False)


def _without_volumes(template: Any) -> Any:
    """A manifest's volumes replace the stored ones whole, and so lack the API server's defaults."""
    spec = Field(template)["spec"].mapping()
    return Field(template).mapping() | {"spec": spec | {"volumes": len(spec.get("volumes") or ())}}


def _pods_of(obj: Field) -> Any:
    return obj["spec"]["template"].value or obj["spec"].value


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
