"""Whether a device passes CEL selectors, at a bounded cost."""

from collections.abc import Iterable
from functools import lru_cache

from footprint.devices.expression import Expression, SelectorInput, analyse
from footprint.devices.records import Device
from footprint.devices.undecided import Obstacle, Undecided

MAX_COST = 10**7  # of one evaluation
MAX_TOTAL_COST = 3 * 10**7  # of all the evaluations for one question


class Matcher:
    """Evaluates the selectors of one question, once for each distinct device, until its budget is spent."""

    def __init__(self) -> None:
        self._answers: dict[tuple[Expression, SelectorInput], bool | Undecided] = {}
        self.spent = 0

    def matches(self, selectors: Iterable[str], driver: str, device: Device) -> bool | Undecided:
        """Whether a device passes all the selectors.

        A failure is returned, not raised: it matters only if the scheduler gets as far as this device.
        """
        for text in selectors:
            expression = analyse(text)
            key = expression, expression.subject(driver, device)
            answer = self._answers.get(key)
            if answer is None:
                answer = self._answers[key] = self._within_budget(*key)
            if answer is not True:
                return answer
        return True

    def _within_budget(self, expression: Expression, subject: SelectorInput) -> bool | Undecided:
        # Answers from the cache are charged too, so that a verdict never depends on what was asked before.
        self.spent += expression.cost if expression.cost <= MAX_COST else 0
        if expression.cost > MAX_COST or self.spent > MAX_TOTAL_COST:
            return Undecided(Obstacle.COSTLY_SELECTOR, expression.text)
        return evaluate(expression, subject)


@lru_cache(maxsize=16384)
def evaluate(expression: Expression, subject: SelectorInput) -> bool | Undecided:
    from footprint.devices import cel

    return cel.evaluate(expression, subject)
