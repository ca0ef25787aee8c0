"""A ResourceQuota."""

from footprint.core.model import Object, Requirement
from footprint.core.model.kind import ApiResource
from footprint.core.resources import Resources


class Quota(Object, frozen=True, kw_only=True, cache_hash=True):
    hard: Resources
    used: Resources | None  # None until the quota controller has counted
    scopes: tuple[Requirement, ...]


QUOTA = ApiResource(group="", kind="ResourceQuota", plural="resourcequotas", short_names=("quota",), builtin=True)
