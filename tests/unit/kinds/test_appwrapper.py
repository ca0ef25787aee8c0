import pytest

from footprint.core.manifest.field import InputError
from tests.support import Json
from tests.support.builders import deployment, job, manifest, node, pod, runtime_class, sidecar, stateful_set
from tests.unit.kinds.support import (
    app_wrapper,
    container_names,
    counts,
    jobset,
    lws,
    mpi_job,
    plan,
    pytorch_job,
    ray,
    ray_spec,
    replicated_job,
    role,
    status,
    template,
)

SERVICE = manifest("v1", "Service", "svc", spec={})
GROUP = {"groupName": "small", **role(3)}


@pytest.mark.parametrize(
    ("wrapped", "expected"),
    [
        (pod("p"), [1]),
        (deployment("d", replicas=3), [3]),
        (stateful_set("s", replicas=2), [2]),
        (job("j", parallelism=5, spec={"completions": 4}), [4]),
        (jobset(replicated_job("a", template()), replicated_job("b", template(), replicas=2, parallelism=3)), [1, 6]),
        (pytorch_job(Worker=role(4), Master=role(1)), [1, 4]),
        (ray("RayCluster", ray_spec(GROUP)), [1, 3]),
        (ray("RayJob", {"rayClusterSpec": ray_spec(GROUP), "submissionMode": "HTTPMode"}), [1, 3]),
    ],
)
def test_pod_sets_are_inferred(wrapped: Json, expected: list[int]) -> None:
    work = app_wrapper(SERVICE, wrapped)
    assert counts(status(work)) == {f"work-{index}": count for index, count in enumerate(expected)}
    assert plan(work).incomplete == ""


def test_declared_paths_reach_into_any_kind() -> None:
    custom = manifest("example.com/v1", "Herd", "h", spec={"roles": [{"pods": template(1)}, {"pods": template(2)}]})
    declared = [{"path": "template.spec.roles[1].pods", "replicas": 5}, {"path": "template.spec.roles[0].pods"}]
    report = status(app_wrapper(job("j", requests={"cpu": 4}), {"template": custom, "podSets": declared}))
    assert (counts(report), report["requests"]) == ({"work-0": 1, "work-1": 5, "work-2": 1}, {"cpu": "15"})


def test_kueue_takes_a_sidecar_for_an_init_container_and_misses_the_runtime_class() -> None:
    wrapped = job("j", requests={"cpu": 2}, initContainers=[sidecar(requests={"cpu": 1})], runtimeClassName="kata")
    report = status(app_wrapper(wrapped), runtime_class("kata", overhead={"cpu": "250m"}))
    assert (report["requests"], report["reserved"]) == ({"cpu": "2"}, {"cpu": "3250m"})


def test_kueue_misses_what_the_wrapped_kinds_controller_injects() -> None:
    report = status(app_wrapper(ray("RayCluster", ray_spec(GROUP, enableInTreeAutoscaling=True))))
    assert container_names(report, "work-0") == ["main", "autoscaler"]
    assert container_names(report, "work-1") == ["wait-gcs-ready", "main"]
    assert (report["requests"], report["reserved"]["cpu"]) == ({"cpu": "4"}, "4500m")


@pytest.mark.parametrize(
    ("component", "why"),
    [
        (ray("RayJob", {"rayClusterSpec": ray_spec(GROUP)}), "runs 1 + 3 + 1 pods, but Kueue counts 1 + 3"),
        (ray("RayCluster", ray_spec(GROUP | {"numOfHosts": 2})), "runs 1 + 6 pods, but Kueue counts 1 + 3"),
        (mpi_job(Launcher=role(1), Worker=role(2)), "runs 1 + 2 pods, but Kueue counts 0"),
        (
            {"template": lws(2, 3), "podSets": [{"path": "template.spec.leaderWorkerTemplate.workerTemplate"}]},
            "runs 6 pods, but Kueue counts 1",
        ),
        (SERVICE, "no component has podSets"),
    ],
)
def test_pods_that_kueue_does_not_count_are_reported(component: Json, why: str) -> None:
    report = status(app_wrapper(component))
    assert report["verdict"] == "Unknown"
    assert why in report["message"]


def test_the_tolerations_of_an_admitted_flavor_apply() -> None:
    tainted = node("a", taints=[{"key": "gpu", "effect": "NoSchedule"}])
    infos = [{"tolerations": [{"key": "gpu", "operator": "Exists"}]}]
    assert status(app_wrapper(job("j")), tainted)["verdict"] == "NoNodeFits"
    assert status(app_wrapper({"template": job("j"), "podSetInfos": infos}), tainted)["verdict"] == "Ok"


@pytest.mark.parametrize("path", ["template.spec.nothing", "podSets", "template..spec", "template.spec.x[999999999]"])
def test_a_path_that_leads_nowhere_is_named(path: str) -> None:
    with pytest.raises(InputError, match=r"spec.components\[0\].podSets\[0\].path"):
        plan(app_wrapper({"template": job("j"), "podSets": [{"path": path}]}))
