import pytest

from generate import all_files
from tests.support import ROOT

FILES = all_files()


@pytest.mark.parametrize("path", FILES)
def test_generated_file_is_current(path):
    assert (ROOT / path).read_text() == FILES[path], "run `make generate`"


def test_crds_holds_nothing_else():
    assert {f"crds/{path.name}" for path in (ROOT / "crds").iterdir()} == {p for p in FILES if p.startswith("crds/")}
