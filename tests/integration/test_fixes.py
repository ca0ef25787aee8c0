"""A fix of each subject, carried out by its printed commands on the real API server, scheduler and controllers."""

import subprocess

import pytest

from footprint.sandbox.kueue_crds import write_kueue_crds
from tests.integration.test_planning import Case
from tests.support import builders as b
from tests.support import kueue as k
from tests.support.plugin import plugin
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(crds=(), scheduler=True, controllers=True, fake_kubelet=True)


@pytest.fixture
def case(ns):
    case = Case(ns)
    case.node("a")
    return case


def carry_out(case, workload, *says, number=1):
    """Runs the commands of one fix in a shell."""
    ns = case.ns
    printed = plugin("explain", workload, "--kubeconfig", ns.admin_kubeconfig, "-n", case.name).out
    fix = printed.partition(f"\n  {number}. ")[2].partition(f"\n  {number + 1}. ")[0]
    assert all(words in fix for words in says), printed
    script = "\n".join(line for line in fix.splitlines() if line.lstrip().startswith("kubectl "))
    env = ns.plane.env | {"PATH": str(ns.plane.bin)}
    done = subprocess.run(["/bin/sh", "-ec", script], env=env, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr, bool(script)) == (0, "", True), printed


def deploy(case, replicas=1, cpu=1, **fields):
    case.ns.create(b.deployment("web", replicas=replicas, requests={"cpu": cpu}, nodeSelector=case.selector, **fields))


def test_a_taint_and_a_quota_together(case):
    case.ns.patch("Node", f"{case.name}-a", {"spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}})
    case.ns.create(b.quota("caps", hard={"requests.cpu": 1}))
    eventually(lambda: "used" in case.ns.get("ResourceQuota", "caps")["status"])
    deploy(case, replicas=2, spec={"strategy": {"type": "Recreate"}})
    case.settle({"web": 1}, {"web": 1})
    carry_out(case, "deploy/web", "olerate the taint dedicated", "ResourceQuota caps from 1 to 2", "administrator")
    case.settle({"web": 2}, {})


def test_a_request_and_the_pod_that_holds_up_a_stateful_set(case):
    case.start(b.stateful_set, "db", 1, 6, running=0)
    carry_out(case, "sts/db", "from 6 to 4", "pending pod db-0")
    case.settle({"db": 1}, {})


def test_anti_affinity_and_the_pods_that_a_replica_set_keeps(case):
    case.start(b.replica_set, "web", 1, 1)
    case.start(b.replica_set, "shy", 2, 1, running=0, **b.anti_affinity(b.pod_term(app="web")))
    carry_out(case, "rs/shy", "podAntiAffinity preferred, and delete its 2 pending pods", number=2)
    case.settle({"web": 1, "shy": 2}, {})


def test_a_limit_below_its_request(case):
    case.ns.create(b.limit_range(default={"cpu": "500m"}))
    deploy(case)
    eventually(lambda: [bool(each["status"].get("conditions")) for each in case.ns.list("ReplicaSet")], [True])
    carry_out(case, "deploy/web", "limits.cpu of container main to 1")
    case.settle({"web": 1}, {})


def test_pod_security_and_a_quota_that_demands_a_limit(case):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    case.ns.patch("Namespace", case.name, {"metadata": {"labels": labels}})
    case.ns.create(b.quota("caps", hard={"limits.cpu": 4}))
    eventually(lambda: "used" in case.ns.get("ResourceQuota", "caps")["status"])
    deploy(case)
    eventually(lambda: [bool(each["status"].get("conditions")) for each in case.ns.list("ReplicaSet")], [True])
    carry_out(case, "deploy/web", "capabilities.drop=ALL", "limits.cpu of container main to 1")
    case.settle({"web": 1}, {})


def test_a_misspelt_claim(case):
    case.ns.create(b.volume(case.name))
    claim = b.claim("uploads", volumeName=case.name, storageClassName="")
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}  # no volume controller runs here
    case.ns.replace(case.ns.create(claim) | {"status": {"phase": "Bound"}}, subresource="status")
    deploy(case, **b.mounting("upload"))
    case.settle({"web": 1}, {"web": 1})
    carry_out(case, "deploy/web", "from upload to uploads")
    case.settle({"web": 1}, {})


def test_a_misspelt_resource_claim(case):
    case.ns.create(b.manifest("resource.k8s.io/v1", "ResourceClaim", "nothing", spec={"devices": {}}))
    deploy(case, resourceClaims=[{"name": "devices", "resourceClaimName": "nothin"}])
    eventually(lambda: len(case.ns.list("Pod")), 1)
    carry_out(case, "deploy/web", "from nothin to nothing")
    case.settle({"web": 1}, {})


def test_a_cordon(case):
    case.ns.patch("Node", f"{case.name}-a", {"spec": {"unschedulable": True}})
    case.start(b.replica_set, "web", 1, 1, running=0)
    carry_out(case, "rs/web", f"Uncordon node {case.name}-a")
    case.settle({"web": 1}, {})


def test_a_rollout_with_no_room(case):
    case.start(b.deployment, "web", 2, 2)
    carry_out(case, "deploy/web", "maxUnavailable to 1")
    case.ns.kubectl("-n", case.name, "rollout", "restart", "deploy/web")
    case.ns.kubectl("-n", case.name, "rollout", "status", "deploy/web", "--timeout=60s")


def test_a_budget_that_allows_nothing(case):
    case.start(b.replica_set, "web", 2, 1)
    case.ns.create(b.disruption_budget("web", {"app": "web"}, minAvailable=2))
    carry_out(case, "rs/web", "maxUnavailable: 1")
    eventually(lambda: case.ns.get("PodDisruptionBudget", "web")["status"]["disruptionsAllowed"], 1)


def test_more_nodes(case):
    case.start(b.replica_set, "web", 3, 4, running=1)
    assert f"add 2 nodes like {case.name}-a" in [fix["message"] for fix in case.ask("explain", "rs/web")["fixes"]]
    case.node("b")
    case.node("c")
    case.settle({"web": 3}, {})


def test_a_queue_that_is_too_small(case, tmp_path):
    """No Kueue runs, so this shows that the patch is accepted, and lifts the obstacle that we see."""
    case.ns.install_crds(write_kueue_crds(tmp_path))
    for obj in (k.flavor(), k.cluster_queue(quotas={"plain": {"cpu": 1}}), k.local_queue()):
        case.ns.create(obj)
    case.ns.create(k.workload(case.ns.create(k.job(cpu=3, nodeSelector=case.selector))))
    carry_out(case, "job/work", "ClusterQueue shared to 3")
    assert case.ask("explain", "job/work")["status"]["kueue"]["outlook"] == "Now"
