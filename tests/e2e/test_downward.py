"""Our Downward API values against what containers really see."""

from tests.support.waiting import eventually

REFS = {
    "cores": {"resource": "limits.cpu"},
    "millicores": {"resource": "limits.cpu", "divisor": "1m"},
    "bytes": {"resource": "limits.memory"},
    "mebibytes": {"resource": "limits.memory", "divisor": "1Mi"},
    "disk": {"resource": "limits.ephemeral-storage"},
    "cpu_request": {"resource": "requests.cpu", "divisor": "1m"},
    "memory_request": {"resource": "requests.memory"},
}
BOTH_WAYS = {"env": {name.upper(): ref for name, ref in REFS.items()}, "files": REFS}


def agreed(live, pod, **expected):
    """Waits until the container, its annotation and its Footprint say the same. Returns our entries by name."""

    def compare():
        seen = live.seen_inside(pod)
        assert seen.items() >= expected.items()
        for entries in (live.annotations(pod)["downward"], live.report(f"pod-{pod}")["podSets"][0]["downward"]):
            ours = {entry.get("env") or entry["path"]: entry for entry in entries}
            assert {name: entry.get("value") for name, entry in ours.items()} == seen
        return ours

    return eventually(compare, timeout=180, interval=1)  # the kubelet may take its sync period to rewrite a file


def test_values_from_the_container_are_rounded_up(live):
    limits = {"cpu": "1700m", "memory": "100M", "ephemeral-storage": "1Gi"}
    live.run_pod("sized", requests={"cpu": "50m"}, limits=limits, **BOTH_WAYS)

    ours = agreed(live, "sized", CORES="2", mebibytes="96", MEMORY_REQUEST="100000000")

    assert {entry["source"] for entry in ours.values()} == {"Container"}


def test_a_missing_limit_falls_back_to_the_node(live):
    live.run_pod("unsized", **BOTH_WAYS)

    ours = agreed(live, "unsized", CPU_REQUEST="0")

    assert ours["BYTES"]["source"] == ours["bytes"]["source"] == "NodeAllocatable"
    assert "DownwardNodeFallback" in live.reasons("pod-unsized")


def test_a_pod_level_limit_reaches_variables_but_not_files(live):
    live.run_pod("shared", resources={"limits": {"cpu": "200m", "memory": "64Mi"}}, **BOTH_WAYS)

    ours = agreed(live, "shared", MILLICORES="200", MEBIBYTES="64")

    assert (ours["BYTES"]["source"], ours["bytes"]["source"]) == ("PodLimit", "NodeAllocatable")


def test_a_resize_leaves_variables_stale_until_a_restart(live):
    policy = {"resizePolicy": [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]}
    limits = {"cpu": "200m", "memory": "64Mi"}
    live.run_pod("resized", requests={"cpu": "50m"}, limits=limits, container=policy, **BOTH_WAYS)
    agreed(live, "resized", MILLICORES="200", millicores="200")

    live.resize("resized", limits={"cpu": "300m"})

    eventually(lambda: agreed(live, "resized", MILLICORES="200", millicores="300")["MILLICORES"]["afterRestart"], "300")
    assert "DownwardStale" in live.reasons("pod-resized")

    live.resize("resized", limits={"memory": "96Mi"})

    agreed(live, "resized", MILLICORES="300", MEBIBYTES="96", mebibytes="96")
    eventually(lambda: "DownwardStale" not in live.reasons("pod-resized"))
