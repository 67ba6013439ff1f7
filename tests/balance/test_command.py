import shutil

import numpy as np
import pandas as pd
import pytest

from metersift.pipelines.job import writing
from metersift.pipelines.losses import loss_trend, report_losses
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from metersift.store.workspace import Workspace
from tests import helpers
from tests.balance.town import LAST, WIRES, Town


def losses(root, *arguments, settings=()):
    overrides = [word for each in settings for word in ("--set", each)]
    return helpers.invoke("--workspace", root, *overrides, "losses", *arguments)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """No model and no inspections. One transformer's id is a formula, and markup too."""
    town = Town()
    town.billed.loc["T1-01", "2024-07":] *= 0.3
    town.hooked.loc["T2"], town.recorded.loc["T3"] = 5000, np.nan
    given = {name: rows.replace("T2", "=<b>T2") for name, rows in town.tables().items()}
    root = Workspace.open_or_create(tmp_path_factory.mktemp("losses") / "workspace").root
    with writing(root) as job:
        helpers.ingest(job, given)
    return root


def test_it_writes_the_balance_the_areas_and_the_report(root, tmp_path, capsys):
    assert losses(root, "--month", "2024-11", "--out", tmp_path / "out") == 0
    assert "report.html" in capsys.readouterr().out
    balance, areas = (pd.read_csv(tmp_path / "out" / f"{n}.csv") for n in ("balance", "areas"))
    assert balance.columns[:8].tolist() == [
        *("asset_id", "kind", "month", "supplied_kwh", "billed_kwh"),
        *("loss_kwh", "technical_kwh", "unexplained_kwh"),
    ]
    assert (len(balance), balance["month"].max()) == (4 * 11, "2024-11")
    assert areas.iloc[0, :4].to_dict() == {
        "rank": 1,
        "asset_id": "'=<b>T2",
        "kind": "transformer",
        "unexplained_kwh": pytest.approx(55_000),
    }
    assert "'=<b>T2" in set(balance["asset_id"])


@pytest.mark.parametrize(
    ("month", "words"),
    [("2025-03", "has not come"), ("2020-01", "before the readings"), ("June", "not a month")],
)
def test_a_month_that_cannot_be_balanced_is_refused(root, tmp_path, capsys, month, words):
    assert losses(root, "--month", month, "--out", tmp_path / "out") != 0
    assert words in " ".join("".join(capsys.readouterr()).split())
    assert not (tmp_path / "out").exists()


def test_a_month_before_the_first_supply_reading_is_refused(new_job, capsys):
    given = Town().tables()
    given["supply"] = given["supply"].query("period_start >= '2024-07-01'")
    helpers.ingest(new_job, given)
    assert losses(new_job.workspace.root, "--month", "2024-03") == 1
    assert "has a supply reading" in " ".join("".join(capsys.readouterr()).split())


def test_a_utility_with_no_network_is_told_what_to_ingest(new_job, capsys):
    helpers.ingest(new_job, {"readings": Town().tables()["readings"]})
    assert losses(new_job.workspace.root) == 1
    assert "--supply" in "".join(capsys.readouterr())
    assert loss_trend(new_job, LAST) is None


def test_the_trend_counts_each_kwh_once(new_job):
    given = Town().tables()
    helpers.ingest(new_job, given)
    trend = loss_trend(new_job, LAST)
    feeder = given["supply"].query("asset_id == 'F1'")
    assert trend["supplied_kwh"].tolist() == pytest.approx(feeder["kwh"].tolist())
    assert trend["loss_share"].tolist() == pytest.approx([WIRES] * 12)


def test_a_queue_gives_the_same_causes_and_a_patrol_explains_the_end_of_a_loss(new_job, tmp_path):
    town = Town(customers=40)
    town.hooked.loc["T1", :"2024-08"], town.hooked.loc["T2"] = 3000, 3000
    town.billed.loc["T3-01", "2024-07":] *= 0.1
    patrol = {"asset_id": ["T1"], "inspected_on": "2024-08-28", "outcome": "fraud"}
    helpers.ingest(new_job, town.tables(inspections=pd.DataFrame(patrol)))
    alone = report_losses(new_job, LAST, tmp_path).set_index("asset_id")
    assert alone.loc["T1", "ended_by_visit_on"] == pd.Timestamp("2024-08-28")
    assert alone.loc["T2", "needs_patrol"]

    publish_queue(new_job, LAST)
    files = [
        tmp_path / "areas.csv",
        helpers.queue_file(new_job.workspace, "losses/areas.csv", LAST),
    ]
    pd.testing.assert_frame_equal(*(pd.read_csv(f).drop(columns="accountable_kwh") for f in files))

    published = files[1].read_bytes()
    later = {"asset_id": ["T2"], "inspected_on": "2024-12-10", "outcome": "clean"}
    helpers.ingest(new_job, {"inspections": pd.DataFrame(later)})
    reproduce_queue(new_job, LAST)
    assert files[1].read_bytes() == published
    assert (
        not report_losses(new_job, LAST, tmp_path).set_index("asset_id").loc["T2", "needs_patrol"]
    )


def test_a_patrol_that_came_in_no_file_counts(root, tmp_path):
    copy = shutil.copytree(root, tmp_path / "workspace")
    patrol = ("--asset", "=<b>T2", "--on", "2024-12-10", "--outcome", "fraud")
    assert helpers.invoke("--workspace", copy, "visit", *patrol, "--connections-removed", 12) == 0
    assert losses(copy, "--out", tmp_path / "out") == 0
    assert pd.read_csv(tmp_path / "out" / "areas.csv").loc[0, "next_step"] == "await_bills"
