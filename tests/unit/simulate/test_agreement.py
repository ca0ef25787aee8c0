"""Properties of the one simulation, on seeded releases into small clusters that are nearly full."""

import random

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.plugin import installed, plugin, saved

SEEDS = range(8)


def cluster_and_release(rng):
    """Three nodes with running Deployments, their manifests, and new ones that are resized, scaled or added."""
    nodes = [b.node(f"n{number}", cpu=6) for number in range(3)]
    dump, old, new = list(nodes), [], []
    for number in range(4):
        name, replicas = f"app{number}", rng.randint(1, 3)
        old.append(b.deployment(name, replicas=replicas, requests={"cpu": 1}))
        dump.append(owner := s.stored(old[-1]))
        dump += (s.running(f"{name}-{n}", node=f"n{n}", owner=owner, requests={"cpu": 1}) for n in range(replicas))
        new.append(b.deployment(name, replicas=replicas + rng.randint(0, 1), requests={"cpu": rng.choice((1, 1, 2))}))
    return dump, old, [*new, b.stateful_set("db", replicas=rng.randint(1, 2), requests={"cpu": 3})]


def ask(*argv):
    return plugin(*argv, "-o", "json", "--fail-on=never")


def verdicts_after(result):
    return {item["workloadRef"]["name"]: item["after"]["verdict"] for item in result.json["items"]}


def not_ok(verdicts):
    return {name.rpartition("-")[2]: verdict for name, verdict in verdicts.items() if verdict != "Ok"}


@pytest.mark.parametrize("seed", SEEDS)
def test_all_commands_and_the_library_agree_on_a_release(tmp_path, seed):
    objects = cluster_and_release(random.Random(seed))
    dump, old, new = (saved(tmp_path, *each) for each in objects)
    what_if = not_ok(verdicts_after(ask("what-if", "-f", new, "--against", dump)))
    assert not_ok(verdicts_after(ask("diff", old, new, "--against", dump))) == what_if
    inspected = [ask("inspect", *flags).statuses for flags in (["-f", new, "-f", dump], ["-f", new, "--against", dump])]
    for statuses in (*inspected, s.statuses(*objects[0], *objects[2])):
        assert not_ok({name: status["verdict"] for name, status in statuses.items()}) == what_if


def test_the_releases_include_every_kind_of_answer():
    releases = (cluster_and_release(random.Random(seed)) for seed in SEEDS)
    verdicts = {status["verdict"] for dump, _, new in releases for status in s.statuses(*dump, *new).values()}
    assert verdicts >= {"Ok", "Unknown"}


@pytest.mark.parametrize("seed", SEEDS)
def test_adding_the_nodes_that_are_needed_clears_the_pods(tmp_path, seed):
    dump, _, new = (saved(tmp_path, *each) for each in cluster_and_release(random.Random(seed)))
    needed = ask("nodes-needed", "--like", "n0", "-f", new, "--against", dump).json
    assert needed["unhelped"] == [] and needed["nodesIfSpread"] >= needed["nodes"]
    added = ["--add-node", f"n0:{needed['nodesIfSpread']}"] if needed["nodesIfSpread"] else []
    assert not_ok(verdicts_after(ask("what-if", "-f", new, *added, "--against", dump))) == {}


def test_one_new_node_does_not_help_three_pods_that_each_fill_one(tmp_path):
    pods = [s.stored(b.pod(name, requests={"cpu": 4})) for name in "pqr"]
    dump = saved(tmp_path, b.node("a", cpu=4), s.running("busy", requests={"cpu": 4}), *pods)
    assert ask("nodes-needed", "--like", "a", "--against", dump).json["nodes"] == 3
    assert list(verdicts_after(ask("what-if", "--add-node", "a:1", "--against", dump)).values()).count("Ok") <= 1
    assert verdicts_after(ask("what-if", "--add-node", "a:3", "--against", dump)) == dict.fromkeys("pqr", "Ok")


def test_the_same_question_gets_the_same_answer_in_every_process(tmp_path):

    dump, _, new = (saved(tmp_path, *each) for each in cluster_and_release(random.Random(1)))
    first, second = (
        installed("what-if", "-f", new, "--against", dump, "-o", "json", PYTHONHASHSEED=seed) for seed in "12"
    )
    assert first.json == second.json
