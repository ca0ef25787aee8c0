from tests.unit.kinds.support import container_names, counts, mpi_job, pod_set, pytorch_job, role, status, template


def test_workers_wait_for_a_master_in_a_container_that_kueue_does_not_charge() -> None:
    report = status(pytorch_job(Master=role(1), Worker=role(2, "10m")))
    assert container_names(report, "master") == ["main"]
    assert container_names(report, "worker") == ["init-pytorch", "main"]
    assert pod_set(report, "worker")["requests"] == {"cpu": "10m"}
    assert pod_set(report, "worker")["reserved"] == {"cpu": "50m", "memory": "10Mi"}


def test_workers_without_a_master_do_not_wait() -> None:
    report = status(pytorch_job(Worker={"template": template()}))
    assert (counts(report), container_names(report, "worker")) == ({"worker": 1}, ["main"])


def test_a_role_that_kueue_would_miss_is_reported() -> None:
    report = status(pytorch_job(Master=role(1), worker=role(8)))
    assert (counts(report), report["verdict"]) == ({"master": 1}, "Unknown")
    assert "role worker" in report["message"]


def test_mpi_workers_without_replicas_are_in_doubt() -> None:
    report = status(mpi_job(Launcher=role(1), Worker={"template": template()}))
    assert (counts(report), report["verdict"]) == ({"launcher": 1, "worker": 1}, "Unknown")
