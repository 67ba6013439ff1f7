import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from metersift.common.errors import UsageError
from metersift.features.inputs import InputSpec, inputs_from_bills
from metersift.modelling.model import TheftModel
from metersift.modelling.stored import restored, stored
from tests import helpers

PARTITION = helpers.partition_of(helpers.simulated(50))
IDS = PARTITION.customers["customer_id"].head(1)
FUNCTION = """
import pandas as pd
{top}
def hunch(known):
    {inside}
    return pd.Series({value}, known.customers["customer_id"])
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def hunch_from(folder, function="mine:hunch"):
    spec = InputSpec(12, 12, functions=(function,), functions_folder=folder)
    return inputs_from_bills(PARTITION, IDS, np.array([helpers.MONTH]), spec)["own_hunch"].item()


@pytest.mark.parametrize(
    ("sibling", "top", "inside", "value"),
    [
        ("shared.py", "import shared", "", "shared.LEVEL"),
        ("shared.py", "from shared import LEVEL", "", "LEVEL"),
        ("shared.py", "", "import shared", "shared.LEVEL"),
        ("tools/shared.py", "import tools.shared", "", "tools.shared.LEVEL"),
        ("tools/shared.py", "from tools import shared", "", "shared.LEVEL"),
    ],
)
def test_each_folder_runs_its_own_modules_on_any_thread(tmp_path, sibling, top, inside, value):
    mine = FUNCTION.format(top=top, inside=inside, value=value)
    folders = [
        write(tmp_path / str(level), {"mine.py": mine, sibling: f"LEVEL = {level}"})
        for level in (1, 2)
    ]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(hunch_from, folders * 3)) == [1, 2] * 3
    assert not {"mine", "shared", "tools"} & set(sys.modules)


def test_an_edit_is_picked_up_also_in_a_packages_other_module(tmp_path):
    mine = FUNCTION.format(top="from .shared import LEVEL", inside="", value="LEVEL")
    write(tmp_path, {"ours/__init__.py": "", "ours/mine.py": mine})
    for level in (1, 2):
        write(tmp_path, {"ours/shared.py": f"LEVEL = {level}"})
        assert hunch_from(tmp_path, "ours.mine:hunch") == level


def hunch(known):
    return pd.Series(7, known.customers["customer_id"])


def test_a_module_that_the_folder_lacks_is_an_installed_one(tmp_path):
    for folder in (tmp_path, tmp_path / "absent", None):
        assert hunch_from(folder, f"{__name__}:hunch") == 7


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "No module named 'mine'"),
        ({"mine.py": ""}, "module 'mine' has no attribute 'hunch'"),
        ({"mine.py": "def ("}, "mine.py, line 1"),
    ],
)
def test_a_function_that_cannot_be_loaded_says_why(tmp_path, files, cause):
    with pytest.raises(UsageError, match=cause):
        hunch_from(write(tmp_path, files))


def test_the_folder_is_neither_stored_nor_compared(tmp_path):
    spec = replace(helpers.SPEC, functions_folder=tmp_path)
    loaded = restored(stored(TheftModel(None, spec, {}))).spec
    assert loaded.functions_folder is None
    assert loaded == spec
