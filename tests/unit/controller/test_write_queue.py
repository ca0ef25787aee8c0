"""Orders of events that a real server gives too rarely to test there."""

import asyncio

import pytest

from footprint.controller import write_queue as module
from footprint.controller.outputs import PodState, ReportState, Write, report_key
from footprint.controller.write_queue import WriteQueue
from footprint.core.model import Key, Labels

KEY = report_key("Footprint", "a", "job-x")
A, B, C = (ReportState(digest, "Ok", "uid") for digest in range(3))


@pytest.fixture
def runner():
    with asyncio.Runner() as started:
        yield started


@pytest.fixture
def write_queue(runner):
    async def make():
        return WriteQueue()

    return runner.run(make())


def send(write_queue, state, key=KEY):
    write_queue.dirty.clear()
    write_queue.offer(Write(key, state), "changes")
    assert write_queue.take().write.state == state


def wait_until_dirty(runner, write_queue):
    async def poll():
        while KEY not in write_queue.dirty:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    runner.run(asyncio.wait_for(poll(), 60))


def test_a_result_that_comes_while_a_write_is_in_flight_is_asked_for_again(write_queue):
    send(write_queue, A)
    write_queue.offer(Write(KEY, B), "changes")
    assert write_queue.take() is None, "two writes to one object could land in either order"

    write_queue.observe(KEY, A)  # the echo may beat the answer
    write_queue.succeeded(KEY)

    assert (write_queue.dirty, write_queue.unconfirmed) == ({KEY}, 0)


def test_a_change_back_is_written_although_the_watch_still_shows_it(write_queue):
    write_queue.observe(KEY, A)
    send(write_queue, B)
    write_queue.succeeded(KEY)

    send(write_queue, A)


def test_a_failed_write_that_lands_after_all_is_noticed(write_queue):
    write_queue.observe(KEY, A)
    send(write_queue, B)
    write_queue.failed(KEY, refused=False)
    write_queue.offer(Write(KEY, A), "changes")
    assert (write_queue.take(), write_queue.backing_off) == (None, 0)

    write_queue.observe(KEY, B)

    assert write_queue.dirty == {KEY}


def test_a_refused_pod_is_forgotten_when_it_is_replaced(write_queue):
    pod = Key("", "Pod", "a", "db-0")
    write_queue.observe(pod, PodState("old", Labels()))
    send(write_queue, PodState("old", Labels(a="1")), pod)
    write_queue.failed(pod, refused=True)

    write_queue.observe(pod, PodState("new", Labels()))

    assert (write_queue.refused, write_queue.backing_off) == (set(), 0)
    send(write_queue, PodState("new", Labels(a="1")), pod)


def test_a_write_that_is_always_altered_is_tried_again_and_reported(runner, write_queue, monkeypatch, caplog):
    monkeypatch.setattr(module, "ECHO_SECONDS", 0)
    write_queue.observe(KEY, C)

    for warnings in (0, 1):
        send(write_queue, A)
        write_queue.succeeded(KEY)
        write_queue.offer(Write(KEY, A), "changes")
        assert write_queue.take() is None
        wait_until_dirty(runner, write_queue)
        assert sum("does not stick" in message for message in caplog.messages) == warnings


def test_news_is_written_at_once_although_the_last_write_was_altered(runner, write_queue, monkeypatch):
    """As under a webhook that removes a field."""
    monkeypatch.setattr(module, "ECHO_SECONDS", 0)
    write_queue.observe(KEY, C)
    send(write_queue, A)
    write_queue.succeeded(KEY)
    runner.run(asyncio.sleep(0.001))
    write_queue.offer(Write(KEY, A), "changes")
    assert (write_queue.take(), write_queue.backing_off) == (None, 1)

    send(write_queue, B)

    assert write_queue.backing_off == 0
