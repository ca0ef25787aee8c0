"""The name of a workload's Footprint."""

import hashlib
import re

from footprint.core.model import Key
from footprint.core.state.cluster import Cluster
from footprint.core.state.index import Index
from footprint.kinds import REGISTRY, REPLACEABLE

MAX_NAME = 253

# The replaceable kinds share their names with others, as Volcano's Job does, so they are named like unknown kinds.
_REGISTERED = {kind.id for kind in REGISTRY if kind not in REPLACEABLE}
_REGISTERED_PREFIXES = {kind.lower() for _, kind in _REGISTERED}
_VALID = re.compile(r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*")


class Names(Index):
    """Names each Footprint `<kind>-<name>`, with a hash only where that is too long, invalid or could collide."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        # Registered kinds cannot collide with each other, so only the others are tracked.
        self._claims: dict[tuple[str, str], set[Key]] = {}

    def swap_top(self, top: Key, *, exists: bool) -> None:
        if top[:2] in _REGISTERED:
            return
        claim = (top.namespace, _plain(top))
        rivals = self._claims.pop(claim, set()) - {top}
        if exists or rivals:
            self._claims[claim] = (rivals | {top}) if exists else rivals
        self.cluster.changes.workloads |= rivals  # their names may change

    def of(self, key: Key) -> str:
        plain = _plain(key)
        collides = key[:2] not in _REGISTERED and (
            plain.partition("-")[0] in _REGISTERED_PREFIXES or len(self._claims.get((key.namespace, plain), ())) > 1
        )
        if len(plain) < MAX_NAME and not collides and _VALID.fullmatch(plain) and key.name == key.name.lower():
            return plain
        # Neither form can be a plain name: none is this long, and no kind has a dot.
        digest = hashlib.sha256("/".join(key).encode(errors="replace")).hexdigest()[:10]
        kind, name = _tidy(key.kind)[:63].strip("-") or "owner", _tidy(key.name)
        if len(plain) >= MAX_NAME:
            return f"{kind}-{name}"[: MAX_NAME - len(digest) - 1] + f"-{digest}"
        return f"{kind}.{digest}-{name}"[:MAX_NAME].rstrip("-")


def _plain(key: Key) -> str:
    return f"{key.kind}-{key.name}".lower()


def _tidy(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "-", text.lower())
