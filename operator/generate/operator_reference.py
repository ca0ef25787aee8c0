import asyncio
import inspect

import click

from footprint.controller import options
from footprint.controller.clock import Clock
from footprint.controller.metrics import PREFIX, Metrics
from footprint.controller.pipeline import Pipeline
from generate.markdown import HEADER, table


def files() -> dict[str, str]:
    command = options.command
    context = click.Context(command, **command.context_settings)
    records = (option.get_help_record(context) for option in command.params)
    flags = table(("Flag", "Meaning"), ((f"`{flag.replace('|', ' or ')}`", meaning) for flag, meaning in records))
    metrics = table(("Metric", "Type", "Labels", "Meaning"), asyncio.run(_metrics()))
    page = f"""\
# The operator's flags and metrics

[Operations](../operations.md) says how it behaves, and [Configuration](../configuration.md) what its files hold.

## Flags

```sh
KUBECONFIG=cluster.yaml {command.name} --listen :8080 --leader-elect
```

{inspect.cleandoc(command.help)}

{flags}

## Metrics

`/metrics` also has the Prometheus client's standard `process_*` metrics.

{metrics}
"""
    return {"docs/reference/operator.md": HEADER + page}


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
