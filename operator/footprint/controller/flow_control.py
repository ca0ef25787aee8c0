"""Limits on concurrent writes, under which a slow or failing namespace holds up only itself."""

import asyncio
from collections import Counter

from footprint.controller.fair_queue import Flow

# Both limits are for each kind. Past the first, a namespace may start a write only if it has none in flight, so one
# whose writes hang cannot take every place. The second protects an API server that is slow for everyone.
SHARED_IN_FLIGHT = 8
MAX_IN_FLIGHT = 64


class FlowControl:
    def __init__(self) -> None:
        self._by_flow: Counter[Flow] = Counter()
        self._by_kind: Counter[str] = Counter()
        self._paused: dict[Flow, asyncio.TimerHandle] = {}

    def admits(self, flow: Flow) -> bool:
        """Whether a write of this flow may start now."""
        limit = SHARED_IN_FLIGHT if flow in self._by_flow else MAX_IN_FLIGHT
        return self._by_kind[flow.kind] < limit and flow not in self._paused

    def started(self, flow: Flow) -> None:
        self._by_flow[flow] += 1
        self._by_kind[flow.kind] += 1

    def finished(self, flow: Flow) -> None:
        self._by_kind[flow.kind] -= 1
        self._by_flow[flow] -= 1
        if not self._by_flow[flow]:
            del self._by_flow[flow]

    def pause(self, flow: Flow, seconds: float) -> None:
        """Admits no write of this flow for so long, or until an earlier, longer pause ends."""
        loop = asyncio.get_running_loop()
        until = loop.time() + seconds
        if earlier := self._paused.get(flow):
            until = max(until, earlier.when())
            earlier.cancel()
        self._paused[flow] = loop.call_at(until, self._paused.pop, flow)
