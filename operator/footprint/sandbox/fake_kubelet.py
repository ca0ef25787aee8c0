"""Writes the pod statuses that kubelets would, so that the real controllers can make progress.

It runs no container, refuses no pod and carries out no resize. A pod that has left Pending is not touched again until
it is deleted, so a test is free to write any status of its own.
"""

import json
import ssl
import sys
import time
from datetime import UTC, datetime
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request

from footprint.sandbox.loopback import opener

Json = dict[str, Any]

# A watch from version 0 begins with every pod, so a new one makes up for any failure. Without a version, 1.32 would
# first wait for its cache to catch up with etcd, and time out while no pod changes.
_BOUND_PODS = "pods?watch=true&resourceVersion=0&fieldSelector=spec.nodeName!="


def running_status(pod: Json) -> Json:
    """The status of a stored pod whose containers have all just started with what they asked for."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def container_status(container: Json, running: bool) -> Json:
        resources = container.get("resources", {})
        completed = {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}
        return {
            "name": container["name"],
            "image": container["image"],
            "imageID": "",
            "ready": True,
            "started": running,
            "restartCount": 0,
            "state": {"running": {"startedAt": now}} if running else {"terminated": completed},
            "resources": resources,
            "allocatedResources": resources.get("requests", {}),
        }

    return {
        "phase": "Running",
        "startTime": now,
        "observedGeneration": pod["metadata"].get("generation", 0),
        "conditions": [
            {"type": condition, "status": "True", "lastTransitionTime": now}
            for condition in ("PodScheduled", "Initialized", "ContainersReady", "Ready")
        ],
        "initContainerStatuses": [
            container_status(container, running=container.get("restartPolicy") == "Always")
            for container in pod["spec"].get("initContainers", ())
        ],
        "containerStatuses": [container_status(container, running=True) for container in pod["spec"]["containers"]],
    }


class FakeKubelet:
    def __init__(self, kubeconfig: Path) -> None:
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        self._api = f"{cluster['server']}/api/v1"
        self._http = opener(ssl.create_default_context(cafile=cluster["certificate-authority"]))
        self._http.addheaders = [("Authorization", f"Bearer {config['users'][0]['user']['token']}")]

    def run(self) -> None:
        while True:
            try:
                with self._http.open(f"{self._api}/{_BOUND_PODS}") as events:
                    for event in map(json.loads, events):
                        if event["type"] in ("ADDED", "MODIFIED"):
                            self._advance(event["object"])
            except (OSError, HTTPException, json.JSONDecodeError) as error:
                print(f"watching again after: {error}", flush=True)
            time.sleep(0.5)

    def _advance(self, pod: Json) -> None:
        meta, phase = pod["metadata"], pod["status"]["phase"]
        path = f"namespaces/{meta['namespace']}/pods/{meta['name']}"
        if "deletionTimestamp" not in meta:
            if phase == "Pending":
                self._send("PUT", f"{path}/status", pod | {"status": pod["status"] | running_status(pod)})
        elif phase not in ("Succeeded", "Failed"):
            self._send("PUT", f"{path}/status", pod | {"status": pod["status"] | {"phase": "Failed"}})
        elif meta.get("deletionGracePeriodSeconds"):
            self._send("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": meta["uid"]}})

    def _send(self, method: str, path: str, body: Json) -> None:
        headers = {"Content-Type": "application/json"}
        request = Request(f"{self._api}/{path}", json.dumps(body).encode(), headers, method=method)
        try:
            self._http.open(request, timeout=30).close()
        except HTTPError as error:
            if error.code >= 500:
                raise
            if error.code not in (404, 409):  # after these, a newer event is on its way
                print(f"{method} {path}: {error.read().decode()}", flush=True)


if __name__ == "__main__":
    FakeKubelet(Path(sys.argv[1])).run()
