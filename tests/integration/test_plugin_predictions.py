"""What `what-if`, `fit` and `resize` predict, against really making the change."""

import random
from collections import Counter

import pytest
from pykube.exceptions import HTTPError

from footprint.sandbox.fake_kubelet import running_status
from tests.support import builders as b
from tests.support.plugin import plugin, saved
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(scheduler=True, controllers=True, fake_kubelet=True, nodes=[b.node("any")], crds=())


def ask(ns, *args):
    return plugin(*args, "--kubeconfig", ns.admin_kubeconfig, "-n", ns.namespace, "-o", "json").json


def what_if(ns, *args):
    changes = ask(ns, "what-if", *args)["items"]
    return {item["workloadRef"]["name"]: item for item in changes if item["namespace"] == ns.namespace}


def running(ns):
    return Counter(pod["metadata"]["labels"]["app"] for pod in ns.list("Pod", fields="status.phase=Running"))


def refused(ns):
    """The ReplicaSets that the API server has refused a pod."""
    return {event["involvedObject"]["name"] for event in ns.list("Event", fields="reason=FailedCreate")}


def unschedulable(ns):
    pods = ns.list("Pod", fields="status.phase=Pending")
    return sum(any(item["status"] == "False" for item in pod["status"].get("conditions", ())) for pod in pods)


def delete_pods(ns, fields=""):
    for pod in ns.list("Pod", fields=fields):
        ns.delete("Pod", pod["metadata"]["name"])


def test_a_limit_range(ns, tmp_path):
    sizes = {"large": {"requests": {"memory": "2Gi"}}, "bare": {}, "set": {"limits": {"memory": "2Gi"}}}
    ns.apply(*(b.replica_set(name, **size) for name, size in sizes.items()))
    eventually(lambda: running(ns).total(), 3)
    proposal = b.limit_range(default={"memory": "1Gi"})

    changes = what_if(ns, "-f", saved(tmp_path, proposal))

    assert changes.keys() == {"large", "bare"} and "atRestart" not in changes["bare"]
    assert changes["large"]["atRestart"]["verdict"] == "Rejected"
    ns.create(proposal)
    eventually(lambda: ns.create(b.pod("probe"), dry_run=True)["spec"]["containers"][0]["resources"])
    delete_pods(ns)
    eventually(lambda: (running(ns), refused(ns)), ({"bare": 1, "set": 1}, {"large"}))
    (pod,) = ns.list("Pod", labels="app=bare")
    assert pod["spec"]["containers"][0]["resources"]["requests"] == changes["bare"]["after"]["reserved"]


def test_a_quota_below_what_is_in_use(ns, tmp_path):
    ns.apply(b.replica_set("web", replicas=3, requests={"cpu": "100m"}))
    eventually(lambda: running(ns).total(), 3)
    proposal = b.quota(hard={"requests.cpu": "250m"})

    change = what_if(ns, "-f", saved(tmp_path, proposal))["web"]

    assert change["after"]["verdict"] == "Ok" and "allows 2 of 3" in change["atRestart"]["message"]
    ns.create(proposal)
    eventually(lambda: ns.get("ResourceQuota", "quota")["status"]["used"], {"requests.cpu": "300m"})
    ns.patch("ReplicaSet", "web", {"spec": {"replicas": 0}})
    eventually(lambda: ns.list("Pod"), [])  # each deletion sets off a recount, which must not race with the new pods
    eventually(lambda: ns.get("ResourceQuota", "quota")["status"]["used"], {"requests.cpu": "0"})
    ns.patch("ReplicaSet", "web", {"spec": {"replicas": 3}})
    eventually(lambda: (running(ns), refused(ns)), ({"web": 2}, {"web"}))


def test_a_runtime_class(ns, tmp_path):
    def overhead():
        return ns.create(b.pod("probe", runtimeClassName="boxed"), dry_run=True)["spec"]["overhead"]

    ns.apply(b.runtime_class("boxed", overhead={"cpu": "100m"}))
    ns.apply(b.replica_set("boxed", requests={"cpu": "100m"}, runtimeClassName="boxed"), b.replica_set("plain"))
    eventually(lambda: running(ns).total(), 2)
    proposal = b.runtime_class("boxed", overhead={"cpu": "250m"})

    changes = what_if(ns, "-f", saved(tmp_path, proposal))

    ns.apply(proposal)
    eventually(overhead, {"cpu": "250m"})
    assert {name: change["after"]["reserved"] for name, change in changes.items()} == {"boxed": {"cpu": "350m"}}


def test_removing_a_node_and_growing_a_workload(ns, tmp_path):
    pool = {"nodeSelector": {"pool": "p"}, "requests": {"cpu": 3}}
    for name in ("p-1", "p-2"):
        ns.create(b.node(name, cpu=10, labels={"pool": "p"}))
    ns.apply(b.replica_set("web", replicas=4, **pool))
    eventually(lambda: running(ns).total(), 4)

    more = ask(ns, "fit", "rs/web")["items"][0]["podSets"][0]["more"]
    grown = what_if(ns, "-f", saved(tmp_path, b.replica_set("web", replicas=7, **pool)))["web"]["after"]
    shrunk = what_if(ns, "--remove-node", "p-2")["web"]["after"]

    assert more == 2 and "room for 6 of 7" in grown["message"] and shrunk["verdict"] == "NoRoom"
    ns.apply(b.replica_set("web", replicas=7, **pool))
    eventually(lambda: (running(ns).total(), unschedulable(ns)), (6, 1))
    ns.apply(b.replica_set("web", replicas=4, **pool))
    eventually(lambda: len(ns.list("Pod")), 4)
    ns.delete("Node", "p-2")
    delete_pods(ns, "spec.nodeName=p-2")
    eventually(lambda: (running(ns).total(), unschedulable(ns)), (3, 1))


AMOUNTS = {"cpu": ["100m", "200m", "400m"], "memory": ["64Mi", "128Mi", "256Mi"], "ephemeral-storage": ["1Gi"]}


def _amounts(rng, chance):
    return {name: rng.choice(values) for name, values in AMOUNTS.items() if rng.random() < chance * len(values) / 3}


def _stored_pod(rng, ns):
    def part(build, name):
        limits = _amounts(rng, 0.6)
        requests = {resource: AMOUNTS[resource][0] for resource in _amounts(rng, 0.5)}
        policy = [{"resourceName": "memory", "restartPolicy": "RestartContainer"}] * (
            name != "init" and rng.random() < 0.3
        )
        return build(name, requests=requests, limits=limits, resizePolicy=policy)

    inits = [part(*kind) for kind in ((b.container, "init"), (b.sidecar, "side")) if rng.random() < 0.25]
    own = {"resources": {"limits": {"cpu": "2"}}} if rng.random() < 0.1 else {}
    pod = ns.create(b.pod("app", part(b.container, "main"), initContainers=inits, nodeName="any", **own))
    return ns.replace(pod | {"status": pod["status"] | running_status(pod)}, subresource="status")


def _add_rules(rng, ns):
    """After the pod, as when an administrator adds them later."""
    if rng.random() < 0.25:
        ns.create(b.limit_range(**rng.choice([{"max": {"cpu": "200m"}}, {"default": {"memory": "128Mi"}}])))
    if rng.random() < 0.25:
        entry = rng.choice(["requests.cpu", "limits.cpu"])
        quota = ns.create(b.quota(hard={entry: "1"}))
        ns.replace(quota | {"status": {"hard": {entry: "1"}, "used": {entry: "900m"}}}, subresource="status")


@pytest.mark.parametrize("version", ["1.33", "1.34"])
def test_resizes_are_refused_where_the_api_server_refuses_them(start_cluster, tmp_path, version):
    cluster, rng, outcomes = start_cluster(version=version, nodes=[b.node("any")], crds=()), random.Random(7), Counter()
    cases = []
    for _ in range(40):
        ns = cluster.new_namespace()
        cases.append((ns, _stored_pod(rng, ns)))
        _add_rules(rng, ns)
    for ns, pod in cases:
        path = saved(
            tmp_path, *(obj for kind in ("Node", "Pod", "LimitRange", "ResourceQuota") for obj in ns.list(kind))
        )
        for _ in range(6):
            side = rng.choice([name for name in ("containers", "initContainers") if pod["spec"].get(name)])
            name = rng.choice(pod["spec"][side])["name"]
            edits = {part: _amounts(rng, 0.35) for part in ("requests", "limits")}
            if rng.random() < 0.2 or not any(edits.values()):
                edits[rng.choice(list(edits))][rng.choice(["cpu", "memory"])] = None
            flags = [
                f"--{part}={resource}={value}" if value else f"--{part}={resource}-"
                for part, values in edits.items()
                for resource, value in values.items()
            ]
            predicted = plugin(
                "resize", "app", "-c", name, *flags, "-f", path, "--kube-version", version, "-ojson"
            ).json
            try:
                patch = {"spec": {side: [{"name": name, "resources": edits}]}}
                ns.patch("Pod", "app", patch, subresource="resize", type="strategic", dry_run=True)
                refusal = ""
            except HTTPError as error:
                refusal = str(error)
            assert (predicted["outcome"] == "Refused") == bool(refusal), (pod["spec"], patch, predicted, refusal)
            outcomes[predicted["outcome"]] += 1
    assert min(outcomes["Refused"], outcomes["Done"]) > 30
