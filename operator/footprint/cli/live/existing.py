"""Which of the objects in the files exist already, where a quota counts their kind and it is not listed."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote

from msgspec.structs import replace

from footprint.cli.live.api import Api, Refusal
from footprint.core.model import Key, Object
from footprint.core.model.kind import ApiResource
from footprint.core.model.other import OtherObject
from footprint.core.state.cluster import Cluster
from footprint.quota.index import quotas_in
from footprint.quota.object_rules import likely_plural

_NEVER_READ = (("", "Secret"), ("", "ConfigMap"))
_STORED = "#stored"  # stands in for the uid


def as_applied(api: Api, cluster: Cluster, release: Iterable[Key], records: Iterable[Object]) -> Iterator[Object]:
    """The records that some quota counts. Those that exist already are marked as stored, so they add nothing.

    Secrets and ConfigMaps are never read. They are taken to exist if a workload of the release does, as in an upgrade.
    So is an object that we may not read.
    """
    upgraded = {key.namespace for key in release if key in cluster.ownership.members}
    for record in records:
        quotas = quotas_in(cluster, record.key.namespace)
        if isinstance(record, OtherObject) and any(quota.hard.keys() & record.usage.keys() for quota in quotas):
            exists = None if record.key[:2] in _NEVER_READ else _exists(api, record)
            is_stored = record.key.namespace in upgraded if exists is None else exists
            yield replace(record, uid=_STORED if is_stored else "")


def _exists(api: Api, record: Object) -> bool | None:
    key = record.key
    resource = ApiResource(group=key.group, kind=key.kind, plural=likely_plural(key.kind))
    version, namespace, name = (quote(part, safe="") for part in (record.api_version.rpartition("/")[2], *key[2:]))
    try:
        api.get(f"{resource.path(version, namespace)}/{name}")
    except Refusal as refusal:
        return False if refusal.status == 404 else None
    return True
