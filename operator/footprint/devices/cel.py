"""Google's CEL runtime, with the functions that Kubernetes adds for device selectors.

Importing this loads the runtime, so `selectors.py` does it only when a selector is first evaluated. The runtime has no
custom value types: a quantity or a version is a list of a tag and its canonical text. As in Kubernetes, `==` works
on that, and `<` is an error.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings

from footprint.core import quantity
from footprint.core.quantity import UNIT
from footprint.devices.expression import BY_DOMAIN, Expression, SelectorInput
from footprint.devices.undecided import Obstacle, Undecided

_QUANTITY, _VERSION = "quantity", "semver"
_NUMBER = r"(?:0|[1-9][0-9]{0,18})"
_PRERELEASE = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = re.compile(
    rf"({_NUMBER}(?:\.{_NUMBER}){{2}}(?:-{_PRERELEASE}(?:\.{_PRERELEASE})*)?)(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)
_MAX_VERSION_LENGTH = 128
_STRINGS_VERSION = 2  # as in Kubernetes
_MAX_DETAIL = 120

_Tagged = list[str]


def evaluate(expression: Expression, subject: SelectorInput) -> bool | Undecided:
    program = _compile(expression)
    if isinstance(program, Undecided):
        return program
    try:
        result = program.eval(data=_variables(expression, subject))
        value = result.value()
    except (RuntimeError, ValueError) as error:
        obstacle = Obstacle.COSTLY_SELECTOR if "budget exceeded" in str(error) else Obstacle.FAILED_SELECTOR
        return Undecided(obstacle, expression.text, _detail(error))
    if isinstance(value, bool):
        return value
    detail = _detail(value) if result.type() == cel.Type.ERROR else "the result is not true or false"
    return Undecided(Obstacle.FAILED_SELECTOR, expression.text, detail)


@lru_cache(maxsize=256)
def _compile(expression: Expression) -> cel.Expression | Undecided:
    try:
        return _environment().compile(expression.source)
    except RuntimeError as error:
        return Undecided(Obstacle.INVALID_SELECTOR, expression.text, _detail(error))


def _detail(error: object) -> str:
    """The first line of the runtime's message, without its status code and position."""
    return re.sub(r"^(?:[A-Z_]+: )+(?:<input>:[-0-9:]+ )?", "", str(error).partition("\n")[0])[:_MAX_DETAIL]


def _variables(expression: Expression, subject: SelectorInput) -> dict[str, Any]:
    attributes: dict[str, dict[str, object]] = {}
    capacity: dict[str, dict[str, object]] = {}
    for qualified, (kind, value) in subject.attributes:
        if kind == "list":
            raise ValueError(f"attribute {qualified} is a list, which is not modelled")
        domain, _, name = qualified.partition("/")
        attributes.setdefault(domain, {})[name] = _version(str(value)) if kind == "version" else value
    for qualified, amount in subject.capacity:
        domain, _, name = qualified.partition("/")
        capacity.setdefault(domain, {})[name] = _quantity(amount)
    empty: dict[str, dict[str, object]] = {domain: {} for domain in (subject.driver, *expression.strings)}
    device = {"attributes": attributes, "capacity": capacity}
    return {
        "device": device | {"driver": subject.driver, "allowMultipleAllocations": subject.shareable},
        BY_DOMAIN: {field: empty | domains for field, domains in device.items()},
    }


def _untagged(value: _Tagged, tag: str) -> str:
    if len(value) != 2 or value[0] != tag:
        raise ValueError(f"no such overload: a {tag} is needed")
    return value[1]


def _quantity(amount: int) -> _Tagged:
    return [_QUANTITY, str(amount)]


def _amount(value: _Tagged) -> int:
    return int(_untagged(value, _QUANTITY))


def _is_integer(value: _Tagged) -> bool:
    return _amount(value) % UNIT == 0 and abs(_amount(value)) < 2**63 * UNIT


def _as_integer(value: _Tagged) -> int:
    if not _is_integer(value):
        raise ValueError("cannot convert value to integer")
    return _amount(value) // UNIT


def _version(text: str, normalize: bool = False) -> _Tagged:
    if normalize and (loose := re.fullmatch(r"v?([0-9]+(?:\.[0-9]+){0,2})([-+].*)?", text[:_MAX_VERSION_LENGTH])):
        numbers = [*map(int, loose[1].split(".")), 0, 0][:3]
        text = ".".join(map(str, numbers)) + (loose[2] or "")
    match = _SEMVER.fullmatch(text) if len(text) <= _MAX_VERSION_LENGTH else None
    if match is None:
        raise ValueError(f"{text[:40]!r} is not a semantic version")
    return [_VERSION, match[1]]


def _precedence(value: _Tagged) -> tuple[list[int], bool, list[tuple[bool, int, str]]]:
    """A version's place in the order of semver.org: its numbers, whether it is a release, and its pre-release."""
    numbers, _, prerelease = _untagged(value, _VERSION).partition("-")
    parts = [(False, int(part), "") if part.isdigit() else (True, 0, part) for part in prerelease.split(".")]
    return [int(number) for number in numbers.split(".")], not prerelease, parts


def _compare(left: _Tagged, right: _Tagged) -> int:
    key: Callable[[_Tagged], Any] = _amount if left[:1] == [_QUANTITY] else _precedence
    return int(key(left) > key(right)) - int(key(left) < key(right))


def _parses(parse: Callable[..., object]) -> Callable[..., bool]:
    def succeeds(*arguments: object) -> bool:
        try:
            parse(*arguments)
        except ValueError:
            return False
        return True

    return succeeds


@cache
def _environment() -> cel.Env:
    text, flag, number, tagged = cel.Type.STRING, cel.Type.BOOL, cel.Type.INT, cel.Type.List(cel.Type.STRING)
    # Each overload: its name, whether it is a method, its parameters, its result, and its code.
    overloads: list[tuple[str, bool, list[cel.Type], cel.Type, Callable[..., object]]] = [
        ("quantity", False, [text], tagged, lambda written: _quantity(quantity.parse(written))),
        ("isQuantity", False, [text], flag, _parses(quantity.parse)),
        ("sign", False, [tagged], number, lambda value: _compare(value, _quantity(0))),
        ("isInteger", True, [tagged], flag, _is_integer),
        ("asInteger", True, [tagged], number, _as_integer),
        ("asApproximateFloat", True, [tagged], cel.Type.DOUBLE, lambda value: _amount(value) / UNIT),
        ("add", True, [tagged, tagged], tagged, lambda left, right: _quantity(_amount(left) + _amount(right))),
        ("add", True, [tagged, number], tagged, lambda left, right: _quantity(_amount(left) + right * UNIT)),
        ("sub", True, [tagged, tagged], tagged, lambda left, right: _quantity(_amount(left) - _amount(right))),
        ("sub", True, [tagged, number], tagged, lambda left, right: _quantity(_amount(left) - right * UNIT)),
        ("semver", False, [text], tagged, _version),
        ("semver", False, [text, flag], tagged, _version),
        ("isSemver", False, [text], flag, _parses(_version)),
        ("isSemver", False, [text, flag], flag, _parses(_version)),
        ("major", True, [tagged], number, lambda value: _precedence(value)[0][0]),
        ("minor", True, [tagged], number, lambda value: _precedence(value)[0][1]),
        ("patch", True, [tagged], number, lambda value: _precedence(value)[0][2]),
        ("compareTo", True, [tagged, tagged], number, _compare),
        ("isGreaterThan", True, [tagged, tagged], flag, lambda left, right: _compare(left, right) > 0),
        ("isLessThan", True, [tagged, tagged], flag, lambda left, right: _compare(left, right) < 0),
    ]
    functions: dict[str, list[cel.Overload]] = {}
    for index, (name, is_method, parameters, result, code) in enumerate(overloads):
        functions.setdefault(name, []).append(cel.Overload(f"{name}_{index}", result, parameters, is_method, code))
    return cel.NewEnv(
        variables={"device": cel.Type.DYN, BY_DOMAIN: cel.Type.DYN},
        extensions=[ext_bindings.ExtBindings(), ext_optional.ExtOptional(), ext_strings.ExtStrings(_STRINGS_VERSION)],
        functions=[cel.FunctionDecl(name, items) for name, items in functions.items()],
    )
