import argparse
import asyncio

from footprint.controller import options
from footprint.controller.clock import Clock
from footprint.controller.metrics import PREFIX, Metrics
from footprint.controller.pipeline import Pipeline
from generate.markdown import HEADER, table


def files() -> dict[str, str]:
    parser = options.parser()
    flags = table(("Flag", "Meaning"), (_flag(action) for action in parser._actions if action.dest != "help"))
    metrics = table(("Metric", "Type", "Labels", "Meaning"), asyncio.run(_metrics()))
    page = f"""\
# The operator's flags and metrics

[Operations](../operations.md) says how it behaves, and [Configuration](../configuration.md) what its files hold.

## Flags

```sh
KUBECONFIG=cluster.yaml {parser.prog} --listen :8080 --leader-elect
```

{parser.description}

{flags}

## Metrics

`/metrics` also has the Prometheus client's standard `process_*` metrics.

{metrics}
"""
    return {"docs/reference/operator.md": HEADER + page}


def _flag(action: argparse.Action) -> tuple[str, str]:
    value = "" if action.nargs == 0 else f" {action.metavar}"
    meaning = action.help % vars(action)
    return f"`{action.option_strings[0]}{value}`", f"{meaning[0].upper()}{meaning[1:]}."


async def _metrics() -> list[tuple[str, ...]]:
    """From a pipeline that is never started, and so needs no client."""
    families = Metrics(Pipeline(None, options.parse([]), Clock())).registry.collect()
    return [
        (
            f"`{family.name}{'_total' if family.type == 'counter' else ''}`",
            family.type,
            ", ".join(f"`{label}`" for label in getattr(family, "_labelnames", ())),
            family.documentation,
        )
        for family in families
        if family.name.startswith(PREFIX) and not family.name.endswith("_created")
    ]
