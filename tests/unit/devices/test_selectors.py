"""CEL selectors: their answers, and the bounds on their cost."""

import subprocess
import sys

import pytest

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import read_meta
from footprint.core.model import Key
from footprint.devices import selectors
from footprint.devices.reader import read_slice
from footprint.devices.undecided import Obstacle, Undecided
from tests.support import devices as d
from tests.support.selector_cases import CASES, DEVICE

MEMORY = f'device.capacity["{d.DRIVER}"].memory'
TEN = str(list(range(10)))


def records(*devices):
    obj = Field(d.resource_slice("a", list(devices)))
    return read_slice(obj, read_meta(obj, Key("resource.k8s.io", "ResourceSlice", "", "a"))).devices


def answer(expression):
    result = selectors.Matcher().matches([expression], d.DRIVER, *records(DEVICE))
    return result.obstacle if isinstance(result, Undecided) else result


@pytest.mark.parametrize(("expression", "expected"), CASES.items())
def test_answers(expression, expected):
    assert answer(expression) is (Obstacle.FAILED_SELECTOR if expected is None else expected)


@pytest.mark.parametrize(
    "expression", ["", "device.driver ==", f'{MEMORY} > quantity("1Gi")', "unknown(1)", "(" * 200 + "true" + ")" * 200]
)
def test_what_does_not_compile_is_undecided(expression):
    assert answer(expression) is Obstacle.INVALID_SELECTOR


@pytest.mark.parametrize(
    "expression",
    [
        "".join(f"{TEN}.all({name}, " for name in "abcdef") + "true" + ")" * 6,
        'cel.bind(a, "xxxxxxxx", ' + "cel.bind(a, a+a+a+a+a+a+a+a, " * 10 + 'a == ""' + ")" * 11,
        '["xx"]' + ".map(a, a+a+a+a+a+a+a+a)" * 10 + ".size() == 1",
        '"xxxxxxxx"' + '.replace("x", "xxxxxxxxxxxxxxxx")' * 10 + ' == ""',
        rf'{TEN}.all(a, {TEN}.all(b, !"x".matches(r"\pL{{900}}")))',
        "true || " * 2000 + "true",
    ],
)
def test_what_could_run_long_is_undecided(expression):
    assert answer(expression) is Obstacle.COSTLY_SELECTOR


def test_the_cost_over_all_devices_is_bounded():
    matcher = selectors.Matcher()
    expression = f'device.attributes["{d.DRIVER}"].uuid.matches("[a-f]{{900}}")'
    devices = records(*(d.device(f"gpu-{n}", {"uuid": str(n)}) for n in range(500)))
    answers = [matcher.matches([expression], d.DRIVER, device) for device in devices]
    assert answers[0] is False
    assert answers[-1].obstacle is Obstacle.COSTLY_SELECTOR


def test_a_selector_is_evaluated_once_for_devices_that_differ_only_in_what_it_does_not_read():
    devices = records(*(d.device(f"gpu-{n}", {"uuid": str(n), "model": "ab"[n % 2]}) for n in range(100)))
    selectors.evaluate.cache_clear()
    expression = f'device.attributes["{d.DRIVER}"].model == "a"'
    assert sum(selectors.Matcher().matches([expression], d.DRIVER, device) for device in devices) == 50
    assert selectors.evaluate.cache_info().misses == 2


def test_the_runtime_is_not_loaded_without_a_selector():
    code = "import sys, footprint.cli.main, footprint; footprint.inspect([]); print('cel_expr_python' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
