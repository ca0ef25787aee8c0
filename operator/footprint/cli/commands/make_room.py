"""`make-room`: the fewest evictions that let a waiting workload start."""

from typing import Any

import click
import msgspec

from footprint.cli import choosing, completion, figures, formats, options, planning, steps, terminal
from footprint.cli.errors import FINDINGS
from footprint.cli.inputs import Inputs
from footprint.cli.options import Request
from footprint.cli.selectors import parse_names, short_name
from footprint.planning.holders import Holder, holders
from footprint.planning.make_room import RoomPlan, make_room

_HOLDERS_SHOWN = 10


@click.command("make-room", short_help="Plan the fewest evictions that let a waiting workload start.")
@click.argument("names", nargs=-1, required=True, metavar="KIND/NAME", shell_complete=completion.workloads)
@options.files
@options.with_cluster
@options.namespace
@options.output("text", *formats.DATA)
@options.fail_on
@options.connection
@options.settings
def command(names: tuple[str, ...], output: str, fail_on: str, **flags: Any) -> None:
    """Find the fewest pods to move so that a workload's waiting pods fit, with every moved pod coming back.

    It only prints the steps. The pods to move may be of any namespace. For --fail-on, it is an error if there is no
    plan, and a warning if the workload needs one.

    \b
      kubectl footprint make-room job/train -n research
      kubectl footprint make-room job/train -f job.yaml --cluster
    """
    inputs, _ = planning.load(Request(**flags))
    key, report = choosing.one_workload(inputs, parse_names(names))
    terminal.progress("Looking for pods to move")
    plan, holding = make_room(inputs.cluster, inputs.changes, key, report.status), holders(inputs.cluster, key)
    terminal.progress()
    is_partial = planning.is_partial(inputs)
    if output in formats.DATA:
        formats.write_data(msgspec.to_builtins(plan) | {"holders": holding, "partial": is_partial}, output)
    else:
        _show(plan, short_name(key), inputs)
        _show_holders(holding if plan.evict or plan.why_none else [])
    fails = {"error": plan.why_none, "warning": plan.why_none or plan.evict, "never": False}[fail_on]
    inputs.finish(FINDINGS if fails else 0)


def _show(plan: RoomPlan, name: str, inputs: Inputs) -> None:
    if plan.why_none:
        terminal.line(f"No plan was found for {name}: {plan.why_none}.", hang=2)
        steps.staying("These nodes cannot be cleared:", plan.stay)
    elif plan.evict:
        terminal.line(f"{figures.counted(len(plan.evict), 'eviction')} would let {name} start.")
        steps.show(plan.cordon, plan.evict, inputs)
        terminal.heading("Uncordon:")
        steps.node_commands("uncordon", plan.cordon, inputs.request.connection)
    else:
        terminal.line(f"No pod has to move for {name}.")


def _show_holders(holding: list[Holder]) -> None:
    if not holding:
        return
    terminal.heading("Who holds the GPUs now:")
    rows: list[terminal.Row] = [
        {"NAMESPACE": each.namespace, "NAME": f"{each.kind.lower()}/{each.name}", "GPUS": str(each.gpus)}
        for each in holding[:_HOLDERS_SHOWN]
    ]
    terminal.records(rows, indent=2)
    if rest := holding[_HOLDERS_SHOWN:]:
        terminal.line(f"and {len(rest)} more, with {sum(each.gpus for each in rest)}", indent=2)
