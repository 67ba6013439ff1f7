import json
import os
import stat

import openpyxl
import pandas as pd
import pytest

from metersift.common.errors import MetersiftError
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.job import reading
from metersift.pipelines.queue.explain import explanation
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.pipelines.train.pipeline import train_and_register
from metersift.settings.recipes import load_recipe
from metersift.settings.sources import Upload
from metersift.store.deliveries import withdraw
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, manifest_of, queue_file, queue_of


def scores_of(workspace):
    return pd.read_parquet(queue_file(workspace, "scores.parquet"))


def test_the_first_month_gives_a_whole_queue(original, tables):
    queue, scores = queue_of(original), scores_of(original)
    assert list(queue.columns[:3]) == ["rank", "customer_id", "probability"]
    assert queue["rank"].tolist() == list(range(1, 61))
    assert queue[["zone", "expected_kwh", "expected_value", "reasons"]].notna().all(axis=None)
    assert sorted(scores["customer_id"]) == sorted(tables["customers"]["customer_id"])
    assert scores.loc[scores["score"].isna(), "excluded_because"].notna().all()
    counts = scores["selected_as"].value_counts()
    assert counts[["ranked", "random", "reserve"]].tolist() == [57, 3, 20]
    assert len(json.loads(queue_file(original, "queue.geojson").read_text())["features"]) == 60
    is_stealing = tables["truth"].set_index("customer_id")["is_stealing"]
    assert is_stealing[queue["customer_id"]].mean() > 4 * is_stealing.mean()


def test_data_and_queues_are_private_whatever_the_umask(new_job):
    usual = os.umask(0)
    try:
        helpers.ingest(new_job, helpers.delivered(helpers.simulated(200), MONTH))
        publish_queue(new_job, MONTH)
    finally:
        os.umask(usual)
    root = new_job.workspace.root
    stored = [root / "mlflow.db", *root.glob("data/**/*"), *root.glob("queue/**/*")]
    assert {"part-0000.parquet", "queue.xlsx"} < {path.name for path in stored}
    assert not [path for path in stored if stat.S_IMODE(path.stat().st_mode) & 0o077]


def test_the_number_of_partitions_changes_nothing(job, workspace, original):
    job.settings = job.settings.changed({"compute": {"partition_rows": 40_000}})
    publish_queue(job, MONTH)
    pd.testing.assert_frame_equal(queue_of(workspace), queue_of(original), rtol=1e-3)
    assert manifest_of(workspace)["counts"] == manifest_of(original)["counts"]


def test_the_crews_workbook_comes_back_as_outcomes(job, workspace, tables):
    book = openpyxl.load_workbook(queue_file(workspace, "queue.xlsx"))
    for sheet in book.worksheets[:-1]:
        column = {cell.value: cell.column for cell in sheet[1]}
        assert not {"rank", "probability", "selected_as", "source"} & set(column)
        for row in range(2, sheet.max_row + 1):
            sheet.cell(row, column["inspected_on"], NEXT_MONTH.first_day)
            sheet.cell(row, column["outcome"], "Fraude")
            sheet.cell(row, column["recovered_kwh"], 3000)
    book.save(workspace / "returned.xlsx")
    ingest_files(job, [Upload(workspace / "returned.xlsx", "inspections")])
    said = " ".join(explanation(job, queue_of(workspace)["customer_id"][0], MONTH))
    assert "1 Jun 2025 found fraud. 3,000 kWh were recorded" in said
    assert "to recover" not in said

    next_bills = helpers.delivered(tables, NEXT_MONTH, first=NEXT_MONTH)["readings"]
    helpers.ingest(job, {"readings": next_bills})
    (result,) = publish_queue(job, NEXT_MONTH).past_queues
    assert (result.frauds + result.random_frauds, result.recovered_kwh) == (60, 180_000)
    visited, next_queue = (queue_of(workspace, m)["customer_id"] for m in (MONTH, NEXT_MONTH))
    assert not set(visited) & set(next_queue)
    latest_run = job.tracker.find("metersift-queues", "")[0]
    assert latest_run.data.metrics[f"outcomes/{MONTH}/hit_rate"] == 1


def test_explain_covers_the_queued_the_passed_over_and_the_unknown(original):
    job, top, scores = reading(original), queue_of(original).iloc[0], scores_of(original)
    heading, _, reasons, *_ = explanation(job, top["customer_id"], MONTH)
    assert (heading.endswith("at rank 1."), reasons) == (True, top["reasons"])
    passed_over = scores[scores["selected_as"].isna() & scores["excluded_because"].isna()]
    best = passed_over.nlargest(1, "score")["customer_id"].item()
    heading, estimate, reasons, *_ = explanation(job, best, MONTH)
    assert "others rank higher" in heading
    assert estimate.startswith("Probability")
    assert any(letter.isdigit() for letter in reasons)
    with pytest.raises(MetersiftError, match="leading zeros"):
        explanation(job, "1", MONTH)


def test_a_utility_without_a_customers_table_gets_a_trained_queue(job, workspace):
    (customers,) = [each for each in job.dataset.deliveries if each.table == "customers"]
    withdraw(job.workspace, customers, "")
    version = train_and_register(job, load_recipe("quick", workspace)).version
    assert publish_queue(job, MONTH, version).entries == 60
    assert queue_of(workspace)["zone"].isna().all()


def test_an_excluded_column_still_routes_crews(job, workspace):
    recipe = load_recipe("quick", workspace)
    job.settings = job.settings.changed({"features": {"exclude": ["zon"]}})
    with pytest.raises(MetersiftError, match="Did you mean 'zone'"):
        train_and_register(job, recipe)
    job.settings = job.settings.changed({"features": {"exclude": ["Zone"]}})
    manifest = publish_queue(job, MONTH, train_and_register(job, recipe).version)
    assert queue_of(workspace)["zone"].notna().all()
    assert "zone" not in manifest.profile
