"""A clock that a test moves itself."""

import asyncio
from datetime import UTC, datetime

from footprint.controller.clock import Clock


class FakeClock(Clock):
    """Sleeping moves the time forward at once, and is noted in `sleeps`."""

    def __init__(self, time: float = 1000) -> None:
        self.time = time
        self.sleeps: list[float] = []

    def now(self) -> float:
        return self.time

    def utc(self) -> datetime:
        return datetime.fromtimestamp(self.time, UTC)

    async def sleep(self, seconds: float) -> None:
        self.sleeps.append(seconds)
        self.time += max(seconds, 0)
        await asyncio.sleep(0)
