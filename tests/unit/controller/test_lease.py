"""Two replicas and one stored Lease, on clocks that the test moves. test_failover.py has the real server."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from footprint.connection.client import ApiError
from footprint.controller.lease import DURATION_SECONDS, Lease
from tests.support.clock import FakeClock


class Storage:
    """Stands in for the client. `before_write` runs between a replica's read and its write."""

    connection = SimpleNamespace(namespace="ours")

    def __init__(self):
        self.lease, self.before_write, self._version = None, None, 0

    async def get(self, _path):
        if self.lease is None:
            raise ApiError(404, "not found")
        return json.dumps(self.lease).encode()

    async def write(self, _method, _path, body):
        if step := self.before_write:
            self.before_write = None
            await step()
        lease = json.loads(body)
        if lease["metadata"].get("resourceVersion") != (self.lease and self._version):
            raise ApiError(409, "conflict")
        self._version += 1
        self.lease = lease | {"metadata": {"resourceVersion": self._version}}


class Pair:
    def __init__(self):
        self.storage = Storage()
        self.clocks = FakeClock(1000), FakeClock(90_000)  # they disagree, as nodes' clocks may
        self.first, self.second = (Lease(self.storage, clock) for clock in self.clocks)

    async def after(self, seconds, *replicas):
        """Who holds it after these replicas have each made an attempt, so much later."""
        for clock in self.clocks:
            clock.time += seconds
        for replica in replicas:
            await replica.acquire_or_renew()
        return self.first.is_held, self.second.is_held


async def test_a_leader_that_renews_keeps_it():
    pair = Pair()
    for _ in range(20):
        assert await pair.after(2, pair.first, pair.second) == (True, False)
    assert pair.storage.lease["spec"]["leaseTransitions"] == 0


async def test_a_silent_leader_stops_well_before_the_standby_starts():
    pair = Pair()
    await pair.after(0, pair.first, pair.second)

    holders = [await pair.after(1, pair.second) for _ in range(DURATION_SECONDS)]

    assert holders == [(True, False)] * 9 + [(False, False)] * 5 + [(False, True)]
    assert await pair.after(0, pair.first) == (False, True)
    assert pair.storage.lease["spec"]["leaseTransitions"] == 1


async def test_a_slow_renewal_is_trusted_from_when_it_began():
    pair = Pair()
    pair.storage.before_write = lambda: pair.after(9)
    assert await pair.after(0, pair.first) == (True, False)
    assert await pair.after(1) == (False, False)


async def test_of_two_that_race_one_wins():
    pair = Pair()
    pair.storage.before_write = pair.second.acquire_or_renew
    with pytest.raises(ApiError, match="409"):
        await pair.first.acquire_or_renew()
    assert await pair.after(0) == (False, True)


async def test_releasing_hands_over_at_once_but_only_our_own():
    pair = Pair()
    await pair.after(0, pair.first, pair.second)
    await pair.second.release()
    assert await pair.after(0, pair.second) == (True, False)

    await pair.first.release()
    assert await pair.after(0, pair.second) == (False, True)


async def test_a_deleted_lease_is_still_waited_out():
    pair = Pair()
    await pair.after(0, pair.first, pair.second)
    pair.storage.lease = None
    assert await pair.after(1, pair.second) == (True, False)
    assert await pair.after(DURATION_SECONDS, pair.second) == (False, True)


async def test_the_loop_outlasts_a_failure_and_honours_retry_after():
    pair = Pair()

    async def refuse():
        raise ApiError(429, "busy", retry_after=7)

    pair.storage.before_write = refuse
    task = asyncio.create_task(pair.first.run())
    for _ in range(3):
        await asyncio.sleep(0)
    task.cancel()

    assert pair.clocks[0].sleeps[:3] == [7, 2, 2]
    assert pair.first.is_held
