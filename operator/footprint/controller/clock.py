"""The operator's source of time. Its parts are given one, so that a test can give them one that it moves itself."""

import asyncio
import time
from datetime import UTC, datetime


class Clock:
    def now(self) -> float:
        """Seconds that never go back, for measuring intervals."""
        return time.monotonic()

    def utc(self) -> datetime:
        """The date and time, for timestamps that we write."""
        return datetime.now(UTC)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
