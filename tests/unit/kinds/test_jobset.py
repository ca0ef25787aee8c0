import pytest

from footprint.core.manifest.field import InputError
from tests.unit.kinds.support import counts, jobset, plan, replicated_job, status, template, with_metadata

WORK = jobset(
    replicated_job("driver", template(1)),
    replicated_job("workers", template(2), replicas=3, parallelism=4, completions=2),
)


@pytest.mark.parametrize(("succeeded", "workers"), [(0, 6), (1, 4), (3, 0), (4, 6)])
def test_each_succeeded_job_gives_back_its_pods(succeeded: int, workers: int) -> None:
    report = status(WORK | {"status": {"replicatedJobsStatus": [{"name": "workers", "succeeded": succeeded}]}})
    assert counts(report) == {"driver": 1, "workers": workers}
    assert report["requests"] == {"cpu": str(1 + 2 * workers)}


def test_absurd_counts_are_only_multiplied() -> None:
    huge = jobset(replicated_job("all", template(), replicas=2**31 - 1, parallelism=2**31 - 1))
    assert counts(status(huge)) == {"all": (2**31 - 1) ** 2}


def test_two_jobs_of_one_name_are_refused() -> None:
    with pytest.raises(InputError, match=r"spec.replicatedJobs\[1\].name: another"):
        plan(jobset(replicated_job("a", template()), replicated_job("a", template())))


def test_exclusive_placement_is_not_judged() -> None:
    exclusive = with_metadata(WORK, annotations={"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"})
    assert {item.template.placement.unmodelled for item in plan(exclusive).pod_sets} == {("exclusive topology",)}
