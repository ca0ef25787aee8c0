"""A real Prometheus on loopback, which scrapes operators as the chart's ServiceMonitor would have it do."""

import json
from pathlib import Path
from urllib.parse import urlencode

import yaml

from footprint.sandbox import ControlPlane, Process
from footprint.sandbox.binaries import prometheus
from footprint.sandbox.loopback import answers, opener
from tests.support import Json
from tests.support.operator import Operator


class Prometheus(Process):
    """It ends with the control plane."""

    def __init__(self, plane: ControlPlane, operators: list[Operator], endpoint: Json, rules: Path) -> None:
        targets = [
            # The labels that the Prometheus Operator gives every target.
            {"targets": [operator.url.removeprefix("http://")], "labels": {"namespace": "monitoring", "pod": f"op-{n}"}}
            for n, operator in enumerate(operators)
        ]
        job = {"job_name": "kube-footprint-metrics", "honor_labels": endpoint.get("honorLabels", False)}
        config = plane.directory / "prometheus.yaml"
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(rules)],
            "scrape_configs": [job | {"static_configs": targets}],
        }
        config.write_text(yaml.safe_dump(settings))
        address, self._http = plane.reserve_port().address, opener()
        self.url = f"http://{address}"
        flags = {"config.file": config, "web.listen-address": address, "storage.tsdb.path": plane.directory / "tsdb"}
        super().__init__(
            [prometheus(), *(f"--{flag}={value}" for flag, value in flags.items())],
            plane.directory / "prometheus.log",
            plane.env,
            ready=lambda: answers(f"{self.url}/-/ready", self._http),
        )
        plane.adopt(self)

    def api(self, path: str, **params: str) -> Json:
        with self._http.open(f"{self.url}/api/v1/{path}?{urlencode(params)}", timeout=30) as response:
            return json.load(response)["data"]

    def query(self, expression: str) -> list[tuple[Json, float]]:
        """The labels and present value of each series."""
        return [
            (series["metric"], float(series["value"][1])) for series in self.api("query", query=expression)["result"]
        ]
