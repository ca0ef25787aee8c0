"""Pods that exist: their resizes, their Downward API values, and what Kueue booked for them."""

import json
from copy import deepcopy

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding

CPUS = [b.downward_env("CPUS", "limits.cpu")]
LARGER = {"requests": {"cpu": 3}, "limits": {"cpu": 6}}


def small(**fields):
    container = b.container(requests={"cpu": 1}, limits={"cpu": 2}, env=CPUS)
    return s.running("work", container, **fields)


@pytest.mark.parametrize(
    ("state", "shown", "allocated", "reserved", "finding"),
    [
        ("Proposed", "Proposed", "1", "3", None),
        ("InProgress", "InProgress", "3", "3", None),
        ("Error", "InProgress", "3", "3", "ResizeFailed"),
        ("Deferred", "Deferred", "1", "3", "ResizeDeferred"),
        ("Infeasible", "Infeasible", "1", "1", "ResizeInfeasible"),
    ],
)
def test_each_state_of_a_resize(state, shown, allocated, reserved, finding):
    pod = s.resized(s.running("work", requests={"cpu": 1}, limits={"cpu": 2}), LARGER, state)
    status = s.status(pod)
    figures = {"desired": "3", "allocated": allocated, "actual": "1", "reserved": reserved}
    expected = {name: {"cpu": cpu} for name, cpu in (figures | {"desiredLimits": "6", "actualLimits": "2"}).items()}
    expected |= {"state": shown} | ({} if state == "Proposed" else {"since": s.STARTED, "message": "from the kubelet"})
    assert status["resize"] == {"state": shown, "stuck": bool(finding), "pods": [expected | {"pod": "work"}]}
    assert list(s.findings(status)) == [finding] * bool(finding)
    assert json.loads(s.annotations(pod)["resize"]) == expected


def test_a_resize_that_is_deferred_for_ever_says_so():
    pod = s.resized(s.running("work", requests={"memory": "1Gi"}), {"requests": {"memory": "8200Mi"}}, "Deferred")
    assert_finding(s.status(b.node("a", memory="8Gi"), pod), "ResizeDeferred", "will not help", "only 8Gi memory")
    assert "will not help" not in s.findings(s.status(b.node("a"), pod))["ResizeDeferred"]


def test_a_finished_resize_leaves_only_the_three_figures():
    pod = s.resized(s.running("work", requests={"cpu": 1}), {"requests": {"memory": "0.1Gi", "cpu": 3}})
    figures = '{"cpu":"3","memory":"107374183"}'
    assert s.annotations(pod) == {"requests": figures, "reserved": figures, "limits": "{}"}
    assert "resize" not in s.status(pod)


def test_a_pod_that_shrinks_holds_its_old_size_until_it_is_done():
    large = s.running("work", **LARGER)
    held = [s.status(s.resized(large, {"requests": {"cpu": 1}}, state))["reserved"] for state in ("InProgress", "Done")]
    assert held == [{"cpu": "3"}, {"cpu": "1"}]


def test_a_limit_resized_to_zero_looks_finished_and_stays_in_force():
    pod = s.resized(small(), {"requests": {"cpu": 0}, "limits": {"cpu": 0}})
    pod["status"]["containerStatuses"][0]["resources"] = {"limits": {"cpu": "2"}}
    assert_finding(s.status(pod), "ResizeFailed", "container main", "keeps its cpu limit of 2")


def test_pod_level_and_init_container_resizes_of_1_36():
    old, new = ({"requests": {"cpu": cpu}} for cpu in ("1", "4"))
    status = {"resources": old, "allocatedResources": old["requests"]}
    infeasible = {"conditions": [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]}
    own, init = s.running("work", resources=new), s.running("work", initContainers=[b.container("load", **new)])
    own["status"] |= infeasible | status
    init["status"] |= infeasible | {"initContainerStatuses": [{"name": "load"} | status]}
    for pod, reserved in ((own, "1"), (init, "4")):
        (resize,) = s.status(pod, kube_version="1.36")["resize"]["pods"]
        assert [resize[name]["cpu"] for name in ("desired", "actual", "reserved")] == ["4", "1", reserved]


def test_before_scheduling_a_value_is_a_range_over_the_nodes_that_could_take_the_pod():
    nodes = [b.node(f"n{cpu}", cpu=cpu, unschedulable=cpu == 96) for cpu in (2, 8, 32, 96)]
    work = b.job("work", b.container(requests={"cpu": 4}, env=CPUS))
    status = s.status(*nodes, work)
    (entry,) = status["podSets"][0]["downward"]
    assert (entry.get("value"), entry["min"], entry["max"]) == (None, "8", "32")
    assert_finding(status, "DownwardNodeFallback", "8 to 32")
    assert s.downward(s.status(work)) == [(None, "NodeAllocatable")]


def test_files_ignore_a_pod_level_limit_and_unset_requests_are_zero():
    plain = s.downward_volume("limits.cpu")
    projected = {"name": "all", "projected": {"sources": [{"downwardAPI": plain["downwardAPI"]}]}}
    env = [*CPUS, b.downward_env("A", "requests.memory"), b.downward_env("B", "limits.cpu", containerName="setup")]
    fields = {"initContainers": [b.container("setup")], "resources": {"limits": {"cpu": "2"}}}
    status = s.status(b.node("a"), b.pod("work", b.container(env=env), volumes=[plain, projected], **fields))
    assert s.downward(status) == [("2", "PodLimit"), *[("0", "Unset")] * 2, *[("16", "NodeAllocatable")] * 2]


def test_a_file_shows_a_deferred_resize_at_once_and_a_variable_does_not():
    status = s.status(s.resized(small(volumes=[s.downward_volume("limits.cpu")]), LARGER, "Deferred"))
    assert [value for value, _ in s.downward(status)] == ["2", "6"]
    assert "DownwardStale" not in s.findings(status)


def test_a_restart_ends_staleness():
    resized = s.resized(small(), LARGER)
    restarted = deepcopy(resized)
    restarted["status"]["containerStatuses"][0]["restartCount"] = 1
    status = s.status(small(), resized, restarted)
    assert (s.downward(status), status["findings"]) == ([("6", "Container")], [])

    resized["spec"]["containers"][0]["resizePolicy"] = [{"resourceName": "cpu", "restartPolicy": "RestartContainer"}]
    assert s.downward(s.status(resized)) == [("6", "Container")]


@pytest.mark.parametrize(
    ("edit", "value"), [(str, "2"), (lambda text: text.replace("0@", "7@"), None), (str.upper, None)]
)
def test_our_annotation_remembers_the_old_value_of_the_same_run(edit, value):
    annotation = {"kube-footprint.io/downward": edit(s.annotations(small())["downward"])}
    pod = s.stored(s.resized(small(), LARGER), annotations=annotation)
    assert s.downward(s.status(pod)) == [(value, "Container")]


def test_on_1_32_a_resize_is_known_only_by_having_seen_it_or_by_our_annotation():
    steps = [s.resized(small(), LARGER, "Proposed", legacy=True), s.resized(small(), LARGER)]
    for pod in steps:
        del pod["metadata"]["generation"]
    annotated = s.stored(steps[-1], annotations={"kube-footprint.io/downward": s.annotations(small())["downward"]})
    for seen in (steps, [annotated]):
        assert_finding(s.status(*seen, kube_version="1.32"), "DownwardStale", "is still 2")


def test_a_replicas_stale_variable_is_found_under_its_owner():
    work = b.deployment("work", b.container(requests={"cpu": 1}, limits={"cpu": 2}, env=CPUS))
    pod = small(owner=work)
    assert_finding(s.status(work, pod, s.resized(pod, LARGER)), "DownwardStale", "pod work", "is still 2")


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
def test_the_queue_and_the_booking_are_shown(version):
    work = b.job("work", parallelism=2, requests={"cpu": 1})
    status = s.status(work, s.kueue_workload(work, 2, {"cpu": "2", "pods": "2"}, version))
    booked = {"cpu": "2", "pods": "2"}
    shown = {"queue": "team", "clusterQueue": "shared", "admitted": True, "booked": booked, "outlook": "Now"}
    assert shown.items() <= status["kueue"].items()
    assert status["findings"] == []
    assert s.status(work, s.kueue_workload(work, 2, None, version))["kueue"] == {
        "queue": "team",
        "admitted": False,
        "booked": {},
    }


def test_kueue_is_never_required():
    work = b.job("work")
    assert "kueue" not in s.status(work)
    assert s.status(s.stored(work, labels={"kueue.x-k8s.io/queue-name": "team"}))["kueue"] == {"queue": "team"}


def test_pods_that_hold_something_else_than_was_booked():
    main, proxy = b.container(requests={"cpu": 1}), b.container("proxy", requests={"cpu": "300m"})
    work = b.job("work", main)
    pod = s.running("work-1", main, owner=work)
    for booked, pods, held in (
        ("0.25", [], "1"),
        ("1", [s.resized(pod, LARGER)], "3"),
        ("1", [s.running("work-1", main, proxy, owner=work)], "1.3"),
    ):
        status = s.status(work, s.kueue_workload(work, 1, {"cpu": booked}), *pods)
        assert_finding(status, "KueueMismatch", f"booked {booked} cpu", f"holds {held}")


def test_kueues_own_settings_explain_a_booking():
    work = b.job("work", limits={b.GPU: 2, "example.com/nic": 1})
    credits = {"input": b.GPU, "strategy": "Replace", "outputs": {"credits": "10"}}
    resources = {"excludeResourcePrefixes": ["example.com"], "transformations": [credits]}
    objects = work, s.kueue_workload(work, 1, {"credits": "20"})
    status = s.status(*objects, kueue_config={"kind": "Configuration", "resources": resources})
    assert (status["requests"], status["reserved"][b.GPU], status["findings"]) == ({"credits": "20"}, "2", [])
    assert "KueueMismatch" in s.findings(s.status(*objects))


def test_claimed_devices_are_said_to_be_missing():
    claims = {"resourceClaims": [{"name": "gpus", "resourceClaimTemplateName": "eight-h100"}]}
    for work in (b.job("work", **claims), s.running("work", **claims)):
        status = s.status(work)
        assert status["gpu"] == "DRA"
        assert_finding(status, "DevicesNotCounted", "gpus", "ResourceClaimTemplate eight-h100")
    assert s.status(b.job("work", limits={b.GPU: 1}, **claims))["gpu"] == "1+DRA"
