"""Manifests as plain dicts.

Snake-case arguments are conveniences. Any other keyword is a field, spelled as Kubernetes spells it: of the pod spec
for pods and workloads (`nodeName="a"`, `initContainers=[...]`), else of the object's own spec.
"""

from typing import Any

from tests.support import Json

GPU = "nvidia.com/gpu"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
DRIVER = "disk.example.com"


def manifest(api_version: str, kind: str, name: str, /, *, labels: Json | None = None, **fields: Any) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": _given(name=name, labels=labels), **fields}


def container(name: str = "main", *, requests: Json | None = None, limits: Json | None = None, **fields: Any) -> Json:
    resources = _given(requests=_quantities(requests), limits=_quantities(limits))
    return {"name": name, "image": "example.invalid/app", "resources": resources, **fields}


def sidecar(name: str = "sidecar", **fields: Any) -> Json:
    """Goes in `initContainers`."""
    return container(name, restartPolicy="Always", **fields)


def downward_env(name: str, resource: str, **fields: Any) -> Json:
    return {"name": name, "valueFrom": {"resourceFieldRef": {"resource": resource, **fields}}}


def pod_spec(*containers: Json, requests: Json | None = None, limits: Json | None = None, **fields: Any) -> Json:
    """Give containers, or the `requests` and `limits` of a single one named `main`."""
    assert not (containers and (requests or limits)), "put requests and limits in the containers"
    return {"containers": list(containers) or [container(requests=requests, limits=limits)], **fields}


def pod(name: str, *containers: Json, labels: Json | None = None, **fields: Any) -> Json:
    return manifest("v1", "Pod", name, labels=labels, spec=pod_spec(*containers, **fields))


def deployment(name: str, *containers: Json, replicas: int = 1, spec: Json | None = None, **fields: Any) -> Json:
    return _app("Deployment", name, pod_spec(*containers, **fields), {"replicas": replicas, **(spec or {})})


def replica_set(name: str, *containers: Json, replicas: int = 1, spec: Json | None = None, **fields: Any) -> Json:
    return _app("ReplicaSet", name, pod_spec(*containers, **fields), {"replicas": replicas, **(spec or {})})


def stateful_set(name: str, *containers: Json, replicas: int = 1, spec: Json | None = None, **fields: Any) -> Json:
    own = {"replicas": replicas, "serviceName": name, **(spec or {})}
    return _app("StatefulSet", name, pod_spec(*containers, **fields), own)


def daemon_set(name: str, *containers: Json, spec: Json | None = None, **fields: Any) -> Json:
    return _app("DaemonSet", name, pod_spec(*containers, **fields), spec or {})


def job(name: str, *containers: Json, parallelism: int = 1, spec: Json | None = None, **fields: Any) -> Json:
    template = {"spec": {"restartPolicy": "Never"} | pod_spec(*containers, **fields)}
    return manifest("batch/v1", "Job", name, spec={"parallelism": parallelism, "template": template, **(spec or {})})


def cron_job(name: str, *containers: Json, schedule: str = "0 0 29 2 *", spec: Json | None = None, **rest: Any) -> Json:
    """By default it is due only on leap days. `rest` is as for `job`."""
    template = {"spec": job(name, *containers, **rest)["spec"]}
    return manifest("batch/v1", "CronJob", name, spec={"schedule": schedule, "jobTemplate": template, **(spec or {})})


def namespace(name: str, *, labels: Json | None = None) -> Json:
    return manifest("v1", "Namespace", name, labels=labels)


def limit_range(name: str = "defaults", *, type: str = "Container", **bounds: Json) -> Json:
    """One item, from `default=`, `defaultRequest=`, `min=`, `max=` and `maxLimitRequestRatio=`."""
    item = {"type": type} | {field: _quantities(values) for field, values in bounds.items()}
    return manifest("v1", "LimitRange", name, spec={"limits": [item]})


def quota(name: str = "quota", *, hard: Json, **fields: Any) -> Json:
    return manifest("v1", "ResourceQuota", name, spec={"hard": _quantities(hard), **fields})


def runtime_class(name: str, *, overhead: Json | None = None, **fields: Any) -> Json:
    fixed = overhead and {"podFixed": _quantities(overhead)}
    return manifest("node.k8s.io/v1", "RuntimeClass", name, handler="runc", **_given(overhead=fixed), **fields)


def priority_class(name: str, value: int = 1000, **fields: Any) -> Json:
    return manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def node(
    name: str,
    *,
    cpu: str | int = 16,
    memory: str = "64Gi",
    gpus: int = 0,
    allocatable: Json | None = None,
    labels: Json | None = None,
    **fields: Any,
) -> Json:
    """A Ready node. `allocatable` adds other resources."""
    resources = {"cpu": cpu, "memory": memory, "ephemeral-storage": "100Gi", "pods": 110}
    resources |= ({GPU: gpus} if gpus else {}) | (allocatable or {})
    status = {
        "capacity": _quantities(resources),
        "allocatable": _quantities(resources),
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **(labels or {})}
    return manifest("v1", "Node", name, labels=labels, spec=fields, status=status)


def pod_term(key: str = HOSTNAME, *, fields: Json | None = None, **labels: str) -> Json:
    return {"topologyKey": key, "labelSelector": {"matchLabels": labels}, **(fields or {})}


def affinity(*terms: Json) -> Json:
    """Pod spec fields, as are those of `anti_affinity`, `spread` and `mounting`."""
    return {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": list(terms)}}}


def anti_affinity(*terms: Json) -> Json:
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": list(terms)}}}


def spread(key: str = ZONE, *, fields: Json | None = None, **labels: str) -> Json:
    constraint = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"} | pod_term(key, fields=fields, **labels)
    return {"topologySpreadConstraints": [constraint]}


def mounting(*claims: str) -> Json:
    return {"volumes": [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]}


def claim(name: str, *, size: str = "1Gi", mode: str = "ReadWriteOnce", **fields: Any) -> Json:
    spec = {"accessModes": [mode], "resources": {"requests": {"storage": size}}, **fields}
    return manifest("v1", "PersistentVolumeClaim", name, spec=spec)


def volume(name: str, *, size: str = "1Gi", mode: str = "ReadWriteOnce", on: Json | None = None, **fields: Any) -> Json:
    """A disk of DRIVER, which the nodes with the labels `on` can reach."""
    spec = {"accessModes": [mode], "capacity": {"storage": size}, "csi": {"driver": DRIVER, "volumeHandle": name}}
    if on:
        term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]} for key, value in on.items()]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    return manifest("v1", "PersistentVolume", name, spec=spec | fields)


def storage_class(name: str, *, default: bool = False, **fields: Any) -> Json:
    own = {"provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer"} | fields
    made = manifest("storage.k8s.io/v1", "StorageClass", name, **own)
    made["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": str(default).lower()}
    return made


def service_account(name: str) -> Json:
    return manifest("v1", "ServiceAccount", name)


def service(name: str, *, ports: int = 1, **fields: Any) -> Json:
    listed = [{"name": f"p{index}", "port": 80 + index} for index in range(ports)]
    return manifest("v1", "Service", name, spec={"ports": listed, **fields})


def pod_autoscaler(target: str, least: int, most: int, *, kind: str = "Deployment", **fields: Any) -> Json:
    """With no `metrics`, it goes by cpu utilization."""
    reference = {"apiVersion": "apps/v1", "kind": kind, "name": target}
    spec = {"scaleTargetRef": reference, "minReplicas": least, "maxReplicas": most, **fields}
    return manifest("autoscaling/v2", "HorizontalPodAutoscaler", target, spec=spec)


def disruption_budget(name: str, selects: Json, **fields: Any) -> Json:
    return manifest("policy/v1", "PodDisruptionBudget", name, spec={"selector": {"matchLabels": selects}, **fields})


def standard_nodes() -> list[Json]:
    return [
        *(node(name) for name in ("cpu-1", "cpu-2")),
        *(node(name, cpu=64, memory="256Gi", gpus=8) for name in ("gpu-1", "gpu-2")),
    ]


def owned_by(child: Json, owner: Json) -> Json:
    """A copy of `child` whose controller is the stored object `owner`."""
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": True,
    }
    return child | {"metadata": child["metadata"] | {"ownerReferences": [reference]}}


def _app(kind: str, name: str, template: Json, own: Json) -> Json:
    label = name[:63].rstrip("-.")
    spec = {
        "selector": {"matchLabels": {"app": label}},
        "template": {"metadata": {"labels": {"app": label}}, "spec": template},
    }
    return manifest("apps/v1", kind, name, spec=spec | own)


def _quantities(values: Json | None) -> dict[str, str] | None:
    return None if values is None else {resource: str(value) for resource, value in values.items()}


def _given(**fields: Any) -> Json:
    return {field: value for field, value in fields.items() if value is not None}
