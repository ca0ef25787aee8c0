"""Replicated jobs that wait for others to complete. Expected values are model-derived from JobSet's rules."""

import pytest

from footprint.core.manifest.field import InputError
from tests.support import builders as b
from tests.unit.kinds.support import (
    jobset,
    live_pod,
    plan,
    replicated_job,
    runtime,
    status,
    stored,
    template,
    train_job,
)

SMALL = (b.node("a", cpu=4), b.quota(hard={"requests.cpu": 4}))


def step(name, cpu=3, **depends_on):
    dependencies = [{"name": other, "status": state} for other, state in depends_on.items()]
    return replicated_job(name, template(cpu)) | {"dependsOn": dependencies}


def test_jobs_that_follow_each_other_never_need_room_at_once_but_kueue_charges_both():
    steps = (step("fetch"), step("train", fetch="Complete"))
    for objects in ([jobset(*steps)], [train_job(), runtime(*steps, policy=None)]):
        report = status(*objects, *SMALL)
        assert (report["verdict"], report["count"]) == ("Ok", 1)
        assert (report["requests"], report["reserved"]) == ({"cpu": "6"}, {"cpu": "3"})
        assert [(item["placeable"], item["quotaAllows"]) for item in report["podSets"]] == [(1, 1), (1, 1)]


@pytest.mark.parametrize(
    ("steps", "cpu"),
    [
        ([step("a"), step("b", a="Ready")], 6),
        ([step("a"), step("b", 1, a="Complete"), step("c", b="Ready")], 4),
        ([step("a", 1), step("b"), step("c", 2, a="Complete")], 5),
        ([step("a", 2), step("b", 2), step("c", a="Complete", b="Complete")], 4),
    ],
)
def test_the_peak_is_of_the_jobs_that_can_overlap(steps, cpu):
    assert status(jobset(*steps))["reserved"] == {"cpu": str(cpu)}
    for limit, verdict in zip(SMALL, ("NoRoom", "OverQuota"), strict=True):
        assert status(jobset(*steps), limit)["verdict"] == ("Ok" if cpu <= 4 else verdict)


@pytest.mark.parametrize("limit", SMALL)
def test_with_too_many_stages_a_shortage_is_unknown(limit):
    chain = [step(f"s{index}", **{f"s{earlier}": "Complete" for earlier in range(index)}) for index in range(17)]
    assert [status(jobset(*chain[:length]), limit)["verdict"] for length in (16, 17)] == ["Ok", "Unknown"]


def test_a_running_job_gives_its_room_to_the_next():
    work = stored(jobset(step("fetch"), step("train", fetch="Complete")))
    pod = live_pod("fetch-0", work, {"jobset.sigs.k8s.io/replicatedjob-name": "fetch"}, cpu=3)
    assert status(work, pod, *SMALL)["verdict"] == "Ok"


def test_pods_that_have_succeeded_still_count_as_objects():
    work = jobset(step("fetch"), step("train", fetch="Complete"))
    assert [status(work, b.quota(hard={name: 1}))["verdict"] for name in ("pods", "count/pods")] == ["Ok", "OverQuota"]


def test_a_dependency_must_come_first():
    with pytest.raises(InputError, match=r"dependsOn\[0\].name: must name a replicated job that comes before"):
        plan(jobset(step("a", b="Complete"), step("b")))
