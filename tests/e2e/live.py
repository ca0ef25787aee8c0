"""Running pods, looking inside them, and reading what the operator says of them."""

import json
import subprocess

from footprint.sandbox import kubectl
from tests.support import builders as b
from tests.support.client import Client
from tests.support.convergence import our_annotations
from tests.support.waiting import eventually

FILES = "/downward"


class LiveCluster(Client):
    def __init__(self, kubeconfig, namespace=None, image="", host_network=False):
        super().__init__(kubeconfig, namespace)
        self._kubectl = [
            kubectl(),
            f"--kubeconfig={kubeconfig}",
            f"--cache-dir={kubeconfig.parent}",
            f"--namespace={namespace}",
        ]
        self._image, self._host_network = image, host_network

    def kubectl(self, *args):
        result = subprocess.run([*self._kubectl, *args], capture_output=True, text=True, timeout=360)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def run_pod(self, name, *, env=None, files=None, requests=None, limits=None, container=None, **fields):
        """Returns the running pod. `env` and `files` map a name to a resourceFieldRef."""
        main = b.container(
            requests=requests,
            limits=limits,
            image=self._image,
            command=["sleep", "3600"],
            env=[b.downward_env(key, **ref) for key, ref in (env or {}).items()],
            volumeMounts=[{"name": "downward", "mountPath": FILES}],
            **(container or {}),
        )
        items = [
            {"path": key, "resourceFieldRef": ref | {"containerName": "main"}} for key, ref in (files or {}).items()
        ]
        fields |= {
            "volumes": [{"name": "downward", "downwardAPI": {"items": items}}],
            "hostNetwork": self._host_network,
            "terminationGracePeriodSeconds": 1,
        }
        self.create(b.pod(name, main, **fields))
        eventually(lambda: self.get("Pod", name)["status"]["phase"], "Running", timeout=180)
        return self.get("Pod", name)

    def resize(self, pod, **resources):
        patch = {"spec": {"containers": [{"name": "main", "resources": resources}]}}
        self.patch("Pod", pod, patch, subresource="resize", type="strategic")

    def seen_inside(self, pod):
        """The values of a pod's resourceFieldRefs: the environment of its first process, and its files."""
        spec = self.get("Pod", pod)["spec"]

        def read(path):
            return self.kubectl("exec", pod, "--container=main", "--", "cat", path)

        environment = dict(entry.split("=", 1) for entry in read("/proc/1/environ").split("\0") if entry)
        variables = [variable["name"] for variable in spec["containers"][0].get("env", ())]
        files = [item["path"] for item in spec["volumes"][0]["downwardAPI"].get("items", ())]
        return {name: environment[name] for name in variables} | {name: read(f"{FILES}/{name}") for name in files}

    def annotations(self, pod):
        ours = our_annotations(self.get("Pod", pod))
        return {name.partition("/")[2]: json.loads(value) for name, value in ours.items()}

    def report(self, name):
        return self.get("Footprint", name)["status"]

    def reasons(self, name):
        return {finding["reason"] for finding in self.report(name).get("findings", ())}
