"""Reads one file, or standard input."""

import sys

from footprint.cli import terminal
from footprint.cli.errors import Failure
from footprint.core.documents.document import PIPED, Document, DocumentError
from footprint.core.documents.parsing import parse_bytes

STDIN = "-"
MAX_BYTES = 256 * 2**20


def read_file(name: str) -> list[Document]:
    """Returns the documents of a file or of standard input, without the empty ones."""
    return parse(_read_bytes(name), PIPED if name == STDIN else name)


def parse(data: bytes, name: str) -> list[Document]:
    try:
        return parse_bytes(data, name, terminal.note)
    except DocumentError as error:
        raise Failure(str(error)) from None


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
