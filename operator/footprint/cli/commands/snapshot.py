"""`snapshot`: the cluster as a file, for `--against`."""

from typing import Any

import click

from footprint.cli import formats, options
from footprint.cli.inputs import EVERYWHERE, Inputs
from footprint.cli.options import Request
from footprint.cli.snapshots import Scrubber, header
from footprint.core.model import Key


@click.command("snapshot", short_help="Write the cluster to a file, for --against.")
@options.against
@options.folders
@options.namespace
@options.all_namespaces
@options.output(*formats.DATA)
@options.connection
@options.settings
def command(output: str, **flags: Any) -> None:
    """Print the objects and fields that the other commands read, with no commands, arguments or values of variables.

    It covers all namespaces, unless -n names one. With --against it cuts down those files, such as a dump.

    \b
      kubectl footprint snapshot > cluster.json
      kubectl footprint inspect -f manifests/ --against cluster.json
    """
    inputs = Inputs(Request(**flags).everywhere_by_default())
    scrubber, items = Scrubber(inputs.cluster.catalog), {}

    def keep(key: Key, item: dict[str, Any]) -> None:
        items[key] = scrubber.scrubbed(item, key)

    if inputs.request.is_live:
        inputs.read_cluster(EVERYWHERE if inputs.request.all_namespaces else [inputs.namespace], keep)
        items = {key: item for key, item in items.items() if inputs.cluster.get(key)}  # a list may have started again
    else:
        for key, manifest in inputs.read_files(inputs.request.against).items():
            if key[:2] in inputs.cluster.catalog.resources:
                keep(key, manifest.field.value)
    listed = [header(inputs.cluster, inputs.access), *items.values()]
    formats.write_data({"apiVersion": "v1", "kind": "List", "items": listed}, output)
    inputs.finish()
