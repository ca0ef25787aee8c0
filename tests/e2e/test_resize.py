"""In-place resizes that a real kubelet carries out, defers and refuses."""

from tests.support.waiting import eventually


def assert_reported(live, *, reserved, state=None, actual=None):
    """The annotations and the Footprint of the pod `app`, by their CPU figures."""
    annotations, report = live.annotations("app"), live.report("pod-app")
    assert annotations["reserved"]["cpu"] == report["live"]["reserved"]["cpu"] == reserved
    if state is None:
        assert "resize" not in annotations and "resize" not in report
        return True
    for resize in (annotations["resize"], *report["resize"]["pods"]):
        assert (resize["state"], resize["actual"]["cpu"]) == (state, actual)
    assert (report["resize"]["state"], report["resize"]["stuck"]) == (state, True)
    assert f"Resize{state}" in live.reasons("pod-app")
    return True


def kubelet_view(live):
    """Why a resize is pending, if one is, and the CPU request in force."""
    status = live.get("Pod", "app")["status"]
    pending = [condition["reason"] for condition in status["conditions"] if condition["type"] == "PodResizePending"]
    return *pending, status["containerStatuses"][0]["resources"]["requests"]["cpu"]


def test_a_resize_is_done_deferred_and_infeasible(live):
    node = live.run_pod("app", requests={"cpu": "50m"})["spec"]["nodeName"]
    live.run_pod("neighbour", requests={"cpu": "10m"}, nodeName=node)
    whole_node = live.get("Node", node)["status"]["allocatable"]["cpu"]
    eventually(lambda: assert_reported(live, reserved="50m"))

    live.resize("app", requests={"cpu": "150m"})
    eventually(lambda: kubelet_view(live), ("150m",))
    eventually(lambda: assert_reported(live, reserved="150m"))

    live.resize("app", requests={"cpu": whole_node})  # it would fit, but for the neighbour
    eventually(lambda: kubelet_view(live), ("Deferred", "150m"))
    eventually(lambda: assert_reported(live, reserved=whole_node, state="Deferred", actual="150m"))

    live.resize("app", requests={"cpu": "9999"})
    eventually(lambda: kubelet_view(live), ("Infeasible", "150m"))
    eventually(lambda: assert_reported(live, reserved="150m", state="Infeasible", actual="150m"))

    live.resize("app", requests={"cpu": "100m"})
    eventually(lambda: kubelet_view(live), ("100m",))
    eventually(lambda: assert_reported(live, reserved="100m"))
