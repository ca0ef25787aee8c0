"""The Event in which a controller says that it cannot create something."""

from footprint.core.model import Object, Owner
from footprint.core.model.kind import ApiResource

FAILED_CREATE = "FailedCreate"


class Event(Object, frozen=True, kw_only=True):
    about: Owner | None = None  # None for any other reason than FailedCreate, as in a dump of all Events
    message: str = ""
    last_seen: int | None = None

    def indexed_by(self) -> tuple[str, ...]:
        return (f"{self.about.key.kind}/{self.about.key.name}",) if self.about else ()


EVENT = ApiResource(group="", kind="Event", plural="events", builtin=True, field_selector=f"reason={FAILED_CREATE}")
