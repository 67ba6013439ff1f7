"""The monthly job through its commands and Prefect. Its rules are tested in tests/pipelines."""

import json

import httpx
import pandas as pd

from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, contents, manifest_of, queue_file, queue_of


def test_the_first_run_ingests_trains_and_publishes_and_the_second_redoes_nothing(
    metersift, prefect_server, tmp_path
):
    tables = helpers.simulated(2500)
    metersift(tmp_path, "init")
    helpers.settle(tmp_path)
    helpers.deliver(tables, tmp_path / "inbox", MONTH)
    output = metersift(tmp_path, "run")
    assert queue_of(tmp_path)["customer_id"][0] in output
    assert manifest_of(tmp_path)["model_version"] == 1
    assert not list((tmp_path / "inbox").glob("*.parquet"))
    artifacts = httpx.post(f"{prefect_server}/artifacts/filter").json()
    assert {"data-findings", "model-card", "queue"} <= {each["key"] for each in artifacts}

    before = contents(tmp_path / "data"), contents(tmp_path / "queue")
    helpers.deliver(tables, tmp_path / "inbox", MONTH)
    output = metersift(tmp_path, "run")
    assert "already stored" in output
    assert "already published" in output
    assert (contents(tmp_path / "data"), contents(tmp_path / "queue")) == before
    assert "has not come" in metersift(tmp_path, "run", "--month", NEXT_MONTH, status=1)


def test_a_copy_retrains_rolls_back_and_never_touches_its_original(metersift, workspace, original):
    before = contents(original)
    metersift(workspace, "run", "--retrain")
    assert contents(original) == before
    assert (manifest_of(workspace)["model_version"], manifest_of(workspace)["revision"]) == (2, 2)
    assert "Version 1 is the champion again" in metersift(workspace, "rollback")
    assert "no earlier champion" in metersift(workspace, "rollback", status=1)
    metersift(workspace, "promote", 2)
    assert "2 champion" in metersift(workspace, "models")
    assert "no model version 9" in metersift(workspace, "promote", 9, status=2)


def test_a_correction_changes_the_queue_and_the_old_one_is_reproduced_byte_for_byte(
    metersift, workspace, tables
):
    def files():
        found = contents(queue_file(workspace).parent)
        return {name: digest for name, digest in found.items() if name != "manifest.json"}

    first, top = files(), queue_of(workspace)["customer_id"][0]
    closed = tables["customers"].query("customer_id == @top").assign(is_active=False)
    closed.to_csv(workspace / "inbox" / "customers-fix.csv", index=False)
    assert f"1 left since the last revision: {top}" in metersift(workspace, "run", "--month", MONTH)
    assert top in queue_file(workspace, "desk_review.csv").read_text()
    assert "the account is inactive" in metersift(workspace, "explain", top)

    metersift(workspace, "withdraw", 2)
    changed = ("--set", "queue.zone_quotas.North=1", "--set", "queue.capacity=5")
    again = ("run", "--month", MONTH, "--reproduce", "--revision", 1)
    assert "reproduced exactly" in metersift(workspace, *changed, "--set", "language=pt", *again)
    assert files() == first
    assert manifest_of(workspace)["revision"] == 3


def test_a_refused_delivery_changes_nothing_until_it_is_overridden(metersift, workspace, tables):
    def status():
        return json.loads(metersift(workspace, "status", "--json", status=1))

    rows = helpers.delivered(tables, NEXT_MONTH, first=NEXT_MONTH)
    rows["readings"][::3].to_parquet(workspace / "inbox" / "readings.parquet")
    rows["inspections"].to_parquet(workspace / "inbox" / "inspections.parquet")
    before = contents(workspace / "data")
    assert "truncated_export" in metersift(workspace, "run", status=3)
    assert contents(workspace / "data") == before
    assert status()["last_run"]["state"] == "refused"
    metersift(workspace, "run", "--override", "truncated_export", "--reason", "a strike")
    assert "a strike" in max(workspace.glob("data/readings/*/_manifest.json")).read_text()
    assert status()["queue"]["month"] == str(NEXT_MONTH)


def test_day_one_then_missed_months_are_caught_up_with_a_do_not_visit_list(metersift, tmp_path):
    small, first = helpers.simulated(300), MONTH.shifted(-1)
    metersift(tmp_path, "init")
    helpers.deliver(small, tmp_path / "inbox", first)
    assert "uncalibrated" in metersift(tmp_path, "--set", "queue.capacity=10", "run")
    queue = queue_of(tmp_path, first)
    assert queue["probability"].isna().all()
    assert queue["score"].between(0, 1).all()
    assert "at least 20 frauds" in metersift(tmp_path, "train", status=1)

    queue[["customer_id"]].to_csv(tmp_path / "spared.csv", index=False)
    helpers.deliver(small, tmp_path / "inbox", NEXT_MONTH, first=MONTH)
    metersift(tmp_path, "--set", "queue.do_not_visit=spared.csv", "run")
    for month in (MONTH, NEXT_MONTH):
        assert not set(queue_of(tmp_path, month)["customer_id"]) & set(queue["customer_id"])


def test_a_campaign_is_scored_and_explained(metersift, workspace):
    asked = ("--campaign", "north", "--where", "Zone=North", "--capacity", 7)
    metersift(workspace, "score", *asked)
    queue = pd.read_csv(workspace / "campaigns/north" / str(MONTH) / "queue.csv", dtype="str")
    assert list(queue["zone"]) == ["North"] * 7
    top = queue["customer_id"][0]
    assert "at rank 1" in metersift(workspace, "explain", top, "--campaign", "north")
    assert "Add --campaign" in metersift(workspace, "score", *asked[2:], status=2)


def test_the_exported_series_is_that_of_the_api(metersift, original, tmp_path):
    from metersift.api import Site

    metersift(original, "export", "consumption", "--out", tmp_path / "use.csv")
    series = pd.read_csv(tmp_path / "use.csv", dtype={"customer_id": str})
    pd.testing.assert_frame_equal(series, Site(original).consumption())
