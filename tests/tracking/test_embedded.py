import shutil
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy
from alembic import command
from alembic.script import ScriptDirectory
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base

from metersift.common.errors import MetersiftError
from metersift.store.workspace import Workspace
from metersift.tracking import embedded
from metersift.tracking.embedded import BACKUP, DATABASE, embedded_uri
from metersift.tracking.registry import Registry
from metersift.tracking.tracker import TRAINING, Tracker
from tests.helpers import contents


def sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def test_no_table_of_a_moved_workspace_names_its_old_place(old_job, tmp_path):
    """If a new MLflow keeps paths in another column, `_relocate` must learn of it."""
    registry = old_job.registry
    with old_job.tracker.run(TRAINING, "a training", {}) as run:
        number = registry.register(run, registry.load(registry.version(1)), "A card.", {})

    def mentions(workspace):
        with closing(sqlite3.connect(workspace / "mlflow.db")) as database:
            return [line for line in database.iterdump() if "Energ" in line]

    assert mentions(old_job.workspace)
    moved = Workspace(shutil.move(old_job.workspace.root, tmp_path / "100% moved #2"))
    registry = Registry(Tracker(moved))
    assert registry.load(registry.version(number)).calibration
    assert mentions(moved) == []


def test_a_reader_of_a_copy_writes_nothing_and_needs_nothing_of_the_original(old_job, tmp_path):
    old_job.registry.load(old_job.registry.version(1))
    no_locks = shutil.ignore_patterns("*.lock")
    copy = Workspace(shutil.copytree(old_job.workspace.root, tmp_path / "copy", ignore=no_locks))
    shutil.rmtree(old_job.workspace / "mlartifacts")
    before = contents(copy.root)
    reader = Registry(Tracker(copy, may_write=False))
    assert reader.load(reader.champion()).calibration
    assert contents(copy.root) == before

    Registry(Tracker(copy)).promote(2)
    assert Registry(Tracker(copy, may_write=False)).champion().number == 2


def test_a_reader_needs_no_database(tmp_path):
    assert Registry(Tracker(Workspace(tmp_path), may_write=False)).versions() == []
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def behind(tmp_path):
    """A workspace with one experiment, in the tables that MLflow had five migrations ago."""
    workspace = Workspace(tmp_path)
    config = _get_alembic_config(embedded_uri(workspace))
    revision = list(ScriptDirectory.from_config(config).walk_revisions())[5].revision
    engine = sqlalchemy.create_engine(embedded_uri(workspace))
    Base.metadata.create_all(engine)
    with engine.begin() as config.attributes["connection"]:
        command.upgrade(config, revision)
    engine.dispose()
    sql(
        workspace / DATABASE,
        "INSERT INTO experiments (name, lifecycle_stage) VALUES ('old', 'active')",
    )
    return workspace


def test_an_older_mlflows_database_is_backed_up_and_migrated_even_after_a_failure(
    behind, monkeypatch
):
    revision = "SELECT * FROM alembic_version"
    before, old_revision = contents(behind.root), sql(behind / DATABASE, revision)
    assert Tracker(behind, may_write=False).client.get_experiment_by_name("old")
    assert contents(behind.root) == before

    def cut_off(copy):
        sql(copy, "DROP TABLE experiments")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(embedded, "_run_mlflows_migrations", cut_off)
        with pytest.raises(KeyboardInterrupt):
            Tracker(behind)
    assert contents(behind.root)[DATABASE] == before[DATABASE]

    assert Tracker(behind).client.get_experiment_by_name("old")
    Tracker(behind)
    assert sql(behind / BACKUP, revision) == old_revision != sql(behind / DATABASE, revision)


def test_a_newer_mlflows_database_is_refused_and_left_alone(old_job):
    path = old_job.workspace / DATABASE
    sql(path, "UPDATE alembic_version SET version_num = 'yet_to_come'")
    sql(path, "PRAGMA user_version = 1")
    before = contents(old_job.workspace.root)
    with pytest.raises(MetersiftError, match="newer MLflow"):
        Tracker(old_job.workspace)
    assert contents(old_job.workspace.root) == before
