"""What the benchmark's clusters hold: objects with the bulk and the variety of real ones."""

import hashlib
from typing import NamedTuple

from footprint.sandbox.fake_kubelet import running_status
from tests.support import Json, builders

REPLICAS = 10
ZONE = "topology.kubernetes.io/zone"
_TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"


class Size(NamedTuple):
    namespaces: int
    nodes: int
    replica_sets: int
    jobs: int

    @property
    def pods(self) -> int:
        return self.replica_sets * REPLICAS

    @property
    def reports(self) -> dict[str, int]:
        workloads = self.replica_sets + self.jobs
        return {"footprints": workloads, "nodefootprints": self.nodes, "namespacefootprints": self.namespaces}

    def times(self, factor: float) -> "Size":
        return Size(*(max(round(count * factor), min(count, 2)) for count in self))


class Objects:
    """Every name holds `tag`, so replacing it in stored objects gives a distinct copy of the cluster."""

    def __init__(self, size: Size, tag: str = "prod") -> None:
        self.size = size
        self._tag = tag

    def namespace_name(self, index: int) -> str:
        return f"{self._tag}-team-{index % self.size.namespaces:03}"

    def node_name(self, index: int) -> str:
        return f"{self._tag}-node-{index % self.size.nodes:04}"

    def limit_range(self, index: int) -> Json:
        defaults = builders.limit_range(defaultRequest={"cpu": "100m", "memory": "128Mi"}, default={"memory": "8Gi"})
        return self._in_namespace(defaults, index)

    def node(self, index: int) -> Json:
        labels = {ZONE: f"zone-{index % 4}", "kubernetes.io/arch": "amd64", "node.kubernetes.io/instance-type": "m-64"}
        # Machines of one type differ by a few pages of memory.
        node = builders.node(self.node_name(index), cpu=64, memory=f"{263_000_000 + 4 * (index % 7)}Ki", labels=labels)
        node["status"]["images"] = [
            {"names": [f"example.invalid/app-{number}@sha256:{_hex(number)}"], "sizeBytes": 10**8}
            for number in range(25)
        ]
        return node

    def replica_set(self, index: int) -> Json:
        """No two have the same pod spec. One in five has a sidecar, and one in ten reads its own limit."""
        app = f"{self._tag}-app-{index:04}"
        env = [{"name": f"SETTING_{number}", "value": _hex(app, number)[:16]} for number in range(4)]
        env.append({"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}})
        if index % 10 == 0:
            env.append(builders.downward_env("GOMEMLIMIT", "limits.memory"))
        main = builders.container(
            app,
            requests=self.requests(index),
            limits={"memory": f"{2 + index % 3}Gi"},
            env=env,
            ports=[{"name": "http", "containerPort": 8080}],
            readinessProbe={"httpGet": {"path": "/ready", "port": "http"}},
            volumeMounts=[{"name": "config", "mountPath": "/etc/app"}],
        )
        proxy = builders.sidecar("proxy", requests={"cpu": "50m", "memory": "64Mi"}, limits={"memory": "128Mi"})
        replica_set = builders.replica_set(
            app,
            main,
            replicas=REPLICAS,
            initContainers=[proxy] if index % 5 == 1 else [],
            volumes=[{"name": "config", "configMap": {"name": app}}],
        )
        replica_set["spec"]["template"]["metadata"]["labels"] |= {"pod-template-hash": _hex(app)[:10], "tier": "web"}
        return self._in_namespace(replica_set, index)

    def requests(self, index: int) -> Json:
        return {"cpu": f"{100 + 25 * (index % 23)}m", "memory": f"{128 * (1 + index % 11)}Mi"}

    def pod(self, owner: Json, number: int) -> Json:
        """As the ReplicaSet controller, the ServiceAccount admission plugin and the scheduler would leave it."""
        template, app, suffix = owner["spec"]["template"], owner["metadata"]["name"], f"{number:05x}"
        token = f"kube-api-access-{suffix}"
        mount = {"name": token, "mountPath": _TOKEN_PATH, "readOnly": True}
        sources = [
            {"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
        ]
        spec = template["spec"] | {"nodeName": self.node_name(number), "serviceAccountName": "default"}
        spec["volumes"] = [*spec["volumes"], {"name": token, "projected": {"sources": sources}}]
        spec["containers"] = [item | {"volumeMounts": [*item["volumeMounts"], mount]} for item in spec["containers"]]
        pod = builders.manifest("v1", "Pod", f"{app}-{suffix}", labels=template["metadata"]["labels"], spec=spec)
        pod["metadata"]["namespace"] = owner["metadata"]["namespace"]
        return builders.owned_by(pod, owner)

    def job(self, index: int) -> Json:
        """Suspended, and with its memory left to the LimitRange."""
        name = f"{self._tag}-job-{index:04}"
        main = builders.container(name, requests={"cpu": f"{500 + 250 * (index % 16)}m"}, args=["--shard", str(index)])
        return self._in_namespace(builders.job(name, main, parallelism=1 + index % 4, spec={"suspend": True}), index)

    def _in_namespace(self, obj: Json, index: int) -> Json:
        obj["metadata"]["namespace"] = self.namespace_name(index)
        return obj


def running(pod: Json) -> Json:
    """A stored pod, with the status that a kubelet would give it."""
    status = pod["status"] | running_status(pod) | {"hostIP": "192.0.2.1", "podIP": "198.51.100.1"}
    for item in (*status["initContainerStatuses"], *status["containerStatuses"]):
        item["imageID"] = f"{item['image']}@sha256:{_hex(item['name'])}"
        item["containerID"] = f"containerd://{_hex(pod['metadata']['uid'], item['name'])}"
    return pod | {"status": status}


def _hex(*seed: object) -> str:
    return hashlib.sha256(repr(seed).encode()).hexdigest()
