"""A workload's fixes, with the commands or the lines that carry them out. They are only printed."""

import json
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from footprint.api.workload import FootprintStatus
from footprint.cli import steps, terminal
from footprint.cli.errors import Failure
from footprint.cli.inputs import Inputs
from footprint.core import escaping
from footprint.core.fixing import APPEND, Edit
from footprint.core.manifest.field import Field, dotted
from footprint.core.model import Key
from footprint.planning.fixes import Fix, find_fixes


def fixes_of(inputs: Inputs, key: Key, status: FootprintStatus, most: int = 3) -> list[Fix]:
    def document(wanted: Key) -> Field:
        is_in_files = wanted in inputs.manifests or wanted in inputs.present
        is_stored = inputs.request.is_live and inputs.cluster.get(wanted) is not None
        try:
            return inputs.document(wanted) if is_in_files or is_stored else Field(None)
        except Failure:  # it may be listed and not read, or have gone since
            return Field(None)

    return find_fixes(inputs.cluster, inputs.changes, inputs.known, key, status, document, most)


def as_data(fix: Fix) -> dict[str, Any]:
    data = {"message": fix.message, "patches": list(fix.patches.values()), "notes": fix.notes}
    return {name: value for name, value in data.items() if value}


def show(inputs: Inputs, key: Key, fixes: Sequence[Fix]) -> None:
    if fixes:
        terminal.heading("Fixes, each of which works in the simulation")
    for number, fix in enumerate(fixes, 1):
        terminal.line(f"{number}. {sentence(fix.message)}", indent=2, hang=3)
        for note in fix.notes:
            terminal.line(sentence(note), indent=5)
        for line in instructions(inputs, key, fix, steps.kubectl(inputs.request.connection)):
            print(f"     {terminal.safe(line)}")  # never wrapped, so that it can be pasted


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def instructions(inputs: Inputs, workload: Key, fix: Fix, kubectl: str) -> Iterator[str]:
    """Yields a command for each stored object, and the place of each edit to a manifest."""
    for key, patch in fix.patches.items():
        edits = [edit for step in fix.steps for edit in step.edits if edit.key == key]
        manifest = inputs.manifests.get(key) or inputs.present.get(key)
        if manifest and not manifest.record.uid:
            yield from (f"{manifest.document.place(manifest.field.path + e.path)}: {_words(e)}" for e in edits)
        elif fix.recreates and key == workload:
            yield from map(_words, edits)
        else:
            kind = inputs.cluster.catalog.resources[key[:2]].qualified_name
            text = escaping.for_json(json.dumps(patch.patch, separators=(",", ":")))
            yield f"{kubectl} {shlex.join(('patch', f'{kind}/{key.name}', *_scope(key), '--type=json', '-p', text))}"
    if pods := [f"pod/{key.name}" for step in fix.steps for key in step.deletes]:
        yield f"{kubectl} {shlex.join(('delete', *pods, *_scope(workload)))}"


def _scope(key: Key) -> tuple[str, ...]:
    return ("-n", key.namespace) if key.namespace else ()


def _words(edit: Edit) -> str:
    if edit.value is None:
        return f"remove {dotted(edit.path)}"
    value = json.dumps(edit.value)
    return f"add {value} to {dotted(edit.path[:-1])}" if edit.path[-1] == APPEND else f"{dotted(edit.path)}: {value}"
