from tests.support.builders import cron_job, deployment, job, limit_range, stateful_set
from tests.unit.kinds.support import counts, status

DEFAULTS = limit_range(defaultRequest={"cpu": "500m"})


def test_deployment_is_charged_from_its_admitted_pods() -> None:
    report = status(deployment("web", replicas=3, limits={"cpu": 4}), DEFAULTS, kueue_defaulting="limitrange-first")
    assert counts(report) == {"main": 3}
    assert report["requests"] == report["reserved"] == {"cpu": "12"}


def test_stateful_set_is_charged_from_its_template() -> None:
    report = status(stateful_set("db", replicas=3, limits={"cpu": 4}), DEFAULTS, kueue_defaulting="limitrange-first")
    assert counts(report) == {"main": 3}
    assert (report["requests"], report["reserved"]) == ({"cpu": "1500m"}, {"cpu": "12"})


def test_cron_job_needs_the_pods_of_one_run() -> None:
    nightly = cron_job("nightly", parallelism=5, requests={"cpu": 2})
    nightly["spec"]["jobTemplate"]["spec"]["completions"] = 3
    report = status(nightly)
    assert (counts(report), report["requests"]) == ({"main": 3}, {"cpu": "6"})


def test_job_gives_back_pods_that_no_completion_needs() -> None:
    nearly_done = job("etl", parallelism=4, spec={"completions": 10}, requests={"cpu": 1})
    assert counts(status(nearly_done | {"status": {"succeeded": 7}})) == {"main": 3}
