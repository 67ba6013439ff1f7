"""Workspaces that earlier releases stored open whole. All are simulated, and never made again."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from argon2 import PasswordHasher
from PIL import Image

from metersift.common.months import Month
from metersift.ledger import frames
from metersift.ledger.database import FILE, Ledger
from metersift.migrations import read_only_view
from metersift.pipelines.backup import back_up, restore
from metersift.pipelines.field.phone import photo_path, work_of
from metersift.pipelines.field.visits import visits_made
from metersift.pipelines.job import Job, writing
from metersift.pipelines.queue.inputs import gather_inputs
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.pipelines.queue.scoring import scorer_for
from metersift.pipelines.train.pipeline import train_and_register
from metersift.pipelines.users import all_users
from metersift.settings import load_settings
from metersift.settings.recipes import load_recipe
from metersift.store.dataset import ALL_BUCKETS
from metersift.store.deliveries import all_deliveries
from metersift.store.queues import (
    ENTRY_COLUMNS,
    VISITS,
    entries_in,
    every_revision,
    manifest_in,
    published_queues,
    queue_as_published,
    queue_folder,
)
from metersift.store.workspace import FORMAT_VERSION
from tests.helpers import MONTH, contents


@pytest.mark.parametrize(("format_version", "tables", "queues"), [(1, 3, 2), (2, 6, 3), (4, 6, 5)])
def test_every_row_and_queue_is_read_as_it_was_stored(stored_in, format_version, tables, queues):
    root = stored_in(format_version)
    before = contents(root)
    with writing(root) as job:
        assert job.workspace.format_version == FORMAT_VERSION
        assert len({each.table for each in all_deliveries(job.workspace)}) == tables
        for table in {each.table for each in job.dataset.deliveries}:
            stored = sum(d.rows_stored for d in job.dataset.deliveries if d.table == table)
            assert len(job.dataset.rows(table)) == stored > 0
        assert len(every_revision(job.workspace)) == queues
        for folder in every_revision(job.workspace):
            entries, recorded = entries_in(folder), manifest_in(folder).settings
            visits = entries[entries["selected_as"].isin(VISITS)]
            assert list(visits["customer_id"]) == list(queue_as_published(folder)["customer_id"])
            assert entries.dtypes.astype(str).to_dict() == ENTRY_COLUMNS
            assert "model" in set(visits["source"])
            as_recorded = job.settings.changed(recorded)
            assert as_recorded.queue.revisit_relapses == (format_version > 1)

    after = contents(root)
    changed = {name.rpartition("/")[2] for name in before if before[name] != after[name]}
    bookkeeping = {"format.json", "manifest.json", "_manifest.json", "mlflow.db"}
    of_format_1 = {"_entries.parquet", "_held_back.parquet", "MLmodel"}
    assert changed <= bookkeeping | of_format_1 | {
        "requirements.txt",
        "conda.yaml",
        "python_env.yaml",
    }


@pytest.mark.parametrize("format_version", [1, 2])
def test_the_ledger_gets_each_queue_s_orders_and_each_stored_visit(stored_in, format_version):
    with writing(stored_in(format_version)) as job:
        orders, visits = frames.orders(job.ledger), visits_made(job)
        for queue in published_queues(job.workspace):
            is_own = (orders["month"] == queue.month) & (orders["selected_as"] != "reserve")
            own = orders[is_own & (orders["campaign"].fillna("") == (queue.campaign or ""))]
            assert list(own["customer_id"]) == list(queue_as_published(queue.folder)["customer_id"])
        stored = job.dataset.inspections(ALL_BUCKETS).query("outcome != 'pending'")
        key = ["customer_id", "inspected_on", "outcome"]
        assert len(visits) == len(stored) == len(visits[key].merge(stored[key]))
        assert not any(each.is_from_ledger for each in job.dataset.deliveries)
        # What the earlier release said of its past queues, in the last manifest that it wrote.
        monthly = [each for each in published_queues(job.workspace) if not each.campaign]
        for past in monthly[-1].manifest.past_queues:
            sent = visits[(visits["queue"] == Month.parse(past.queue)) & visits["campaign"].isna()]
            assert sent["is_answer"].sum() == past.visits + past.random_visits + past.no_access


def test_a_stored_ledger_queue_and_champion_are_whole(stored_in):
    with writing(stored_in(3)) as job:
        orders, visits = frames.orders(job.ledger), frames.visits(job.ledger)
        assert (len(orders), len(visits), len(frames.events(job.ledger))) == (60, 375, 867)
        patrol = orders[orders["asset_id"] == "T11"].squeeze()
        assert list(patrol[["note", "crew", "state"]]) == ["Patrol the line", "2", "open"]
        july = visits[visits["inspected_on"] >= "2025-07"]
        assert list(july["outcome"]) == ["fraud", "clean", "no_access"]
        assert list(july["order_id"]) == [33, 1645, 1646]
        case = frames.cases(job.ledger).query("state == 'notified'").squeeze()
        assert list(case[["customer_id", "owed_amount", "paid"]]) == ["00000428", 400, 150]
        assert len(every_revision(job.workspace)) == 4
        assert job.registry.champion_number() == 2
        again = publish_queue(job, Month.parse("2025-06"))
        assert (again.model_version, again.revision) == (2, 3)


def test_stored_users_phones_reports_and_photos_are_whole(stored_in):
    with writing(stored_in(4)) as job:
        counts = [len(each(job.ledger)) for each in (frames.orders, frames.visits, frames.events)]
        assert counts == [66, 376, 892]
        ana, olga = all_users(job)
        assert (ana.name, ana.role, ana.crew, olga.role) == ("ana", "crew", "1", "office")
        assert PasswordHasher().verify(ana.password_hash, "a long password")
        (report,) = work_of(job, ana.crew)["reports"]
        said = [report[name] for name in ("name", "version", "finding", "meter_read")]
        assert said == ["00000784", 2, "bypass", 1204.5]
        with Image.open(photo_path(job, report["report_id"], *report["photos"], "1")) as photo:
            assert photo.size == (64, 48)
        assert len(every_revision(job.workspace)) == 5
        again = publish_queue(job, Month.parse("2025-06"), model_version=3)
        assert (again.model_version, again.revision) == (3, 4)


def test_a_backup_made_before_an_upgrade_keeps_the_ledger_as_it_was_stored(
    stored_in, database_url, tmp_path
):
    root = stored_in(3)
    if database_url:
        with Ledger.in_file(root / FILE).snapshot() as stored:
            Ledger.at(database_url).upgrade(copying=stored, to="0001")
        (root / FILE).unlink()
    back_up(root, tmp_path / "backup")
    restore(tmp_path / "backup", tmp_path / "restored")
    copy = Ledger.in_file(tmp_path / "restored" / FILE)
    assert (copy.revision(), len(frames.events(copy))) == ("0001", 867)


def test_reading_a_stored_ledger_from_a_notebook_leaves_it_as_it_was(stored_in):
    root = stored_in(3)
    before = contents(root)
    view = read_only_view(root)
    assert len(frames.orders(Job(view, load_settings(view.root), may_write=False).ledger)) == 60
    assert contents(root) == before


# Format 2 stored only what its balance made of these. The release of format 3 computed them, and
# from them, with that same balance, the published figures.
SCORES_BEFORE_THE_BALANCE = [-1.743, -2.595, -2.066, -2.008, -1.008, -1.374]


def assert_scores_are_as_published(job, month):
    """Those releases published the model's own probability, moved only by its area's loss."""
    folder = queue_folder(job.workspace, month)
    inputs = gather_inputs(job, month, manifest_in(folder).model_version)
    with TemporaryDirectory() as scratch:
        scorer, population, balance = scorer_for(job, inputs, Path(scratch))
        (buckets,) = population.partitions
        partition = population.tables(buckets)
        scored = scorer.score(partition, population.billed(buckets))
    again, compared = scored.rows.dropna(subset="score"), ["score", "probability"]
    if balance:
        sample = again.set_index("customer_id")["score"].sort_index()[::150]
        assert list(sample) == pytest.approx(SCORES_BEFORE_THE_BALANCE, abs=1e-3)
        return
    published = pd.read_parquet(folder / "scores.parquet").dropna(subset="score")
    assert published["score"].nunique() > 100
    pd.testing.assert_frame_equal(
        *(each.set_index("customer_id")[compared].sort_index() for each in (again, published)),
        atol=1e-3,
    )


@pytest.mark.parametrize(("format_version", "month"), [(1, MONTH), (2, Month.parse("2025-06"))])
def test_an_old_model_gives_the_published_scores_and_a_new_one_trains(
    stored_in, format_version, month
):
    with writing(stored_in(format_version)) as job:
        assert_scores_are_as_published(job, month)
        known = len(job.registry.versions())
        recipe = load_recipe("small", job.workspace.root)
        assert train_and_register(job, recipe, month).version == known + 1


def test_a_view_of_an_old_workspace_scores_and_writes_nothing(stored_in):
    root = stored_in(1)
    before = contents(root), sorted(root.rglob("*"))
    view = read_only_view(root)
    assert view.format_version == FORMAT_VERSION
    assert_scores_are_as_published(Job(view, load_settings(view.root), may_write=False), MONTH)
    assert read_only_view(root) == view
    assert (contents(root), sorted(root.rglob("*"))) == before

    (root / "metersift.yaml").write_text("queue: {language: pt}")
    assert load_settings(read_only_view(root).root).language == "pt"
    with writing(root) as job:
        assert read_only_view(root) == job.workspace
        assert len(list(root.rglob("model.json"))) == 2
