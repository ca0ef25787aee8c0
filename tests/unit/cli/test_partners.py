"""A workload whose pod affinity needs the pods of another in the same release."""

from itertools import permutations

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.plugin import plugin, saved
from tests.unit.cli.test_what_if_placement import verdicts

NODES = [b.node(name, cpu=4) for name in "ab"]


def beside(partner, name, *containers, **fields):
    return b.deployment(name, *containers, **b.affinity(b.pod_term(app=partner)), **fields)


@pytest.mark.parametrize(
    "release", list(permutations([b.deployment("db"), beside("db", "cache"), beside("cache", "app")]))
)
def test_partners_count_as_present_in_any_order(tmp_path, release):
    everything = saved(tmp_path, *NODES, *release)
    assert {
        name: status["findings"] for name, status in s.statuses(*NODES, *release).items() if status["findings"]
    } == {}
    assert plugin("inspect", "-f", everything, "--fail-on", "warning").status == 0
    assert plugin("fit", "deploy/app", "-f", everything, "-o", "json").json["items"][0]["podSets"][0]["more"] > 0
    assert set(verdicts(tmp_path, NODES, *release).values()) == {"Ok"}


def test_a_partner_takes_its_own_room_and_others_get_theirs_while_it_is_awaited():
    db, work = b.deployment("db", requests={"cpu": 3}), beside("db", "work", requests={"cpu": 2})
    assert s.status(*NODES, db, work)["verdict"] == "NoRoom"
    other = b.deployment("other", requests={"cpu": 3})
    status = s.status(NODES[0], b.deployment("db"), other, work)
    assert (status["verdict"], list(s.findings(status))) == ("NoRoom", ["NoRoom"])


def test_workloads_that_wait_for_each_other_or_for_nobody_get_no_node():
    statuses = s.statuses(*NODES, beside("two", "one"), beside("one", "two"), beside("absent", "three"))
    assert [status["verdict"] for status in statuses.values()] == ["NoRoom"] * 3


def test_both_can_be_updated_at_once(tmp_path):
    present = [*NODES, *s.replicas(b.deployment("db"), "a"), *s.replicas(beside("db", "app"), "a")]
    new = b.container(image="new")
    assert verdicts(tmp_path, present, b.deployment("db", new), beside("db", "app", new)) == {}
    assert verdicts(tmp_path, present, beside("absent", "app", new)) == {"app": "NoRoom"}


def test_a_pending_pod_gets_a_node_when_its_partner_comes(tmp_path):
    waiting = s.pending("app", **b.affinity(b.pod_term(app="db")))
    assert verdicts(tmp_path, [*NODES, waiting], b.deployment("db")) == {"app": "Ok", "db": "Ok"}


def test_a_drain_moves_the_partner_first(tmp_path):
    present = [*NODES, *s.replicas(b.deployment("db"), "a"), *s.replicas(beside("db", "app"), "a")]
    assert verdicts(tmp_path, present, flags=("--remove-node", "a")) == {}
