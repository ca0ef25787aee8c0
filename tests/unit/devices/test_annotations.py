"""The devices in a pod's annotations."""

from footprint.report import pod as pod_report
from footprint.settings import Settings
from footprint.subjects import new_cluster
from tests.support import devices as d
from tests.support import engine as s


def test_a_pod_is_annotated_again_when_its_claim_is_allocated():
    pod, cluster = s.running("work", **d.from_template("gpu")), new_cluster(Settings())
    claim = s.stored(
        d.claim("work-gpu-x", d.request(d.option(2))),
        owner=pod,
        annotations={"resource.kubernetes.io/pod-claim-name": "gpu"},
    )
    s.put(cluster, pod, claim)
    (key,) = cluster.take_changes().pods
    assert pod_report.DEVICES not in pod_report.annotations(cluster, cluster.get(key))

    s.put(cluster, d.allocated(claim, "a", "gpu-0", "gpu-1", pods=("work",)))
    assert list(cluster.take_changes().pods) == [key]
    assert pod_report.annotations(cluster, cluster.get(key))[pod_report.DEVICES] == '{"gpu.example.com":2}'
