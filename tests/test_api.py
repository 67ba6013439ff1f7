import subprocess
import sys

import pandas as pd
import pytest

import metersift
from metersift.common.errors import UsageError
from tests.helpers import MONTH, contents, queue_file, queue_of

NOTEBOOK = """
import sys, metersift, mlflow, psutil
site = metersift.open(sys.argv[1])
features, scores = site.features("2025-05"), site.scores("2025-05").dropna(subset="score")
mlflow.set_tracking_uri(f"sqlite:///{sys.argv[1]}/mlflow.db")
model = mlflow.pyfunc.load_model("models:/metersift@champion")
assert list(features["customer_id"]) == list(scores["customer_id"])
assert "kwh_per_day_24" not in features, "the champion knew a shorter history"
own = model.predict(features)[:, 1]
# The queue weighs in the day-one score too.
assert 0.7 < scores.assign(own=own)[["probability", "own"]].corr("spearman").iloc[0, 1] < 1
assert "prefect" not in sys.modules and not psutil.Process().children()
"""


def test_plain_mlflow_scores_the_features_with_no_server_and_no_prefect(original):
    done = subprocess.run([sys.executable, "-c", NOTEBOOK, original], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_scores_and_queue_are_those_published_and_a_copy_is_not_written_to(workspace, original):
    before = contents(workspace)
    site = metersift.open(workspace)
    kept = ["customer_id", "score", "probability", "expected_kwh"]
    published = pd.read_parquet(queue_file(original, "scores.parquet"), columns=kept)
    pd.testing.assert_frame_equal(site.scores(str(MONTH))[kept], published)
    assert site.queue(str(MONTH))["customer_id"].tolist() == list(queue_of(original)["customer_id"])
    assert contents(workspace) == before


def test_consumption_conserves_the_billed_energy(original, tables):
    series = metersift.open(original).consumption()
    assert list(series.columns) == ["customer_id", "month", "kwh", "days_covered"]
    bills = tables["readings"].query("direction == 'import' and period_end < '2025-06-01'")
    is_plain = bills.groupby("customer_id")["kwh"].min() >= 0
    billed, spread = (
        rows.groupby("customer_id")["kwh"].sum()[is_plain] for rows in (bills, series)
    )
    assert spread.to_dict() == pytest.approx(billed.to_dict(), abs=1e-3)


def test_what_is_not_there_is_named(original, tmp_path):
    with pytest.raises(UsageError, match="no workspace"):
        metersift.open(tmp_path)
    with pytest.raises(UsageError, match="no queue for 2024-01"):
        metersift.open(original).queue("2024-01")
