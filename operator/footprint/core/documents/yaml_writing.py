"""Writes YAML that kubectl reads back as the same data."""

from typing import Any

import yaml

from footprint.core import escaping
from footprint.core.documents.yaml_scalars import typed


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _quoted_where_needed(dumper: Any, text: str) -> Any:
    """Double-quotes text that needs escapes, and words that kubectl, unlike PyYAML, takes for numbers or booleans."""
    is_plain = typed(text) == text and escaping.for_line(text) == text
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if is_plain else '"')


_Dumper.add_representer(str, _quoted_where_needed)


def to_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, width=2**30)
