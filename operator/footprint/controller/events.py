"""One Kubernetes Event on a workload when its verdict turns bad."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from footprint.api.crds import FOOTPRINT
from footprint.controller.fair_queue import FairQueue, Flow
from footprint.controller.targets import ReportState, State, Write
from footprint.model import Key
from footprint.report.namespace import BLOCKED

SETTLE_SECONDS = 2  # a verdict can be bad for a moment, between a quota's update and its pod's arrival
MAX_WAITING = 1000  # a mass failure is for the metrics to announce
OWN_PLACES = 10  # that a namespace has even then, so that one tenant's mass failure does not silence another


class Event(NamedTuple):
    report: Key
    verdict: str
    body: bytes

    @property
    def key(self) -> Key:
        return _event_key(self.report)


class _Waiting(NamedTuple):
    due: float
    event: Event


class Announcer:
    def __init__(self) -> None:
        self.waiting: FairQueue[_Waiting] = FairQueue()

    def written(self, write: Write, replaced: State | None) -> None:
        """Queues an Event if this write turned a verdict bad.

        The stored report is the memory, so neither a restart nor a new leader announces anything twice.
        """
        if write.key.kind != FOOTPRINT.kind:
            return
        state, key = write.state, _event_key(write.key)
        if not isinstance(state, ReportState) or state.verdict not in BLOCKED or not state.subject:
            self.waiting.discard(key)
            return
        was = (replaced.verdict, replaced.subject) if isinstance(replaced, ReportState) else None
        has_room = len(self.waiting) < MAX_WAITING or self.waiting.length_of(Flow.of(key)) < OWN_PLACES
        if was != (state.verdict, state.subject) and has_room:
            self.queue(Event(write.key, state.verdict, _event(write.body)))

    def queue(self, event: Event) -> None:
        self.waiting.discard(event.key)
        self.waiting.put(event.key, _Waiting(time.monotonic() + SETTLE_SECONDS, event))

    def take(self, stored: Callable[[Key], State | None], admits: Callable[[Flow], bool]) -> Event | None:
        """The next that is due and still true: the garbage collector or another leader may have been at its report."""
        now = time.monotonic()
        while waiting := self.waiting.take(lambda flow, item: item.due <= now and admits(flow)):
            event = waiting.event
            if isinstance(state := stored(event.report), ReportState) and state.verdict == event.verdict:
                return event
        return None


def _event_key(report: Key) -> Key:
    return Key("", "Event", report.namespace, report.name)


def _event(body: bytes) -> bytes:
    report = msgspec.json.decode(body)
    metadata, now = report["metadata"], datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return msgspec.json.encode(
        {
            "apiVersion": "v1",
            "kind": "Event",
            # Named here, so that a retry of a request that did arrive makes no second Event.
            "metadata": {"name": f"{metadata['name'][:200].rstrip('-.')}.{time.time_ns():x}"},
            "involvedObject": metadata["ownerReferences"][0] | {"namespace": metadata["namespace"]},
            "type": "Warning",
            "reason": report["status"]["verdict"],
            "message": report["status"]["message"],
            "source": {"component": "kube-footprint"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
    )
