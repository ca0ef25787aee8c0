"""One Kubernetes Event on a workload when its verdict turns bad."""

import time
from collections import OrderedDict
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from footprint.controller.targets import ReportState, State, Write
from footprint.model import Key
from footprint.report.namespace import BLOCKED

SETTLE_SECONDS = 2  # a verdict can be bad for a moment, between a quota's update and its pod's arrival
MAX_WAITING = 1000  # a mass failure is for the metrics to announce


class Event(NamedTuple):
    report: Key
    verdict: str
    body: bytes


class Announcer:
    def __init__(self) -> None:
        self.waiting: OrderedDict[Key, tuple[float, Event]] = OrderedDict()  # each with the time when it is due

    def written(self, write: Write, replaced: State | None) -> None:
        """The stored report is the memory, so neither a restart nor a new leader announces anything twice."""
        state = write.state
        if not isinstance(state, ReportState) or state.verdict not in BLOCKED or not state.subject:
            self.waiting.pop(write.key, None)
            return
        was = (replaced.verdict, replaced.subject) if isinstance(replaced, ReportState) else None
        if was != (state.verdict, state.subject) and len(self.waiting) < MAX_WAITING:
            self.queue(Event(write.key, state.verdict, _event(write.body)))

    def queue(self, event: Event) -> None:
        self.waiting.pop(event.report, None)
        self.waiting[event.report] = (time.monotonic() + SETTLE_SECONDS, event)

    def take(self, stored: Callable[[Key], State | None]) -> Event | None:
        """The next that is due and still true: the garbage collector or another leader may have been at its report."""
        while self.waiting and next(iter(self.waiting.values()))[0] <= time.monotonic():
            key, (_, event) = self.waiting.popitem(last=False)
            if isinstance(state := stored(key), ReportState) and state.verdict == event.verdict:
                return event
        return None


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
