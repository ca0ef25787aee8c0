"""Objects that the API server accepts, and whose whole reports it would not."""

from tests.support import Json
from tests.support import builders as b


def invented_resources(count: int, pattern: str = "{long}.com/" + "x" * 63) -> Json:
    """By default their names are about as long as Kubernetes allows."""
    return {pattern.format(n=n, long=".".join([f"r{n}", *["d" * 55] * 4])): "1" for n in range(count)}


def overflowing_job_set(name: str) -> Json:
    """Each count fits 32 bits, but the sum of their products does not fit 64."""
    most = 2**31 - 1
    template = {"spec": b.job("any", parallelism=most, requests={"cpu": 1})["spec"]}
    jobs = [{"name": role, "replicas": most, "template": template} for role in "abc"]
    return b.manifest("jobset.x-k8s.io/v1alpha2", "JobSet", name, spec={"replicatedJobs": jobs})
