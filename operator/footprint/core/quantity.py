"""Kubernetes quantities, held exactly as whole numbers of nano-units (apimachinery's finest precision)."""

import re
from functools import lru_cache

UNIT = 10**9
MILLI = 10**6

# Far above real use. They keep a hostile value from costing time or memory.
MAX_LENGTH = 128
MAX_EXPONENT = 100

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50, "Ei": 2**60}
_WHOLE_SUFFIXES = _BINARY | {suffix: 10**power for suffix, power in _DECIMAL.items() if power >= 0}
_BINARY_CEILING = (2**63 - 1) * UNIT
_SYNTAX = re.compile(r"([+-]?)([0-9]*)(?:\.([0-9]*))?(?:([KMGTPE]i|[numkMGTPE]?)|[eE]([+-]?[0-9]+))")


class QuantityError(ValueError):
    """Text that Kubernetes would not accept as a quantity, or that is past our limits."""


@lru_cache(maxsize=512)
def parse(text: str) -> int:
    """Parses a quantity into nano-units, rounded away from zero as apimachinery does."""
    if len(text) > MAX_LENGTH:
        raise QuantityError(f"a quantity may have at most {MAX_LENGTH} characters")
    match = _SYNTAX.fullmatch(text) if text else None
    if match is None:
        raise _invalid(text)
    sign, whole, fraction, suffix, written_exponent = match.groups("")
    exponent = int(written_exponent) if written_exponent else _DECIMAL.get(suffix, 0)
    if abs(exponent) > MAX_EXPONENT:
        raise QuantityError(f"{text!r} has an exponent beyond {MAX_EXPONENT}")
    # apimachinery reads a bare suffix as zero, except where the suffix sends it down its slow path.
    if not whole + fraction and (suffix in ("Pi", "Ei") or exponent < -9):
        raise _invalid(text)

    digits = int(whole + fraction or "0") * _BINARY.get(suffix, 1)
    shift = exponent + 9 - len(fraction)
    value: int = digits * 10**shift if shift >= 0 else divide_up(digits, 10**-shift)
    if suffix in _BINARY:
        value = min(value, _BINARY_CEILING)
    return -value if sign == "-" else value


def _invalid(text: str) -> QuantityError:
    return QuantityError(f"{text!r} is not a quantity; {_likely_fix(text)}")


def _likely_fix(text: str) -> str:
    if "{{" in text or "${" in text or "$(" in text:
        return "it looks like a template that was not rendered"
    if re.fullmatch(r"[0-9]+,[0-9]+[A-Za-z]*", text):
        return f"write {text.replace(',', '.')} or {text.replace(',', '')}, whichever you mean"
    if match := re.fullmatch(r"([0-9.]+) *([kmgtpe])(i?)b?", text, re.IGNORECASE):
        number, letter, binary = match[1], match[2].upper(), match[3]
        if re.fullmatch(r"[0-9.]+ +m", text):
            return f"write {number}m"
        return f"write {number}{letter}i" + ("" if binary else f" or {number}{letter.replace('K', 'k')}")
    return "write a number with an optional suffix, such as 2, 500m or 4Gi"


def divide_up(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, step: int) -> int:
    """Rounds to a multiple of `step`, away from zero as apimachinery does, so a negative value stays negative."""
    return value + -value % step if value >= 0 else value - value % step


def exact(value: int) -> str:
    """Formats a value with nothing rounded away and no large suffix: 2, 1500m, 10u."""
    for suffix, step in (("", UNIT), ("m", MILLI), ("u", 1000)):
        if value % step == 0:
            return f"{value // step}{suffix}"
    return f"{value}n"


def decimal(value: int) -> str:
    """Formats a value exactly, with no suffix: 2, 1.5, 0.001."""
    whole, fraction = divmod(abs(value), UNIT)
    return f"{'-' * (value < 0)}{whole}.{fraction:09}".rstrip("0").removesuffix(".")


def shortest(value: int) -> str:
    """Formats a size in its shortest exact form: 3Gi, 2G, 1500."""
    if value == 0 or value % UNIT:
        return exact(value)
    units = value // UNIT
    # A binary suffix would be capped when read back.
    suffixes = _WHOLE_SUFFIXES if value <= _BINARY_CEILING else {"E": 10**18, "": 1}
    return min((f"{units // size}{suffix}" for suffix, size in suffixes.items() if units % size == 0), key=len)
