"""Reads the files, folders and standard input that -f names."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from footprint.cli import terminal
from footprint.cli.errors import Failure
from footprint.core.documents.document import PIPED, Document, DocumentError
from footprint.core.documents.parsing import parse_bytes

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
    """Returns the documents of a file or of standard input, without the empty ones."""
    try:
        return parse_bytes(_read_bytes(name), PIPED if name == STDIN else name, terminal.note)
    except DocumentError as error:
        raise Failure(str(error)) from None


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
