import shutil

import numpy as np
import pandas as pd
import pytest

from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.pipelines.job import reading, writing
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.pipelines.results.case import gather_case
from metersift.pipelines.results.pilot import pilot_in_words
from metersift.pipelines.results.pipeline import gather_results, write_results
from metersift.results.fairness import fairness, group_counts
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
    assert set(sums.index) == {"all", "month", "zone", "crew", "campaign", "source"}
    assert (sums == [60, frauds, 100 * frauds, 50 * frauds + 30 * (60 - frauds)]).all(axis=None)
    for left_blank in ("recovered_kwh", "collected_amount"):
        assert (rows[left_blank].isna() == (rows["frauds"] > 0)).all()

    rows = rows.set_index(["by", "group"])
    assert rows.loc["source", "visits"].to_dict() == sent["source"].value_counts().to_dict()
    assert rows.loc["crew", "hit_rate"].to_dict() == {"'=North": 1, "south": 0}
    promised = rows.loc[("all", "all"), "promised_frauds"]
    assert promised == pytest.approx(sent["probability"].sum(), abs=0.01)
    assert "The model beats your list" in (folder / "report.html").read_text()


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


def test_the_pilot_is_sized_before_it_and_judged_after(piloted, original):
    assert "a pilot needs about" in pilot_in_words(reading(original))[0]
    (verdict,) = pilot_in_words(piloted[0])
    ordered = piloted[1]["pilot_arm"].count()
    assert verdict.startswith(
        f"The model beats your list, beyond chance. {ordered} of {ordered} back, 0 open. "
    )
    assert "100\xa0% (" in verdict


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
