"""Job and CronJob."""

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import has_condition
from footprint.core.manifest.sharing import shared
from footprint.core.manifest.spec import read_template
from footprint.core.model import Plan, PodSet, PodSpec
from footprint.core.model.kind import MAIN, Kind
from footprint.core.model.spec import GANG
from footprint.core.model.workload import Retries, phase_of
from footprint.kinds.inject import with_unmodelled

_DEFAULT_BACKOFF_LIMIT = 6
_UNLIMITED = 2**31 - 1


def pods_at_once(job_spec: Field) -> int:
    parallelism = job_spec["parallelism"].count(1)
    return min(parallelism, job_spec["completions"].count(parallelism))


def read_job_template(job_spec: Field) -> PodSpec:
    template = read_template(job_spec["template"])
    return with_unmodelled(template, GANG) if job_spec["scheduling"].value else template


def _read_job(obj: Field) -> Plan:
    spec = obj["spec"]
    parallelism = spec["parallelism"].count(1)
    count = pods_at_once(spec)
    if parallelism > 1:  # Kueue never reclaims the pod of a serial Job
        completions = spec["completions"].count(parallelism)
        count = min(count, max(completions - _ended(obj, completions), 0))
    has_run_dry = not spec["completions"] and obj["status"]["succeeded"].count() > 0
    return Plan(
        (PodSet(MAIN, count, read_job_template(spec), min_count=_min_count(obj)),),
        phase=phase_of(
            finished=has_condition(obj, "Complete", "Failed"),
            ending=has_run_dry or has_condition(obj, "SuccessCriteriaMet", "FailureTarget"),
        ),
        suspended=spec["suspend"].flag(),
        pod_replacement="WhenGone"
        if spec["suspend"].flag() or spec["podReplacementPolicy"].value == "Failed"
        else "WhenTerminating",
        reclaimed=pods_at_once(spec) - count,
        retries=shared(_retries(obj)),
    )


def _retries(job: Field) -> Retries:
    spec, status = job["spec"], job["status"]
    rules, per_index = list(spec["podFailurePolicy"]["rules"]), spec["backoffLimitPerIndex"]
    on_disruption = (
        rule["action"].text()
        for rule in rules
        if any(condition["type"].value == "DisruptionTarget" for condition in rule["onPodConditions"])
    )
    return Retries(
        limit=spec["backoffLimit"].count(_UNLIMITED if per_index else _DEFAULT_BACKOFF_LIMIT),
        failed=status["failed"].count(),
        uncounted=status["uncountedTerminatedPods"]["failed"].texts(),
        per_index=per_index.count() if per_index else None,
        on_disruption=next(on_disruption, "Count"),
        ignores_some=any(rule["action"].value == "Ignore" for rule in rules),
    )


def _min_count(job: Field) -> int | None:
    least = job["metadata"]["annotations"]["kueue.x-k8s.io/job-min-parallelism"]
    return least.count_in_text() or None if least else None


def _ended(job: Field, completions: int) -> int:
    """Counts the completions that will not run again."""
    status = job["status"]
    if job["spec"]["completionMode"].text() != "Indexed":
        return status["succeeded"].count()
    return _count_indexes(status["completedIndexes"], completions) + _count_indexes(
        status["failedIndexes"], completions
    )


def _count_indexes(indexes: Field, below: int) -> int:
    """The size of a list such as 1,3-5."""
    try:
        spans = [[int(end) for end in span.split("-")] for span in indexes.text().split(",") if span]
    except ValueError:
        raise indexes.error("must be a list of indexes, such as 1,3-5") from None
    return sum(len(range(span[0], min(span[-1] + 1, below))) for span in spans)


def _read_cron_job(obj: Field) -> Plan:
    job_spec = obj["spec"]["jobTemplate"]["spec"]
    pod_set = PodSet(
        MAIN,
        pods_at_once(job_spec),
        read_job_template(job_spec),
        min_count=_min_count(obj["spec"]["jobTemplate"]),
    )
    kept = 0 if job_spec["ttlSecondsAfterFinished"] else obj["spec"]["successfulJobsHistoryLimit"].count(3)
    return Plan(
        (pod_set,),
        suspended=obj["spec"]["suspend"].flag(),
        counted_by="Children",
        finished_jobs_kept=kept,
        concurrency="Forbid" if obj["spec"]["concurrencyPolicy"].value == "Forbid" else "Allow",
    )


KINDS = (
    Kind(group="batch", kind="Job", plural="jobs", builtin=True, read=_read_job),
    Kind(group="batch", kind="CronJob", plural="cronjobs", short_names=("cj",), builtin=True, read=_read_cron_job),
)
