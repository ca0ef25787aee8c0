"""One Kubernetes Event on a workload when its verdict turns bad."""

import time
from collections import OrderedDict
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from footprint.controller.targets import ReportState, State, Write
from footprint.model import Key
from footprint.report.namespace import BLOCKED

SETTLE_SECONDS = 2  # a verdict can be bad for a moment, between a quota's update and its pod's arrival
MAX_WAITING = 1000  # a mass failure is for the metrics to announce


class _Waiting(NamedTuple):
    due: float
    path: str
    body: bytes


class Announcer:
    def __init__(self) -> None:
        self.waiting: OrderedDict[Key, _Waiting] = OrderedDict()

    def written(self, write: Write, replaced: State | None) -> None:
        """The stored report is the memory, so neither a restart nor a new leader announces anything twice."""
        state = write.state
        if not isinstance(state, ReportState) or state.verdict not in BLOCKED or not state.subject:
            self.waiting.pop(write.key, None)
            return
        was = (replaced.verdict, replaced.subject) if isinstance(replaced, ReportState) else None
        if was != (state.verdict, state.subject) and len(self.waiting) < MAX_WAITING:
            self.retry(write.key, f"/api/v1/namespaces/{write.key.namespace}/events", _event(write.body))

    def retry(self, key: Key, path: str, body: bytes) -> None:
        self.waiting.pop(key, None)
        self.waiting[key] = _Waiting(time.monotonic() + SETTLE_SECONDS, path, body)

    def take(self) -> tuple[Key, str, bytes] | None:
        if not self.waiting or next(iter(self.waiting.values())).due > time.monotonic():
            return None
        key, waiting = self.waiting.popitem(last=False)
        return key, waiting.path, waiting.body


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
