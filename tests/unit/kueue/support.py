"""Small queues, and the jobs in them."""

from tests.support import kueue as k
from tests.unit.kinds.support import reports

QUEUE = (k.flavor(), k.cluster_queue(), k.local_queue())


def statuses(*objects, **options):
    return {item["spec"]["workloadRef"]["name"]: item["status"] for item in reports(*objects, **options)}


def status(*objects, **options):
    return statuses(*objects, **options)["work"]


def outlook(report):
    return report.get("kueue", {}).get("outlook")


def reasons(report):
    return {finding["reason"]: finding["message"] for finding in report["findings"]}


def running(name, cpu, namespace="default", **options):
    job = k.with_metadata(k.stored(k.job(name, cpu=cpu)), namespace=namespace)
    return job, k.admitted(k.workload(job, **options), {"cpu": cpu})


def waiting(name, cpu, namespace="default", day=1, **options):
    job = k.with_metadata(k.stored(k.job(name, cpu=cpu)), namespace=namespace)
    return job, k.with_metadata(k.workload(job, **options), creationTimestamp=f"2026-01-{day:02}T00:00:00Z")


def configuration(**fields):
    return {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **fields}
