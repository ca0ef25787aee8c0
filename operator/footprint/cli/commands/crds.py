"""`crds`: the CustomResourceDefinitions of this version."""

import click

from footprint.api.crds import DEFINITIONS, crd
from footprint.cli import formats


@click.command("crds", short_help="Print the operator's CustomResourceDefinitions.")
def command() -> None:
    """Print the CustomResourceDefinitions that the operator needs.

    \b
      kubectl footprint crds | kubectl apply --server-side -f -
    """
    for definition in DEFINITIONS:
        print("---")
        formats.write_data(crd(definition), "yaml")
