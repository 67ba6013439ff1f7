"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from metersift.modelling.stored import restored, stored
from metersift.modelling.training import train
from metersift.pipelines.train.examples import build_examples
from metersift.settings.recipes import load_recipe
from tests import helpers

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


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


def test_the_recipes_shown_load_and_their_function_is_learned_from_and_stored(job):
    page = (ROOT / "docs" / "tasks" / "train.md").read_text(encoding="utf-8")
    plain, function, with_function = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    folder = job.workspace / "recipes"
    (folder / "plain.yaml").write_text(plain)
    (folder / "mine.yaml").write_text(with_function)
    (folder / "my_features.py").write_text(function)
    assert "attributes" not in load_recipe("plain", job.workspace.root).groups

    quick = {"blend": 0, "search": {"C": [1], "gamma": [0.25], "folds": 2}}
    recipe = load_recipe("mine", job.workspace.root).changed(**quick)
    examples = build_examples(job, helpers.MONTH, recipe.functions)
    model = restored(stored(train(recipe, examples, job.settings).model))
    assert model.spec.functions == ("my_features:december_share",)
    moved = examples.inputs.assign(own_december_share=1.0)
    assert model.decision_function(moved) != pytest.approx(model.decision_function(examples.inputs))


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


def test_the_index_leads_to_every_page():
    docs = ROOT / "docs"
    listed = set(re.findall(r"\]\((\S+?\.md)\)", (docs / "README.md").read_text()))
    assert {str(page.relative_to(docs)) for page in docs.rglob("*.md")} - listed == {"README.md"}
