"""Objects of which only the name is read."""

from footprint.core.model.meta import Object
from footprint.core.resources import Resources


class OtherObject(Object, frozen=True, kw_only=True):
    """An object in the files, of a kind that is not read. Quotas still count it, and it may make pods."""

    usage: Resources  # under every name that a quota can count it by
    makes_pods: bool = False


def is_uncounted(obj: Object | None) -> bool:
    """Whether an object makes pods that we cannot work out."""
    return isinstance(obj, OtherObject) and obj.makes_pods
