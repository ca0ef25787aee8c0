"""Records one Kubernetes Event on a workload when its verdict turns bad."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import msgspec

from footprint.api.crds import FOOTPRINT
from footprint.controller.clock import Clock
from footprint.controller.fair_queue import FairQueue, Flow
from footprint.controller.outputs import ReportState, State, Write
from footprint.core.model import Key
from footprint.report.namespace import BLOCKED

SETTLE_SECONDS = 2  # a verdict can be bad for a moment, between a quota's update and its pod's arrival
MAX_WAITING = 1000  # a mass failure is for the metrics to announce
OWN_PLACES = 10  # that a namespace has even then, so that one tenant's mass failure does not silence another


class ReportEvent(NamedTuple):
    report: Key
    verdict: str
    body: bytes

    @property
    def key(self) -> Key:
        return _event_key(self.report)


class _Waiting(NamedTuple):
    due: float
    event: ReportEvent


class EventRecorder:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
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
            self.queue(ReportEvent(write.key, state.verdict, _event(write.body, self._clock.utc())))

    def queue(self, event: ReportEvent) -> None:
        self.waiting.discard(event.key)
        self.waiting.put(event.key, _Waiting(self._clock.now() + SETTLE_SECONDS, event))

    def take(self, stored: Callable[[Key], State | None], admits: Callable[[Flow], bool]) -> ReportEvent | None:
        """Returns the next Event that is due, unless its report has since been deleted or got another verdict."""
        now = self._clock.now()
        while waiting := self.waiting.take(admits, lambda item: item.due <= now):
            event = waiting.event
            if isinstance(state := stored(event.report), ReportState) and state.verdict == event.verdict:
                return event
        return None


def _event_key(report: Key) -> Key:
    return Key("", "Event", report.namespace, report.name)


def _event(body: bytes, time: datetime) -> bytes:
    report = msgspec.json.decode(body)
    metadata, now = report["metadata"], time.strftime("%Y-%m-%dT%H:%M:%SZ")
    return msgspec.json.encode(
        {
            "apiVersion": "v1",
            "kind": "Event",
            # Named here, so that a retry of a request that did arrive makes no second Event.
            "metadata": {"name": f"{metadata['name'][:200].rstrip('-.')}.{round(time.timestamp() * 1e9):x}"},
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
