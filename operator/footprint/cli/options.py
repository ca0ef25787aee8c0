"""The flags that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

import click

from footprint.api.reasons import Reason
from footprint.cli import completion
from footprint.cli.connection_options import with_connection_flags
from footprint.cli.files.reading import ToBuild
from footprint.cli.selectors import Selector, parse_label, parse_selector
from footprint.connection.flags import ConnectionFlags
from footprint.kueue.charges import Defaulting
from footprint.settings_flags import settings_flags

Decorator = Callable[[Any], Any]


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to read. Commands pass on the flags that they do not use themselves."""

    files: tuple[str, ...] = ()
    against: tuple[str, ...] = ()
    alone: bool = False
    recursive: bool = False
    exclude: tuple[str, ...] = ()
    cluster: bool = False
    dry_run: bool | None = None  # None tries one for files against a cluster, wherever it is allowed
    namespace: str | None = None
    all_namespaces: bool = False
    selector: Selector = ()
    group_by: str | None = None
    connection: ConnectionFlags = field(default_factory=ConnectionFlags)
    kube_version: str | None = None
    kueue_config: str | None = None
    kueue_version: str | None = None
    kueue_defaulting: Defaulting | None = None
    config: str | None = None

    @property
    def is_live(self) -> bool:
        return not self.against and (self.cluster or bool(self.dry_run) or not self.files)

    def everywhere_by_default(self) -> "Request":
        """Returns the request for all namespaces, unless -n names one."""
        return replace(self, all_namespaces=self.all_namespaces or not self.namespace)


def _all(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def file_option(*names: str, metavar: str = "FILE", **settings: Any) -> Decorator:
    return click.option(
        *names, multiple=True, type=click.Path(allow_dash=True, readable=False), metavar=metavar, **settings
    )


def output(*formats: str) -> Decorator:
    return click.option(
        "-o", "--output", type=click.Choice(formats), default=formats[0], help="The form of the output."
    )


def _reasons(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> frozenset[str]:
    reasons = frozenset(reason.strip() for value in values for reason in value.split(",")) - {""}
    for unknown in sorted(reasons - Reason.__members__.keys()):
        close = get_close_matches(unknown, Reason.__members__, 1)
        raise click.BadParameter(f"no finding is called {unknown}" + (f"; did you mean {close[0]}?" if close else ""))
    return reasons


def _keep_for_files(context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> None:
    context.meta["kustomize"] = tuple(map(ToBuild, values))


folders = _all(
    click.option("-R", "--recursive", is_flag=True, help="Also read the folders inside a folder."),
    click.option(
        "--exclude", multiple=True, metavar="GLOB", help="Pass over the paths in a folder that end like this."
    ),
)
against = file_option("--against", help="Take the cluster from these files, such as a snapshot.")
files = _all(
    file_option(
        "-f",
        "--filename",
        "files",
        callback=lambda context, _parameter, values: (*values, *context.meta.get("kustomize", ())),
        help="The manifests: a file, a folder or - (standard input).",
    ),
    file_option(
        "-k",
        "--kustomize",
        metavar="FOLDER",
        is_eager=True,
        expose_value=False,
        callback=_keep_for_files,
        help="The manifests that this kustomization builds, remote bases and all.",
    ),
    against,
    folders,
)
dry_run = click.option(
    "--dry-run/--no-dry-run",
    default=None,
    help="Require, or leave out, the dry runs by which webhooks count. By default, files are tried where you may.",
)
with_cluster = _all(
    click.option("--cluster", is_flag=True, help="Judge the files against the cluster, as if they were applied."),
    dry_run,
)
alone = click.option("--alone", is_flag=True, help="The manifests are alternatives: judge each without the others.")
namespace = click.option(
    "-n",
    "--namespace",
    metavar="NAME",
    shell_complete=completion.namespaces,
    help="The namespace to look in, and that of objects that name none.",
)
all_namespaces = click.option("-A", "--all-namespaces", is_flag=True, help="Look in every namespace.")
selector = click.option(
    "-l",
    "--selector",
    metavar="SELECTOR",
    callback=lambda _context, _parameter, text: parse_selector(text or ""),
    help="Only what has these labels, such as app=web.",
)
group_by = click.option(
    "--group-by",
    metavar="LABEL",
    callback=lambda _context, _parameter, text: text if text is None else parse_label(text),
    help="Add up the workloads by this label, their own or else their namespace's.",
)
connection = _all(
    with_connection_flags,
    click.option("--kube-version", metavar="X.Y", help="Whose rules apply. The default is the cluster's version."),
)
settings = settings_flags
fail_on = click.option(
    "--fail-on",
    type=click.Choice(["error", "warning", "never"]),
    default="error",
    show_default=True,
    help="Exit with 1 for a finding at least this severe.",
)
failing = _all(
    fail_on,
    click.option(
        "--ignore",
        multiple=True,
        metavar="REASON",
        callback=_reasons,
        help="Leave out findings with this reason. Repeat it, or use commas.",
    ),
)
