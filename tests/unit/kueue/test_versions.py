"""What each version of Kueue charges. Expected values are model-derived from Kueue's changelogs and source."""

import pytest

from footprint.core.manifest.field import InputError
from tests.support.builders import job, limit_range
from tests.unit.kinds.support import status

LIMITED = (job("work", limits={"cpu": 4}), limit_range(defaultRequest={"cpu": "500m"}))


@pytest.mark.parametrize(
    ("version", "cpu"),
    [
        ("0.17.9", "500m"),
        ("0.18.6", "500m"),
        ("0.18.7", "4"),
        ("v0.19.2", "500m"),
        (" 0.19.3", "4"),
        ("0.19", "4"),
        ("v0.20.0-rc.1", "4"),
        (None, "4"),
    ],
)
def test_the_order_of_defaults_follows_the_version(version, cpu):
    assert status(*LIMITED, kueue_version=version)["requests"] == {"cpu": cpu}


def test_a_stated_order_wins():
    assert status(*LIMITED, kueue_version="0.17.0", kueue_defaulting="limits-first")["requests"] == {"cpu": "4"}
    assert status(*LIMITED, kueue_version="0.20.0", kueue_defaulting="limitrange-first")["requests"] == {"cpu": "500m"}


def test_a_bad_version_is_named():
    with pytest.raises(InputError, match="'latest' is not a Kueue version"):
        status(*LIMITED, kueue_version="latest")


@pytest.mark.parametrize(
    ("version", "charged"),
    [
        ("0.19.5", {"cpu": "20", "cores": "20"}),
        ("0.19.6", {"cpu": "20", "cores": "20", "credits": "6"}),
        ("0.20.0", {"cpu": "20", "cores": "40", "credits": "6"}),
    ],
)
def test_excluded_resources_in_transformations(version, charged):
    transformations = [
        {"input": "example.com/card", "outputs": {"credits": 3}},
        {"input": "cpu", "multiplyBy": "example.com/card", "outputs": {"cores": 1}},
    ]
    resources = {"excludeResourcePrefixes": ["example.com"], "transformations": transformations}
    work = job("work", limits={"cpu": 20, "example.com/card": 2})
    config = {"kind": "Configuration", "resources": resources}
    assert status(work, kueue_config=config, kueue_version=version)["requests"] == charged
