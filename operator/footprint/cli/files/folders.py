"""Reads a folder as teams keep them: manifests, kustomizations and charts, side by side."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from footprint.cli import terminal
from footprint.cli.errors import Failure
from footprint.cli.files.kustomize import FILE_NAMES, Kustomization, build
from footprint.cli.files.opening import read_file
from footprint.core.documents.document import Document
from footprint.kinds.releases import CHART, HELMFILE, JSONNET, KUSTOMIZATION

_SUFFIXES = (".yaml", ".yml", ".json")
_CHART_FILE = "Chart.yaml"
_MAX_BUILDS_AT_ONCE = 4


def read_folder(root: Path, *, recursive: bool, exclude: Sequence[str]) -> Iterator[Document]:
    """Yields the objects that a folder would deploy.

    What cannot be rendered is yielded as one object whose pods are not counted, so that no total looks whole.
    """
    if os.path.isfile(root / _CHART_FILE):
        raise Failure(f"{root} is a Helm chart; render it first: helm template {root} | kubectl footprint ... -f -")
    tree = _Tree(root, exclude)
    if not recursive and (own := Kustomization.of(root)):
        yield from read_kustomization(own)
        return
    try:
        tree.walk(root, recursive)
        yield from tree.plain_objects()
        yield from tree.built_objects()
    except Failure as error:
        raise Failure(f"{error} (--exclude passes over a path)") from None
    yield from tree.unrendered


def read_kustomization(kustomization: Kustomization) -> list[Document]:
    folder = kustomization.file.parent
    if obstacle := kustomization.obstacle():
        raise Failure(f"-f cannot build the kustomization in {folder}: {obstacle}")
    return build(str(folder))


class _Tree:
    def __init__(self, root: Path, exclude: Sequence[str]) -> None:
        self._root, self._exclude = root, [os.path.normpath(pattern) for pattern in exclude]
        self._files: list[Path] = []
        self._kustomizations: list[Kustomization] = []
        self._used: set[Path] = set()  # by some kustomization
        self.unrendered: list[Document] = []

    def walk(self, folder: Path, recursive: bool) -> None:
        if os.path.isfile(folder / _CHART_FILE):
            return self._pass_over(CHART, folder, folder / _CHART_FILE, "it is a Helm chart")
        try:
            paths = sorted(path for path in folder.iterdir() if not self._is_excluded(path))
        except OSError as error:
            raise Failure(f"cannot read {folder}: {error.strerror}") from None
        if kustomization := Kustomization.of(folder):
            self._kustomizations.append(kustomization)
            self._used.update(*(each.uses for each in kustomization.with_bases()))
        if program := next((path for path in paths if path.suffix == ".jsonnet"), None):
            self._pass_over(JSONNET, program, program, "it is Jsonnet")
        inner = [path for path in paths if path.is_dir() and not path.is_symlink()]
        if not recursive and any(_is_manifest(path) for each in inner for path in each.rglob("*")):
            terminal.note(f"the folders inside {folder} were not read; add -R to read them")
        for path in paths:
            if _is_manifest(path) and path.name not in FILE_NAMES:
                self._files.append(path)
            elif recursive and path in inner:
                self.walk(path, recursive)
        return None

    def plain_objects(self) -> Iterator[Document]:
        """Yields the objects of the files that Kustomize has nothing to do with."""
        # A file that lies among a kustomization's, and that none names, is not deployed, and may be a stale patch.
        kustomized = {each.folder for each in self._kustomizations}
        kustomized |= {path.parent for path in self._used if os.path.isfile(path)}
        for path in self._files:
            if path.resolve() in self._used:
                continue
            if path.parent.resolve() in kustomized:
                terminal.note(f"no kustomization names {path}, so it was passed over")
                continue
            documents = read_file(str(path))
            if not documents or any(_is_object(document.value) for document in documents):
                yield from documents
            elif "helmfile" in str(path) and any(
                "releases" in each.value for each in documents if type(each.value) is dict
            ):
                self._pass_over(HELMFILE, path, path, "it is a helmfile")
            else:
                terminal.note(f"{path} holds no Kubernetes object, and was passed over")

    def built_objects(self) -> Iterator[Document]:
        """Yields the objects of the kustomizations that no other includes."""
        buildable, built = [], set[Path]()
        for each in self._kustomizations:
            if each.folder in self._used or each.is_component:
                continue
            built.update(base.folder for base in each.with_bases())
            if obstacle := each.obstacle():
                self._pass_over(KUSTOMIZATION, each.file.parent, each.file, obstacle)
            else:
                buildable.append(str(each.file.parent))
        for each in self._kustomizations:
            if each.folder not in built:
                terminal.note(f"no kustomization that is built includes {each.file.parent}, so it was passed over")
        with ThreadPoolExecutor(_MAX_BUILDS_AT_ONCE) as pool:
            for documents in pool.map(build, buildable):
                yield from documents

    def _is_excluded(self, path: Path) -> bool:
        """Whether a path is hidden, or a pattern matches it, or its end, such as its name."""
        shown = path.as_posix()
        return path.name.startswith(".") or any(
            fnmatchcase(shown, pattern) or fnmatchcase(shown, f"*/{pattern}") for pattern in self._exclude
        )

    def _pass_over(self, kind: tuple[str, str], path: Path, file: Path, why: str) -> None:
        terminal.note(f"{path} was passed over: {why}")
        # Named within the root, so that it is the same object on both sides of a diff.
        name = re.sub(r"[^a-z0-9.]+", "-", ".".join(path.relative_to(self._root).parts).lower()).strip("-.")
        obj = {"apiVersion": f"{kind[0]}/v1", "kind": kind[1], "metadata": {"name": name or "root"}}
        self.unrendered.append(Document(str(file), obj, lambda _: 1))


def _is_manifest(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and path.is_file()


def _is_object(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_object, value))
    return isinstance(value, dict) and ("kind" in value or {"metadata", "spec"} <= value.keys())
