"""Keeps users' text from acting on whatever shows it: a terminal, an editor or a CI system's log."""

import json
import re

# GitHub Actions and Azure Pipelines obey `##[...]` and `##vso[...]` anywhere in a line of a job's output.
_CI_MARKER = re.compile(r"#(?=#(?:vso)?\[)", re.IGNORECASE)
# GitHub Actions obeys a line that starts with `::`, even after spaces.
_WORKFLOW_COMMAND = re.compile(r"^( *):(?=:)")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7e]")


def printable(text: str) -> str:
    """Writes control, bidirectional and other invisible characters as escapes, such as `\\u202e`."""
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def for_line(text: str) -> str:
    """The text as one line, or the start of one, that is printable and is no command to a CI system."""
    text = without_ci_markers(printable(text))
    return _WORKFLOW_COMMAND.sub(r"\1\\x3a", text) if "::" in text else text


def for_json(document: str) -> str:
    """JSON with the same meaning, in which invisible characters and CI commands are written as escapes."""
    return without_ci_markers(_BEYOND_ASCII.sub(_json_escape, document))


def without_ci_markers(text: str) -> str:
    """Writes each marker's first `#` as an escape that both JSON and double-quoted YAML read back."""
    return _CI_MARKER.sub(r"\\u0023", text) if "##" in text else text


def _json_escape(match: re.Match[str]) -> str:
    return match[0] if match[0].isprintable() else json.dumps(match[0])[1:-1]
