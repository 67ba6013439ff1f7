import json
import signal
import sqlite3
from contextlib import closing

import pandas as pd

from tests import helpers


def test_backtest_writes_predictions_metrics_and_a_report(metersift, workspace, tables, tmp_path):
    tables["customers"][["customer_id"]][::4].to_csv(tmp_path / "ours.csv", index=False)
    options = ("--from", "2024-12", "--to", "2025-05", "--against", tmp_path / "ours.csv")
    printed = metersift(workspace, "backtest", *options, "--out", tmp_path / "out")
    predictions = pd.read_parquet(tmp_path / "out" / "predictions.parquet")
    card = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert list(predictions.columns[:5]) == [
        "customer_id",
        "inspected_on",
        "outcome",
        "score",
        "probability",
    ]
    assert sum(month["inspections"] for month in card["by_month"].values()) == len(predictions)
    assert len(card["by_month"]) == 6
    auc = card["all"]["model"]["roc_auc"]
    assert card["all"]["random"]["roc_auc"]["value"] < auc["low"] < auc["value"] < auc["high"]
    assert card["against"]["difference"]["hit_rate"]["low"] > 0
    assert "The model beats your list" in printed
    report = (tmp_path / "out" / "report.html").read_text()
    assert f"{auc['value']:.3f}" in report
    assert "past visits favour whatever chose them" in report


def test_a_study_that_is_killed_resumes(metersift, workspace):
    recipe = (
        "extends: cordoba\nsolver: {max_rows: 60}\nsearch: {folds: 2, C: [1, 8], gamma: [0.1, 1]}"
    )
    (workspace / "recipes" / "small.yaml").write_text(recipe)

    def finished_cells():
        with closing(sqlite3.connect(workspace / "mlflow.db", timeout=30)) as database:
            query = "SELECT name FROM runs WHERE name LIKE '%: %' AND status = 'FINISHED'"
            return [name for (name,) in database.execute(query)]

    with helpers.start(workspace, "study", "--recipe", "small") as process:
        helpers.wait_until(lambda: len(finished_cells()) >= 5)
        process.send_signal(signal.SIGKILL)
    assert f"Resuming: {len(finished_cells())} of 70" in metersift(
        workspace, "study", "--recipe", "small"
    )
    assert len(finished_cells()) == len(set(finished_cells())) == 70
    report = (workspace / "reports" / "study.html").read_text()
    assert report.count("data:image/svg+xml") == 2
    assert report.count('class="number best"') == 6
    assert "index 3" not in report
    assert "Normalisation (4.5)" in report
