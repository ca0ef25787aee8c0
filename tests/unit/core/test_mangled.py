"""Whatever is wrong with an object, the answer is a report or an `InputError`."""

import datetime
import json
from contextlib import suppress
from random import Random

import msgspec
import pytest

import footprint
from tests.support import builders as b
from tests.support.generated import SCALE, SEED
from tests.support.world import random_object

JUNK = (
    *(None, True, False, 0, -1, 2**31 - 1, 2**70, 1.5, float("inf"), float("nan"), datetime.date(2026, 1, 1), b"\xff"),
    *("", " ", "x", "0", "-1", "1e100", "9" * 120, "1n", "200%", "\x1b[2J\n", "\ud800", "é" * 300, "List", "Pod"),
    *([], [None], [[]], [{}], ["x"], [1], {}, {"": ""}, {1: 2}, {None: None}, {"x": {}}, {"cpu": "-1"}),
)
KUEUE = {
    "kind": "Configuration",
    "resources": {
        "excludeResourcePrefixes": ["example.com"],
        "transformations": [{"input": b.GPU, "strategy": "Replace", "multiplyBy": "cpu", "outputs": {"credits": "2"}}],
    },
}


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mangle(rng, document):
    holder, key = rng.choice(list(places(document)))
    action = rng.random()
    if action < 0.15:
        del holder[key]
    elif action < 0.25 and isinstance(holder, dict):
        holder[rng.choice((1, None, "", "\ud800", "\n", "items"))] = holder.pop(key)
    else:
        junk = rng.choice(JUNK)
        holder[key] = junk.copy() if isinstance(junk, dict | list) else junk


@pytest.mark.parametrize("seed", range(10 * SCALE))
def test_mangled_objects_never_raise_anything_else(seed):
    rng, answered = Random(f"{SEED}/{seed}"), 0
    for _ in range(150):
        objects = json.loads(json.dumps([random_object(rng) for _ in range(6)]))
        kueue = json.loads(json.dumps(KUEUE))
        for document in rng.sample([*objects, kueue], 3):
            mangle(rng, document)
        with suppress(footprint.InputError):
            for report in footprint.inspect(objects, kueue_config=kueue):
                assert msgspec.json.encode(report)
                assert all(finding.message.isprintable() for finding in report.status.findings)
            answered += 1
    assert answered > 30
