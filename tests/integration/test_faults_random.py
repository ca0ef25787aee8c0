"""Random changes under the real controllers, mixed with restarts. `FAULTS_SEED` picks another sequence."""

import os
import time
from contextlib import suppress
from random import Random

import pytest
from pykube.exceptions import HTTPError

from tests.support import builders as b
from tests.support.convergence import REPORT_KINDS
from tests.support.observing import FAST, log_records, settle

pytestmark = pytest.mark.cluster(scheduler=True, controllers=True, fake_kubelet=True, nodes=b.standard_nodes()[:2])

SEED = int(os.environ.get("FAULTS_SEED", "1"))
ROUNDS = 4
STEPS = 25
NAMES = ("a", "b", "c")  # few, so that names are used again
WORKLOADS = {"Deployment": b.deployment, "StatefulSet": b.stateful_set, "Job": b.job, "DaemonSet": b.daemon_set}


def resources(rng):
    cpu = {"cpu": rng.choice(("100m", "1", "6", "12", "100"))}
    return rng.choice(({}, {"requests": cpu}, {"limits": cpu}, {"limits": {b.GPU: 1}}))


def any_of(rng, ns, kind):
    """Takes one random number whatever exists, so that the sequence does not depend on timing."""
    position, names = rng.random(), [obj["metadata"]["name"] for obj in ns.list(kind)] or ["none"]
    return names[int(position * len(names))]


def create_workload(rng, ns):
    ns.apply(rng.choice([*WORKLOADS.values(), b.pod, b.cron_job])(rng.choice(NAMES), **resources(rng)))


def delete_workload(rng, ns):
    kind = rng.choice([*WORKLOADS, "Pod", "Pod", "ReplicaSet"])
    ns.delete(kind, any_of(rng, ns, kind), propagation=rng.choice(("Background", "Foreground", "Orphan")))


def recreate_deployment(rng, ns):
    new = b.deployment(any_of(rng, ns, "Deployment"), replicas=2, **resources(rng))
    with suppress(HTTPError):
        ns.delete("Deployment", new["metadata"]["name"])
    ns.create(new)


def scale(rng, ns):
    kind = rng.choice(("Deployment", "StatefulSet"))
    ns.patch(kind, any_of(rng, ns, kind), {"spec": {"replicas": rng.randrange(4)}})


def finish_pod(rng, ns):
    ns.patch("Pod", any_of(rng, ns, "Pod"), {"status": {"phase": "Succeeded"}}, subresource="status")


def change_context(rng, ns):
    obj = rng.choice(
        (
            b.limit_range(default={"cpu": rng.choice(("200m", "2", "8"))}),
            b.quota(hard={"requests.cpu": rng.choice(("4", "20", "200"))}),
            b.node(rng.choice(NAMES), gpus=2),
        )
    )
    if rng.random() < 0.3:
        ns.delete(obj["kind"], obj["metadata"]["name"])
    elif obj["kind"] == "Node":
        ns.create(obj)
    else:
        ns.apply(obj)


def cordon(rng, ns):
    ns.patch("Node", any_of(rng, ns, "Node"), {"spec": {"unschedulable": rng.random() < 0.4}})


def tamper(rng, ns):
    kind = rng.choice([*REPORT_KINDS, "Pod"])
    name, is_edit = any_of(rng, ns, kind), rng.random() < 0.5
    if kind == "Pod":
        ns.patch(kind, name, {"metadata": {"annotations": {"kube-footprint.io/reserved": "{}" if is_edit else None}}})
    elif is_edit:
        ns.patch(kind, name, {"status": {"reserved": {"cpu": "999"}}})
    else:
        ns.delete(kind, name)


CHANGES = {
    create_workload: 8,
    delete_workload: 3,
    recreate_deployment: 1,
    scale: 2,
    finish_pod: 1,
    change_context: 3,
    cordon: 1,
    tamper: 3,
}


def change(rng, namespaces, steps):
    """Returns how many were accepted: the rest found their object gone, already there, or against a rule."""
    accepted = 0
    for make in rng.choices(list(CHANGES), list(CHANGES.values()), k=steps):
        try:
            make(rng, rng.choice(namespaces))
            accepted += 1
        except HTTPError as error:
            assert error.code in (403, 404, 409, 422)
        time.sleep(rng.random() / 10)  # nothing is waited for: this only spreads the changes over the operator's rounds
    return accepted


def test_random_changes_and_restarts_end_equal_to_the_offline_result(cluster, start_operator):
    rng = Random(SEED)
    namespaces = [cluster.new_namespace(name) for name in ("one", "two")]
    operator = start_operator(cluster, *FAST)
    accepted = 0

    for index in range(ROUNDS):
        accepted += change(rng, namespaces, STEPS)
        if index >= ROUNDS / 2:  # a restart would mend what the running process got wrong
            settle(cluster)
        if index % 2:
            assert operator.stop() == 0
        else:
            operator.kill()
        accepted += change(rng, namespaces, 5)
        operator.start(wait=False)
        accepted += change(rng, namespaces, 5)
        operator.wait_ready()
    accepted += change(rng, namespaces, STEPS)

    settle(cluster)
    assert accepted > ROUNDS * STEPS / 2
    assert len({report["status"]["verdict"] for report in cluster.list("Footprint")}) > 1
    assert [record for record in log_records(operator) if record["level"] == "ERROR"] == []
