"""Names to offer at the Tab key. A cluster that cannot be read offers none."""

from contextlib import suppress
from urllib.parse import quote

import click

from footprint.cli.connection_options import connection_flags
from footprint.cli.errors import Failure
from footprint.cli.selectors import spellings
from footprint.core.model.kind import NAMESPACE, NODE, ApiResource
from footprint.kinds import REGISTRY
from footprint.kinds.apps import POD


def workloads(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    word, slash, start = typed.partition("/")
    if not slash:
        return sorted(f"{kind.kind.lower()}/" for kind in REGISTRY if kind.kind.lower().startswith(word))
    kinds = [kind for kind in REGISTRY if word.lower() in spellings(kind.group, kind.kind, kind)]
    return [f"{word}/{name}" for kind in kinds for name in _names(context, kind, start)]


def pods(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return _names(context, POD, typed)


def nodes(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return _names(context, NODE, typed)


def namespaces(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return _names(context, NAMESPACE, typed)


def _names(context: click.Context, resource: ApiResource, start: str) -> list[str]:
    flags = context.params
    if flags.get("files") and not flags.get("cluster"):
        return []
    from footprint.cli.live.api import Api

    with suppress(Failure), context:
        api = Api(connection_flags(flags), context)
        path = resource.path(resource.versions[0], quote(flags.get("namespace") or api.namespace, safe=""))
        names = (item["metadata"]["name"] for item in api.get(path, limit="2000")["items"])
        return [name for name in names if name.startswith(start)]
    return []
