"""The package as it is installed outside the checkout."""

import shutil
import subprocess
import sys

from tests.support import ROOT
from tests.support.plugin import installed

SOURCES = ("pyproject.toml", "README.md", "LICENSE")


def test_a_wheel_has_the_commands_and_the_crds(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "operator", source / "operator", ignore=shutil.ignore_patterns("*.egg-info"))
    for name in SOURCES:
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", site, *tmp_path.glob("*.whl")], check=True)

    def run(program, *args):
        return installed(*args, program=site / "bin" / program, PYTHONPATH=str(site))

    def modules(root):
        return {path.relative_to(root) for path in (root / "footprint").rglob("*.py")}

    assert modules(site) == modules(ROOT / "operator") and (site / "footprint" / "py.typed").exists()
    assert not (site / "generate").exists()
    assert "deployment/web" in run("kubectl-footprint", "inspect", "-f", ROOT / "examples").out
    assert run("kubectl-footprint", "crds").out.count("kind: CustomResourceDefinition") == 3
    assert "--leader-elect" in run("footprint-operator", "--help").out
