"""The flags that configure the engine, which the operator and the plugin share, and the loading of their files."""

from typing import Any, get_args

import click

from footprint.core.documents.document import PIPED, Document, DocumentError
from footprint.core.documents.parsing import Note, parse_bytes
from footprint.core.manifest.field import InputError
from footprint.kueue.charges import Defaulting
from footprint.settings import Settings
from footprint.settings.documents import read_settings

_MAX_BYTES = 16 * 2**20
_FILE: dict[str, Any] = {"type": click.Path(readable=False), "metavar": "FILE"}
_FLAGS = (
    click.option("--kueue-config", **_FILE, help="Kueue's Configuration, or the ConfigMap that holds it."),
    click.option("--kueue-version", metavar="X.Y.Z", help="The Kueue whose charges apply."),
    click.option(
        "--kueue-defaulting",
        type=click.Choice(get_args(Defaulting)),
        help="How Kueue fills in requests, whatever its version. Through 0.19.2 it is limitrange-first.",
    ),
    click.option("--config", **_FILE, help="A kube-footprint Config: more kinds, node pools, ignored resources."),
)


class BadSetting(InputError):
    """A flag's value, or the file that it names, cannot be used."""

    def __init__(self, flag: str, problem: str) -> None:
        super().__init__(problem)
        self.flag = flag


def settings_flags(command: Any) -> Any:
    """Adds the flags to a click command. Give their values to `load_settings`."""
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def load_settings(note: Note, **flags: str | None) -> Settings:
    """Returns the settings that these flags give. They are named as the arguments of `read_settings`.

    `note` takes remarks on a file that is valid, but probably not what its author meant.
    """
    settings, arguments = Settings(), dict[str, Any]()
    for name, value in flags.items():  # one more at a time, so that an error names its flag and file
        if value is None:
            continue
        document = None
        try:
            document = _read_document(value, note) if name in ("config", "kueue_config") else None
            arguments[name] = document.value if document else value
            settings = read_settings(**arguments)
        except (DocumentError, InputError) as error:
            place = f"{document.place(error.path)}: " if document and isinstance(error, InputError) else ""
            raise BadSetting(f"--{name.replace('_', '-')}", f"{place}{error}") from None
    return settings


def _read_document(name: str, note: Note) -> Document:
    try:
        with click.open_file(name, "rb") as stream:
            data = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    if len(data) > _MAX_BYTES:
        raise InputError(f"{name} is larger than {_MAX_BYTES >> 20} MiB")
    documents = parse_bytes(data, PIPED if name == "-" else name, note)
    if len(documents) != 1:
        raise InputError(f"{name} must hold one document, not {len(documents)}")
    return documents[0]
