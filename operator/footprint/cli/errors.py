"""What ends a command early."""

FINDINGS = 1
UNUSABLE = 2


class Failure(Exception):
    """Input, usage or a cluster that the command cannot work with. The message is all that the user sees."""


class NoObjects(Failure):
    """The input is empty."""
