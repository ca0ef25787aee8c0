"""The operator follows the objects that placement depends on, whatever one namespace puts among them."""

from tests.support import builders as b
from tests.support import devices, hostile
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


def status_of(ns, name):
    return ns.get("Footprint", name)["status"]


def reasons(status):
    return {finding["reason"] for finding in status["findings"]}


def test_text_that_cannot_be_decoded_costs_only_its_own_object(cluster, ns, operator):
    other = cluster.new_namespace()
    cluster.apply(b.node("gpus"), devices.device_class(), devices.resource_slice("gpus", devices.gpus(1)))
    for name, value in hostile.UNDECODABLE.items():
        url, body = (
            ns.http.url + hostile.claim_templates_path(ns.namespace),
            hostile.claim_template_holding(name, value),
        )
        ns.http.session.post(url, data=body, headers={"Content-Type": "application/json"}).raise_for_status()
        ns.create(b.job(name, **devices.from_template(name)))

    for job, how in (("watched", lambda: None), ("listed", operator.kill)):
        how()
        other.create(devices.claim_template(job, devices.request(devices.option())))
        other.create(b.job(job, **devices.from_template(job)))
        operator.start()
        eventually(lambda job=job: status_of(other, f"job-{job}")["verdict"], "Ok")
        for name in hostile.UNDECODABLE:
            eventually(lambda name=name: "Unreadable" in reasons(status_of(ns, f"job-{name}")))

    seen = plugin("inspect", "-A", "--kubeconfig", ns.admin_kubeconfig, "-o", "json").statuses
    assert seen["job-listed"]["verdict"] == "Ok"
    assert all("Unreadable" in reasons(seen[f"job-{name}"]) for name in hostile.UNDECODABLE)


def test_costly_and_probing_workloads_are_not_judged_in_full_and_others_are(cluster, ns, operator):
    other = cluster.new_namespace()
    cluster.create(b.node("large", cpu=1000, allocatable={"pods": 20_000}))
    cluster.create(b.storage_class("usual", default=True, provisioner="other.example.com"))
    other.create(b.pod("secret", labels={"secret": "yes"}, nodeName="large"))
    ns.create(b.pod("repelling", nodeName="large", **hostile.repelling_everything(f"k{n}" for n in range(2000))))
    ns.apply(*hostile.growing_stateful_set("wide", 30, 10_000), *hostile.probing_job("probe", other.namespace))
    other.create(b.job("calm"))

    eventually(lambda: status_of(other, "job-calm")["verdict"], "Ok")
    eventually(lambda: "TooMuchWork" in reasons(status_of(ns, "statefulset-wide")))
    wide, probe = status_of(ns, "statefulset-wide"), eventually(lambda: status_of(ns, "job-probe"))
    assert (wide["verdict"], wide["autoscaling"]["reservedAtMax"]) == ("Unknown", {"cpu": "100"})
    assert probe["verdict"] == "OverQuota" and "placeable" not in probe["podSets"][0]
