"""An admission webhook on loopback, as a service mesh has."""

import base64
import json
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import Json
from tests.support import builders as b
from tests.support.cluster import Cluster
from tests.support.waiting import eventually

LABEL = {"inject": "yes"}


@contextmanager
def injecting(ns: Cluster, container: Json) -> Iterator[None]:
    """Adds the container to each pod of the namespace that has `LABEL`."""
    patch = json.dumps([{"op": "add", "path": "/spec/containers/-", "value": container}]).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            response = {"uid": review.pop("request")["uid"], "allowed": True, "patchType": "JSONPatch"}
            body = json.dumps(review | {"response": response | {"patch": base64.b64encode(patch).decode()}}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(ns.plane.ca, ns.plane.ca.with_suffix(".key"))  # the API server's own is good for loopback
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        webhook = {
            "name": "inject.example.com",
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}",
                "caBundle": base64.b64encode(ns.plane.ca.read_bytes()).decode(),
            },
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.namespace}},
            "objectSelector": {"matchLabels": LABEL},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        kind = "MutatingWebhookConfiguration"
        ns.create(b.manifest("admissionregistration.k8s.io/v1", kind, ns.namespace, webhooks=[webhook]))
        try:
            eventually(lambda: len(ns.create(b.pod("probe", labels=LABEL), dry_run=True)["spec"]["containers"]), 2)
            yield
        finally:
            ns.delete(kind, ns.namespace)
            server.shutdown()
