"""What the fault tests read off an operator and its cluster, and how they set that cluster up."""

import json
import subprocess

from footprint.sandbox.loopback import answers
from footprint.sandbox.process import wait_until
from tests.support import Json
from tests.support import builders as b
from tests.support.cluster import Cluster
from tests.support.convergence import stored_reports, wait_until_converged, wait_until_idle
from tests.support.credentials import NAME
from tests.support.operator import Operator
from tests.support.waiting import eventually

FAST = ("--qps", "1000")
SMALL = {"cpu": "100m", "memory": "64Mi"}
RAY_CLUSTERS = "rayclusters.ray.io"


def populate(ns: Cluster) -> None:
    """Enough for every kind of report and for annotations. It needs a node named cpu-1."""
    ns.create(b.limit_range(default={"cpu": "1"}))
    ns.create(b.deployment("web", replicas=3, requests=SMALL))
    ns.create(b.job("batch", parallelism=2))
    ns.create(b.pod("solo", requests=SMALL, nodeName="cpu-1"))


def install_ray_clusters(cluster: Cluster) -> None:
    install_crd(cluster, "ray.io", "v1", "RayCluster")


def install_crd(cluster: Cluster, group: str, version: str, kind: str) -> None:
    """An optional kind, with no schema."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definition = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    name = f"{plural}.{group}"
    cluster.create(b.manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=definition))
    eventually(lambda: cluster.list(kind) == [])


def ray_cluster(name: str) -> Json:
    return b.manifest("ray.io/v1", "RayCluster", name, spec={"headGroupSpec": {"template": {"spec": b.pod_spec()}}})


def restrict(cluster: Cluster, plural: str, *verbs: str) -> None:
    """Leaves the operator only these verbs on one resource."""
    for binding in cluster.list("ClusterRoleBinding"):
        if any(subject["name"] == NAME for subject in binding.get("subjects", ())):
            role = cluster.get("ClusterRole", binding["roleRef"]["name"])
            rules = []
            for rule in role["rules"]:
                if plural in rule.get("resources", ()):
                    rules += [rule | {"resources": [plural], "verbs": verbs}] if verbs else []
                    rule["resources"].remove(plural)
                rules += [rule] if rule.get("resources") != [] else []
            cluster.replace(role | {"rules": rules})


def settle(cluster: Cluster, *operators: Operator) -> None:
    wait_until_converged(cluster)
    for operator in operators:
        wait_until_idle(operator)


def writes(operator: Operator, **labels: str) -> float:
    return operator.metric("kube_footprint_writes_total", **labels)


def readiness(operator: Operator) -> int:
    return operator.get("/readyz")[0]


def wait_until_listening(operator: Operator) -> None:
    """For an operator that is not expected to become ready."""
    wait_until(lambda: answers(f"{operator.url}/healthz", operator.http), "the operator to listen")


def run_once(operator: Operator, *args: object, **env: object) -> subprocess.CompletedProcess[str]:
    """Runs its command to the end, with other flags. An empty value takes a variable away."""
    environment = {name: str(value) for name, value in (operator.env | env).items() if value}
    argv = [operator.argv[0], *map(str, args)]
    return subprocess.run(argv, env=environment, capture_output=True, text=True, timeout=120)


def log_records(operator: Operator, message: str = "") -> list[Json]:
    """Fails on a line that is not JSON."""
    records = [json.loads(line) for line in operator.logs.rpartition("\n")[0].splitlines()]
    return [record for record in records if message in record["message"]]


def report_versions(cluster: Cluster) -> dict[str, str]:
    """Changes with any write to any report."""
    return {report["metadata"]["uid"]: report["metadata"]["resourceVersion"] for report in stored_reports(cluster)}


def footprint_names(ns: Cluster) -> set[str]:
    return {report["metadata"]["name"] for report in ns.list("Footprint")}
