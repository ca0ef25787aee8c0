"""A dump of a cluster with the troubles that an on-call engineer opens the page of `report` for."""

import random

from tests.support import Json
from tests.support import builders as b
from tests.support import kueue as k

MIG = "nvidia.com/mig-1g.10gb"
TEAMS = ("retail", "data", "ads", "search")
LONG_NAME = "recommendations-" + "candidate-generation-" * 9
TOLERANT = {"tolerations": [{"key": key, "operator": "Exists"} for key in (b.GPU, "batch")]}


def troubled_cluster(general_nodes: int = 30, pods_on_a_node: int = 4) -> list[Json]:
    """Returns `general_nodes` ordinary nodes, whose cpu is about 80% reserved, and 9 special ones."""
    return [*_general_pool(general_nodes, pods_on_a_node), *_gpu_pools(), *_failing_services(), *_queues()]


def inside(namespace: str, obj: Json) -> Json:
    return k.with_metadata(obj, namespace=namespace, uid=f"{namespace}-{obj['kind']}-{obj['metadata']['name']}")


def with_pods(namespace: str, workload: Json, nodes: list[str]) -> list[Json]:
    """Returns a stored workload, and a ready pod of it on each of the nodes."""
    owner = inside(namespace, workload)
    name, template = owner["metadata"]["name"], owner["spec"]["template"]
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    labels = template.get("metadata", {}).get("labels")
    pods = (
        b.manifest("v1", "Pod", f"{name}-{n}", labels=labels, spec=template["spec"] | {"nodeName": node}, status=status)
        for n, node in enumerate(nodes)
    )
    return [owner, *(b.owned_by(inside(namespace, pod), owner) for pod in pods)]


def unreachable(node: Json) -> Json:
    taints = [{"key": "node.kubernetes.io/unreachable", "effect": effect} for effect in ("NoSchedule", "NoExecute")]
    conditions = [{"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}]
    spec = node["spec"] | {"taints": [*node["spec"].get("taints", ()), *taints]}
    return node | {"spec": spec, "status": node["status"] | {"conditions": conditions}}


def _general_pool(count: int, pods_on_a_node: int) -> list[Json]:
    rng, names = random.Random(1), [f"general-{number}" for number in range(count)]
    objects = [b.node(name, labels={"pool": "general", b.ZONE: f"zone-{n % 3}"}) for n, name in enumerate(names)]
    namespaces = [f"{TEAMS[number % 4]}-{number // 4}" for number in range(max(count // 9, 4))]
    for name in namespaces:
        forbidding = b.quota("no-gpus", hard={f"requests.{b.GPU}": 0})
        objects += [k.stored(b.namespace(name, labels={"team": name.split("-")[0]})), inside(name, forbidding)]
    slots, replicas = names * pods_on_a_node, max(pods_on_a_node // 5, 2)
    for number, start in enumerate(range(0, len(slots), replicas)):
        size = {"cpu": f"{int(12800 / pods_on_a_node * rng.uniform(0.8, 1.2)) // 10 * 10}m", "memory": "1Gi"}
        nodes = slots[start : start + replicas]
        service = b.replica_set(f"service-{number}", replicas=len(nodes), requests=size)
        objects += with_pods(namespaces[number % len(namespaces)], service, nodes)
    # This node has cpu to spare, and no pod slot.
    objects.append(b.node("general-slots", allocatable={"pods": 2}, labels={"pool": "general", b.ZONE: "zone-0"}))
    objects += with_pods("ads-0", b.replica_set("tiny", replicas=2, requests={"cpu": "10m"}), ["general-slots"] * 2)
    for number, used in enumerate(("2", "100m", "10", "500m", "1")):
        quota = b.quota("compute", hard={"requests.cpu": "10500m"})
        objects.append(inside(f"tools-{number}", quota | {"status": quota["spec"] | {"used": {"requests.cpu": used}}}))
    return objects


def _gpu_pools() -> list[Json]:
    def node(name: str, **fields: object) -> Json:
        taints = [{"key": b.GPU, "effect": "NoSchedule"}]
        return b.node(name, cpu=96, memory="768Gi", labels={"pool": name.split("-")[0]}, taints=taints, **fields)

    def gpus(count: int) -> Json:
        return {"limits": {b.GPU: count}, "requests": {"cpu": 2, b.GPU: count}, **TOLERANT}

    return [
        *(node(f"a100-{number}", gpus=8) for number in range(3)),
        *(unreachable(node(f"a100-dead-{number}", gpus=8)) for number in range(2)),
        node("mig-0", allocatable={MIG: 56}),
        b.node("batch-1", labels={"pool": "batch"}, unschedulable=True),
        b.node("batch-0", cpu=64, labels={"pool": "batch"}, taints=[{"key": "batch", "effect": "NoSchedule"}]),
        k.stored(b.namespace("research", labels={"team": "science"})),
        *with_pods("research", b.replica_set("serve", replicas=2, **gpus(3)), ["a100-0", "a100-1"]),
        *with_pods("research", b.replica_set("tune", **gpus(8)), ["a100-2"]),
        inside("research", b.job("train", **gpus(8))),
    ]


def _failing_services() -> list[Json]:
    """Returns many unimportant workloads that are refused, and last by name, an important one that finds no room."""
    refused = (b.replica_set(f"preview-{number}", requests={"cpu": number + 2}) for number in range(40))
    long = (b.replica_set(LONG_NAME + region, nodeSelector={"disk": "nvme"}) for region in ("east", "west"))
    checkout = b.replica_set("checkout", replicas=12, requests={"cpu": 14}, priorityClassName="critical")
    return [
        b.priority_class("critical", 100000, preemptionPolicy="Never"),
        inside("dev", b.limit_range(max={"cpu": 1})),
        *(inside("dev", each) for each in refused),
        *(inside("search-0", each) for each in long),
        k.stored(b.namespace("shop", labels={"team": "retail"})),
        inside("shop", checkout),
    ]


def _queues() -> list[Json]:
    objects = [k.flavor(), k.cluster_queue(quotas={"plain": {"cpu": 9}}), k.cluster_queue("frozen", stopPolicy="Hold")]
    hour = {"activeDeadlineSeconds": 3600}
    objects += (inside(namespace, k.local_queue()) for namespace in ("research", "data-0"))
    for namespace, name, cpu in (("data-0", "backfill", 6), ("research", "embed", 2)):
        running = k.job(name, cpu=cpu, **TOLERANT)
        running["spec"] |= {"suspend": False, **hour}
        job, pod = with_pods(namespace, running, ["batch-0"])
        admitted = k.admitted(k.workload(job), {"cpu": cpu})
        for condition in admitted["status"]["conditions"]:
            condition["lastTransitionTime"] = "2040-01-01T10:00:00Z"
        objects += [job, pod, admitted]
    for number in range(25):
        job = inside("research", k.job(f"sweep-{number}", cpu=4, **TOLERANT))
        job["spec"] |= hour
        objects += [job, k.with_metadata(k.workload(job), creationTimestamp=f"2040-01-01T10:{59 - number}:00Z")]
    return objects
