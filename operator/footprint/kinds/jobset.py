"""JobSet."""

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import has_condition
from footprint.core.manifest.spec import read_template
from footprint.core.model import Labels, Plan, PodSet
from footprint.core.model.kind import Kind
from footprint.core.model.workload import phase_of
from footprint.kinds.batch import pods_at_once
from footprint.kinds.inject import with_unmodelled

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
        count, after = replicas * pods_at_once(job_spec), _complete_before(job, pod_sets)
        pod_sets[name] = PodSet(name.lower(), count, template, Labels({_JOB_LABEL: name}), after=after)
    return tuple(pod_sets.values())


def _complete_before(job: Field, earlier: dict[str, PodSet]) -> tuple[str, ...]:
    """The pod sets that are complete when this one starts: by its own `dependsOn`, or that of those it depends on."""
    complete: set[str] = set()
    for dependency in job["dependsOn"]:
        if (other := earlier.get(dependency["name"].text())) is None:
            raise dependency["name"].error("must name a replicated job that comes before this one")
        complete.update(other.after, [other.name] if dependency["status"].text() == "Complete" else ())
    return tuple(sorted(complete))


def _read(obj: Field) -> Plan:
    return Plan(
        read_pod_sets(obj, read_succeeded(obj["status"]["replicatedJobsStatus"])),
        phase=phase_of(finished=has_condition(obj, "Completed", "Failed")),
        suspended=obj["spec"]["suspend"].flag(),
        on_failed_job="Fail" if _fails_with_job(obj) else "Continue",
    )


def _fails_with_job(jobset: Field) -> bool:
    """Whether it is sure to fail when any of its Jobs does. With no rule for that, it restarts while it may."""
    policy = jobset["spec"]["failurePolicy"]
    may_restart = jobset["status"]["restartsCountTowardsMax"].count() < policy["maxRestarts"].count()
    fatal = ("FailJobSet",) if may_restart else ("FailJobSet", "RestartJobSet")
    for rule in policy["rules"]:
        if rule["action"].value not in fatal:
            return False
        if not (rule["targetReplicatedJobs"].value or rule["onJobFailureReasons"].value):
            return True
    return not may_restart


KINDS = (Kind(group="jobset.x-k8s.io", kind="JobSet", plural="jobsets", versions=("v1alpha2",), read=_read),)
