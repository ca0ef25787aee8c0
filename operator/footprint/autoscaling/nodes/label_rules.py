"""Sets of requirements on a node's labels, and the values that they leave."""

from collections.abc import Iterable, Mapping, Sequence

from footprint.core.model import Requirement
from footprint.core.rules.scheduler import is_integer, satisfies

Rules = Mapping[str, tuple[Requirement, ...]]  # by label

ANY_VALUE = "any"  # stands for a value that is not known, where a label has to have one


def by_label(requirements: Iterable[Requirement]) -> dict[str, tuple[Requirement, ...]]:
    rules: dict[str, tuple[Requirement, ...]] = {}
    for rule in requirements:
        rules[rule.key] = (*rules.get(rule.key, ()), rule)
    return rules


def exactly(labels: Mapping[str, str]) -> tuple[Requirement, ...]:
    return tuple(Requirement(key, "In", (value,)) for key, value in labels.items())


def allows(rules: Rules, key: str, value: str | None) -> bool:
    return all(satisfies(value, rule) for rule in rules.get(key, ()))


def allow_all(rules: Rules, labels: Mapping[str, str]) -> bool:
    """Whether these labels meet the rules on them. Rules on other labels are not looked at."""
    return all(allows(rules, key, labels[key]) for key in rules.keys() & labels.keys())


def listed_values(rules: Rules, key: str) -> list[str] | None:
    """The values that the rules allow a label, where one of them lists values. None where none does."""
    lists = [rule.values for rule in rules.get(key, ()) if rule.operator == "In"]
    return [value for value in dict.fromkeys(lists[0]) if allows(rules, key, value)] if lists else None


def named_numbers(rules: Rules, key: str) -> list[int]:
    """The allowed numbers above zero that the rules list for a label, or that are next to one of their bounds."""
    steps = {"In": 0, "Gt": 1, "Lt": -1}
    found = (rule for rule in rules.get(key, ()) if rule.operator in steps)
    numbers = {int(value) + steps[rule.operator] for rule in found for value in rule.values if is_integer(value)}
    return sorted(number for number in numbers if number > 0 and allows(rules, key, str(number)))


def allowed_values(rules: Rules, key: str, known: Sequence[str] = ()) -> list[str | None]:
    """Values of a label that meet the rules: `known` ones first, and None for its absence."""
    named = [*known, *(listed_values(rules, key) or map(str, named_numbers(rules, key)))]
    for candidates in (named, [None], [ANY_VALUE]):
        if found := [value for value in dict.fromkeys(candidates) if allows(rules, key, value)]:
            return list(found)
    return []


def labels_meeting(rules: Rules, usual: Mapping[str, str]) -> dict[str, str]:
    """Labels that meet the rules, and that are the `usual` ones as far as the rules allow."""
    chosen = {key: next(iter(allowed_values(rules, key, [usual[key]] if key in usual else ())), None) for key in rules}
    return {key: value for key, value in {**usual, **chosen}.items() if value is not None}
