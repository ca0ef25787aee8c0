"""CEL selectors, and what each gives for one device: true, false, or None for an error.

A unit test holds our evaluation to this table, and an integration test holds the real scheduler to it.
"""

from tests.support import devices

DEVICE = devices.device(
    "gpu-0",
    {"model": "Large A100", "index": 3, "linked": True, "firmware": {"version": "2.1.0-rc.2+b7"}, "pci.io/root": "r0"},
    memory="80Gi",
)
_A, _C = f'device.attributes["{devices.DRIVER}"]', f'device.capacity["{devices.DRIVER}"]'

CASES = {
    f'{_A}.model.lowerAscii().split(" ")[1] == "a100"': True,
    f'{_A}.model.replace(" ", "-").matches("^Large-A[0-9]{{3}}$")': True,
    f'{_A}["index"] in [1, 2]': False,
    f"{_A}.linked": True,
    f"{_A}.index < 3.5 && {_A}.index == 3.0": True,
    f"{_A}.model == 3": False,
    f"{_A}.model > 3": None,
    f"{_A}.index": None,
    f"{_A}.missing == 1": None,
    f"{_A}.missing == 1 || {_A}.linked": True,
    f"{_A}.?missing.orValue(7) == 7": True,
    f'{_A}.exists(name, name.startsWith("link"))': True,
    f"size({_A}) == 4": True,
    f'cel.bind(a, {_A}, a.index > 2 && "model" in a)': True,
    'device.attributes["pci.io"].root == "r0"  // a comment': True,
    'has(device.attributes["unknown.com"].model)': False,
    '"model" in device.capacity["unknown.com"]': False,
    '"unknown.com" in device.attributes': False,
    '"pci.io" in device.attributes': True,
    "'device.attributes[' == 'device' + '.attributes['": True,
    f'{_C}.memory == quantity("81920Mi")': True,
    f'{_C}.memory.isGreaterThan(quantity("80G"))': True,
    f'{_C}.memory.sub(quantity("79Gi")).add(1).asInteger() == 1073741825': True,
    f"sign({_C}.memory) == 1 && {_C}.memory.asApproximateFloat() > 8e10": True,
    'quantity("1500m").isInteger() || isQuantity("1GB")': False,
    f'{_C}.memory.compareTo(quantity("lots")) > 0': None,
    f'{_A}.firmware == semver("2.1.0-rc.2")': True,
    f'{_A}.firmware.isLessThan(semver("2.1.0-rc.10"))': True,
    f'{_A}.firmware.compareTo(semver("2.1.0")) == -1': True,
    f'{_A}.firmware.isGreaterThan(semver("v2.01", true))': False,
    f"{_A}.firmware.major() == 2 && {_A}.firmware.minor() == 1 && {_A}.firmware.patch() == 0": True,
    f"{_A}.firmware >= {_A}.firmware": None,
    f'{_A}.model.isLessThan(semver("1.0.0"))': None,
    'isSemver("1.2")': False,
}
