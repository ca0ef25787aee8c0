"""The operator follows the objects that placement depends on."""

from tests.support import builders as b
from tests.support.plugin import plugin
from tests.support.waiting import eventually


def test_the_verdict_follows_claims_classes_capacities_and_other_pods(ns, operator):
    def message():
        return ns.get("Footprint", "statefulset-db")["status"]["message"]

    ns.create(b.node("a", labels={b.ZONE: "east"}))
    ns.create(b.stateful_set("db", **b.mounting("data")))
    eventually(message, "PersistentVolumeClaim data was not found")
    ns.create(b.claim("data", storageClassName="disk"))
    eventually(message, "StorageClass disk was not found, so claim data cannot be bound")
    ns.create(b.storage_class("disk"))
    ns.create(b.manifest("storage.k8s.io/v1", "CSIDriver", b.DRIVER, spec={"storageCapacity": True}))
    eventually(message, "StorageClass disk reports no room for the 1Gi of claim data")

    other = ns.new_namespace()
    capacity = {"storageClassName": "disk", "nodeTopology": {}, "capacity": "5Gi"}
    other.create(b.manifest("storage.k8s.io/v1", "CSIStorageCapacity", "east", **capacity))
    eventually(message, "")
    seen = plugin("inspect", "-n", ns.namespace, "--kubeconfig", ns.admin_kubeconfig, "-o", "json")
    assert seen.statuses["statefulset-db"]["verdict"] == "Ok"

    term = b.pod_term(b.ZONE, app="db", fields={"namespaceSelector": {}})
    other.create(b.pod("secret", nodeName="a", **b.anti_affinity(term)))
    eventually(message, "the anti-affinity of other pods keeps it off every node that has room")
    other.delete("Pod", "secret")
    eventually(message, "")
