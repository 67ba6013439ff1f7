import gc
import os
import shutil

import pytest
from hypothesis import HealthCheck, Phase
from hypothesis import settings as hypothesis_settings
from hypothesis.internal.conjecture import providers

from metersift.pipelines.job import writing
from metersift.servers.prefect_api import prefect_api
from metersift.settings import load_settings
from metersift.store.workspace import Workspace
from tests import helpers
from tests.postgres import database_url, new_database  # noqa: F401

# A developer's own servers and settings must not reach the tests.
for name in list(os.environ):
    if name.startswith(("METERSIFT_", "PREFECT_API", "MLFLOW_TRACKING")) and "REAL" not in name:
        del os.environ[name]

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    # Shrinking a case that goes through a workspace takes minutes.
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")
# Hypothesis also draws on the constants in whichever of our modules are loaded, so its cases would
# change with the order of the tests. It has no setting for that.
providers._get_local_constants = lambda: providers._local_constants


# What `make test-fast` leaves out: tests with these fixtures, and those in these places.
SLOW_FIXTURES = {"original", "prefect_server", "training", "database_url", "new_job", "street"}
SLOW_PLACES = (
    *("cli", "database", "docs/test_manual", "flows", "migrations", "modelling", "pipelines"),
    *("reports", "routing", "servers", "tracking", "test_api", "web"),
    *("sources/test_intervals", "sources/test_table_spellings", "sources/test_workbooks"),
)
# What `make test` leaves to `make test-servers`, with each test's PostgreSQL variant.
SERVER_PLACES = (
    *("flows", "servers", "docs/test_manual.py::test_the_walkthrough"),
    "pipelines/erase/test_discretion",
)


def pytest_collection_modifyitems(items):
    for item in items:
        place = item.nodeid.removeprefix("tests/")
        if place.startswith(SLOW_PLACES) or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
        if place.startswith(SERVER_PLACES) or "postgresql" in item.name:
            item.add_marker("servers")


def pytest_collection_finish():
    """The tests have now loaded the libraries: see `loading_libraries`."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def settings():
    return load_settings()


@pytest.fixture(scope="session")
def tables():
    return helpers.simulated(6000)


@pytest.fixture(scope="session")
def examples(tables):
    return helpers.examples_from(tables)


@pytest.fixture(scope="session")
def training(examples, settings):
    from metersift.modelling.training import train
    from metersift.settings.recipes import load_recipe

    return train(load_recipe("default"), examples, settings)


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """One real server for the whole run. Prefect must not be imported before it starts."""
    with prefect_api(Workspace.open_or_create(tmp_path_factory.mktemp("prefect"))):
        yield os.environ["PREFECT_API_URL"]


@pytest.fixture
def metersift(prefect_server, capsys):
    """Runs a command in this process, in a workspace, and checks its exit status."""

    def run(workspace, *arguments, status=0):
        capsys.readouterr()
        ended = helpers.invoke("--workspace", workspace, *arguments)
        output = " ".join("".join(capsys.readouterr()).split())
        assert ended == status, output
        return output

    return run


@pytest.fixture(scope="session")
def original(tables, tmp_path_factory):
    """A workspace after its first month, one month before the simulation ends."""
    from metersift.pipelines.queue.pipeline import publish_queue
    from metersift.pipelines.train.pipeline import train_and_register
    from metersift.settings.recipes import load_recipe

    root = tmp_path_factory.mktemp("original") / "workspace"
    Workspace.open_or_create(root)
    helpers.settle(root)
    with writing(root) as job:
        helpers.ingest(job, helpers.delivered(tables, helpers.MONTH))
        train_and_register(job, load_recipe("quick", root), helpers.MONTH)
        publish_queue(job, helpers.MONTH)
    return root


@pytest.fixture
def workspace(original, tmp_path):
    return shutil.copytree(original, tmp_path / "a copy")


@pytest.fixture
def job(workspace):
    """A job on a copy of the first month's workspace."""
    with writing(workspace) as job:
        yield job


@pytest.fixture
def new_job(tmp_path):
    """A job on an empty workspace."""
    with writing(Workspace.open_or_create(tmp_path / "new").root) as job:
        yield job
