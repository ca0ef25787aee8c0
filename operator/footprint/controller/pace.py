"""A limit on requests a second."""

import asyncio
import time

_BURST_SECONDS = 0.1  # the event loop cannot sleep for much less than a millisecond, so high rates need some slack


class Pace:
    def __init__(self, per_second: float) -> None:
        self._interval = 1 / per_second
        self._next = 0.0

    def hold_off(self, seconds: float) -> None:
        self._next = max(self._next, time.monotonic() + seconds)

    async def wait(self) -> None:
        while (delay := self._next - time.monotonic()) > 0:  # noqa: ASYNC110 - `hold_off` may move the time
            await asyncio.sleep(delay)

    def spend(self) -> None:
        self._next = max(self._next, time.monotonic() - _BURST_SECONDS) + self._interval
