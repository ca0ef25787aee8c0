"""JobSet."""

from footprint.kinds.base import Kind
from footprint.kinds.batch import pods_at_once
from footprint.kinds.inject import with_unmodelled
from footprint.manifest.field import Field
from footprint.manifest.meta import has_condition
from footprint.manifest.spec import read_template
from footprint.model import Labels, Plan, PodSet

_JOB_LABEL = "jobset.sigs.k8s.io/replicatedjob-name"
_EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology"


def read_succeeded(statuses: Field) -> dict[str, int]:
    """How many Jobs of each replicated job have succeeded."""
    return {status["name"].text(): count for status in statuses if (count := status["succeeded"].count())}


def read_pod_sets(jobset: Field, succeeded: dict[str, int]) -> tuple[PodSet, ...]:
    pod_sets: dict[str, PodSet] = {}
    for job in jobset["spec"]["replicatedJobs"].required():
        name = job["name"].required().text()
        if name in pod_sets:
            raise job["name"].error(f"another replicated job is named {name}")
        replicas, done = job["replicas"].count(1), succeeded.get(name, 0)
        if done <= replicas:  # Kueue reclaims nothing on a status that cannot be true
            replicas -= done
        job_spec = job["template"]["spec"]
        template = read_template(job_spec["template"])
        if any(owner["metadata"]["annotations"][_EXCLUSIVE] for owner in (jobset, job["template"])):
            template = with_unmodelled(template, "exclusive topology")
        pod_sets[name] = PodSet(name.lower(), replicas * pods_at_once(job_spec), template, Labels({_JOB_LABEL: name}))
    return tuple(pod_sets.values())


def _read(obj: Field) -> Plan:
    return Plan(
        read_pod_sets(obj, read_succeeded(obj["status"]["replicatedJobsStatus"])),
        finished=has_condition(obj, "Completed", "Failed"),
        suspended=obj["spec"]["suspend"].flag(),
    )


KINDS = (Kind(group="jobset.x-k8s.io", kind="JobSet", plural="jobsets", versions=("v1alpha2",), read=_read),)
