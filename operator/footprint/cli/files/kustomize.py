"""Kustomizations: what they refer to, and what they build."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from footprint.cli.errors import Failure
from footprint.cli.files.opening import parse, read_file
from footprint.core.documents.document import Document

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_PATCH_FIELDS = ("patches", "patchesStrategicMerge", "patchesJson6902")
_PLUGIN_FIELDS = ("generators", "transformers", "validators")
_PATH_FIELDS = (
    *("resources", "bases", "components", "crds", "configurations", "openapi", "replacements"),
    *("configMapGenerator", "secretGenerator", *_PATCH_FIELDS, *_PLUGIN_FIELDS),
)
_NESTED_PATH_FIELDS = ("path", "paths", "files", "envs", "env", "targetFilePath")
_REMOTE = re.compile(r"://|^(git::|gh:|github\.com[:/]|[\w.-]+@)", re.IGNORECASE)


class Kustomization:
    def __init__(self, file: Path) -> None:
        self.file, self.folder = file, file.parent.resolve()
        values = [document.value for document in read_file(str(file))]
        self._fields: dict[str, Any] = values[0] if values and isinstance(values[0], dict) else {}

    @classmethod
    def of(cls, folder: Path) -> "Kustomization | None":
        return next((cls(folder / name) for name in FILE_NAMES if os.path.isfile(folder / name)), None)

    @property
    def is_component(self) -> bool:
        """Whether it only amends the kustomizations that include it."""
        return self._fields.get("kind") == "Component"

    @cached_property
    def patches(self) -> set[Path]:
        return self._resolved(_PATCH_FIELDS)

    @cached_property
    def uses(self) -> set[Path]:
        """The files and folders that it names."""
        return self._resolved(_PATH_FIELDS)

    def with_bases(self) -> list["Kustomization"]:
        """Returns it with all the kustomizations that it includes, at any depth."""
        found, seen = [self], {self.folder}
        for each in found:
            found += filter(None, map(Kustomization.of, sorted(each.uses - seen)))
            seen |= each.uses
        return found

    def obstacle(self) -> str:
        """Says why `-f` cannot build it, which fetches nothing and runs no plugin. Empty if it can."""
        for each in self.with_bases():
            if each._fields.get("helmCharts") or each._fields.get("helmChartInflationGenerator"):
                return "it has Helm charts; pipe `kubectl kustomize --enable-helm` to -f -"
            configs = each._plugin_configs()
            if any(config.get("apiVersion") != "builtin" for config in configs):
                return "it needs a plugin; pipe `kustomize build --enable-alpha-plugins` to -f -"
            for path in _paths([*map(each._fields.get, _PATH_FIELDS), configs]):
                if _REMOTE.search(path):
                    return f"it fetches {path}, which only -k does"
        return ""

    def _plugin_configs(self) -> list[dict[str, Any]]:
        """The objects that configure its generators, transformers and validators, inline or in files."""
        entries = [entry for field in _PLUGIN_FIELDS for entry in _as_list(self._fields.get(field))]
        documents = [doc for text in entries if "\n" in str(text) for doc in parse(str(text).encode(), str(self.file))]
        paths = self._resolved(_PLUGIN_FIELDS)
        bases = (base for each in filter(None, map(Kustomization.of, paths)) for base in each.with_bases())
        for path in sorted(paths.union(*(base.uses for base in bases))):
            documents += read_file(str(path)) if os.path.isfile(path) else []
        return [document.value for document in documents if isinstance(document.value, dict)]

    def _resolved(self, fields: tuple[str, ...]) -> set[Path]:
        paths = _paths([*map(self._fields.get, fields)])
        return {Path(os.path.realpath(self.folder / path)) for path in paths if "\0" not in path}


def build(target: str) -> list[Document]:
    """Builds a folder or a URL with kubectl, or else with kustomize. Its objects are placed at its kustomization."""
    if kubectl := shutil.which("kubectl"):
        command = [kubectl, "kustomize"]
    elif kustomize := shutil.which("kustomize"):
        command = [kustomize, "build"]
    else:
        raise Failure(f"{target} has a kustomization; to build it, -f and -k need kubectl or kustomize on the PATH")
    # Some builds of kubectl first ask the current cluster for its version.
    environment = os.environ | {"KUBECONFIG": os.devnull}
    source = os.path.abspath(target) if os.path.isdir(target) else target  # or it could be taken for a URL
    done = subprocess.run([*command, "--", source], capture_output=True, env=environment, stdin=subprocess.DEVNULL)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        cause = " ".join(line for line in lines if not line.startswith("# Warning")).removeprefix("error: ")
        raise Failure(f"cannot build the kustomization in {target}: {cause[:1000]}")
    file = next((path for name in FILE_NAMES if os.path.isfile(path := os.path.join(target, name))), target)
    return [Document(file, document.value, lambda _: 1) for document in parse(done.stdout, f"the build of {target}")]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _paths(value: Any) -> Iterator[str]:
    """Yields the paths in some fields of a kustomization. A generator's file may be written as KEY=PATH."""
    if isinstance(value, str) and "\n" not in value and not value.lstrip().startswith(("{", "[")):
        yield re.sub(r"^[\w.-]+=", "", value)
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item)
    elif isinstance(value, dict):
        yield from _paths([*map(value.get, (*_NESTED_PATH_FIELDS, "replacements"))])
