"""pyproject.toml declares every package that is imported, and no library that is not."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OURS = {"footprint", "generate", "tests"}
# These are run as programs, or loaded by one that is.
TOOLS = {"kube-footprint", "import-linter", "mypy", "pytest-xdist", "ruff"}


def normalised(name):
    return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")


def declared(requirements):
    return {name for name in map(normalised, requirements) if not name.startswith("types-")} - TOOLS


def imported(files):
    """The distributions that these files import."""
    modules = set()
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_text()))):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module)
    roots = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - OURS
    installed = packages_distributions()
    return {normalised(name) for root in roots for name in installed.get(root, [root])}


def test_each_part_declares_what_it_imports_and_nothing_else():
    sandbox = set((ROOT / "operator/footprint/sandbox").rglob("*.py"))
    product = set((ROOT / "operator/footprint").rglob("*.py")) - sandbox
    development = [*(ROOT / "tests").rglob("*.py"), *(ROOT / "operator/generate").rglob("*.py")]
    extras = {name: declared(requirements) for name, requirements in PROJECT["optional-dependencies"].items()}
    required, for_sandbox, for_development = declared(PROJECT["dependencies"]), extras["sandbox"], extras["dev"]

    assert imported(product) == required
    assert imported(sandbox) - required == for_sandbox
    assert imported(development) - required - for_sandbox == for_development
