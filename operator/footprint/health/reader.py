"""Reading Events."""

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta, read_owner
from footprint.core.times import epoch_seconds
from footprint.health.records import FAILED_CREATE, Event

_MAX_MESSAGE = 1000


def read_event(obj: Field, meta: Meta) -> Event:
    about = obj["involvedObject"]
    if obj["reason"].value != FAILED_CREATE or not (about["kind"] and about["name"]):
        return Event(**meta)
    last_seen = obj["series"]["lastObservedTime"] or obj["lastTimestamp"] or obj["eventTime"]
    return Event(
        **meta,
        about=read_owner(about, meta["key"].namespace),
        message=obj["message"].text()[:_MAX_MESSAGE],
        last_seen=epoch_seconds(last_seen.timestamp() or meta["created"]),
    )
