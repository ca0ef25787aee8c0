"""Faults in what is written. The integration tests hold the names against the API server."""

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding


def only(*objects):
    (status,) = s.statuses(*objects).values()
    return status


@pytest.mark.parametrize(("length", "verdict"), [(52, "Ok"), (53, "Unknown"), (54, "Unknown"), (55, "Rejected")])
def test_a_stateful_sets_name_must_leave_room_for_a_hash(length, verdict):
    status = only(b.stateful_set("a" * length))
    assert (status["verdict"], list(s.findings(status))) == (verdict, ["InvalidName"] * (length > 52))


@pytest.mark.parametrize(("digits", "outcome"), [(9, ("Ok", "NextPodRefused")), (10, ("Rejected", "InvalidName"))])
def test_the_status_gives_the_hash(digits, outcome):
    revision = f"{'a' * 53}-{'b' * digits}"
    status = only(s.stored(b.stateful_set("a" * 53), status={"updateRevision": revision, "currentRevision": revision}))
    assert (status["verdict"], *s.findings(status)) == outcome


@pytest.mark.parametrize(("length", "verdict"), [(45, "Ok"), (46, "Rejected")])
def test_a_job_sets_name_must_leave_room_for_those_of_its_pods(length, verdict):
    assert only(s.job_set("a" * length, workers=b.job("x", spec={"completions": 4})))["verdict"] == verdict


def test_a_generated_name_is_never_too_long():
    assert only(b.job("x") | {"metadata": {"generateName": "a" * 70}})["verdict"] == "Ok"


@pytest.mark.parametrize(
    ("of_pod", "of_container", "fails"),
    [
        ({"runAsNonRoot": True}, {"runAsUser": 0}, True),
        ({"runAsUser": 0}, {"runAsNonRoot": True}, True),
        ({"runAsNonRoot": True, "runAsUser": 0}, {"runAsUser": 1}, False),
        ({"runAsNonRoot": True}, {"runAsUser": 0, "runAsNonRoot": False}, False),
    ],
)
def test_a_containers_own_security_context_overrides_the_pods(of_pod, of_container, fails):
    status = only(b.job("work", b.container(securityContext=of_container), securityContext=of_pod))
    assert list(s.findings(status)) == ["RunsAsRoot"] * fails


def test_a_namespace_is_missing_only_where_all_are_known():
    work = b.job("work")
    work["metadata"]["namespace"] = "shop"
    assert_finding(only(work, s.stored(b.namespace("other"))), "NamespaceMissing", "shop")
    assert only(work, b.namespace("other"))["findings"] == []
    assert only(work, s.stored(b.namespace("other")), b.namespace("shop"))["findings"] == []
