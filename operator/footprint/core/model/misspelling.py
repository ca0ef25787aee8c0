"""A field of a manifest that Kubernetes does not have."""

from footprint.core.model.meta import Record


class Misspelling(Record, frozen=True):
    path: tuple[str | int, ...]
    meant: str = ""  # empty where the name is right, but belongs in the pod's spec
