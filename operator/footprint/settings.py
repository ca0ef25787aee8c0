"""What the engine is told, because the API cannot show it."""

from footprint.kinds.base import Kind
from footprint.model import Record, Version
from footprint.rules.kueue import KueueSettings

NEWEST_VERIFIED: Version = (1, 34)


class Settings(Record, frozen=True, kw_only=True):
    version: Version = NEWEST_VERIFIED
    kueue: KueueSettings = KueueSettings()
    kinds: tuple[Kind, ...] = ()  # besides the registry's
    ignored_resources: frozenset[str] = frozenset()  # cluster-level resources that the scheduler does not look for
    extended_resource_toleration: bool = False  # the admission plugin of that name is on
