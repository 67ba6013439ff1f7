import json
import os
import shutil
import stat
import subprocess
import sys

import httpx
import openpyxl
import pandas as pd
import pytest

from metersift.store.workspace import Workspace
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, contents, manifest_of, queue_file, queue_of


def runs_of(workspace, experiment):
    from metersift.tracking.tracker import Tracker

    return Tracker(Workspace.open(workspace)).find(experiment, "")


def test_the_first_run_publishes_a_whole_queue(original, tables):
    queue, scores = queue_of(original), pd.read_parquet(queue_file(original, "scores.parquet"))
    assert list(queue.columns[:3]) == ["rank", "customer_id", "probability"]
    assert queue["rank"].tolist() == list(range(1, 61))
    assert queue[["zone", "expected_kwh", "expected_value", "reasons"]].notna().all(axis=None)
    assert sorted(scores["customer_id"]) == sorted(tables["customers"]["customer_id"])
    assert scores.loc[scores["score"].isna(), "excluded_because"].notna().all()
    assert scores["selected_as"].value_counts()[["ranked", "random", "reserve"]].tolist() == [
        57,
        3,
        20,
    ]
    assert len(json.loads(queue_file(original, "queue.geojson").read_text())["features"]) == 60
    is_stealing = tables["truth"].set_index("customer_id")["is_stealing"]
    assert is_stealing[queue["customer_id"]].mean() > 4 * is_stealing.mean()
    assert (len(manifest_of(original)["deliveries"]), manifest_of(original)["model_version"]) == (
        3,
        1,
    )
    assert not list((original / "inbox").glob("*.parquet"))


def test_data_and_queues_are_private(original):
    stored = [
        path for name in ("data", "queue", "mlflow.db") for path in original.glob(f"{name}*/**/*")
    ]
    assert len(stored) > 10
    assert not [p for p in stored if stat.S_IMODE(p.stat().st_mode) & 0o077]


def test_mlflow_holds_the_search_and_plain_mlflow_loads_the_champion(original, examples, tmp_path):
    runs = runs_of(original, "metersift")
    (parent,) = [run for run in runs if run.data.tags["kind"] == "training"]
    children = [
        run for run in runs if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id
    ]
    assert {run.data.params["C"] for run in children} == {"0.3", "3"}
    assert {"fold_roc_auc", "cv_average_precision", "cv_accuracy", "cv_hit_rate"} < set(
        children[0].data.metrics
    )
    assert {each.dataset.name for each in parent.inputs.dataset_inputs} == {
        "readings",
        "customers",
        "inspections",
    }
    assert {"grid.png", "holdout_curves.png", "model_card.md"} < {
        p.name for p in original.glob("mlartifacts/**/*")
    }
    examples.inputs[-5:].to_parquet(tmp_path / "rows.parquet")
    script = (
        "import mlflow, pandas;"
        "model = mlflow.pyfunc.load_model('models:/metersift@champion');"
        "print(model.predict(pandas.read_parquet('rows.parquet')).sum(axis=1).round(9).tolist())"
    )
    environment = {**os.environ, "MLFLOW_TRACKING_URI": f"sqlite:///{original}/mlflow.db"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=tmp_path, capture_output=True
    )
    assert done.stdout.strip() == b"[1.0, 1.0, 1.0, 1.0, 1.0]", done.stderr


def test_prefect_has_the_findings_the_model_card_and_the_queue(original, prefect_server):
    artifacts = httpx.post(f"{prefect_server}/artifacts/filter").json()
    assert {"data-findings", "model-card", "queue"} <= {each["key"] for each in artifacts}


def test_running_again_redoes_nothing(metersift, workspace, tables):
    before = contents(workspace / "data"), contents(workspace / "queue")
    helpers.deliver(tables, workspace / "inbox", MONTH)
    output = metersift(workspace, "run")
    assert "already stored" in output
    assert "already published" in output
    assert (contents(workspace / "data"), contents(workspace / "queue")) == before


def test_a_copy_never_touches_its_original_and_partitions_change_nothing(
    metersift, workspace, original
):
    before = contents(original)
    metersift(workspace, "--set", "compute.partition_rows=40000", "run", "--retrain")
    assert contents(original) == before
    assert (manifest_of(workspace)["model_version"], manifest_of(workspace)["revision"]) == (2, 2)
    pd.testing.assert_frame_equal(queue_of(workspace), queue_of(original), rtol=1e-3)
    assert "Version 1 is the champion again" in metersift(workspace, "rollback")
    assert "no earlier champion" in metersift(workspace, "rollback", status=1)
    metersift(workspace, "promote", 2)
    assert "2 champion" in metersift(workspace, "models")
    assert "no model version 9" in metersift(workspace, "promote", 9, status=2)


def test_a_correction_changes_the_queue_and_the_old_one_can_be_reproduced(
    metersift, workspace, tables
):
    first = queue_file(workspace).read_bytes()
    top = queue_of(workspace)["customer_id"][0]
    closed = tables["customers"].query("customer_id == @top").assign(is_active=False)
    closed.to_csv(workspace / "inbox" / "customers-fix.csv", index=False)
    assert f"1 left since the last revision: {top}" in metersift(workspace, "run", "--month", MONTH)
    assert (
        workspace / "queue" / "revisions" / str(MONTH) / "001" / "queue.csv"
    ).read_bytes() == first
    assert top in (queue_file(workspace, "desk_review.csv")).read_text()
    assert "the account is inactive" in metersift(workspace, "explain", top)

    metersift(workspace, "withdraw", 2)
    changed = ("--set", "queue.zone_quotas.North=1", "--set", "queue.capacity=5")
    metersift(workspace, *changed, "run", "--month", MONTH, "--reproduce", "--revision", 1)
    assert queue_file(workspace).read_bytes() == first
    assert manifest_of(workspace)["revision"] == 3


def test_a_refused_delivery_changes_nothing_until_it_is_overridden(
    metersift, workspace, tables, tmp_path
):
    helpers.deliver(tables, tmp_path, NEXT_MONTH, first=NEXT_MONTH)
    readings, outcomes = (
        tmp_path / f"{name}-{NEXT_MONTH}.parquet" for name in ("readings", "inspections")
    )
    pd.read_parquet(readings).iloc[::3].to_parquet(readings)
    before = contents(workspace / "data")
    ingest = ("ingest", "--readings", readings, "--inspections", outcomes)
    assert "truncated_export" in metersift(workspace, *ingest, status=3)
    assert contents(workspace / "data") == before
    assert (
        json.loads(metersift(workspace, "status", "--json", status=1))["last_run"]["state"]
        == "refused"
    )
    metersift(workspace, *ingest, "--override", "truncated_export", "--reason", "a strike")
    assert "a strike" in max(workspace.glob("data/readings/*/_manifest.json")).read_text()
    assert json.loads(metersift(workspace, "status", "--json", status=1))["latest_month"] == str(
        NEXT_MONTH
    )


def test_a_month_without_its_export_publishes_nothing(metersift, workspace):
    assert "has not come" in metersift(workspace, "run", "--month", NEXT_MONTH, status=1)
    assert not queue_file(workspace, month=NEXT_MONTH).parent.exists()


def test_the_crews_workbook_comes_back_as_outcomes(metersift, workspace, tables):
    book = openpyxl.load_workbook(queue_file(workspace, "queue.xlsx"))
    filled = 0
    for sheet in book.worksheets[:-1]:
        column = {cell.value: cell.column for cell in sheet[1]}
        assert not {"rank", "probability", "selected_as"} & set(column)
        for row in range(2, sheet.max_row + 1):
            sheet.cell(row, column["inspected_on"], NEXT_MONTH.first_day)
            sheet.cell(row, column["outcome"], "Fraude")
            sheet.cell(row, column["recovered_kwh"], 10.5)
            filled += 1
    book.save(workspace / "inbox" / "queue.xlsx")
    helpers.deliver(tables, workspace / "inbox", NEXT_MONTH, first=NEXT_MONTH)
    (workspace / "inbox" / f"inspections-{NEXT_MONTH}.parquet").unlink()
    metersift(workspace, "run")
    (result,) = manifest_of(workspace, NEXT_MONTH)["past_queues"]
    assert (filled, result["frauds"], result["random_frauds"], result["recovered_kwh"]) == (
        60,
        57,
        3,
        630,
    )
    assert not set(queue_of(workspace)["customer_id"]) & set(
        queue_of(workspace, NEXT_MONTH)["customer_id"]
    )
    assert runs_of(workspace, "metersift-queues")[0].data.metrics[f"outcomes/{MONTH}/hit_rate"] == 1
    assert manifest_of(workspace, NEXT_MONTH)["model_version"] == 1, "retraining is not due yet"


def test_explain_covers_the_queued_the_passed_over_and_the_unknown(metersift, original):
    top = queue_of(original).iloc[0]
    output = metersift(original, "explain", top["customer_id"])
    assert "at rank 1." in output
    assert top["reasons"] in output
    scores = pd.read_parquet(queue_file(original, "scores.parquet"))
    passed_over = scores[scores["selected_as"].isna() & scores["excluded_because"].isna()].nlargest(
        1, "score"
    )
    output = metersift(original, "explain", passed_over["customer_id"].item(), "--month", MONTH)
    assert "others rank higher" in output
    assert "%" in output.split("expected value")[1] or "kWh" in output.split("expected value")[1]
    assert "leading zeros" in metersift(original, "explain", "1", status=2)


def test_day_one_then_missed_months_are_caught_up_with_a_do_not_visit_list(metersift, tmp_path):
    small, first = helpers.simulated(300), MONTH.shifted(-1)
    metersift(tmp_path, "init")
    helpers.deliver(small, tmp_path / "inbox", first)
    assert "uncalibrated" in metersift(tmp_path, "--set", "queue.capacity=10", "run")
    queue = queue_of(tmp_path, first)
    assert queue["probability"].isna().all()
    assert queue["score"].is_monotonic_decreasing
    assert "at least 20 frauds" in metersift(tmp_path, "train", status=1)

    queue[["customer_id"]].to_csv(tmp_path / "spared.csv", index=False)
    helpers.deliver(small, tmp_path / "inbox", NEXT_MONTH, first=MONTH)
    metersift(tmp_path, "--set", "queue.do_not_visit=spared.csv", "run")
    for month in (MONTH, NEXT_MONTH):
        assert not set(queue_of(tmp_path, month)["customer_id"]) & set(queue["customer_id"])


def test_a_utility_without_a_customers_table_gets_a_trained_queue(metersift, workspace):
    metersift(workspace, "withdraw", 1)
    metersift(workspace, "train")
    metersift(workspace, "score", "--month", MONTH, "--model-version", 2)
    assert len(queue_of(workspace)) == 60
    assert queue_of(workspace)["zone"].isna().all()


def test_a_weak_challenger_is_registered_and_not_promoted(metersift, workspace):
    (workspace / "recipes" / "weak.yaml").write_text("extends: quick\ngroups: [attributes]\n")
    output = metersift(workspace, "train", "--recipe", "weak")
    assert "version 2 is registered, not promoted" in output
    assert "1 champion" in metersift(workspace, "models")


def test_a_champion_that_cannot_be_compared_is_not_replaced(metersift, workspace):
    next(workspace.glob("mlartifacts/**/model.skops")).write_bytes(b"damaged")
    assert "could not be compared with version 1" in metersift(workspace, "train")
    assert "1 champion" in metersift(workspace, "models")


def test_an_excluded_column_still_routes_crews(metersift, workspace):
    assert "Did you mean 'zone'" in metersift(
        workspace, "--set", "features.exclude=[zon]", "train", status=2
    )
    output = metersift(workspace, "--set", "features.exclude=[Zone]", "train")
    assert "than version 1" in output
    metersift(workspace, "score", "--month", MONTH, "--model-version", 2)
    assert queue_of(workspace)["zone"].notna().all()
    assert "zone" not in manifest_of(workspace)["profile"]


def test_the_exported_series_conserves_the_billed_energy(metersift, original, tables, tmp_path):
    metersift(original, "export", "consumption", "--out", tmp_path / "use.csv")
    series = pd.read_csv(tmp_path / "use.csv", dtype={"customer_id": str})
    assert list(series.columns) == ["customer_id", "month", "kwh", "days_covered"]
    bills = tables["readings"]
    bills = bills[(bills["direction"] == "import") & (bills["period_end"] < str(NEXT_MONTH))]
    is_plain = bills.groupby("customer_id")["kwh"].min() >= 0
    billed, spread = (
        rows.groupby("customer_id")["kwh"].sum()[is_plain] for rows in (bills, series)
    )
    assert spread.to_dict() == pytest.approx(billed.to_dict(), abs=1e-3)


def test_a_workspace_of_format_1_opens_and_scores(metersift, tmp_path):
    shutil.unpack_archive(helpers.DATA / "workspace-format-1.tar.xz", tmp_path, filter="data")
    workspace = tmp_path / "workspace"
    assert "1 champion" in metersift(workspace, "models")
    # Version 1 is the default recipe in small; version 2 is nagi2008's.
    folders = {1: f"queue/{MONTH}", 2: f"queue/revisions/{MONTH}/001"}
    stored = {v: pd.read_parquet(workspace / at / "scores.parquet") for v, at in folders.items()}
    for version, published in stored.items():
        metersift(workspace, "score", "--month", MONTH, "--model-version", version)
        scores = pd.read_parquet(queue_file(workspace, "scores.parquet"))
        kept = ["customer_id", "score", "probability", "excluded_because"]
        pd.testing.assert_frame_equal(scores[kept], published[kept], atol=1e-3)
