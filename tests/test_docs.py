"""The walkthrough's commands run, and the docs' links lead somewhere."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests import helpers

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_walkthrough_runs_and_writes_what_it_says(
    prefect_server, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "walkthrough.md").read_text()
    steps = re.findall(r"^\$ (.+)$|^```yaml\n([^`]+)", page, re.MULTILINE)
    assert len(steps) > 8
    for command, settings in steps:
        if settings:
            with Path("workspace/metersift.yaml").open("a") as file:
                file.write(settings)
        elif command.startswith("metersift "):
            assert helpers.invoke(*shlex.split(command)[1:]) == 0, (command, capsys.readouterr())
        else:
            subprocess.run(command, shell=True, check=True)
    named = set(re.findall(r"workspace/(?:queue|reports/(?!ingest))[\w./-]+\.\w+", page))
    assert len(named) > 4
    assert [path for path in named if not Path(path).exists()] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"
