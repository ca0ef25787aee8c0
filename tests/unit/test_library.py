import doctest
import subprocess
import sys

from tests.support import ROOT


def test_the_documented_example_is_true():
    outcome = doctest.testfile(str(ROOT / "docs/library.md"), module_relative=False)
    assert outcome.attempted
    assert not outcome.failed


def test_importing_it_loads_no_client():
    code = "import sys, footprint; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "footprint.library" in loaded
    assert not {"kopf", "kubernetes", "aiohttp"} & set(loaded)
