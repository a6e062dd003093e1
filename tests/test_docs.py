import re
from pathlib import Path

import pytest

import okeditor

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert any("assert" in each for each in examples)
    exec("".join(examples), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.is_file()
        if anchor:
            assert anchor in map(anchor_of, re.findall("#+ (.*)", target.read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:core|ui|okeditor|tests|scripts|examples)/[\w./]*)`", page.read_text())
    assert [each for each in named if not (ROOT / each).exists()] == []


def test_the_names_beside_the_engines_exist():
    table = (ROOT / "docs" / "python.md").read_text().partition("## The engine's names")[2]
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", table, re.MULTILINE)
    names = [(owner, name) for owner, ours in rows for name in re.findall(r"`(\w+)`", ours)]
    assert names
    assert [each for each in names if not hasattr(getattr(okeditor, each[0]), each[1])] == []
