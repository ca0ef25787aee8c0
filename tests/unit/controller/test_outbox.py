"""Orders of events that a real server gives too rarely to test there."""

import asyncio

import pytest

from footprint.controller import outbox as module
from footprint.controller.outbox import Outbox
from footprint.controller.targets import PodState, ReportState, Write, report_key
from footprint.model import Key, Labels

KEY = report_key("Footprint", "a", "job-x")
A, B, C = (ReportState(digest, "Ok", "uid") for digest in range(3))


@pytest.fixture
def runner():
    with asyncio.Runner() as started:
        yield started


@pytest.fixture
def outbox(runner):
    async def make():
        return Outbox()

    return runner.run(make())


def send(outbox, state, key=KEY):
    outbox.doubtful.clear()
    outbox.offer(Write(key, state), "changes")
    assert outbox.take().write.state == state


def wait_for_doubt(runner, outbox):
    async def poll():
        while KEY not in outbox.doubtful:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    runner.run(asyncio.wait_for(poll(), 60))


def test_a_result_that_comes_while_a_write_is_in_flight_is_asked_for_again(outbox):
    send(outbox, A)
    outbox.offer(Write(KEY, B), "changes")
    assert outbox.take() is None, "two writes to one object could land in either order"

    outbox.observe(KEY, A)  # the echo may beat the answer
    outbox.succeeded(KEY)

    assert (outbox.doubtful, outbox.unconfirmed) == ({KEY}, 0)


def test_a_change_back_is_written_although_the_watch_still_shows_it(outbox):
    outbox.observe(KEY, A)
    send(outbox, B)
    outbox.succeeded(KEY)

    send(outbox, A)


def test_a_failed_write_that_lands_after_all_is_noticed(outbox):
    outbox.observe(KEY, A)
    send(outbox, B)
    outbox.failed(KEY, refused=False)
    outbox.offer(Write(KEY, A), "changes")
    assert (outbox.take(), outbox.resting) == (None, 0)

    outbox.observe(KEY, B)

    assert outbox.doubtful == {KEY}


def test_a_refused_pod_is_forgotten_when_it_is_replaced(outbox):
    pod = Key("", "Pod", "a", "db-0")
    outbox.observe(pod, PodState("old", Labels()))
    send(outbox, PodState("old", Labels(a="1")), pod)
    outbox.failed(pod, refused=True)

    outbox.observe(pod, PodState("new", Labels()))

    assert (outbox.refused, outbox.resting) == (set(), 0)
    send(outbox, PodState("new", Labels(a="1")), pod)


def test_a_write_that_is_always_altered_is_tried_again_and_reported(runner, outbox, monkeypatch, caplog):
    monkeypatch.setattr(module, "ECHO_SECONDS", 0)
    outbox.observe(KEY, C)

    for warnings in (0, 1):
        send(outbox, A)
        outbox.succeeded(KEY)
        outbox.offer(Write(KEY, A), "changes")
        assert outbox.take() is None
        wait_for_doubt(runner, outbox)
        assert sum("does not stick" in message for message in caplog.messages) == warnings


def test_news_is_written_at_once_although_the_last_write_was_altered(runner, outbox, monkeypatch):
    """As under an older CRD, which drops the fields that it does not know."""
    monkeypatch.setattr(module, "ECHO_SECONDS", 0)
    outbox.observe(KEY, C)
    send(outbox, A)
    outbox.succeeded(KEY)
    runner.run(asyncio.sleep(0.001))
    outbox.offer(Write(KEY, A), "changes")
    assert (outbox.take(), outbox.resting) == (None, 1)

    send(outbox, B)

    assert outbox.resting == 0
