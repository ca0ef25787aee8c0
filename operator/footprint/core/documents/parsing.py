"""Parses YAML or JSON, in any encoding that people's editors save."""

import json
from collections.abc import Callable
from contextlib import suppress

from footprint.core.documents.document import Document, DocumentError, Place
from footprint.core.documents.json_stream import read_json
from footprint.core.documents.yaml_stream import read_yaml

Note = Callable[[str], None]  # takes a remark on text that is valid, but probably not what its author meant

_START_OF_LOGS = "\n==== START logs for container "


def _ignore(_remark: str) -> None:
    pass


def parse_bytes(data: bytes, file: str, note: Note = _ignore) -> list[Document]:
    """Decodes UTF-8 or UTF-16, and then does as `parse_text`."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        _refuse_logs(data.decode(errors="replace"), file)
        place = Place(file, data.count(b"\n", 0, error.start) + 1)
        raise DocumentError(f"{place}: this is neither UTF-8 nor UTF-16; save the file as UTF-8") from None
    return parse_text(text, file, note)


def parse_text(text: str, file: str, note: Note = _ignore) -> list[Document]:
    """Returns the documents that are not empty. `file` is the name to give in messages."""
    documents = None
    # JSON is nearly YAML, but this is many times faster, and takes several objects in a row as kubectl does.
    with suppress(ValueError, RecursionError):
        documents = list(read_json(text, file))
    if documents is None:
        _refuse_logs(text, file)
        documents = list(read_yaml(text, file, note))
    return [document for document in documents if document.value not in (None, {}, [])]


def _refuse_logs(text: str, file: str) -> None:
    """Raises for the output of `kubectl cluster-info dump`. A pod can log anything, so no parser can skip its logs."""
    if (start := text.find(_START_OF_LOGS)) >= 0:
        place = Place(file, text.count("\n", 0, start) + 2)
        fix = "run `kubectl cluster-info dump` with --output-directory, and read that with -R"
        raise DocumentError(f"{place}: the logs of pods begin here; {fix}")
