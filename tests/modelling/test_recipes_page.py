import re
from pathlib import Path

import pytest

from metersift.modelling.stored import restored, stored
from metersift.modelling.training import train
from metersift.pipelines.train.examples import build_examples
from metersift.settings.recipes import Recipe, load_recipe
from tests import helpers

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
FIRST, WITH_FUNCTION = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
FUNCTION = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[0]


def test_every_key_is_on_the_page():
    assert [key for key in Recipe.model_fields if not re.search(f"`{key}`|{key}:", PAGE)] == []


def test_the_pages_recipes_load_and_its_function_is_learned_from_and_stored(job):
    folder = job.workspace / "recipes"
    (folder / "plain.yaml").write_text(FIRST)
    (folder / "mine.yaml").write_text(WITH_FUNCTION)
    (folder / "my_features.py").write_text(FUNCTION)
    assert "attributes" not in load_recipe("plain", job.workspace.root).groups

    quick = {"blend": 0, "search": {"C": [1], "gamma": [0.25], "folds": 2}}
    recipe = load_recipe("mine", job.workspace.root).changed(**quick)
    examples = build_examples(job, helpers.MONTH, recipe.functions)
    model = restored(stored(train(recipe, examples, job.settings).model))
    assert model.spec.functions == ("my_features:december_share",)
    moved = examples.inputs.assign(own_december_share=1.0)
    assert model.decision_function(moved) != pytest.approx(model.decision_function(examples.inputs))
