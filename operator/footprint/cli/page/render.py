"""Filling the page's template. Jinja escapes every value, and the page may run only our own style and script."""

import base64
import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from footprint.cli import figures, group_by
from footprint.cli.page.content import Content
from footprint.cli.page.nodes import PodRow
from footprint.cli.selectors import short_name
from footprint.cli.terminal import safe
from footprint.core import quantity
from footprint.core.resources import DEVICE_CLASS_PREFIX, Resources, approximate, as_quantity
from footprint.kueue.queue_obstacles import usage_text


def render(content: Content) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_without_control_characters,
    )
    numbers = {scope: str(number) for number, scope in enumerate(content.scopes)}
    environment.globals |= {"approximate": approximate, "as_quantity": as_quantity, "figures": figures, "page": content}
    environment.filters |= {
        "digest": _digest,
        "group_name": group_by.name_of,
        "numbered": lambda scopes: " ".join(numbers[scope] for scope in sorted(scopes)),
        "pod_lines": _pod_lines,
        "resource_name": lambda name: name.removeprefix(DEVICE_CLASS_PREFIX),
        "short_name": short_name,
        "units": _units,
        "usage_text": usage_text,
    }
    style, script = (Markup(files(__package__).joinpath(name).read_text("utf-8")) for name in ("page.css", "page.js"))
    made = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    return environment.get_template("page.html").render(style=style, script=script, made=made)


def _without_control_characters(value: object) -> object:
    """Escapes the control characters in a string.

    They could reorder the text around a name, or move the cursor of a terminal that the page is printed on.
    """
    return safe(value) if type(value) is str else value


def _pod_lines(pods: Iterable[PodRow]) -> Markup:
    """Returns a node's pods as one text. An element for each would be 150,000 on the largest cluster."""
    return escape("\n".join(safe(f"{pod.name}: {_listed(pod.reserved)}") for pod in pods))


@lru_cache(maxsize=1024)
def _listed(reserved: Resources) -> str:
    return figures.listed(reserved.to_text()).replace(DEVICE_CLASS_PREFIX, "")


def _units(amount: int | str) -> float:
    """Returns a quantity, as text or in nano-units, as a number to sort by."""
    return (quantity.parse(amount) if isinstance(amount, str) else amount) / quantity.UNIT


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
