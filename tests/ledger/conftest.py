import pytest

from metersift.ledger.database import open_ledger
from metersift.store.workspace import Workspace
from tests.postgres import database_url, new_database  # noqa: F401


@pytest.fixture
def empty(tmp_path):
    return Workspace.open_or_create(tmp_path / "workspace")


@pytest.fixture
def ledger(empty, database_url):  # noqa: F811
    return open_ledger(empty, database_url)
