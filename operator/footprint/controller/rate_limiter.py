"""Limits requests to a number a second."""

from footprint.controller.clock import Clock

_BURST_SECONDS = 0.1  # the event loop cannot sleep for much less than a millisecond, so high rates need some slack


class RateLimiter:
    def __init__(self, per_second: float, clock: Clock) -> None:
        self._clock = clock
        self._interval = 1 / per_second
        self._next = 0.0

    def pause(self, seconds: float) -> None:
        """Allows no request for so long."""
        self._next = max(self._next, self._clock.now() + seconds)

    async def wait(self) -> None:
        """Returns when a request is allowed. Call `consume` if one is then sent."""
        while (delay := self._next - self._clock.now()) > 0:  # `pause` may move the time
            await self._clock.sleep(delay)

    def consume(self) -> None:
        self._next = max(self._next, self._clock.now() - _BURST_SECONDS) + self._interval
