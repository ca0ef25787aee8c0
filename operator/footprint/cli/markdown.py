"""Writing Markdown for a pull request comment."""

import re
from collections.abc import Sequence

from footprint.cli.terminal import safe


def code(text: str) -> str:
    """Puts text in a code span, where it can make no link, markup or mention."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{safe(text)}{padding}{fence}" if text else ""


def table(rows: Sequence[Sequence[str]]) -> str:
    """Returns a Markdown table. The first row names the columns."""
    titles, *body = ([cell.replace("|", r"\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (titles, ["---"] * len(titles), *body))
