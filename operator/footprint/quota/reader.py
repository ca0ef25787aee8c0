"""Reading ResourceQuotas."""

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta
from footprint.core.manifest.placement import read_expressions
from footprint.core.model import Requirement
from footprint.quota.records import Quota


def read_quota(obj: Field, meta: Meta) -> Quota:
    spec, used = obj["spec"], obj["status"]["used"]
    spec.only_keys("hard", "scopes", "scopeSelector")
    scopes = tuple(Requirement(name, "Exists") for name in spec["scopes"].texts())
    return Quota(
        **meta,
        hard=spec["hard"].resources().to_milli(),
        used=used.resources() if used else None,
        scopes=scopes + read_expressions(spec["scopeSelector"]["matchExpressions"], key="scopeName"),
    )
