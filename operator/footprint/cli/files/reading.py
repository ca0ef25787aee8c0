"""From the names after -f to documents."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from footprint.cli import terminal
from footprint.cli.errors import Failure
from footprint.cli.files.document import PIPED, Document, Place
from footprint.cli.files.json_stream import read_json
from footprint.cli.files.yaml_stream import read_yaml

STDIN = "-"
MAX_BYTES = 256 * 2**20

_SUFFIXES = (".yaml", ".yml", ".json")


def read_all(names: tuple[str, ...], *, recursive: bool) -> Iterator[Document]:
    for name in names:
        if name == STDIN or not Path(name).is_dir():
            yield from read_file(name)
            continue
        for path in _files_in(Path(name), recursive):
            documents = read_file(str(path))
            # Folders also hold values files and the like.
            if documents and not any(_is_object(document.value) for document in documents):
                terminal.note(f"{path} holds no Kubernetes object, and was passed over")
            else:
                yield from documents


def read_one(name: str) -> Document:
    documents = read_file(name)
    if len(documents) != 1:
        raise Failure(f"{name} must hold one document, not {len(documents)}")
    return documents[0]


def read_file(name: str) -> list[Document]:
    """Less the empty documents."""
    file = PIPED if name == STDIN else name
    text = _decode(_read_bytes(name), file)
    documents = None
    # JSON is nearly YAML, but this is many times faster, and takes several objects in a row as kubectl does.
    with suppress(ValueError, RecursionError):
        documents = list(read_json(text, file))
    if documents is None:
        documents = list(read_yaml(text, file, terminal.note))
    return [document for document in documents if document.value not in (None, {}, [])]


def _files_in(folder: Path, recursive: bool) -> list[Path]:
    def manifests(pattern: str) -> Iterator[Path]:
        return (
            path
            for path in folder.glob(pattern)
            if path.suffix.lower() in _SUFFIXES
            and not any(part.startswith(".") for part in path.relative_to(folder).parts)
            and path.is_file()
        )

    if not recursive and any(manifests("*/**/*")):
        terminal.note(f"the folders inside {folder} were not read; add -R to read them")
    return sorted(manifests("**/*" if recursive else "*"))


def _is_object(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_object, value))
    return isinstance(value, dict) and ("kind" in value or {"metadata", "spec"} <= value.keys())


def _read_bytes(name: str) -> bytes:
    try:
        with open(sys.stdin.fileno() if name == STDIN else name, "rb", closefd=name != STDIN) as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        hint = "; URLs are not fetched, so pipe it to -f -" if "://" in name else ""
        raise Failure(f"cannot read {name}: {error.strerror}{hint}") from None
    if len(data) > MAX_BYTES:
        raise Failure(f"{name} is larger than {MAX_BYTES >> 20} MiB; split it, or read the cluster itself")
    return data


def _decode(data: bytes, file: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        place = Place(file, data.count(b"\n", 0, error.start) + 1)
        raise Failure(f"{place}: this is neither UTF-8 nor UTF-16; save the file as UTF-8") from None
