"""Takes out of an object the text that may be secret, and leaves a digest by which a change to it still shows."""

from hashlib import sha256
from typing import Any

_PREFIX = "withheld:"
_DIGITS = 4  # so few that many guesses match, and one change in 65,536 is missed
_CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")
_COMMANDS = ("command", "args")
_VARIABLE_LISTS = ("env", "httpHeaders")


def digest(value: object) -> str:
    if isinstance(value, str) and value.startswith(_PREFIX):
        return value
    return _PREFIX + sha256(ascii(value).encode()).hexdigest()[:_DIGITS]


def without_secrets(value: Any, taken: list[object] | None = None, parent: str = "") -> Any:
    """Returns a copy with no commands, arguments, or values of variables and headers, which go to `taken`.

    A container gets one digest of all that it lost, as its `args`.
    """
    if isinstance(value, list):
        return [without_secrets(item, taken, parent) for item in value]
    if not isinstance(value, dict):
        return value
    lost = [] if taken is None or parent in _CONTAINER_LISTS else taken
    kept = {}
    for name, member in sorted(value.items()):
        if name == "args" and str(member).startswith(f"['{_PREFIX}"):  # a snapshot of a snapshot
            kept[name] = member
        elif (name in _COMMANDS and isinstance(member, list)) or (name == "value" and parent in _VARIABLE_LISTS):
            lost += [(name, value.get("name"), member)] if member else []
        else:
            kept[name] = without_secrets(member, lost, name)
    return {"args": [digest(lost)]} | kept if lost and parent in _CONTAINER_LISTS else kept


def as_withheld_in(stored: Any, manifest: Any) -> Any:
    """Returns a manifest in the form of the stored object that it replaces, so that the two compare."""
    if _PREFIX not in repr(stored):
        return manifest
    return with_digests_of(stored, without_secrets(manifest))


def with_digests_of(stored: Any, value: Any) -> Any:
    """Returns a value with each text replaced by its digest, where `stored` has that very digest."""
    if isinstance(value, dict) and isinstance(stored, dict):
        return {name: with_digests_of(stored.get(name), member) for name, member in value.items()}
    return stored if isinstance(value, str) and stored == digest(value) else value
