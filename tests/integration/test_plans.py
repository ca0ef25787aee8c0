"""Plans of `make-room` and `shrink`, carried out by their printed commands on the real scheduler and controllers."""

import subprocess

import pytest

from tests.integration.test_planning import Case
from tests.support import builders as b
from tests.support.plugin import plugin
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(crds=(), scheduler=True, controllers=True, fake_kubelet=True)


def carry_out(case, *arguments):
    """Runs the printed commands as one script, but for a shorter pause. Returns how many pods it evicted."""
    ns = case.ns
    printed = plugin(*arguments, "--kubeconfig", ns.admin_kubeconfig, "-n", case.name).out
    lines = [line for line in printed.partition("These stay")[0].splitlines() if line.startswith("  ")]
    script = "\n".join(["sleep() { /bin/sleep 0.3; }", *lines])
    env = ns.plane.env | {"PATH": str(ns.plane.bin)}
    done = subprocess.run(["/bin/sh", "-c", script], env=env, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, ""), printed
    return sum(line.startswith("  evict ") for line in lines)


def test_a_plan_to_make_room(ns):
    case = Case(ns)
    for name in "abcd":
        case.node(name)
    case.start(b.replica_set, "web", 8, "600m")
    ns.create(b.disruption_budget("web", {"app": "web"}, maxUnavailable=2))
    case.start(b.replica_set, "large", 2, 4, running=0)
    eventually(lambda: ns.get("PodDisruptionBudget", "web")["status"]["disruptionsAllowed"])

    assert carry_out(case, "make-room", "rs/large") == 4
    case.settle({"web": 8, "large": 2}, {})
    assert not any(node["spec"].get("unschedulable") for node in ns.list("Node", labels=f"case={case.name}"))


def test_a_plan_to_shrink_that_survives_a_zone(ns):
    case = Case(ns)
    zones = {case.node(name, zone): zone for names, zone in (("abc", "east"), ("def", "west")) for name in names}
    wanted = {"large": 2, "apart": 2, "small": 4}
    case.start(b.replica_set, "large", 2, "1500m")
    case.start(b.replica_set, "apart", 2, "500m", **b.anti_affinity(b.pod_term(app="apart")))
    case.start(b.replica_set, "small", 4, "250m")

    assert carry_out(case, "shrink", f"case={case.name}", "--survive", case.zone)
    nodes = ns.list("Node", labels=f"case={case.name}")
    going = {node["metadata"]["name"] for node in nodes if node["spec"].get("unschedulable")}
    assert sorted(zones[name] for name in going) == ["east", "west"]
    assert going.isdisjoint(pod["spec"]["nodeName"] for pod in ns.list("Pod"))

    lost = going | {name for name, zone in zones.items() if zone == "east"}
    for name in lost:
        ns.patch("Node", name, {"spec": {"unschedulable": True}})
    for pod in [pod for pod in ns.list("Pod") if pod["spec"]["nodeName"] in lost]:
        ns.delete("Pod", pod["metadata"]["name"])
    case.settle(wanted, {})
