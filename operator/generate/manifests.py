"""The parts of the Helm chart that follow from the code, and the plain manifests that follow from the chart."""

import shutil
import subprocess
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path

import yaml

from footprint.controller.outputs import REPORTS
from footprint.sandbox import helm
from footprint.sandbox.process import environment
from footprint.subjects import default_catalog
from generate import crds
from generate.crds import HEADER
from generate.project import ROOT

NAME = "kube-footprint"
CHART = "manifests/chart"


def files() -> dict[str, str]:
    resources = {"watched": _by_scope(default_catalog().resources.values()), "reports": _by_scope(REPORTS.values())}
    parts = {
        f"{CHART}/Chart.yaml": yaml.safe_dump(_description(), sort_keys=False),
        f"{CHART}/generated/crds.yaml": "---\n".join(text.removeprefix(HEADER) for text in crds.files().values()),
        f"{CHART}/generated/resources.yaml": yaml.safe_dump(resources),
        f"{CHART}/generated/alerts.yaml": (ROOT / "manifests/alerts.yaml").read_text(),  # a chart reads only its folder
    }
    parts["manifests/operator.yaml"] = _render(parts)
    return {path: HEADER + text for path, text in parts.items()}


def _description() -> dict[str, str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return {
        "apiVersion": "v2",
        "name": NAME,
        "description": project["description"],
        "version": project["version"],
        "appVersion": project["version"],
    }


def _by_scope(resources) -> dict[str, dict[str, list[str]]]:
    scopes = {"cluster": defaultdict(list), "namespaced": defaultdict(list)}
    for resource in sorted(resources, key=lambda resource: resource.plural):
        scopes["namespaced" if resource.namespaced else "cluster"][resource.group].append(resource.plural)
    return {scope: dict(groups) for scope, groups in scopes.items()}


def _render(parts: dict[str, str]) -> str:
    """From a copy that has the new parts, so that one run is enough and a check writes nothing."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        shutil.copytree(ROOT / CHART, root / CHART)
        for path, text in parts.items():
            (root / path).parent.mkdir(exist_ok=True)
            (root / path).write_text(text)
        command = [helm(), "template", NAME, root / CHART, f"--namespace={NAME}", f"--set=image.repository={NAME}"]
        return subprocess.check_output(command, env=environment(root), text=True)
