"""Claims that name a volume or a node that they cannot have."""

import pytest

from tests.support import builders as b
from tests.support import engine as s

OURS = {"namespace": "default", "name": "data"}


def outcome(volume, *others, **claim):
    claim = b.claim("data", volumeName="disk", **claim)
    return s.outcome(s.status(b.node("a"), volume, claim, b.job("work", **b.mounting("data")), *others))


@pytest.mark.parametrize(
    ("volume", "words"),
    [
        (s.stored(b.volume("disk", claimRef=OURS | {"uid": "old"}), status={"phase": "Released"}), "is Released"),
        (b.volume("disk", claimRef={"namespace": "secret", "name": "theirs"}), "is bound to another claim"),
        (b.volume("disk", size="512Mi"), "is too small, with 512Mi for a claim of 1Gi"),
        (b.volume("disk", mode="ReadOnlyMany"), "does not allow ReadWriteOnce"),
        (b.volume("disk", volumeMode="Block"), "has another volumeMode"),
        (b.volume("disk", storageClassName="fast"), "has StorageClass fast, and the claim has none"),
    ],
)
def test_a_volume_that_will_not_be_bound_says_why(volume, words):
    verdict, message = outcome(volume, storageClassName="")
    assert verdict == "NoNodeFits" and f"PersistentVolume disk {words}" in message and "theirs" not in message


def test_a_volume_that_is_reserved_for_the_claim_is_bound_whatever_its_size():
    assert outcome(b.volume("disk", size="1Mi", claimRef=OURS)) == ("Ok", "")


def test_a_claim_with_no_class_gets_the_default_one():
    assert "the claim has std (the default)" in outcome(b.volume("disk"), b.storage_class("std", default=True))[1]
    assert outcome(b.volume("disk", storageClassName="std")) == ("Ok", "")  # that may well be the default
