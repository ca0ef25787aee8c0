"""Why an allocation cannot be predicted."""

from enum import Enum, auto


class Obstacle(Enum):
    INVALID_SELECTOR = auto()  # it does not compile, or uses a function that we lack
    FAILED_SELECTOR = auto()  # it gives an error for some device
    COSTLY_SELECTOR = auto()
    LONG_SEARCH = auto()
    INCOMPLETE_POOL = auto()
    INVALID_POOL = auto()
    ALL_AGAINST_CONSTRAINT = auto()
    CAPACITY_DEFECT = auto()  # the 1.34 scheduler checks the capacity of the wrong device
    UNMODELLED = auto()


class Undecided(Exception):
    """The scheduler would stop with an error here, or we cannot follow it.

    `subject` is the expression, pool, attribute or field concerned, and `detail` the CEL library's own message.
    """

    def __init__(self, obstacle: Obstacle, subject: str = "", detail: str = "") -> None:
        super().__init__(obstacle, subject, detail)
        self.obstacle, self.subject, self.detail = obstacle, subject, detail
