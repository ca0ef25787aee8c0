"""Reads kubeconfig files and merges them by kubectl's rules."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from footprint.connection.flags import ConfigError
from footprint.connection.schema import ClusterInfo, ContextInfo, KubeconfigFile, UserInfo
from footprint.core.documents.document import DocumentError
from footprint.core.documents.parsing import parse_bytes


@dataclass
class Kubeconfig:
    """Several kubeconfig files, merged.

    Relative paths are resolved, each against the folder of the file that held it.
    """

    current_context: str = ""
    clusters: dict[str, ClusterInfo] = field(default_factory=dict)
    users: dict[str, UserInfo] = field(default_factory=dict)
    contexts: dict[str, ContextInfo] = field(default_factory=dict)
    user_files: dict[str, Path] = field(default_factory=dict)  # where each user is defined


def merge(paths: Sequence[Path]) -> Kubeconfig:
    """Merges the files that exist. The first to set the current context, or to use a name, keeps it."""
    merged = Kubeconfig()
    for path in filter(os.path.exists, paths):
        file, folder = _read(path), path.absolute().parent
        merged.current_context = merged.current_context or file.current_context
        for cluster in file.clusters:
            authority = _resolve(folder, cluster.cluster.certificate_authority)
            merged.clusters.setdefault(cluster.name, replace(cluster.cluster, certificate_authority=authority))
        for user in file.users:
            merged.users.setdefault(user.name, _with_resolved_paths(user.user, folder))
            merged.user_files.setdefault(user.name, path)
        for context in file.contexts:
            merged.contexts.setdefault(context.name, context.context)
    return merged


def read_bytes(path: str | Path) -> bytes:
    """Reads a kubeconfig, or a file that one names."""
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None


def read_document(path: Path) -> Any:
    """Returns a kubeconfig as plain data. Like kubectl, it takes the file's first document."""
    try:
        documents = parse_bytes(read_bytes(path), str(path))
    except DocumentError as error:
        raise ConfigError(str(error)) from None
    return documents[0].value if documents else {}


def _read(path: Path) -> KubeconfigFile:
    try:
        file = msgspec.convert(_without_nulls(read_document(path)), KubeconfigFile)
    except msgspec.ValidationError as error:
        raise ConfigError(f"{path} is not a valid kubeconfig: {error}") from None
    for section in ("clusters", "users", "contexts"):
        for name, count in Counter(entry.name for entry in getattr(file, section)).items():
            if count > 1:
                raise ConfigError(f"{path} has {count} {section} named {name!r}")
    return file


def _without_nulls(value: Any) -> Any:
    """Drops fields that are null, which kubectl writes for empty lists. An extension is passed on as it is."""
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    if isinstance(value, dict):
        fields = {key: item for key, item in value.items() if item is not None}
        return {key: item if key == "extension" else _without_nulls(item) for key, item in fields.items()}
    return value


def _with_resolved_paths(user: UserInfo, folder: Path) -> UserInfo:
    plugin = user.exec
    if plugin and os.sep in plugin.command:  # a bare name is looked up on PATH
        plugin = replace(plugin, command=_resolve(folder, plugin.command))
    return replace(
        user,
        token_file=_resolve(folder, user.token_file),
        client_certificate=_resolve(folder, user.client_certificate),
        client_key=_resolve(folder, user.client_key),
        exec=plugin,
    )


def _resolve(folder: Path, path: str) -> str:
    return os.path.normpath(folder / path) if path else ""
