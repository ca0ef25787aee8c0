"""The entry points of the plugin."""

import gc
import io
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from footprint.cli import terminal
from footprint.cli.commands import (
    crds,
    diff,
    explain,
    fit,
    inspect,
    make_room,
    nodes,
    nodes_needed,
    outage,
    queues,
    report,
    resize,
    shrink,
    snapshot,
    what_if,
)
from footprint.cli.connection_options import in_clicks_form
from footprint.cli.errors import UNUSABLE, Failure
from footprint.core.manifest.field import InputError

PROGRAM = "kubectl footprint"

_INTERRUPTED = 130
# What kubectl's completion protocol adds to the last line.
_NO_SPACE, _NO_FILES = 2, 4


@click.group(
    commands=[
        module.command
        for module in (
            inspect,
            explain,
            fit,
            nodes,
            queues,
            what_if,
            outage,
            nodes_needed,
            make_room,
            shrink,
            diff,
            resize,
            report,
            snapshot,
            crds,
        )
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="kube-footprint", message="%(version)s")
def plugin() -> None:
    """What a workload really costs, and whether it will run. It only reads, and needs no operator.

    Exit status: 0, or 1 for findings, or 2 for input, usage or a cluster that it cannot work with.
    """


def main() -> None:
    gc.disable()  # nearly all that is allocated lives until the exit
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = run(sys.argv[1:])
    gc.freeze()  # or the exit would free the cluster object by object
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    try:
        status = plugin.main(_as_click_expects(arguments), PROGRAM, standalone_mode=False, obj=arguments)
        sys.stdout.flush()
        return int(status or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.UsageError as error:
        terminal.error(f"{error.format_message()} See `{error.ctx.command_path if error.ctx else PROGRAM} --help`.")
    except (Failure, InputError) as error:
        terminal.error(str(error))
    except (click.Abort, KeyboardInterrupt):
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit would try to flush again
    except Exception as error:
        if os.environ.get("FOOTPRINT_TRACEBACK"):
            raise
        terminal.error(f"{type(error).__name__}: {error}; set FOOTPRINT_TRACEBACK=1 for the details to report")
    return UNUSABLE


def complete() -> None:
    """Prints the completions of a command line.

    kubectl runs this, as kubectl_complete-footprint, with the words so far.
    """
    from click.shell_completion import ShellComplete

    *words, typed = sys.argv[1:] or [""]
    flag, equals, value = typed.partition("=") if typed.startswith("--") else ("", "", typed)
    words, typed = ([*words, flag], value) if equals else (words, typed)
    items = []
    with suppress(Failure):
        items = ShellComplete(plugin, {}, PROGRAM, "").get_completions(_as_click_expects(words), typed)
    offers = [item for item in items if item.type == "plain"]
    for item in offers:
        print("\t".join(map(terminal.safe, filter(None, (item.value, item.help)))))
    is_prefix = any(item.value.endswith("/") for item in offers)
    print(f":{(_NO_FILES if offers == items else 0) | (_NO_SPACE if is_prefix else 0)}")


def _as_click_expects(arguments: Sequence[str]) -> list[str]:
    """Rewrites the arguments into the form that click takes.

    kubectl's users write -o=json, and put flags before the command.
    """
    words = [
        part
        for word in in_clicks_form(arguments)
        for part in (word.split("=", 1) if re.match(r"-\w=", word) else [word])
    ]
    valued = {
        flag
        for command in plugin.commands.values()
        for option in command.params
        if isinstance(option, click.Option) and not option.is_flag
        for flag in option.opts
    }
    for index, word in enumerate(words):
        if not word.startswith("-") and not (index and words[index - 1] in valued):
            return [word, *words[:index], *words[index + 1 :]]
    return words
