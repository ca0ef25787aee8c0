"""Edits to an object, as a JSON Patch and as the object that results."""

from collections.abc import Iterable
from typing import Any

from footprint.core.fixing import APPEND, Edit


def patched(document: dict[str, Any], edits: Iterable[Edit]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Returns the edited copy and the patch. A missing parent is added along with its field."""
    document, patch = dict(document), list[dict[str, Any]]()
    for _, path, value in edits:
        parent: Any = document
        depth = 0
        while depth < len(path) - 1 and (isinstance(parent, list) or parent.get(path[depth]) is not None):
            # Only what is on the path is copied, so the original stays as it is.
            parent[path[depth]] = parent[path[depth]].copy()
            parent, depth = parent[path[depth]], depth + 1
        last: Any = path[depth]
        pointer = "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in path[: depth + 1])
        if value is None:
            if isinstance(parent, list) or last in parent:
                del parent[last]
                patch.append({"op": "remove", "path": pointer})
            continue
        added = value
        for part in reversed(path[depth + 1 :]):
            added = [added] if part == APPEND else {part: added}
        patch.append({"op": "add", "path": pointer, "value": added})
        if isinstance(parent, list):
            parent.append(added)
        else:
            parent[last] = added
    return document, patch
