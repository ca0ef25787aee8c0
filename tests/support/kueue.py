"""Kueue's objects as plain dicts. Any keyword that is not named is a field of the object's spec."""

from tests.support import builders as b

API = "kueue.x-k8s.io/v1beta2"
PREFIX = "kueue.x-k8s.io/"
HOSTNAME = "kubernetes.io/hostname"


def with_metadata(obj, **fields):
    return obj | {"metadata": obj["metadata"] | fields}


def stored(obj):
    return with_metadata(obj, uid=f"{obj['kind']}-{obj['metadata']['name']}")


def flavor(name="plain", **spec):
    return b.manifest(API, "ResourceFlavor", name, spec=spec)


def topology(name, *levels):
    return b.manifest(API, "Topology", name, spec={"levels": [{"nodeLabel": level} for level in levels]})


def priority_class(name, value):
    return b.manifest(API, "WorkloadPriorityClass", name, value=value)


def cluster_queue(name="shared", quotas=None, **spec):
    """`quotas` is flavor to resource to nominal quota, in one resource group."""
    quotas = quotas or {"plain": {"cpu": 8}}
    flavors = [
        {"name": each, "resources": [{"name": key, "nominalQuota": str(value)} for key, value in amounts.items()]}
        for each, amounts in quotas.items()
    ]
    group = {"coveredResources": list(next(iter(quotas.values()))), "flavors": flavors}
    return b.manifest(API, "ClusterQueue", name, spec={"namespaceSelector": {}, "resourceGroups": [group], **spec})


def local_queue(name="main", cluster_queue="shared", **spec):
    return b.manifest(API, "LocalQueue", name, spec={"clusterQueue": cluster_queue, **spec})


def queued(obj, queue="main", priority=None):
    labels = {f"{PREFIX}queue-name": queue} | ({f"{PREFIX}priority-class": priority} if priority else {})
    return with_metadata(obj, labels=labels)


def job(name="work", *, pods=1, cpu=1, queue="main", priority=None, topology=None, **fields):
    """A suspended Job. `topology` is the level that it requires."""
    work = b.job(name, parallelism=pods, requests={"cpu": cpu}, spec={"suspend": True}, **fields)
    if topology:
        work["spec"]["template"]["metadata"] = {"annotations": {f"{PREFIX}podset-required-topology": topology}}
    return queued(work, queue, priority)


def workload(owner, *, priority=0, refusal=None, **spec):
    """The Workload that Kueue makes for a stored Job or Pod, while it waits."""
    template = owner["spec"].get("template") or {"spec": owner["spec"]}
    pod_set = {"name": "main", "count": owner["spec"].get("parallelism", 1), "template": template}
    queue = owner["metadata"]["labels"][f"{PREFIX}queue-name"]
    name = f"{owner['kind'].lower()}-{owner['metadata']['name']}"
    result = b.manifest(
        API, "Workload", name, spec={"queueName": queue, "priority": priority, "podSets": [pod_set], **spec}
    )
    if namespace := owner["metadata"].get("namespace"):
        result = with_metadata(result, namespace=namespace)
    if refusal:
        result["status"] = {"conditions": [{"type": "QuotaReserved", "status": "False", "message": refusal}]}
    return b.owned_by(result, owner)


def admitted(waiting, usage, *, cluster_queue="shared", flavor="plain", **fields):
    """`usage` is for the whole pod set, and `fields` are of its assignment."""
    assignment = {
        "name": "main",
        "count": waiting["spec"]["podSets"][0]["count"],
        "flavors": dict.fromkeys(usage, flavor),
        "resourceUsage": {name: str(value) for name, value in usage.items()},
        **fields,
    }
    conditions = [{"type": name, "status": "True"} for name in ("QuotaReserved", "Admitted")]
    admission = {"clusterQueue": cluster_queue, "podSetAssignments": [assignment]}
    return waiting | {"status": {"admission": admission, "conditions": conditions}}
