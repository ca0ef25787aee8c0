"""What the fault tests read off an operator and its cluster, and the small cluster that they start from."""

import json

from footprint.sandbox.loopback import answers
from footprint.sandbox.process import wait_until
from tests.support import Json
from tests.support import builders as b
from tests.support.cluster import Cluster
from tests.support.convergence import stored_reports, wait_until_converged, wait_until_idle
from tests.support.operator import Operator

FAST = ("--qps", "1000")
SMALL = {"cpu": "100m", "memory": "64Mi"}


def populate(ns: Cluster) -> None:
    """Enough for every kind of report and for annotations. It needs a node named cpu-1."""
    ns.create(b.limit_range(default={"cpu": "1"}))
    ns.create(b.deployment("web", replicas=3, requests=SMALL))
    ns.create(b.job("batch", parallelism=2))
    ns.create(b.pod("solo", requests=SMALL, nodeName="cpu-1"))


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


def log_records(operator: Operator, message: str = "") -> list[Json]:
    """Fails on a line that is not JSON."""
    records = [json.loads(line) for line in operator.logs.rpartition("\n")[0].splitlines()]
    return [record for record in records if message in record["message"]]


def report_versions(cluster: Cluster) -> dict[str, str]:
    """Changes with any write to any report."""
    return {report["metadata"]["uid"]: report["metadata"]["resourceVersion"] for report in stored_reports(cluster)}


def footprint_names(ns: Cluster) -> set[str]:
    return {report["metadata"]["name"] for report in ns.list("Footprint")}
