"""What the examples' own runs do not check: links, the list of names, and the commands that are shown."""

import re
import shlex
from pathlib import Path

import pytest

import thetahat as th
from thetahat.cli.arguments import parse
from thetahat.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(page):
    lines = re.findall(r"^thetahat (.*)", page.read_text().replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line) for line in lines]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), (file, anchor)


def test_every_public_name_is_listed():
    listed = set(re.findall(r"`th\.(\w+)", (ROOT / "docs/api.md").read_text()))
    listed |= set(re.findall(r"^\| `(\w+)\(", (ROOT / "docs/families.md").read_text(), re.MULTILINE))
    assert listed == set(th.__all__)


def test_the_commands_of_the_manual_are_valid():
    assert {parse(words).command for page in PAGES for words in commands(page)} >= {"fit", "posterior"}


def test_the_readme_shows_what_its_command_prints(tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    (words,) = commands(ROOT / "README.md")
    assert main(words) == 0
    rows = [line for line in capsys.readouterr().out.splitlines() if line.startswith(("shape", "quantile"))]
    assert len(rows) == 2
    assert all(row in (ROOT / "README.md").read_text() for row in rows)
    assert (tmp_path / "levels.png").exists()
