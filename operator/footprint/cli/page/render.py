"""Filling the page's template. Jinja escapes every value, and the page may run only our own style and script."""

import base64
import hashlib
from datetime import UTC, datetime
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from footprint.cli import figures, group_by
from footprint.cli.page.content import Content
from footprint.cli.selectors import short_name
from footprint.cli.terminal import safe
from footprint.core import quantity
from footprint.core.resources import approximate

MAX_ROWS = 5000  # in one table


def render(content: Content) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_without_control_characters,
    )
    environment.globals |= {"MAX_ROWS": MAX_ROWS, "approximate": approximate, "figures": figures, "units": _units}
    environment.filters |= {"short_name": short_name, "group_name": group_by.name_of, "digest": _digest}
    style, script = (Markup(files(__package__).joinpath(name).read_text("utf-8")) for name in ("page.css", "page.js"))
    made = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    return environment.get_template("page.html").render(page=content, style=style, script=script, made=made)


def _without_control_characters(value: object) -> object:
    """Escapes the control characters in a string.

    They could reorder the text around a name, or move the cursor of a terminal that the page is printed on.
    """
    return safe(value) if type(value) is str else value


def _units(text: str) -> float:
    """A quantity as a number to sort by."""
    return quantity.parse(text) / quantity.UNIT


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
