"""What the README and docs/ show is what happens."""

import doctest
import re
import shlex

import pytest

from tests.support import ROOT
from tests.support.plugin import on_terminal

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SESSION = re.compile(r"^\$ kubectl footprint (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
SESSIONS = [match.groups() for page in PAGES for match in SESSION.finditer(page.read_text())]


@pytest.mark.parametrize(("command", "shown"), SESSIONS, ids=[command for command, _ in SESSIONS])
def test_a_command_prints_what_is_shown(command, shown, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert on_terminal(*shlex.split(command), columns=100, TERM="dumb").rstrip() == shown.rstrip()


def test_the_readme_shows_how_explain_ends(monkeypatch):
    monkeypatch.chdir(ROOT)
    command, ending = re.search(r"`kubectl footprint (.*)` shows .*\n\n```text\n([^`]+)", PAGES[0].read_text()).groups()
    assert on_terminal(*command.split(), columns=100, TERM="dumb").endswith(ending)


def test_there_are_commands_to_check():
    assert {command.split()[0] for command, _ in SESSIONS} >= {
        "inspect",
        "explain",
        "nodes",
        "fit",
        "what-if",
        "resize",
        "outage",
        "nodes-needed",
        "diff",
    }


def test_the_library_page_runs():
    result = doctest.testfile(str(ROOT / "docs" / "library.md"), module_relative=False)
    assert result.attempted and not result.failed


@pytest.mark.parametrize("page", PAGES, ids=[str(page.relative_to(ROOT)) for page in PAGES])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], path
