"""Random objects of every kind, with few enough names that they keep meeting."""

from random import Random

from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from tests.support import Json
from tests.support import builders as b
from tests.support import devices as d
from tests.support import engine as s
from tests.support import kueue as k
from tests.support.generated import SCALE, SEED

NODES = ("a", "b", "c")
APPS = ("web", "db")
CLAIMS = ("data", "data-db-0", "data-db-1")
OWNERS = (
    *(b.deployment("web"), b.replica_set("web-1"), b.job("batch"), b.cron_job("nightly"), b.daemon_set("agent")),
    *(s.job_set("set"), s.foreign("x"), s.foreign("x", api_version="other.example/v1"), b.pod("p0")),
    b.stateful_set("db"),
    b.pod("p1"),
)


def for_random_clusters(examples: int):
    """Runs a test, whose one argument is `rng`, with so many seeded generators."""
    options = settings(max_examples=examples * SCALE, deadline=None, database=None, phases=[Phase.generate])
    return lambda test: seed(SEED)(options(given(rng=st.integers(min_value=0).map(Random))(test)))


def random_object(rng: Random) -> Json:
    context = (_rule, _cluster_wide, _storage, _release, _devices, _queueing)
    make = rng.choice((_pod, _pod, _pod, _workload, _workload, _node, _node, *context))
    obj = make(rng)
    obj["metadata"]["namespace"] = rng.choice(("one", "one", "one", "two"))
    obj = s.stored(obj, creationTimestamp=f"2026-01-0{rng.randint(1, 3)}T00:00:00Z")
    if rng.random() < 0.05:
        obj["metadata"]["deletionTimestamp"] = s.STARTED
    if rng.random() < 0.06:
        _spoil(obj)
    return obj


def _spoil(obj: Json) -> None:
    if obj["kind"] == "Pod":
        obj["spec"]["containers"] = []
    else:
        obj["spec"] = obj["overhead"] = obj["value"] = "spoilt"


def _spec(rng: Random) -> Json:
    requests = rng.choice(({}, {"cpu": 1}, {"cpu": 3, "memory": "1Gi"}, {"cpu": 6}))
    devices = rng.choice(({}, {}, {b.GPU: 2}))
    fields = rng.choice(
        (
            *({}, {}, {"env": [b.downward_env("CPUS", "limits.cpu")]}),
            {"ports": [{"containerPort": 80, "hostPort": 80}]},
        )
    )
    extra = rng.choice(
        (
            *({}, {}, {"runtimeClassName": "kata"}, {"nodeSelector": {"zone": "east"}}, {"schedulerName": "other"}),
            {"initContainers": [b.sidecar(requests={"cpu": "500m"})], "resources": {"requests": {"cpu": "7"}}},
            {"serviceAccountName": "runner"},
            {"tolerations": [{"operator": "Exists"}], "activeDeadlineSeconds": 5},
        )
    )
    container = b.container(requests=requests | devices, limits=devices, **fields)
    return b.pod_spec(container, **extra, **_placement(rng), **_volumes(rng), **_device_claims(rng))


def _placement(rng: Random) -> Json:
    key, app = rng.choice(("zone", b.HOSTNAME)), rng.choice(APPS)
    scope = rng.choice(({}, {}, {"namespaces": ["one", "two"]}, {"namespaceSelector": {"matchLabels": {"tier": "a"}}}))
    term = b.pod_term(key, app=app, fields=scope)
    rules = rng.choice(({}, {}, b.affinity(term), b.anti_affinity(term), b.spread(key, app=app)))
    return rules | rng.choice(({}, {}, {"priorityClassName": "usual"}, {"priority": 5}, {"priority": -5}))


def _volumes(rng: Random) -> Json:
    template = {"spec": b.claim("x", storageClassName=rng.choice(("disk", "local")))["spec"]}
    ephemeral = {"volumes": [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": template}}]}
    return rng.choice(({}, {}, {}, {}, b.mounting(rng.choice(CLAIMS)), ephemeral))


def _storage(rng: Random) -> Json:
    name, zone = rng.choice(CLAIMS), {"zone": rng.choice(("east", "west"))}
    mode = rng.choice(("ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"))
    limits = {"drivers": [{"name": b.DRIVER, "allocatable": {"count": rng.randint(1, 2)}}]}
    budget = {"spec": {"selector": {"matchLabels": {"app": "web"}}}, "status": {"disruptionsAllowed": 0}}
    return rng.choice(
        (
            *s.bound_claim(name, mode=mode, on=zone),
            b.claim(name, mode=mode),
            b.volume(f"free-{name}", storageClassName="local", on=rng.choice((zone, {b.HOSTNAME: rng.choice(NODES)}))),
            b.storage_class("disk", default=rng.random() < 0.7),
            b.storage_class("local", provisioner="kubernetes.io/no-provisioner"),
            b.manifest("storage.k8s.io/v1", "CSINode", rng.choice(NODES), spec=limits),
            b.manifest("policy/v1", "PodDisruptionBudget", "budget", **budget),
        )
    )


def _release(rng: Random) -> Json:
    app = rng.choice(APPS)
    hard = rng.choice(({"requests.storage": "2Gi"}, {"count/replicasets.apps": 1, "count/jobs.batch": 1, "pods": 9}))
    reference = {"workloadRef": {"kind": "Deployment", "name": "web"}, "replicas": 2}
    return rng.choice(
        (
            b.pod_autoscaler(app, 1, rng.randint(2, 9), kind="Deployment" if app == "web" else "StatefulSet"),
            b.disruption_budget("keep", rng.choice(({}, {"app": app})), minAvailable=rng.randint(1, 4)),
            b.service_account(rng.choice(("runner", "other"))),
            b.namespace("one", labels={"pod-security.kubernetes.io/enforce": rng.choice(("baseline", "restricted"))}),
            b.quota("objects", hard=hard),
            s.counted(b.quota("objects", hard=hard), dict.fromkeys(hard, "1")),
            b.manifest("argoproj.io/v1alpha1", "Rollout", "canary", spec=reference),
        )
    )


def _device_claims(rng: Random) -> Json:
    return rng.choice(({}, {}, {}, {}, d.from_template("gpus"), d.sharing("shared")))


def _devices(rng: Random) -> Json:
    node, options = rng.choice(NODES), [d.option(rng.choice((1, 2, "All"))) for _ in range(rng.randint(1, 2))]
    shared, own = d.claim("shared", d.request(*options)), d.claim("own", d.request(d.option()))
    own["metadata"]["annotations"] = {"resource.kubernetes.io/pod-claim-name": "gpus"}
    return rng.choice(
        (
            *(d.resource_slice(node, d.gpus(rng.randint(1, 3))) for _ in range(2)),
            d.resource_slice("", d.gpus(1), name="everywhere", allNodes=True),
            d.device_class(**rng.choice(({}, {"extendedResourceName": b.GPU}))),
            d.device_class(),
            d.claim_template("gpus", d.request(*options)),
            rng.choice((shared, d.allocated(shared, node, "gpu-0"))),
            s.stored(d.allocated(own, node, "gpu-1"), owner=b.pod("p0")),
        )
    )


def _pod(rng: Random) -> Json:
    name, spec, owner = f"p{rng.randrange(8)}", _spec(rng), rng.choice((None, None, *OWNERS))
    containers = spec.pop("containers")
    match rng.randrange(8):
        case 0:
            pod = s.pending(name, *containers, owner=owner, labels={"app": rng.choice(APPS)}, **spec)
            refused = {"conditions": [{"type": "PodScheduled", "status": "False", "message": "no"}]}
            pod["status"] |= rng.choice(({}, refused, {"nominatedNodeName": rng.choice(NODES)}))
            return pod
        case 1:
            return s.pending(name, *containers, owner=owner, nodeName=rng.choice(NODES), **spec)
        case 2:
            pod = s.pending(name, *containers, labels={"kueue.x-k8s.io/pod-group-name": "group"}, **spec)
            pod["metadata"]["annotations"] = {"kueue.x-k8s.io/pod-group-total-count": "2"}
            return pod
    pod = s.running(name, *containers, node=rng.choice(NODES), owner=owner, labels={"app": rng.choice(APPS)}, **spec)
    if rng.random() < 0.15:
        pod["status"]["phase"] = "Succeeded"
    # What a variable was before a resize is history, which a fresh cluster cannot know.
    if rng.random() < 0.3 and "env" not in containers[0]:
        state = rng.choice(("Proposed", "Deferred", "Infeasible", "InProgress", "Done"))
        return s.resized(pod, {"requests": {"cpu": 5}}, state, legacy=rng.random() < 0.3)
    return pod


def _workload(rng: Random) -> Json:
    spec, count = _spec(rng) | rng.choice(({}, {}, {}, {"nodeName": "a"})), rng.randrange(4)
    containers = spec.pop("containers")
    job = b.job("batch", *containers, parallelism=count, **spec)
    claims = {"volumeClaimTemplates": [b.claim("data")]}
    train = b.manifest("trainer.kubeflow.org/v1alpha1", "TrainJob", "train", spec={"runtimeRef": {"name": "torch"}})
    return rng.choice(
        (
            b.deployment("web", *containers, replicas=count, **spec),
            s.stored(b.replica_set("web-1", *containers, replicas=count, **spec), owner=rng.choice(OWNERS[:7:6])),
            b.daemon_set("agent", *containers, **spec),
            b.stateful_set("db", *containers, replicas=count, spec=rng.choice(({}, claims)), **spec),
            b.cron_job("nightly", *containers, **spec),
            s.stored(job, owner=rng.choice((None, OWNERS[3], OWNERS[5], OWNERS[7], OWNERS[8]))),
            job | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}},
            s.job_set("set", leader=job, workers=b.job("x", requests={"cpu": 2}, parallelism=3)),
            s.kueue_workload(rng.choice(OWNERS), 2, rng.choice((None, {"cpu": "2"}))),
            train,
        )
    )


def _node(rng: Random) -> Json:
    return b.node(
        rng.choice(NODES),
        cpu=rng.choice((2, 8)),
        gpus=rng.choice((0, 4)),
        labels={"zone": rng.choice(("east", "west"))},
        taints=rng.choice(([], [], [{"key": "team", "effect": "NoSchedule"}])),
        unschedulable=rng.random() < 0.1,
    )


def _rule(rng: Random) -> Json:
    name = rng.choice(("first", "second"))
    by_priority = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["usual"]}]}
    scope = rng.choice(({}, {}, {"scopes": ["NotTerminating"]}, {"scopeSelector": by_priority}))
    quota = b.quota(name, hard=rng.choice(({"requests.cpu": 9}, {"pods": 4, "count/pods": 6})), **scope)
    used = dict.fromkeys(quota["spec"]["hard"], str(rng.randrange(9)))
    defaults = b.limit_range(name, defaultRequest={"cpu": rng.choice((1, 2))})
    return rng.choice((quota, s.counted(quota, used), defaults, b.limit_range(name, max={"cpu": 4})))


def _cluster_wide(rng: Random) -> Json:
    template = {"spec": s.job_set("x", node=b.job("x", requests={"cpu": rng.randint(1, 3)}))["spec"]}
    return rng.choice(
        (
            b.runtime_class("kata", overhead={"cpu": rng.choice(("250m", "2"))}),
            b.priority_class(rng.choice(("usual", "other")), rng.randrange(3), globalDefault=rng.random() < 0.7),
            b.manifest("karpenter.sh/v1", "NodePool", "pool", spec={"limits": {"cpu": rng.choice((4, 100))}}),
            b.namespace(rng.choice(("one", "two")), labels={"tier": rng.choice("ab")}),
            b.manifest("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", "torch", spec={"template": template}),
        )
    )


def _queueing(rng: Random) -> Json:
    name, queue = rng.choice(("first", "second")), rng.choice(("shared", "other"))
    job = k.job(name, pods=rng.randint(1, 3), cpu=2, topology=rng.choice((None, None, "zone")))
    waiting = k.workload(s.stored(job), priority=rng.randrange(2), refusal=rng.choice((None, "no")))
    policy = rng.choice(
        ({}, {"queueingStrategy": "StrictFIFO"}, {"preemption": {"withinClusterQueue": "LowerPriority"}})
    )
    return rng.choice(
        (
            *(k.local_queue(), k.local_queue(), k.topology("zones", "zone", b.HOSTNAME), job, job, waiting),
            *[k.cluster_queue(queue, {"plain": {"cpu": rng.choice((2, 6))}}, cohortName="all", **policy)] * 3,
            k.flavor(**rng.choice(({}, {"nodeLabels": {"zone": "east"}}, {"topologyName": "zones"}))),
            k.admitted(waiting, {"cpu": 4}),
            k.queued(b.deployment("web", replicas=2, requests={"cpu": 2})),
        )
    )
