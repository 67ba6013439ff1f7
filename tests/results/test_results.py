import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.ledger import frames
from metersift.pipelines.field.visits import visits_made
from metersift.pipelines.job import reading, writing
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.pipelines.results.case import gather_case
from metersift.pipelines.results.pilot import pilot_in_words, pilot_verdict
from metersift.pipelines.results.pipeline import gather_results, write_results
from metersift.pipelines.results.prospects import prospects_by
from metersift.results.fairness import fairness, group_counts
from metersift.results.period import crews_doubted_in
from metersift.results.pilot import verdict_in_words
from metersift.store.queues import published_queues
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH
from tests.results.conftest import THIEF


@pytest.fixture(scope="module")
def piloted(original, tables, tmp_path_factory):
    """A pilot in which the model's picks are all frauds and the list's are all clean."""
    root = shutil.copytree(original, tmp_path_factory.mktemp("piloted") / "workspace")
    tables["customers"][["customer_id"]][:300].to_csv(root / "ours.csv", index=False)
    with writing(root, ["pilot.against=ours.csv"]) as job:
        publish_queue(job, MONTH)
        entries = published_queues(job.workspace)[-1].entries
        sent = entries[entries["selected_as"].isin(["ranked", "random"])]
        is_fraud = sent["pilot_arm"] == "model"
        outcomes = sent[["customer_id"]].assign(
            inspected_on=pd.Timestamp("2025-06-10"),
            outcome=np.where(is_fraud, "fraud", "clean"),
            crew=np.where(is_fraud, "=North", "south"),
            billed_amount=np.where(is_fraud, 100, np.nan),
            cost=np.where(is_fraud, 50, np.nan),
        )
        helpers.ingest(job, {"inspections": outcomes})
    return reading(root), sent


def test_every_breakdown_adds_up_to_the_visits_made(piloted, tmp_path):
    job, sent = piloted
    frauds = (sent["pilot_arm"] == "model").sum()
    folder = write_results(job, gather_results(job, NEXT_MONTH, NEXT_MONTH), tmp_path)
    rows = pd.read_csv(folder / "results.csv")
    sums = rows.groupby("by")[["visits", "frauds", "billed_amount", "cost"]].sum()
    assert set(sums.index) == {"all", "month", "zone", "tariff", "crew", "campaign", "source"}
    assert (sums == [60, frauds, 100 * frauds, 50 * frauds + 30 * (60 - frauds)]).all(axis=None)
    for left_blank in ("recovered_kwh", "collected_amount"):
        assert (rows[left_blank].isna() == (rows["frauds"] > 0)).all()

    rows = rows.set_index(["by", "group"])
    assert rows.loc["source", "visits"].to_dict() == sent["source"].value_counts().to_dict()
    assert rows.loc["crew", "hit_rate"].to_dict() == {"'=North": 1, "south": 0}
    promised = rows.loc[("all", "all"), "promised_frauds"]
    assert promised == pytest.approx(sent["probability"].sum(), abs=0.01)
    page = (folder / "report.html").read_text()
    assert "The model beats your list" in page
    assert "visits from June 2025 to June 2025 count" in page


def test_visits_from_before_any_queue_carry_no_promise(piloted):
    results = gather_results(piloted[0], None, MONTH)
    sources = results.tallies[results.tallies["by"] == "source"]
    assert (results.first, results.pilot) == (MONTH - 11, None)
    assert sources["group"].tolist() == ["(outside)"]
    assert sources["promised_frauds"].isna().all()


def test_results_do_not_depend_on_the_partitions(piloted):
    whole = gather_results(piloted[0], None, None)
    job = reading(piloted[0].workspace.root, ["compute.partition_rows=50000"])
    parted = gather_results(job, None, None)
    for name in ("tallies", "use_after", "fairness"):
        pd.testing.assert_frame_equal(getattr(whole, name), getattr(parted, name), atol=0.011)
    in_batches = prospects_by(reading(job.workspace.root, ["compute.partition_rows=1000"]), MONTH)
    for name in ("best", "unmetered"):
        ours, theirs = (getattr(each, name) for each in (whole.budget.prospects, in_batches))
        np.testing.assert_allclose(ours.select_dtypes(float), theirs.select_dtypes(float), 0, 0.011)


def test_the_budget_starts_from_the_queue_and_meters_are_for_transformers_without(piloted, tables):
    job = piloted[0]
    results = gather_results(job, NEXT_MONTH, NEXT_MONTH)
    prospects, rows = results.budget.prospects, results.budget.rows.set_index("visits")
    assert (prospects.month, prospects.capacity) == (MONTH, 60)
    assert rows.loc[60, "cost"] == results.total["cost"]
    scores = pd.read_parquet(published_queues(job.workspace)[-1].folder / "scores.parquet")
    likely = scores[scores["excluded_because"].isna() & (scores["probability"] >= 0.02)]
    assert (
        prospects.best["expected_kwh"][:60].tolist() == likely["expected_kwh"].nlargest(60).tolist()
    )
    metered = job.dataset.rows("supply")["asset_id"] if job.dataset.has("supply") else []
    unmetered = set(tables["customers"]["transformer"]) - set(metered)
    assert set(prospects.unmetered["transformer"]) == unmetered
    assert prospects.unmetered["expected_kwh"].is_monotonic_decreasing


def test_the_page_says_how_little_is_known_of_recent_repairs(piloted, tmp_path):
    job = piloted[0]
    results = gather_results(job, NEXT_MONTH, NEXT_MONTH)

    def page(**changes):
        folder = write_results(job, replace(results, **changes), tmp_path)
        return (folder / "report.html").read_text()

    assert "understate the return" in page()
    rates = replace(results.budget.rates, regained_a_kwh=0.2)
    projected = page(
        regained=replace(results.regained, awaited=130_717),
        budget=replace(results.budget, rates=rates),
    )
    assert "understate the return" not in projected
    assert "roughly 130,000 a year, though it could be half or double" in projected


def test_a_pilot_that_has_ended_asks_for_no_more_visits(piloted):
    job, orders = piloted[0], frames.orders(piloted[0].ledger)
    visits = visits_made(job)
    visits["outcome"] = np.where(visits.index % 5, "clean", "fraud")

    def words(*later):
        every = pd.concat([orders, *later], ignore_index=True)
        return verdict_in_words(pilot_verdict(job, every, visits, [MONTH]), job.language)

    assert "more visits are needed" in words(orders.assign(month=NEXT_MONTH))
    ended = words(orders.assign(month=NEXT_MONTH, pilot_arm=None))
    assert ended.startswith("The pilot has ended. In the visits counted here, any gap")
    assert "needed" not in ended


def test_the_page_flags_a_crew_that_finds_clearly_less_than_promised(piloted, tmp_path):
    job = piloted[0]
    results = gather_results(job, NEXT_MONTH, NEXT_MONTH)
    visits = pd.DataFrame({"crew": ["=North", "south"] * 100, "probability": 0.3, "queue": MONTH})
    visits = visits.assign(month=NEXT_MONTH, is_reached=True, source="model")

    def page(frauds_at):
        found = visits.assign(outcome=np.where(visits.index.isin(frauds_at), "fraud", "clean"))
        doubted = crews_doubted_in(found, [MONTH, NEXT_MONTH])
        folder = write_results(job, replace(results, doubted_crews=doubted), tmp_path)
        return (folder / "report.html").read_text()

    assert "clearly less" not in page(range(60))
    flagged = page(range(0, 60, 2))
    assert "the crew &#39;south&#39; had found 0 frauds where 30.0 were promised" in flagged
    assert flagged.count("finds too little") == 1


def test_the_pilot_is_sized_before_it_and_judged_after(piloted, original):
    assert "a pilot needs about" in pilot_in_words(reading(original))[0]
    (verdict,) = pilot_in_words(piloted[0])
    ordered = piloted[1]["pilot_arm"].count()
    assert verdict.startswith(
        f"The model beats your list, beyond chance. {ordered} of {ordered} back, 0 open. "
    )
    arms = piloted[1]["pilot_arm"].value_counts()
    visits = arms["model"] + arms.get("both", 0)
    assert f"fraud in {arms['model']} of {visits} visits, " in verdict
    assert "0\xa0% (0\xa0% to" in verdict


def test_a_case_says_which_side_of_the_pilot_chose_the_customer(piloted):
    job, sent = piloted
    entry = sent[sent["pilot_arm"] == "list"].iloc[0]
    choice = gather_case(job, entry["customer_id"]).choices[-1]
    assert (choice.pilot_arm, choice.revision, choice.state) == ("list", 2, "done")
    assert (choice.entry.rank, choice.entry.model_version) == (entry["rank"], 1)


def test_use_before_a_visit_is_what_was_first_billed(street):
    results = gather_results(reading(street), None, None)
    thief = results.use_after.set_index("customer_id").loc[THIEF]
    assert (thief["course"], thief["change"]) == ("recovered", pytest.approx(11 / 4 - 1, abs=0.06))
    tariffs = results.fairness[results.fairness["by"] == "tariff"]
    assert tariffs[["group", "customers", "visited"]].to_numpy().tolist() == [["home", 41, 2]]


def test_regained_billing_is_priced_by_the_tariff_and_kept_apart_from_cash(street):
    job = reading(street, ["case.prices=[{tariff: Home, per_kwh: 0.2}]"])
    results = gather_results(job, None, None)
    # From 4 kWh a day to 11. The queue's price holds for a tariff that has none.
    assert results.regained.amount == pytest.approx(7 * 365 * 0.2, rel=0.02)
    assert results.total["regained_kwh"] == pytest.approx(7 * 365, rel=0.02)
    assert np.isnan(results.total["collected_amount"])
    usual = gather_results(reading(street), None, None).regained
    assert usual.amount == pytest.approx(7 * 365 * 0.15, rel=0.02)


def test_a_period_without_visits_or_an_unknown_column_is_refused(street):
    with pytest.raises(UsageError, match="run from 2024-10 to 2024-10"):
        gather_results(reading(street), Month.parse("2025-01"), None)
    with pytest.raises(UsageError, match="Did you mean 'zone'"):
        gather_results(reading(street), None, None, ["Zonne"])


def noted(**groups):
    """Each group has 1,000 customers, and is given as (visits, frauds)."""
    zones = np.repeat(list(groups), 1000)
    customers = pd.DataFrame({"customer_id": np.arange(len(zones)), "zone": zones})
    outcomes = [
        ["fraud"] * frauds + ["clean"] * (visits - frauds) + [None] * (1000 - visits)
        for visits, frauds in groups.values()
    ]
    visits = customers.assign(outcome=np.concatenate(outcomes), is_reached=True).dropna()
    rows = fairness(group_counts(customers, visits, ["zone"]))
    return rows.loc[rows["is_overvisited"], "group"].str.lower().tolist()


def test_a_group_is_noted_only_when_its_findings_do_not_explain_its_visits():
    assert noted(a=(400, 20), b=(100, 30), c=(100, 30)) == ["a"]
    assert noted(a=(400, 20), A=(400, 20), b=(100, 30)) == ["a"]
    assert noted(a=(400, 120), b=(100, 30), c=(100, 30)) == []
    assert noted(a=(100, 2), b=(100, 30), c=(100, 30)) == []
    assert noted(a=(12, 0), b=(2, 1), c=(2, 1)) == []
