"""The fix for a ResourceQuota that is too small."""

from collections.abc import Iterator

from footprint.core.fixing import Cost, Edit, Step, Trouble
from footprint.core.resources import as_quantity
from footprint.quota.shortfalls import SHORT_OF_QUOTA, shortfalls


def propose(trouble: Trouble) -> Iterator[Step]:
    if trouble.has(*SHORT_OF_QUOTA):
        for short in shortfalls(trouble.cluster, trouble.view):
            key, entry = short.quota.key, short.entry
            old, new = (as_quantity(entry, amount) for amount in (short.quota.hard[entry], short.used + short.need))
            edit = Edit(key, ("spec", "hard", entry), new)
            yield Step(f"raise {entry} of ResourceQuota {key.name} from {old} to {new}", Cost.SETTING, (edit,))
