"""Running Helm on the chart."""

import subprocess
import tempfile
from pathlib import Path

import yaml

from footprint.sandbox import helm
from footprint.sandbox.process import environment
from tests.support import ROOT, Json

CHART = ROOT / "manifests" / "chart"
IMAGE = {"image": {"repository": "example.invalid/kube-footprint"}}


def run_helm(env: dict[str, str], *args: object, values: Json | None = None) -> subprocess.CompletedProcess[str]:
    command = [helm(), *args, *(["--values=-"] if values else [])]
    return subprocess.run(command, env=env, input=yaml.safe_dump(values), capture_output=True, text=True)


def rendered(values: Json, chart: Path = CHART) -> list[Json]:
    """The objects of a release in the namespace `monitoring`."""
    with tempfile.TemporaryDirectory() as home:
        result = run_helm(environment(Path(home)), "template", chart, "--namespace=monitoring", values=values)
    assert result.returncode == 0, result.stderr
    return list(filter(None, yaml.load_all(result.stdout, yaml.CSafeLoader)))


def only(objects: list[Json], kind: str) -> Json:
    (found,) = (obj for obj in objects if obj["kind"] == kind)
    return found
