"""Namespaces take turns, and none can take every place."""

import asyncio
import json

from footprint.controller import events
from footprint.controller.clock import Clock
from footprint.controller.events import MAX_WAITING, EventRecorder
from footprint.controller.fair_queue import FairQueue, Flow
from footprint.controller.flow_control import MAX_IN_FLIGHT, SHARED_IN_FLIGHT, FlowControl
from footprint.controller.outputs import ReportState, Write, report_key


def queue_of(*names):
    queue = FairQueue()
    for name in names:
        queue.put(report_key("Footprint", name[0], name), name)
    return queue


def drain(queue, admits=lambda flow: True):
    return list(iter(lambda: queue.take(admits), None))


def test_namespaces_take_turns_and_a_key_keeps_its_place():
    queue = queue_of("a1", "a2", "a3", "b1", "c1", "b2", "a1")
    assert len(queue) == 6
    assert drain(queue) == ["a1", "b1", "c1", "a2", "b2", "a3"]
    assert not queue


def test_a_namespace_that_is_not_ready_is_passed_over():
    queue = queue_of("a1", "a2", "b1")
    assert drain(queue, lambda flow: flow.namespace != "a") == ["b1"]
    assert drain(queue) == ["a1", "a2"]


def test_writes_in_flight_are_limited_for_each_namespace_and_in_all():
    flows, hanging = FlowControl(), Flow("Pod", "hanging")

    def start_all(flow):
        started = 0
        while flows.admits(flow):
            flows.started(flow)
            started += 1
        return started

    assert start_all(hanging) == SHARED_IN_FLIGHT
    others = [start_all(Flow("Pod", str(number))) for number in range(MAX_IN_FLIGHT)]
    assert others == [1] * (MAX_IN_FLIGHT - SHARED_IN_FLIGHT) + [0] * SHARED_IN_FLIGHT
    assert start_all(Flow("Footprint", "hanging")) == SHARED_IN_FLIGHT
    flows.finished(hanging)
    assert (start_all(hanging), start_all(Flow("Pod", "new"))) == (0, 1)


def test_a_pause_ends_and_is_never_shortened():
    async def run():
        flows, brief, long = FlowControl(), Flow("Pod", "a"), Flow("Pod", "b")
        for flow, seconds in ((brief, 0), (long, 3600), (long, 0)):
            flows.pause(flow, seconds)
        assert not flows.admits(brief)
        await asyncio.sleep(0.01)
        assert (flows.admits(brief), flows.admits(long)) == (True, False)

    asyncio.run(run())


def test_a_mass_failure_does_not_cost_another_namespace_its_event(monkeypatch):
    monkeypatch.setattr(events, "SETTLE_SECONDS", 0)
    recorder, state = EventRecorder(Clock()), ReportState(0, "NoRoom", "uid")
    for namespace, name in [*(("mass", f"job-{number}") for number in range(MAX_WAITING + 5)), ("other", "job")]:
        metadata = {"namespace": namespace, "name": name, "ownerReferences": [{}]}
        body = json.dumps({"metadata": metadata, "status": {"verdict": "NoRoom", "message": ""}}).encode()
        recorder.written(Write(report_key("Footprint", namespace, name), state, body), None)

    assert len(recorder.waiting) == MAX_WAITING + 1
    assert [recorder.take(lambda _: state, lambda _: True).report.namespace for _ in range(2)] == ["mass", "other"]
