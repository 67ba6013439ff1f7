# ruff: noqa: F811
import io
import shutil
import stat
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pandas as pd
import pytest

from metersift.common.errors import DataRefusedError, MetersiftError, UsageError
from metersift.ledger import frames
from metersift.pipelines import backup
from metersift.pipelines.backup import back_up, restore
from metersift.pipelines.erase.pipeline import erase
from metersift.pipelines.job import reading, writing
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from metersift.pipelines.results.pipeline import gather_results
from metersift.pipelines.train.pipeline import train_and_register
from metersift.store.workspace import Workspace
from tests import helpers
from tests.crashes import crashing_at
from tests.ledger.records import report, rows_of
from tests.postgres import database_url, new_database  # noqa: F401


@pytest.fixture
def small(tmp_path):
    """A workspace with one report and one waiting file."""
    job = reading(tmp_path / "small", create=True)
    report(job.ledger, "A", outcome="fraud")
    (job.workspace / "inbox" / "readings.csv").write_text("customer_id,month,kwh\n")
    return job.workspace.root


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backups" / "copy.tar.gz"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "elsewhere"


def command(*arguments, workspace):
    return helpers.invoke("--workspace", workspace, *arguments)


def test_a_restored_workspace_has_equal_results_and_scores_and_trains_without_its_original(
    workspace, file, target
):
    original = reading(workspace)
    results, records = gather_results(original, None, None), rows_of(original.ledger)
    assert command("backup", "--out", file, workspace=workspace) == 0
    queue = helpers.contents(workspace / "queue")
    shutil.rmtree(workspace)

    assert command("restore", file, workspace=target) == 0
    assert helpers.contents(target / "queue") == queue
    with writing(target) as job:
        assert rows_of(job.ledger) == records
        pd.testing.assert_frame_equal(gather_results(job, None, None).tallies, results.tallies)
        assert reproduce_queue(job, helpers.MONTH).model_version == 1
        assert train_and_register(job, job.recipe(), helpers.MONTH).version == 2
    assert not workspace.exists()


def test_it_waits_for_a_run_and_then_holds_the_queue_with_its_orders(workspace, file, target):
    with ThreadPoolExecutor(1) as pool, writing(workspace, ["queue.capacity=30"]) as job:
        backing_up = pool.submit(back_up, workspace, file)
        publish_queue(job, helpers.MONTH)
        assert not backing_up.done()
    backing_up.result()
    restore(file, target)
    orders = frames.orders(reading(target).ledger).query("selected_as != 'reserve'")
    listed = helpers.queue_of(target)["customer_id"]
    assert len(listed) == 30
    assert set(orders.query("state == 'open'")["customer_id"]) == set(listed)


def test_reports_that_come_in_meanwhile_are_each_whole_or_absent(
    database_url, small, file, target, monkeypatch
):
    ledger, is_done, sent = reading(small).ledger, threading.Event(), []

    def keep_reporting():
        while not is_done.wait(0.01):
            report(ledger, f"B{len(sent)}", outcome="fraud")
            sent.append(True)

    with ThreadPoolExecutor(1) as pool:
        reporting = pool.submit(keep_reporting)
        try:
            before = len(helpers.wait_until(lambda: sent))
            back_up(small, file)
        finally:
            is_done.set()
    reporting.result()
    monkeypatch.delenv("METERSIFT_FIELD__DATABASE_URL", raising=False)
    restore(file, target)
    rows = rows_of(reading(target).ledger)
    assert len(rows["visits"]) == len(rows["reports"]) == len(rows["cases"]) > before
    assert rows["counter"] == [(rows["events"][-1][0] + 1,)]


def before_packing(monkeypatch, work):
    pack = backup._pack
    monkeypatch.setattr(backup, "_pack", lambda *arguments: (work(), pack(*arguments)))


def test_the_workspace_is_free_while_the_copy_is_packed(workspace, file, target, monkeypatch):
    def score_again():
        with ThreadPoolExecutor(1) as pool:
            assert not pool.submit(Workspace(workspace).is_held).result()
        with writing(workspace, ["queue.capacity=30"]) as job:
            publish_queue(job, helpers.MONTH)

    before = helpers.contents(workspace / "queue"), rows_of(reading(workspace).ledger)
    before_packing(monkeypatch, score_again)
    back_up(workspace, file)
    restore(file, target)
    assert helpers.manifest_of(workspace)["revision"] == 2
    assert (helpers.contents(target / "queue"), rows_of(reading(target).ledger)) == before


def test_a_backup_that_an_erasure_overtakes_is_not_kept(workspace, file, monkeypatch):
    def erase_someone():
        with writing(workspace) as job:
            erase(job, helpers.queue_of(workspace)["customer_id"][0], "Asked")

    before_packing(monkeypatch, erase_someone)
    with pytest.raises(MetersiftError, match="as an erasure does"):
        back_up(workspace, file)
    assert list(file.parent.iterdir()) == []


def test_a_ledger_in_postgresql_comes_back_as_a_file_and_never_writes_into_the_original(
    small, new_database, file, target
):
    url = new_database()
    (small / "metersift.yaml").write_text(f"# Ours\nfield:\n  database_url: {url}\nlanguage: es\n")
    original = reading(small).ledger
    before = rows_of(original)
    assert "The address of the ledger's database" in back_up(small, file).what_is_left_out
    restore(file, target)

    settings = (target / "metersift.yaml").read_text()
    assert settings.startswith("# Ours")
    assert url not in settings
    assert url in (small / "metersift.yaml").read_text()
    with pytest.raises(UsageError, match="belongs to another workspace"):
        rows_of(reading(target, [f"field.database_url={url}"]).ledger)
    job = reading(target)
    assert (job.settings.language, rows_of(job.ledger)) == ("es", before)
    report(job.ledger, "B", outcome="clean")
    assert rows_of(original) == before
    moved = reading(target, [f"field.database_url={new_database()}"]).ledger
    assert len(rows_of(moved)["visits"]) == 2


def test_it_says_what_it_does_not_hold(small, file, target, monkeypatch):
    for name in ("MLFLOW_TRACKING_URI", "PREFECT_API_URL"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{helpers.free_port()}")
    with (small / "inbox" / "customers.csv").open("w"):
        back_up(small, file, ["queue.do_not_visit=../spared.csv"])
    said = restore(file, target).what_is_left_out
    for words in ("team's MLflow", "team's Prefect", "../spared.csv", "customers.csv, which was"):
        assert words in said
    assert helpers.contents(target / "inbox").keys() == {"readings.csv"}


def test_an_older_format_is_backed_up_without_being_converted(tmp_path, file, target):
    with tarfile.open(helpers.DATA / "workspace-format-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    back_up(tmp_path / "workspace", file)
    restore(file, target)
    assert Workspace(tmp_path / "workspace").format_version == Workspace(target).format_version == 2
    assert len(frames.orders(reading(target).ledger))


def test_linked_folders_come_back_as_folders_and_all_is_private(small, tmp_path, file, target):
    (small / "inbox").rename(share := tmp_path / "share")
    (small / "inbox").symlink_to(share)
    (share / "back").symlink_to(small)
    (small / "dangling").symlink_to(tmp_path / "gone")
    for inside in (small / "copy.tar.gz", share / "copy.tar.gz"):
        with pytest.raises(UsageError, match="inside the workspace"):
            back_up(small, inside)
    back_up(small, file)
    target.mkdir(mode=0o755)
    restore(file, target)
    assert helpers.contents(target / "inbox").keys() == {"readings.csv"}
    assert not (target / "inbox").is_symlink()
    paths = [file, target, *target.glob("[!.]*"), *target.glob("*/*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o600, 0o700}


def test_a_lost_ledger_fails_the_backup_and_the_last_one_stays(small, file):
    back_up(small, file)
    before = helpers.contents(file.parent)
    (small / "field.db").unlink()
    with pytest.raises(MetersiftError, match="does not hold this workspace's ledger"):
        back_up(small, file)
    assert helpers.contents(file.parent) == before


def test_a_backup_or_restore_that_is_cut_off_leaves_none_and_can_be_run_again(small, file, target):
    for step in count():
        with crashing_at(step) as crash:
            back_up(small, file)
        if not crash.has_happened:
            break
        assert not file.exists()
    assert step > 1
    assert list(file.parent.iterdir()) == [file]

    for step in count():
        with crashing_at(step) as crash:
            restore(file, target)
        if not crash.has_happened:
            break
        assert not Workspace.exists(target) or Workspace(target).journal.exists()
    assert step > 5
    assert rows_of(reading(target).ledger) == rows_of(reading(small).ledger)


def test_a_folder_that_holds_anything_is_refused(small, file, target):
    back_up(small, file)
    target.mkdir()
    (target / ".notes").write_text("Mine")
    for folder in (target, small):
        before = helpers.contents(folder)
        with pytest.raises(UsageError, match="is not empty"):
            restore(file, folder)
        assert helpers.contents(folder) == before


def test_a_damaged_file_is_refused(small, file, target):
    back_up(small, file)
    whole = file.read_bytes()
    places = [*range(100, len(whole), len(whole) // 20), len(whole) - 6]
    flipped = [whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :] for at in places]
    for content in (b"", b"customer_id,kwh\n", whole[:-1], whole[: len(whole) // 2], *flipped):
        file.write_bytes(content)
        with pytest.raises(DataRefusedError, match="is damaged"):
            restore(file, target)
        assert not target.exists()


@pytest.mark.parametrize(
    "members",
    [
        {"workspace/format.json": tarfile.REGTYPE},
        {"backup.json": tarfile.REGTYPE},
        {"backup.json": tarfile.REGTYPE, "../../../outside": tarfile.REGTYPE},
        {"backup.json": tarfile.REGTYPE, "workspace/format.json": tarfile.SYMTYPE},
    ],
    ids=["no label", "no workspace", "a path outside", "a link"],
)
def test_a_foreign_archive_is_refused(members, tmp_path, target):
    with tarfile.open(file := tmp_path / "foreign.tar.gz", "w:gz") as archive:
        for name, kind in members.items():
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, "../backup.json"
            archive.addfile(member, io.BytesIO())
    with pytest.raises(DataRefusedError, match="not a backup made by metersift"):
        restore(file, target)
    assert list(tmp_path.iterdir()) == [file]
