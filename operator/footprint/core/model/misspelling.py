"""A field of a manifest that Kubernetes does not have."""

from footprint.core.model.meta import Record


class Misspelling(Record, frozen=True):
    path: tuple[str | int, ...]
    meant: str = ""  # the field that it resembles
    home: str = ""  # where a field of that very name belongs
