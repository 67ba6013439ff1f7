import shutil
import threading
import time

import pandas as pd
import pytest

from metersift.common.errors import DataRefusedError, MetersiftError
from metersift.pipelines.ingest import pipeline
from metersift.pipelines.ingest.checking import check_files
from metersift.pipelines.ingest.inbox import upload_for
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.ingest.withdrawal import withdraw_delivery
from metersift.pipelines.job import reading
from metersift.pipelines.monthly import months_due
from metersift.settings.sources import Source
from metersift.store.dataset import ALL_BUCKETS
from metersift.store.deliveries import store_together, withdraw
from metersift.store.inbox import waiting_files
from tests.helpers import contents
from tests.pipelines.ingest.files import IDS, crashing_at, crew_sheet, customers, month

A, B, C, D = IDS[:4]
FRAUD, CLEAN_LATER = ("2025-03-03", "fraud"), ("2025-03-09", "clean")


def workbook(outcomes, code="feb"):
    return {
        "North": crew_sheet(f"{code} north", [A, B], outcomes),
        "South": crew_sheet(f"{code} south", [C, D], outcomes),
    }


def test_a_crash_at_any_move_stores_all_the_files_or_none(operator, tmp_path):
    job, workspace = operator.job, operator.job.workspace
    bad_row = month("2025-03", IDS[:1], "many")
    zones = [month("2025-03", IDS[:12]), pd.concat([month("2025-03", IDS[12:]), bad_row])]
    (staged := tmp_path / "staged").mkdir()
    uploads = [operator.file("readings", each) for each in zones]
    review = check_files(job, uploads, job.dataset.deliveries, staged)
    shutil.copytree(staged, tmp_path / "spare")
    before = contents(workspace / "data")
    for step in range(6):
        shutil.copytree(tmp_path / "spare", staged, dirs_exist_ok=True)
        with crashing_at(step):
            store_together(workspace, review.deliveries)
        assert len(reading(workspace.root).dataset.deliveries) == 2
    assert contents(workspace / "data") != before

    operator.send("readings", *zones)
    assert len(job.dataset.deliveries) == len(list(workspace.root.glob("data/*/*"))) == 4


def test_the_newest_file_in_the_inbox_has_the_last_word(operator):
    for at, kwh in ((1000, 5), (2000, 7)):
        sheet = workbook({A: FRAUD})["North"].head(1).assign(recovered_kwh=kwh)
        operator.drop(f"queue {3000 - at}", sheet, modified_at=at)
    operator.run()
    assert list(operator.job.dataset.inspections(ALL_BUCKETS)["recovered_kwh"]) == [7]
    assert not waiting_files(operator.job.workspace)


def test_a_resent_workbook_takes_nothing_back_and_its_other_outcome_waits(operator):
    operator.send("inspections", workbook({A: FRAUD, C: FRAUD}))
    (resent,) = operator.send("inspections", workbook({A: CLEAN_LATER}))
    assert operator.outcomes == [(A, CLEAN_LATER[0], "unsettled"), (C, *FRAUD)]
    withdraw_delivery(operator.job, resent.id, "")
    assert operator.outcomes == [(A, *FRAUD), (C, *FRAUD)]


def test_other_crews_copies_other_queues_and_other_days_take_nothing_back(operator):
    operator.send(
        "inspections",
        workbook({A: FRAUD}),
        workbook({C: FRAUD}),
        workbook({B: CLEAN_LATER}, code="campaign"),
        workbook({D: FRAUD})["South"][1:],
    )
    assert operator.outcomes == [(A, *FRAUD), (B, *CLEAN_LATER), (C, *FRAUD), (D, *FRAUD)]


def test_a_file_sent_again_after_its_correction_is_in_force_again(operator):
    operator.send("customers", customers(hills="Highlands"))
    operator.send("customers", customers())
    assert operator.zones[A] == "Hills"
    assert not operator.send("customers", customers())


def test_files_sent_again_are_stored_once_if_nothing_corrected_them(operator):
    march = [month("2025-03", IDS[:12]), month("2025-03", IDS[12:]), month("2025-03", [A], 5)]
    operator.send("readings", *march)
    assert not operator.send("readings", *march)
    assert not operator.send("readings", march[1])
    assert operator.send("readings", march[0])


def test_a_file_that_is_being_copied_is_waited_for(operator):
    settings = {"ingest": {"settle_seconds": 0.3, "copy_wait_seconds": 60}}
    operator.job.settings = operator.job.settings.changed(settings)
    lines = month("2025-03").to_csv(index=False).splitlines(keepends=True)
    with (operator.job.workspace / "inbox" / "readings.csv").open("w", buffering=1) as copy:
        copy.writelines(lines[:50])

        def finish_after_a_stall():
            time.sleep(1)
            copy.writelines(lines[50:])
            copy.close()

        threading.Thread(target=finish_after_a_stall).start()
        assert [each.rows_stored for each in operator.run().deliveries] == [60]


def test_a_copy_that_does_not_end_leaves_the_whole_inbox(operator):
    operator.drop("customers", customers(hills="Highlands"))
    path = operator.drop("readings", month("2025-03"))
    with path.open("a"), pytest.raises(MetersiftError, match=r"readings\.csv is still being"):
        operator.run()
    assert len(waiting_files(operator.job.workspace)) == 2


def test_a_file_that_grows_while_it_is_read_is_not_stored(operator, monkeypatch):
    upload = operator.file("readings", month("2025-03", IDS[:55]))

    def append(_progress):
        with upload.path.open("a") as file:
            file.write(f"{IDS[55]},2025-03,300\n")

    monkeypatch.setattr(pipeline.log, "debug", append)
    with pytest.raises(MetersiftError, match="still being written"):
        ingest_files(operator.job, [upload])
    assert operator.latest_month == "2025-02"


def test_files_with_nothing_filled_in_do_not_hold_up_the_month(operator):
    operator.drop("queue", workbook({}))
    operator.drop("tips", pd.DataFrame(columns=["customer_id", "occurred_on", "kind"]))
    operator.drop("readings", month("2025-03"))
    review = operator.run()
    assert [note.split(" has nothing")[0] for note in review.notes] == ["queue.xlsx", "tips.csv"]
    assert operator.latest_month == "2025-03"
    assert not waiting_files(operator.job.workspace)


def test_a_refused_inbox_waits_and_can_be_accepted_with_a_reason(operator):
    operator.drop("readings", month("2025-03", IDS[::2]))
    with pytest.raises(DataRefusedError, match="--override truncated_export --reason"):
        operator.run()
    operator.run({"truncated_export": "A strike"})
    assert operator.job.dataset.deliveries[-1].overrides["truncated_export"].reason == "A strike"


def test_a_queue_whose_bills_are_withdrawn_does_not_hold_back_earlier_months(operator):
    workspace = operator.job.workspace
    (misdated,) = operator.send("readings", month("2025-09"))
    (workspace / "queue" / "2025-09").mkdir()
    (workspace / "queue" / "2025-09" / "manifest.json").touch()
    withdraw(workspace, misdated, "")
    assert list(map(str, months_due(operator.job, None))) == ["2025-02"]


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("customer_readings.csv", "readings"),
        ("Network 2025.xlsx", "network"),
        ("supply_readings.csv", "supply"),
        ("events/march.csv", "events"),
    ],
)
def test_the_inbox_knows_each_table_by_name(tmp_path, name, table):
    assert upload_for(tmp_path / "inbox" / name, {"other": Source()}).table == table
