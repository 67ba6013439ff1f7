import shutil

import pandas as pd
import pytest

from metersift.pipelines.job import writing
from metersift.store.workspace import Workspace
from tests.pipelines.ingest.files import AT_ONCE, Operator, customers, month


@pytest.fixture(scope="session")
def two_months(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two months")
    with writing(Workspace.open_or_create(folder / "workspace").root) as job:
        operator = Operator(job, folder)
        operator.send("customers", customers())
        operator.send("readings", pd.concat([month("2025-01"), month("2025-02")]))
    return folder / "workspace"


@pytest.fixture
def operator(two_months, tmp_path):
    """Of a workspace with 60 customers in two zones, and their bills for January and February."""
    with writing(shutil.copytree(two_months, tmp_path / "workspace"), AT_ONCE) as job:
        yield Operator(job, tmp_path)


@pytest.fixture
def newcomer(new_job, tmp_path):
    return Operator(new_job, tmp_path)
