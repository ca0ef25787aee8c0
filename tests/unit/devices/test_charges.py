"""Devices against ResourceQuotas and Kueue's quotas. Kueue's rules are from its source; it was not run for these."""

import pytest

from tests.support import builders as b
from tests.support import devices as d
from tests.support import engine as s
from tests.unit.devices.test_verdicts import CLUSTER, holder, wanting

DEVICES = f"{d.DRIVER}.deviceclass.resource.k8s.io/devices"
KUEUE = "kueue.x-k8s.io/v1beta2"


def test_a_quota_refuses_a_shared_claim_in_the_files():
    objects = b.quota(hard={DEVICES: 1}), d.claim("pair", d.request(d.option(2))), b.job("work", **d.sharing("pair"))
    status = s.status(*objects)
    assert status["verdict"] == "OverQuota" and "ResourceClaim pair" in status["message"]


def test_pods_whose_claims_a_quota_refuses_are_over_quota():
    template, job = wanting(d.option(), pods=2)
    waiting = s.pending("two", owner=job, **d.from_template("work"))
    full = s.counted(b.quota(hard={DEVICES: 1}), {DEVICES: "1"})
    status = s.status(full, template, s.stored(job), *holder("one", "gpu-0", owner=job), waiting)
    assert (status["verdict"], status["podSets"][0]["quotaAllows"]) == ("OverQuota", 1)


def test_a_quota_on_devices_blocks_a_rollout():
    strategy = {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
    work = b.deployment("work", replicas=2, spec=strategy, **d.from_template("work"))
    status = s.status(b.quota(hard={DEVICES: 2}), wanting(d.option())[0], work)
    s.assert_finding(status, "RolloutBlocked", DEVICES)


def queued(*options, mappings=({"name": "gpus", "deviceClassNames": [d.DRIVER]},), job=None, context=CLUSTER):
    template, usual = wanting(*options, pods=2)
    job = job or usual
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "team"}
    flavors = [{"name": "any", "resources": [{"name": "gpus", "nominalQuota": "2"}]}]
    policy = {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["gpus"], "flavors": flavors}]}
    queues = (
        b.manifest(KUEUE, "ResourceFlavor", "any"),
        b.manifest(KUEUE, "ClusterQueue", "shared", spec=policy),
        b.manifest(KUEUE, "LocalQueue", "team", spec={"clusterQueue": "shared"}),
    )
    config = {"kind": "Configuration", "resources": {"deviceClassMappings": list(mappings or ())}}
    return s.status(*context, *queues, template, job, kueue_config=None if mappings is None else config)


@pytest.mark.parametrize(("count", "outlook"), [(1, "Now"), (2, "Never")])
def test_kueue_charges_a_mapped_class(count, outlook):
    status = queued(d.option(count))
    assert (status["requests"], status["kueue"]["outlook"]) == ({"gpus": str(2 * count)}, outlook)


def test_kueue_charges_a_backed_extended_resource_by_its_mapping():
    context = CLUSTER[0], CLUSTER[2], d.device_class(extendedResourceName=b.GPU)
    assert queued(d.option(), job=b.job("work", limits={b.GPU: 2}), context=context)["requests"] == {"gpus": "2"}


def test_what_kueue_never_admits():
    assert "deviceClassMappings" in queued(d.option(), mappings=[])["message"]
    assert "firstAvailable" in queued(d.option(2), d.option(1))["message"]
    assert queued(d.option(), job=b.job("work", **d.sharing("one")))["kueue"]["outlook"] == "Never"


@pytest.mark.parametrize(
    ("mappings", "words"),
    [(None, "--kueue-config"), ([{"name": "gpus", "deviceClassNames": [d.DRIVER], "sources": [{}]}], "sources")],
)
def test_a_charge_that_cannot_be_worked_out_is_unknown(mappings, words):
    status = queued(d.option(), mappings=mappings)
    assert (status["verdict"], status["kueue"].get("outlook")) == ("Unknown", None) and words in status["message"]
