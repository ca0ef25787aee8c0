"""Admission webhooks on loopback, as a service mesh or a registry mirror has."""

import base64
import json
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import Json
from tests.support import builders as b
from tests.support.cluster import Cluster
from tests.support.waiting import eventually

LABEL = {"inject": "yes"}
_PROBE = "webhook-probe"

Answer = Callable[[Json], Json]  # from an AdmissionReview's request to its response


def patching(*operations: Json) -> Answer:
    patch = base64.b64encode(json.dumps(operations).encode()).decode()
    return lambda _: {"allowed": True, "patchType": "JSONPatch", "patch": patch}


def injecting(ns: Cluster, container: Json) -> AbstractContextManager[None]:
    """Adds the container to each pod of the namespace that has `LABEL`."""
    add = patching({"op": "add", "path": "/spec/containers/-", "value": container})
    return mutating(ns, "CREATE", "pods", add, objectSelector={"matchLabels": LABEL})


@contextmanager
def mutating(
    namespaces: Cluster | list[Cluster], operation: str, resource: str, answer: Answer, **fields: Json
) -> Iterator[None]:
    """Has `answer` admit this operation on this resource in these namespaces. It is in force once entered."""
    namespaces = namespaces if isinstance(namespaces, list) else [namespaces]
    ns, probed = namespaces[0], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            if is_probe := request.get("name") == _PROBE:
                probed.set()
            response = {"uid": request["uid"]} | ({"allowed": True} if is_probe else answer(request))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review | {"response": response}).encode())

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(ns.plane.ca, ns.plane.ca.with_suffix(".key"))  # the API server's own is good for loopback
    with Server(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        names = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": [n.namespace for n in namespaces]}
        webhook = {
            "name": "inject.example.com",
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}",
                "caBundle": base64.b64encode(ns.plane.ca.read_bytes()).decode(),
            },
            "rules": [
                {"apiGroups": ["*"], "apiVersions": ["*"], "resources": [name], "operations": [verb]}
                for verb, name in ((operation, resource), ("CREATE", "configmaps"))  # the second is for the probe
            ],
            "namespaceSelector": {"matchExpressions": [names]},
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "admissionReviewVersions": ["v1"],
        }
        kind, probe = "MutatingWebhookConfiguration", b.manifest("v1", "ConfigMap", _PROBE, labels=LABEL)
        ns.create(b.manifest("admissionregistration.k8s.io/v1", kind, ns.namespace, webhooks=[webhook | fields]))
        try:
            eventually(lambda: ns.create(probe, dry_run=True) and probed.is_set())
            yield
        finally:
            ns.delete(kind, ns.namespace)
            server.shutdown()
