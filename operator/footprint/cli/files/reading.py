"""Reads the files, folders and kustomizations that a command line names."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from footprint.cli.errors import Failure
from footprint.cli.files.folders import read_folder, read_kustomization
from footprint.cli.files.kustomize import FILE_NAMES, Kustomization, build
from footprint.cli.files.opening import STDIN, read_file
from footprint.core.documents.document import Document


class ToBuild(str):
    """The argument of -k, among those of -f."""


def read_all(names: Sequence[str], *, recursive: bool, exclude: Sequence[str] = ()) -> Iterator[Document]:
    for name in names:
        path = Path(name)
        if isinstance(name, ToBuild):
            yield from build(name)
        elif name != STDIN and os.path.isdir(name):
            _refuse_patches(path)
            yield from read_folder(path, recursive=recursive, exclude=exclude)
        elif path.name in FILE_NAMES and _is_for_kustomize(read_file(name)):
            yield from read_kustomization(Kustomization(path))
        else:
            _refuse_patches(path)
            yield from read_file(name)


def _is_for_kustomize(documents: list[Document]) -> bool:
    """Tells a kustomization from Flux's kind of that name, which people also save as kustomization.yaml."""
    return not any(isinstance(document.value, dict) and "spec" in document.value for document in documents)


def _refuse_patches(path: Path) -> None:
    """Raises for a file or a folder of patches, which would be read as whole workloads."""
    real = Path(os.path.realpath(path))
    if str(path) == STDIN or any(os.path.isfile(real / name) for name in FILE_NAMES):
        return
    for folder in real.parents:
        above = None
        with suppress(Failure):  # it was not asked for
            above = Kustomization.of(folder)
        if above and any(real in (patch, patch.parent) for patch in above.patches):
            raise Failure(f"{path} holds patches of a kustomization; build that with -k {os.path.relpath(folder)}")
