"""The parts of a pod that Pod Security admission looks at."""

from footprint.core.model.meta import Record


class SecuritySetting(Record, frozen=True):
    """One value that the pod sets. A list, such as `capabilities.add`, gives one setting for each item."""

    field: str  # as it is written under `securityContext` or in the pod's spec, such as seccompProfile.type
    value: str  # a boolean is "true" or "false"
    container: str = ""  # empty for the pod's own


class Security(Record, frozen=True, cache_hash=True):
    settings: tuple[SecuritySetting, ...] = ()
    containers: tuple[str, ...] = ()  # those whose settings are known, unlike one that a controller injects


UNKNOWN_SECURITY = Security()
