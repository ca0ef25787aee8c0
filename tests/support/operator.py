"""The operator as a child process."""

from pathlib import Path
from typing import Self
from urllib.error import HTTPError

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from footprint.sandbox import OperatorProcess
from tests.support.cluster import Cluster
from tests.support.credentials import operator_kubeconfig


class Operator(OperatorProcess):
    """Runs under the shipped ServiceAccount unless given a kubeconfig.

    `with Operator(cluster, "--no-annotate") as operator` starts it and waits until it is ready. After `stop()` or
    `kill()`, `start()` runs it again on the same port. Its output is in `logs`.
    """

    def __init__(self, cluster: Cluster, *args: str, kubeconfig: Path | None = None) -> None:
        super().__init__(cluster.plane, *args, kubeconfig=kubeconfig or operator_kubeconfig(cluster))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def get(self, path: str) -> tuple[int, str]:
        """The status and body of one of its endpoints."""
        try:
            response = self.http.open(self.url + path, timeout=30)
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def metrics(self) -> list[Sample]:
        status, text = self.get("/metrics")
        assert status == 200, text
        return [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def metric(self, name: str, /, **labels: str) -> float:
        """The sum of the samples with these labels. A name that was never declared raises, so a typo is not a zero."""
        _, text = self.get("/metrics")
        families = list(text_string_to_metric_families(text))
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        if not samples and not any(name in (family.name, f"{family.name}_total") for family in families):
            raise KeyError(name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())
