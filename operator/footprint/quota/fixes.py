"""Fixes for a ResourceQuota that is too small, or that demands a limit which a container does not set."""

from collections.abc import Iterator

from footprint.api.reasons import Reason
from footprint.core.fixing import Cost, Edit, Step, Trouble, containers_of
from footprint.core.resources import as_quantity
from footprint.quota.index import quotas_in
from footprint.quota.rules import applies, unspecified
from footprint.quota.shortfalls import SHORT_OF_QUOTA, shortfalls


def propose(trouble: Trouble) -> Iterator[Step]:
    if trouble.has(*SHORT_OF_QUOTA):
        for short in shortfalls(trouble.cluster, trouble.view):
            key, entry = short.quota.key, short.entry
            old, new = (as_quantity(entry, amount) for amount in (short.quota.hard[entry], short.used + short.need))
            edit = Edit(key, ("spec", "hard", entry), new)
            yield Step(f"raise {entry} of ResourceQuota {key.name} from {old} to {new}", Cost.SETTING, (edit,))
    if trouble.has(Reason.QuotaNeedsResources):
        yield from _demanded_limits(trouble)


def _demanded_limits(trouble: Trouble) -> Iterator[Step]:
    """Sets each limit that a quota demands to the request. Where there is no request, any figure would be invented."""
    quotas = quotas_in(trouble.cluster, trouble.view.key.namespace)
    demanded = {
        (container.name, name): container.requests[name]
        for spec in (group.shape.spec for group in trouble.view.groups)
        for quota in quotas
        for container, entry in (unspecified(quota, spec) if applies(quota, spec) else ())
        if (name := entry.rpartition(".")[2]) in container.requests
    }
    for spec in trouble.pod_specs():
        words, edits = [], []
        for container in containers_of(spec):
            written = container["resources"]["requests"].resources()
            for (owner, name), request in demanded.items():
                if owner == container["name"].text() and not container["resources"]["limits"][name]:
                    amount = written.get(name, request)
                    words.append(f"limits.{name} of container {owner} to {as_quantity(name, amount)}")
                    edits.append(trouble.resize(container, "limits", name, amount))
        if edits:
            yield Step(f"set {', '.join(words)}{trouble.within(spec)}", Cost.SETTING, tuple(edits))
