"""From problems to the findings, verdict and conditions of a report."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from footprint.api.common import Finding, Severity, Verdict
from footprint.api.reasons import STUCK, Culprit, Problem
from footprint.api.workload import Condition
from footprint.core.escaping import printable

MAX_FINDINGS = 32
MAX_OF_ONE_REASON = 4
MAX_MESSAGE = 400

_VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_SEVERITIES: tuple[Severity, ...] = get_args(Severity)


def worst_first(problems: Iterable[Problem]) -> list[Problem]:
    def rank(problem: Problem) -> tuple[int, int, int, str, str]:
        severity = _SEVERITIES.index(problem.reason.value.severity)
        urgency = STUCK.index(problem.reason) if problem.reason in STUCK else len(STUCK)
        return _VERDICTS.index(problem.verdict), severity, urgency, problem.reason.name, problem.message

    return sorted(set(problems), key=rank)


def to_findings(problems: Iterable[Problem]) -> tuple[Finding, ...]:
    """Turns problems into findings, worst first."""
    return tuple(finding for finding, _ in _shown(problems))


def culprits_of(problems: Iterable[Problem]) -> dict[Finding, Culprit]:
    """Returns the culprit of each finding that `to_findings` makes."""
    return {finding: problem.culprit for finding, problem in _shown(problems)}


def _shown(problems: Iterable[Problem]) -> Iterator[tuple[Finding, Problem]]:
    """Yields the problems that a report shows, each after its finding.

    It keeps only a few of each reason, so that many of one never hide another, and the last of them counts the rest.
    """
    ordered = worst_first(problems)
    totals, shown = Counter(problem.reason for problem in ordered), Counter[object]()
    kept_of_each = max(min(MAX_OF_ONE_REASON, MAX_FINDINGS // max(len(totals), 1)), 1)
    for problem in ordered:
        reason = problem.reason
        shown[reason] += 1
        if shown[reason] <= kept_of_each:
            rest = totals[reason] - kept_of_each if shown[reason] == kept_of_each else 0
            text = one_line(problem.message) + (f" (and {rest} more)" if rest > 0 else "")
            yield Finding(reason.name, reason.value.severity, text), problem


def one_line(text: str) -> str:
    """Shortens and escapes a message, so that users' text in it cannot move a cursor or start a line."""
    if len(text) > MAX_MESSAGE:
        text = text[: MAX_MESSAGE - 3] + "..."
    return printable(text)


def condition(name: str, problems: Sequence[Problem]) -> Condition:
    """Returns a condition: False or Unknown for the worst problem that forces a verdict, or else True."""
    worst = next((problem for problem in worst_first(problems) if problem.verdict != "Ok"), None)
    if worst is None:
        return Condition(name, "True", name)
    return Condition(
        name, "Unknown" if worst.verdict == "Unknown" else "False", worst.reason.name, one_line(worst.message)
    )
