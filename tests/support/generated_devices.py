"""Random devices and claims, for holding the allocator against the real scheduler.

A case has nodes, drivers and classes of its own, so that many share a cluster. A node has one slice of each driver,
because before 1.35 the scheduler tries a node's slices in no fixed order.
"""

from random import Random

from tests.support import Json, builders
from tests.support import devices as d

REPLICAS = 5
FEATURES = ("plain", "plain", "partitions", "taints", "capacity", "extended")
GATES = ",".join(
    f"DRA{name}=true" for name in ("PartitionableDevices", "DeviceTaints", "ConsumableCapacity", "ExtendedResource")
)
_MEMORY = {"small": "16Gi", "medium": "40Gi", "large": "80Gi"}
_SELECTORS = (
    'device.attributes["DRIVER"].model != "small"',
    'device.attributes["DRIVER"].model in ["small", "large"]',
    'device.attributes["example.com"].numa < 2',
    'has(device.attributes["DRIVER"].linked)',
    'device.attributes["DRIVER"].?linked.orValue(true)',
    'device.capacity["DRIVER"].memory.compareTo(quantity("40Gi")) >= 0',
    'device.attributes["DRIVER"].firmware.isGreaterThan(semver("2.0.0-rc.2"))',
    'cel.bind(a, device.attributes["DRIVER"], a.index % 2 == 0 || a.model.matches("^l"))',
)
_TOLERATIONS = (
    {"operator": "Exists"},
    {"key": "example.com/worn", "operator": "Exists"},
    {"key": "example.com/worn", "value": "a"},
    {"key": "example.com/worn", "value": "b", "effect": "NoSchedule"},
)
_POLICIES = (
    None,
    {"default": "10Gi", "validRange": {"min": "10Gi", "step": "10Gi", "max": "40Gi"}},
    {"default": "20Gi", "validRange": {"min": "15Gi"}},
    {"default": "8Gi", "validValues": ["8Gi", "24Gi"]},
)


def random_case(rng: Random, case: str, feature: str) -> list[Json]:
    """The objects of a small cluster. The last is a ReplicaSet named `work`, for the namespace named `case`."""
    driver = f"gpu.{case}.example.com"
    names = [f"{case}-{index}" for index in range(rng.randint(1, 3))]
    objects = [builders.node(name, labels={"case": case, "rack": rng.choice("aab")}) for name in names]
    objects += (_random_slice(rng, name, driver, feature) for name in names)
    pod: Json = {"nodeSelector": {"case": case}}
    if feature == "extended":
        resource = f"{case}.example.com/gpu"
        objects.append(d.device_class(driver, driver=driver, extendedResourceName=resource))
        objects.append(
            builders.node(f"{case}-plugin", labels={"case": case}, allocatable={resource: rng.randint(1, 4)})
        )
        return [*objects, builders.replica_set("work", replicas=REPLICAS, limits={resource: rng.randint(1, 4)}, **pod)]

    objects.append(d.device_class(driver, driver=driver))
    if feature == "taints" and rng.random() < 0.5:
        selector = {"driver": driver, "device": "gpu-1"}
        spec = {"deviceSelector": selector, "taint": _random_taint(rng)}
        objects.append(builders.manifest("resource.k8s.io/v1alpha3", "DeviceTaintRule", case, spec=spec))
    requests = [_random_request(rng, driver, feature, f"r{index}") for index in range(rng.choice((1, 1, 2)))]
    constraints = []
    if rng.random() < 0.4 and "All" not in str(requests):  # `All` against a constraint is an error
        covered = rng.choice(([], [], ["r0"]))
        constraints = [{"matchAttribute": rng.choice(("example.com/numa", f"{driver}/model")), "requests": covered}]
    if feature == "plain" and rng.random() < 0.2:
        objects.append(d.claim("gpus", *requests, constraints=constraints))
        pod |= d.sharing("gpus") | {"requests": {"cpu": rng.choice((1, 5))}}
    else:
        objects.append(d.claim_template("gpus", *requests, constraints=constraints))
        pod |= d.from_template("gpus")
        if feature == "plain" and rng.random() < 0.4 and "All" not in str(requests):
            objects += _random_network(rng, case)
            pod |= d.from_template("gpus", "link")
    return [*objects, builders.replica_set("work", replicas=REPLICAS, **pod)]


def _random_slice(rng: Random, node: str, driver: str, feature: str) -> Json:
    # 1.34 checks the capacity of the wrong device of a slice, so these have only one.
    devices = [_random_device(rng, index) for index in range(1 if feature == "capacity" else rng.randint(2, 7))]
    fields = {}
    for device in devices:
        if feature == "taints" and rng.random() < 0.4:
            device["taints"] = [_random_taint(rng)]
        if feature == "partitions":
            counters = {"memory": {"value": rng.choice(("10Gi", "20Gi", "40Gi"))}}
            counters |= {"engine": {"value": "1"}} if rng.random() < 0.4 else {}
            device["consumesCounters"] = [{"counterSet": rng.choice(("card-0", "card-1")), "counters": counters}]
            whole = {"memory": {"value": "40Gi"}, "engine": {"value": "1"}}
            fields["sharedCounters"] = [{"name": name, "counters": whole} for name in ("card-0", "card-1")]
        if feature == "capacity":
            device |= {"allowMultipleAllocations": rng.random() < 0.85, "capacity": {"memory": {"value": "60Gi"}}}
            if device["allowMultipleAllocations"] and (policy := rng.choice(_POLICIES)):
                device["capacity"]["memory"]["requestPolicy"] = policy
    return d.resource_slice(node, devices, driver=driver, **fields)


def _random_device(rng: Random, index: int) -> Json:
    model = rng.choice(("small", "medium", "large", "large"))
    firmware = {"version": rng.choice(("1.9.0", "2.0.0-rc.1", "2.0.0-rc.10", "2.0.0", "10.0.0"))}
    attributes = {"model": model, "index": index, "example.com/numa": rng.randrange(3), "firmware": firmware}
    linked = {"linked": rng.random() < 0.5} if rng.random() < 0.6 else {}
    return d.device(f"gpu-{index}", attributes | linked, _MEMORY[model])


def _random_taint(rng: Random) -> Json:
    return {"key": "example.com/worn", "value": rng.choice("ab"), "effect": rng.choice(("NoSchedule", "NoExecute"))}


def _random_request(rng: Random, driver: str, feature: str, name: str) -> Json:
    return d.request(*(_random_option(rng, driver, feature) for _ in range(rng.choice((1, 1, 2)))), name=name)


def _random_option(rng: Random, driver: str, feature: str) -> Json:
    if feature == "capacity":
        asked = {"capacity": {"requests": {"memory": rng.choice(("5Gi", "12Gi", "21Gi", "45Gi"))}}}
        return d.option(1, of=driver, **(asked if rng.random() < 0.8 else {}))
    chosen = [rng.choice(_SELECTORS).replace("DRIVER", driver)] if rng.random() < 0.6 else []
    fields = {"tolerations": [rng.choice(_TOLERATIONS)]} if feature == "taints" and rng.random() < 0.6 else {}
    return d.option(rng.choice((1, 1, 1, 2, 2, 3, "All")), *chosen, of=driver, **fields)


def _random_network(rng: Random, case: str) -> list[Json]:
    """Links that serve all the nodes of the case, or those of one rack."""
    driver = f"net.{case}.example.com"
    rules = [{"key": "case", "operator": "In", "values": [case]}]
    rules += [{"key": "rack", "operator": "In", "values": ["a"]}] if rng.random() < 0.5 else []
    links = [d.device(f"link-{index}") for index in range(rng.randint(1, 4))]
    selector = {"nodeSelectorTerms": [{"matchExpressions": rules}]}
    return [
        d.resource_slice("", links, name=driver, driver=driver, nodeSelector=selector),
        d.device_class(driver, driver=driver),
        d.claim_template("link", d.request(d.option(of=driver))),
    ]
