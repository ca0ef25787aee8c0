"""An informer, the handlers and the cache, given scripted replies. test_kopf.py has kopf and the real server."""

import json
from types import SimpleNamespace

import pytest

from footprint.connection.client import ApiError
from footprint.controller import handlers
from footprint.controller.cache import Cache
from footprint.controller.discovery import MAX_START_SECONDS, POLL_SECONDS, Discovery
from footprint.controller.informer import GIVE_UP_SECONDS, Informer
from footprint.controller.patience import Patience
from footprint.controller.watch_health import GRACE_SECONDS, STALE_SECONDS
from footprint.controller.write_queue import WriteQueue
from footprint.core.model import Key
from footprint.core.model.kind import ApiResource
from footprint.kinds.apps import POD
from footprint.settings import Settings
from footprint.subjects import new_cluster
from tests.support import builders as b
from tests.support.clock import FakeClock

WIDGET = ApiResource(group="example.com", kind="Widget", plural="widgets", versions=("v2", "v1"))
BUILT_IN = ApiResource(group="", kind="Gadget", plural="gadgets", builtin=True)
STARTING = ApiError(500, "[+]ping ok\n[-]poststarthook/rbac/bootstrap-roles failed: reason withheld\n")


class Setup:
    """`answers` holds what discovery gets for each path."""

    def __init__(self, resource=POD):
        self.clock, self.cluster, self.write_queue = FakeClock(), new_cluster(Settings()), WriteQueue()
        self.cache = Cache(self.cluster, self.write_queue, Patience(self.cluster, self.clock), annotate=True)
        self.answers = {"/version": {}, "/readyz": {}, "/apis": {"groups": []}}
        self.informer = Informer(resource, "", Discovery(self, self.clock), self.cache, self.clock)
        self.cache.unsynced.add(self.informer)

    async def get(self, path):
        answer = self.answers.get(path, ApiError(404, "not found"))
        if isinstance(answer, ApiError):
            raise answer
        return json.dumps(answer).encode()

    def serve_widgets(self, version):
        self.answers["/apis"] = {"groups": [{"versions": [{"groupVersion": f"example.com/{version}"}]}]}
        self.answers[f"/apis/example.com/{version}"] = {"resources": [{"name": "widgets"}]}

    def page(self, *items, is_first=True, **metadata):
        data = json.dumps({"metadata": metadata, "items": items}).encode()
        assert self.informer.take_page(data, is_first=is_first) == metadata

    def watch(self, *events):
        return self.informer.take_events([json.dumps({"type": type, "object": obj}).encode() for type, obj in events])

    async def handle(self, events):
        for event in events:
            if event["type"] != "BOOKMARK":
                await handlers.pod_changed(
                    type=event["type"], body=event["object"], memo=SimpleNamespace(cache=self.cache)
                )

    def uids(self):
        records = (self.cluster.get(Key("", "Pod", "a", name)) for name in "xyz")
        return [record.uid for record in records if record]


def pod(name, uid="", version="1", cpu="1", **metadata):
    metadata |= {"name": name, "namespace": "a", "uid": uid or name, "resourceVersion": version}
    return {"metadata": metadata, "spec": b.pod_spec(requests={"cpu": cpu}), "status": {"phase": "Pending"}}


async def test_it_is_synced_after_the_last_page():
    s = Setup()
    s.page(pod("x"), **{"continue": "more"})
    assert (s.informer.state, s.cache.has_synced) == ("listing", False)

    s.page(pod("y"), is_first=False)
    assert (s.informer.state, s.cache.has_synced, s.uids()) == ("watching", True, ["x", "y"])


async def test_an_empty_list_is_synced_too():
    s = Setup()
    s.page()
    assert s.cache.has_synced


async def test_a_handler_gets_the_real_body_without_its_field_sets():
    sent = pod("x", managedFields=[{"manager": "kubelet", "subresource": "status", "fieldsV1": {"f:status": {}}}])

    (event, _bookmark), _ = Setup().watch(("ADDED", sent))

    del sent["metadata"]["managedFields"][0]["fieldsV1"]
    assert event["object"] == sent | {"apiVersion": "v1", "kind": "Pod"}


async def test_an_event_from_before_a_list_does_not_undo_it():
    s = Setup()
    late, _ = s.watch(("ADDED", pod("x")))
    s.page(pod("x", cpu="2"))
    listed = s.cluster.get(Key("", "Pod", "a", "x"))

    await s.handle(late)

    assert s.cluster.get(listed.key) == listed


async def test_a_new_list_removes_what_was_deleted_in_between():
    s = Setup()
    s.page(pod("x"), pod("y"))
    late, _ = s.watch(("ADDED", pod("z")))
    s.page(pod("y"), **{"continue": "abandoned"})

    s.page(pod("x"))
    await s.handle(late)

    assert (s.uids(), s.informer.count, s.cache.queued) == (["x"], 1, {})
    assert [key.name for key in s.write_queue.observed] == ["x"]


async def test_an_event_that_changes_nothing_is_dropped_but_its_annotations_and_version_count():
    s = Setup()
    s.page(pod("x"))
    ours = {"kube-footprint.io/requests": "{}"}

    events, _ = s.watch(("MODIFIED", pod("x", version="7", annotations=ours | {"other": "a"})))

    assert events == [{"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "7"}}}]
    assert [state.annotations for state in s.write_queue.observed.values()] == [ours]


async def test_a_change_that_is_undone_before_its_handler_runs_is_not_lost():
    s = Setup()
    s.page(pod("x"))
    before = s.cluster.get(Key("", "Pod", "a", "x"))

    events, _ = s.watch(("MODIFIED", pod("x", cpu="2")), ("MODIFIED", pod("x")))
    await s.handle(events)

    assert s.cluster.get(before.key) == before


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (0, 2, 1)])
async def test_the_newer_of_two_namesakes_wins_in_whatever_order_kopf_handles_them(order):
    s = Setup()
    events, _ = s.watch(("ADDED", pod("x", "old")), ("DELETED", pod("x", "old")), ("ADDED", pod("x", "new")))

    await s.handle([events[index] for index in order])

    assert (s.uids(), s.cache.queued) == (["new"], {})


async def test_events_before_an_error_are_kept_and_then_it_lists_again():
    s = Setup()
    s.page()

    events, error = s.watch(("ADDED", pod("x")), ("ERROR", {"code": 500, "message": "broken"}))

    assert [event["type"] for event in events] == ["ADDED", "BOOKMARK"]
    assert (await s.informer.watch_failed(error), s.informer.state) == ("list", "listing")


@pytest.mark.parametrize(
    ("status", "step"),
    [(0, "resume"), (401, "resume"), (429, "resume"), (503, "resume"), (403, "list"), (410, "list"), (504, "list")],
)
async def test_which_refusals_of_a_watch_call_for_a_list(status, step):
    assert await Setup().informer.watch_failed(ApiError(status, "no")) == step


async def test_waits_grow_and_honour_retry_after():
    s = Setup()
    for _ in range(12):
        await s.informer.watch_failed(ApiError(0, "down"))
    assert s.clock.sleeps == sorted(s.clock.sleeps) and (s.clock.sleeps[0], s.clock.sleeps[-1]) == (0.25, 5)

    s.clock.sleeps.clear()
    await s.informer.watch_failed(ApiError(429, "busy", retry_after=20))
    for _ in range(9):
        await s.informer.watch_failed(ApiError(410, "expired"))
    assert s.clock.sleeps == [20, 0, 0.5, 1, 2, 4, 8, 16, 30, 30]


async def test_data_is_stale_after_lasting_failure_or_silence():
    s = Setup()
    s.page()
    await s.informer.watch_failed(ApiError(0, "down"))
    assert s.informer.is_fresh
    s.clock.time += GRACE_SECONDS
    assert not s.informer.is_fresh

    s.informer.watch_opened()
    s.clock.time += STALE_SECONDS - 1
    assert s.informer.is_fresh
    s.clock.time += 1
    assert not s.informer.is_fresh


async def test_a_refusal_is_believed_only_twice_and_from_a_server_that_has_started():
    s, forbidden = Setup(), ApiError(403, "forbidden")
    s.page(pod("x"))
    s.answers["/readyz"], began = STARTING, s.clock.time
    while s.clock.time < began + MAX_START_SECONDS - POLL_SECONDS:
        await s.informer.list_failed(forbidden)
    assert s.uids() == ["x"]

    s.answers["/readyz"] = ApiError(500, "[-]shutdown failed: reason withheld\n")
    await s.informer.list_failed(forbidden)
    assert s.uids() == ["x"]
    await s.informer.list_failed(forbidden)
    assert (s.uids(), s.informer.state, s.cache.has_synced) == ([], "forbidden", True)


async def test_a_server_that_never_finishes_starting_is_believed_in_the_end():
    s = Setup()
    s.answers["/readyz"] = STARTING
    assert await s.informer.discover() is None
    s.clock.time += MAX_START_SECONDS
    assert await s.informer.discover() == "v1"


@pytest.mark.parametrize(
    ("resource", "is_outage", "state"),
    [(WIDGET, False, "failing"), (BUILT_IN, False, "failing"), (WIDGET, True, "listing"), (POD, False, "listing")],
)
@pytest.mark.parametrize("status", [0, 429, 500])
async def test_only_an_optional_kind_that_fails_alone_is_given_up_on(resource, is_outage, state, status):
    s = Setup(resource)
    if is_outage:
        s.answers["/version"] = ApiError(502, "Bad Gateway")
    began = s.clock.time
    while s.clock.time < began + 2 * GIVE_UP_SECONDS:
        s.page(**{"continue": "a page that fails"})
        await s.informer.list_failed(ApiError(status, "broken"))
    assert (s.informer.state, s.cache.has_synced) == (state, state == "failing")

    s.page()
    assert s.informer.state == "watching"


@pytest.mark.parametrize("in_stream", [False, True])
async def test_a_lasting_500_on_an_optional_kind_never_pauses_writes(in_stream):
    s = Setup(WIDGET)
    s.page()
    began = s.clock.time
    error = s.watch(("ERROR", {"code": 500}))[1] if in_stream else ApiError(500, "broken", retry_after=20)
    step = await s.informer.watch_failed(error)
    while s.clock.time < began + GIVE_UP_SECONDS:
        assert s.informer.is_fresh and s.cache.has_synced
        await (s.informer.list_failed(ApiError(500, "broken")) if step == "list" else s.informer.watch_failed(error))
    assert s.informer.state == "failing"


BAD_JSON = [rb'"\ud83d"', rb'"\uDE00\\ud83d"', b'"caf\xe9"', b'{"\xe9": 1}']
UNUSUAL_JSON = [rb'"\ud83d\ude00"', rb'"\\ud83d"', b"1e999", b"9" * 5000, b"[" * 990 + b"]" * 990]


@pytest.mark.parametrize("value", BAD_JSON + UNUSUAL_JSON, ids=lambda value: repr(value[:16]))
async def test_what_cannot_be_decoded_costs_only_its_own_object(value):
    def spoilt(data):
        return json.dumps(data).encode().replace(b'"HERE"', value)

    def records():
        return [type(s.cluster.get(Key("", "Pod", "a", name))).__name__ for name in "xyz"]

    pods = [pod("x", labels={"a": "\U0001f600"}), pod("y"), pod("z")]
    pods[1]["spec"]["other"] = "HERE"
    pods[2]["spec"] |= {"other": "HERE", "nodeName": "n"}  # its room must still count
    expected = ["Pod", "Unreadable" if value in BAD_JSON else "Pod", "Pod"]

    s = Setup()
    s.informer.take_page(spoilt({"metadata": {}, "items": pods}), is_first=True)
    assert records() == expected

    s = Setup()
    events, _ = s.informer.take_events([spoilt({"type": "ADDED", "object": each}) for each in pods])
    await s.handle(json.loads(json.dumps(events)))
    assert records() == expected


async def test_discovery_says_whether_an_optional_kind_is_served():
    s = Setup(BUILT_IN)
    for answer, version, state in (
        ({"resources": [{"name": "pods"}]}, None, "absent"),
        (ApiError(403, "forbidden"), None, "forbidden"),
        ({"resources": [{"name": "gadgets"}]}, "v1", "forbidden"),
    ):
        s.answers["/api/v1"] = answer
        s.clock.time += POLL_SECONDS
        assert (await s.informer.discover(), s.informer.state) == (version, state)


async def test_a_kind_that_moves_to_another_version_keeps_its_objects_and_gets_a_new_watcher():
    s = Setup(WIDGET)
    s.serve_widgets("v1")
    assert await s.informer.discover() == "v1"
    assert [s.informer.accept_watcher(watcher, "v1") for watcher in ("first", "second", "first")] == [True, False, True]
    s.page({"metadata": {"name": "w", "uid": "w"}})

    s.serve_widgets("v2")
    for _ in range(2):
        await s.informer.list_failed(ApiError(404, "not found"))

    assert s.informer.count == 1
    assert not s.informer.accept_watcher("first", "v1")
    assert s.informer.accept_watcher("third", "v2")
