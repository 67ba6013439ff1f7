import subprocess
import sys
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metersift.features.groups import GROUPS
from metersift.settings import yaml_text
from metersift.settings.recipes import GROUP_NAMES


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[yes, No, off, 'no', ~]", [True, False, False, "no", None]),
        ("{Y: fraud, N: clean, latitude: y}", {"Y": "fraud", "N": "clean", "latitude": "y"}),
        ("[1E3, 1.5e+3, 20_000, 010]", ["1E3", 1500.0, 20000, 8]),
        (
            "{url: http://host:80/a, from: 2025-01-01}",
            {"url": "http://host:80/a", "from": date(2025, 1, 1)},
        ),
        ("a: 1\na: 2", {"a": 2}),
    ],
)
def test_yaml_means_what_version_1_1_usually_does(text, value):
    assert yaml_text.load(text) == yaml_text.load(text, keep_comments=True) == value


WORDS = st.sampled_from(["No", "y", "1e3", "010", "null", "1:30", "2025-01-01", "Año", "a: b"])


@given(st.dictionaries(WORDS, WORDS | st.floats(allow_nan=False) | st.booleans() | st.none()))
def test_what_is_dumped_reads_back_the_same(content):
    content |= {"small": 1e-05}
    assert yaml_text.load(yaml_text.dump(content)) == content


def test_recipes_can_name_every_feature_group():
    assert list(GROUP_NAMES) == list(GROUPS)


def test_reading_a_recipe_imports_none_of_the_method():
    script = (
        "import sys, metersift.settings.recipes as r; r.load_recipe('svm'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"metersift.features", "pandas", "yaml"}.isdisjoint(loaded)
