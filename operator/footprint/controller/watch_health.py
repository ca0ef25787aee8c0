"""Tracks whether the reads of one kind are working, and how long to wait when they are not."""

import math

from footprint.connection.client import ApiError
from footprint.controller.clock import Clock
from footprint.controller.logs import log

STALE_SECONDS = 150  # kopf reopens a watch after 70 silent seconds, so this is two tries
GRACE_SECONDS = 5  # of failure before the data counts as stale
_MAX_BACKOFF = 5
_MAX_RELIST_WAIT = 30


class WatchHealth:
    def __init__(self, name: str, clock: Clock) -> None:
        self.answered_at = self.tried_at = clock.now()
        self._name, self._clock = name, clock
        self._failing_since: float | None = None
        self._has_warned = False
        self._relisted_at = -math.inf
        self._relist_wait = 0.0

    @property
    def is_failing(self) -> bool:
        return self._failing_since is not None

    @property
    def is_fresh(self) -> bool:
        """Whether the server has answered recently, and has not been failing for more than a moment."""
        return self._clock.now() - self.answered_at < STALE_SECONDS and self._seconds_failing() < GRACE_SECONDS

    def tried(self) -> None:
        self.tried_at = self._clock.now()

    def answered(self) -> None:
        if self._has_warned:
            self._has_warned = False
            log.info("reading works again", extra={"resource": self._name})
        self.answered_at, self._failing_since = self._clock.now(), None

    def failed(self, error: ApiError) -> None:
        """Notes a failure, and warns once for each run of them."""
        if self._failing_since is None:
            self._failing_since = self._clock.now()
        # A healthy server answers 429 for a moment while it fills its cache of a kind that nobody has read yet.
        is_routine = error.status == 429 and self._seconds_failing() < GRACE_SECONDS
        if not is_routine and not self._has_warned:
            self._has_warned = True
            log.warning("cannot read; retrying", extra={"resource": self._name, "error": str(error)})

    async def back_off(self, error: ApiError) -> None:
        """Waits as long as the server asked, and longer the longer the reads have been failing."""
        await self._clock.sleep(max(error.retry_after, min(0.25 + self._seconds_failing() / 2, _MAX_BACKOFF)))

    async def wait_to_list_again(self) -> None:
        """Spaces out repeated lists. Where lists work and watches do not, we would list every pod again and again."""
        is_repeat = self._clock.now() - self._relisted_at < 2 * _MAX_RELIST_WAIT
        self._relist_wait = min(2 * self._relist_wait or 0.5, _MAX_RELIST_WAIT) if is_repeat else 0
        await self._clock.sleep(self._relist_wait)
        self._relisted_at = self._clock.now()

    def _seconds_failing(self) -> float:
        return 0 if self._failing_since is None else self._clock.now() - self._failing_since
