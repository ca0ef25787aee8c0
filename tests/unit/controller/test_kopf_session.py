"""What controller/kopf_session.py takes for granted about kopf. Run these first when kopf is upgraded.

The real kopf runs here, with our settings and handler, over feeds that follow a script.
"""

import asyncio
import logging

import kopf
import pytest

from footprint.connection.client import ApiError
from footprint.controller import handlers
from footprint.controller.feed import STALE_SECONDS, RelistError
from footprint.controller.kopf_session import SERVER, KopfSession
from footprint.kinds.apps import POD
from footprint.kinds.base import ApiResource
from footprint.model import Key
from footprint.state.catalog import NAMESPACE, NODE

WIDGET = ApiResource(group="example.com", kind="Widget", plural="widgets", versions=("v2", "v1"))
GADGET = ApiResource(group="example.com", kind="Gadget", plural="gadgets", versions=("v1",))


class ScriptedFeed:
    """Each call takes the next reply: a page, a list of batches, or an error. After the last, it waits for ever."""

    def __init__(self, resource, namespace="", *replies):
        self.resource, self.namespace, self.name = resource, namespace, f"{namespace}/{resource.plural}"
        self.calls = []
        self.is_spent = False
        self._replies = list(replies)

    async def list_page(self, params):
        return await self._reply("list", params)

    async def watch(self, params):
        for batch in await self._reply("watch", params):
            yield _raising(batch)

    async def _reply(self, verb, params):
        self.calls.append((verb, params))
        if not self._replies:
            self.is_spent = True
            await asyncio.Event().wait()
        return _raising(self._replies.pop(0))


class Recorder(list):
    apply = list.append


def _raising(reply):
    if isinstance(reply, Exception):
        raise reply
    return reply


def pods(*names):
    return [Key("", "Pod", "a", name) for name in names]


def page(keys=(), version="1", **metadata):
    return list(keys), {"resourceVersion": version, **metadata}


def run(*feeds, handled=0, namespaces=()):
    """The keys that reached the handler, once the scripts are spent and there are that many."""

    feeds += (ScriptedFeed(NAMESPACE),)  # kopf starts nothing until it has discovered this kind

    async def until_spent():
        applied, started = Recorder(), asyncio.Event()
        task = asyncio.create_task(handlers.run(feeds, applied, namespaces, started))
        async with asyncio.timeout(20):
            while not (all(feed.is_spent for feed in feeds) and len(applied) >= handled):
                if (await asyncio.wait([task], timeout=0.01))[0]:
                    return task.result()
        assert started.is_set()
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        return applied

    return asyncio.run(until_spent())


def positions(feed):
    return [(verb, params.get("continue") or params.get("resourceVersion")) for verb, params in feed.calls]


def test_it_lists_in_pages_then_watches_and_resumes_from_the_last_version(caplog):
    feed = ScriptedFeed(
        POD, "", page(pods("x"), **{"continue": "next"}), page(pods("y")), [([], ""), (pods("z"), "5")], [([], "9")], []
    )

    assert run(feed, handled=3) == pods("x", "y", "z")

    watches = [("watch", version) for version in ("1", "5", "9", "9")]
    assert positions(feed) == [("list", None), ("list", "next"), *watches]
    assert feed.calls[0][1] == {"limit": str(handlers.PAGE_SIZE)}
    assert feed.calls[2][1] == {
        "watch": "true",
        "allowWatchBookmarks": "true",
        "resourceVersion": "1",
        "timeoutSeconds": str(handlers.WATCH_SECONDS),
    }
    assert [record for record in caplog.records if record.levelno >= logging.WARNING] == []


def test_it_calls_the_handler_once_for_every_key_in_order():
    """All keys of a feed share one uid, so merging the events of one object would lose them."""
    keys = pods(*(str(index % 200) for index in range(600)))
    feed = ScriptedFeed(POD, "", page(keys[:300]), [(keys[300:], "2")])

    assert run(feed, handled=len(keys)) == keys


def test_it_starts_a_failed_list_again_and_keeps_what_it_had():
    feed = ScriptedFeed(POD, "", page(pods("x"), **{"continue": "next"}), ApiError(500, "broken"), page())

    assert run(feed, handled=1) == pods("x")
    assert positions(feed) == [("list", None), ("list", "next"), ("list", None), ("watch", "1")]


def test_it_lists_again_when_told_to_and_keeps_what_it_had():
    feed = ScriptedFeed(POD, "", page(), [(pods("x"), "2"), RelistError()], page(pods("y"), "7"))

    assert run(feed, handled=2) == pods("x", "y")
    assert positions(feed) == [("list", None), ("watch", "1"), ("list", None), ("watch", "7")]


def test_it_watches_after_the_empty_answer_for_an_absent_kind():
    feed = ScriptedFeed(WIDGET, "", ([], {}), RelistError())

    run(feed)

    assert positions(feed) == [("list", None), ("watch", None), ("list", None)]


@pytest.mark.parametrize("namespaces", [(), ("a", "b")])
def test_it_runs_every_feed_once(namespaces):
    scopes = [(NODE, ""), *((kind, namespace) for kind in (POD, WIDGET, GADGET) for namespace in namespaces or [""])]
    keys = [Key(*kind.id, (namespace or "any") if kind.namespaced else "", "x") for kind, namespace in scopes]
    feeds = [ScriptedFeed(*scope, page([key])) for scope, key in zip(scopes, keys, strict=True)]

    assert sorted(run(*feeds, handled=len(keys), namespaces=namespaces)) == sorted(keys)
    assert all(positions(feed) == [("list", None), ("watch", "1")] for feed in feeds)


@pytest.mark.parametrize("replies", [[], [page()]], ids=["list", "watch"])
def test_a_fault_in_a_feed_ends_it_rather_than_going_unseen(replies):
    with pytest.raises(Exception) as raised:
        run(ScriptedFeed(NODE), ScriptedFeed(POD, "", *replies, ZeroDivisionError()))

    assert raised.errisinstance(ZeroDivisionError) or isinstance(raised.value.__cause__, ZeroDivisionError)


def test_it_reopens_a_silent_watch_twice_before_that_counts_as_stale():
    assert 2 * kopf.OperatorSettings().watching.inactivity_timeout < STALE_SECONDS


def test_it_is_not_let_write():
    with pytest.raises(RuntimeError, match="must not write"):
        asyncio.run(KopfSession([]).request("patch", f"{SERVER}/api/v1/namespaces/a/pods/x"))
