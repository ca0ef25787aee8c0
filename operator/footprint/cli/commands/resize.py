"""`resize`: what would come of an in-place resize."""

from typing import Any

import click
from msgspec.structs import replace

from footprint.cli import choosing, completion, figures, formats, options, terminal
from footprint.cli.errors import FINDINGS, Failure
from footprint.cli.inputs import Inputs
from footprint.cli.options import Request
from footprint.cli.selectors import Name, parse_names
from footprint.core import quantity
from footprint.core.model import Container, Key, Pod
from footprint.core.resources import Resources
from footprint.planning.resize import ResizePreview, preview

Edits = dict[str, int | None]  # None removes

_HEADLINES = {
    "Refused": "the API server would refuse it",
    "Infeasible": "the kubelet would never carry it out",
    "Deferred": "the kubelet would wait for room",
    "Unknown": "what would happen is not known",
    "Done": "it would be carried out at once",
}


def _edits(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> Edits:
    edits: Edits = {}
    for item in (item.strip() for value in values for item in value.split(",")):
        name, has_value, text = item.partition("=")
        if not has_value and not name.endswith("-"):
            raise click.BadParameter(f"{item!r} is not like cpu=500m,memory=1Gi, or cpu- to remove one")
        try:
            edits[name.strip().removesuffix("-")] = quantity.parse(text.strip()) if has_value else None
        except quantity.QuantityError as error:
            raise click.BadParameter(str(error)) from None
    return edits


@click.command("resize", short_help="Preview an in-place resize of a pod.")
@click.argument("pod", shell_complete=completion.pods)
@click.option("-c", "--container", metavar="NAME", help="The container to resize, where the pod has several.")
@click.option("--requests", multiple=True, metavar="LIST", callback=_edits, help="Such as cpu=2,memory=4Gi.")
@click.option("--limits", multiple=True, metavar="LIST", callback=_edits, help="Likewise. cpu- removes one.")
@options.files
@options.namespace
@options.output("text", *formats.DATA)
@options.connection
def command(pod: str, container: str | None, requests: Edits, limits: Edits, output: str, **flags: Any) -> None:
    """Say whether a resize would be Refused, Infeasible, Deferred or Done, and which containers would restart.

    It changes nothing, and exits with 1 for Refused and Infeasible.

    \b
      kubectl footprint resize web-0 --requests cpu=2 --limits cpu=4
    """
    if not (requests or limits):
        raise Failure("say what to change, such as --requests cpu=2")
    (name,) = parse_names([pod]) if "/" in pod else (Name("pod", pod),)
    inputs = Inputs.load(Request(**flags))
    stored = _stored_pod(inputs, name)
    old = _container(stored, container)
    edited = replace(old, requests=_edited(old.requests, requests), limits=_edited(old.limits, limits))
    result = preview(inputs.cluster, stored, inputs.document(stored.key), edited)
    if output in formats.DATA:
        formats.write_data(result, output)
    else:
        _show(stored.key, result)
    inputs.finish(FINDINGS if result.outcome in ("Refused", "Infeasible") else 0)


def _stored_pod(inputs: Inputs, name: Name) -> Pod:
    keys = choosing.named(inputs, name)
    if len(keys) != 1:
        raise choosing.several(keys) if keys else Failure(f"there is no pod{choosing.where(inputs)}")
    pod = inputs.cluster.get(keys[0])
    if not isinstance(pod, Pod):
        pods = [obj.key for obj in inputs.cluster.ownership.descendants(keys[0]) if isinstance(obj, Pod)]
        hint = choosing.several(pods) if pods else "in a file, that is one with a uid or a status.phase"
        raise Failure(f"only a pod that exists can be resized; {hint}")
    if pod.finished:
        raise Failure(f"{name} has finished")
    return pod


def _container(pod: Pod, name: str | None) -> Container:
    mains = [item for item in pod.spec.containers if item.type == "Container"]
    if found := pod.spec.container(name) if name else (len(mains) == 1 and mains[0]):
        return found
    raise Failure(f"choose a container with -c: {', '.join(item.name for item in pod.spec.containers)}")


def _edited(values: Resources, edits: Edits) -> Resources:
    return Resources({name: value for name, value in {**values, **edits}.items() if value is not None})


def _show(key: Key, result: ResizePreview) -> None:
    terminal.line(
        f"{key}: {result.outcome}: {_HEADLINES[result.outcome]}", hang=2, label=terminal.coloured(result.outcome)
    )
    for reason in result.reasons:
        terminal.line(reason, indent=2, hang=2)
    if result.outcome in ("Refused", "Infeasible"):
        return
    terminal.line()
    lines = [
        ("Reserved now", figures.listed(result.reserved_before)),
        ("Afterwards", figures.listed(result.reserved_after)),
        ("Restarts", ", ".join(result.restarts) or "none"),
        *(("Note", note) for note in result.notes),
    ]
    for title, text in lines:
        terminal.line(f"{title:15}{text}", hang=15)
