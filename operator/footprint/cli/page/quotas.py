"""The entries of the ResourceQuotas."""

from collections.abc import Iterator
from typing import NamedTuple

from footprint.api.namespace import NamespaceFootprint
from footprint.cli.page.bars import Bar
from footprint.cli.page.workloads import Scopes
from footprint.core import quantity


class QuotaRow(NamedTuple):
    namespace: str
    quota: str
    estimated: bool
    bar: Bar
    scopes: Scopes

    @property
    def only_forbids(self) -> bool:
        """Whether it is a quota of 0 that nothing uses, and so says nothing about what is running out."""
        return not self.bar.limit and not self.bar.used


def quota_rows(namespace: NamespaceFootprint, scopes: Scopes) -> Iterator[QuotaRow]:
    for quota in namespace.status.quotas:
        for resource, hard in quota.hard.items():
            if (used := quota.used.get(resource)) is not None:
                bar = Bar(resource, quantity.parse(used), quantity.parse(hard))
                yield QuotaRow(namespace.metadata.name, quota.name, quota.estimated, bar, scopes)
