"""Random pods and their surroundings, for holding the engine against the real programs.

`AGREEMENT_SEED` picks other inputs, and `AGREEMENT_SCALE` multiplies their number.
"""

import os
from random import Random

import msgspec

import footprint
from tests.support import Json, builders

SEED = int(os.environ.get("AGREEMENT_SEED", "1"))
SCALE = int(os.environ.get("AGREEMENT_SCALE", "1"))
VERSIONS = ("1.34", "1.33", "1.32")

DEVICE = "example.com/device"
# Each in rising order, with neighbours whose ratio lands right on a bound.
AMOUNTS = {
    "cpu": ("0", "100u", "1500u", "100m", "110m", "300m", "330m", "0.5", "700m", "1", "1100m", "2", "2100m", "3", "7"),
    "memory": ("0", "1500m", "100M", "110M", "128Mi", "300M", "0.3Gi", "1e9", "1Gi", "2Gi", "3Gi"),
    "ephemeral-storage": ("0", "1G", "1Gi", "3Gi"),
    "hugepages-2Mi": ("0", "2Mi", "4Mi", "64Mi"),
    DEVICE: ("0", "1", "2", "3"),
    "kubernetes.io/native": ("0", "500m", "1", "2"),
}
_ODDS = {"cpu": 0.7, "memory": 0.6}
_WHOLE = ("hugepages-2Mi", DEVICE)


def some(rng: Random, names, odds: float = 0.12) -> list[str]:
    return [name for name in names if rng.random() < _ODDS.get(name, odds)]


def rising(rng: Random, name: str, count: int) -> list[str]:
    return sorted(rng.choices(AMOUNTS[name], k=count), key=AMOUNTS[name].index)


def requirements(rng: Random, names=tuple(AMOUNTS)) -> dict[str, Json]:
    """Valid, unless hugepages come up with no cpu or memory."""
    requests, limits = {}, {}
    for name in some(rng, names):
        low, high = rising(rng, name, 2)
        sides = rng.choice(("limit", "equal") if name in _WHOLE else ("limit", "equal", "request", "both"))
        if sides != "limit":
            requests[name] = high if sides == "equal" else low
        if sides != "request":
            limits[name] = high
    return {"requests": requests, "limits": limits}


def pod_spec(rng: Random, names=tuple(AMOUNTS), *, pod_level: float = 0.25) -> Json:
    mains = [builders.container(f"main-{n}", **requirements(rng, names)) for n in range(rng.choice((1, 1, 2)))]
    inits = [
        rng.choice((builders.container, builders.sidecar))(f"init-{n}", **requirements(rng, names))
        for n in range(rng.choice((0, 0, 1, 3)))
    ]
    spec = {"containers": mains, "initContainers": inits}
    if rng.random() < pod_level:
        roomy = {"cpu": ("0", "2", "30", "40"), "memory": ("0", "2Gi", "20Gi"), "hugepages-2Mi": ("4Mi", "512Mi")}
        spec["resources"] = {
            side: {name: rng.choice(roomy[name]) for name in some(rng, roomy, 0.3)}
            for side in ("requests", "limits")
            if rng.random() < 0.6
        }
    return spec


def limit_range(rng: Random, name: str, kind: str) -> Json:
    """One that the API server accepts, but for a few whose ratio exceeds max over min."""
    item: dict[str, Json] = {}
    for resource in some(rng, AMOUNTS):
        values = dict(zip(("min", "defaultRequest", "default", "max"), rising(rng, resource, 4), strict=True))
        if resource in _WHOLE:
            values = dict.fromkeys(values, values["max"])
        elif rng.random() < 0.7:
            values |= {"min": AMOUNTS[resource][rng.randrange(2)] if values["min"] != "0" else "0"}
            values |= {"max": AMOUNTS[resource][-1]}
        values["maxLimitRequestRatio"] = rng.choice(("1", "1100m", "2", "3", "7", "10"))
        for field, value in values.items():
            is_default = field.startswith("default")
            if (kind == "Container" or not is_default) and rng.random() < (0.5 if is_default else 0.2):
                item.setdefault(field, {})[resource] = value
    return builders.limit_range(name, type=kind, **item)


def predict(objects: list[Json], namespace: str, version: str = "1.34") -> Json:
    """The status of the workload named `work`."""
    reports = footprint.inspect(objects, namespace=namespace, kube_version=version)
    (report,) = (item for item in reports if item.kind == "Footprint" and item.spec.workload_ref.name == "work")
    return msgspec.to_builtins(report.status)
