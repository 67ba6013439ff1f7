"""Crews cannot tell why a visit was chosen, and one that hides frauds is checked."""

import openpyxl
import pandas as pd

from benchmarks.crews import numbers_of, telling, words_of
from metersift.ledger import frames
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from metersift.store.queues import TRACK_RECORD, entries_in, folder_of, frame_in
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH

FIELD = {"crews": 3, "visits_per_day": 10, "depot": [-31.4, -64.2]}


def published(job, month):
    manifest = publish_queue(job, month)
    folder = folder_of(job.workspace, manifest)
    stops = pd.read_csv(folder / "routes.csv", dtype={"customer_id": str})
    return manifest, folder, stops, stops[["customer_id"]].merge(entries_in(folder), "left")


def test_a_classifier_learns_no_more_from_crews_files_than_from_the_latest_bill(job, tables):
    tipped = tables["customers"]["customer_id"][:20]
    tips = pd.DataFrame({"customer_id": tipped, "kind": "tip", "note": "Told by Ana Informante"})
    helpers.ingest(job, {"events": tips.assign(occurred_on=pd.Timestamp("2025-05-20"))})
    asked = {"capacity": 240, "random_share": 0.45, "must_visit": ["tip"]}
    job.settings = job.settings.changed({"queue": asked, "field": FIELD})
    _, folder, stops, office = published(job, MONTH)
    assert {"model", "random", "tip"} <= set(office["source"])

    facts, is_random = stops["reasons"].fillna(""), office["source"] == "random"
    assert facts.str.fullmatch(r"(Latest real bill: .* kWh in the \d+ days to .*\.)?").all()
    assert telling(is_random, words_of(office["reasons"])) > 0.7
    assert telling(is_random, words_of(facts), stops[["stop"]]) < 0.6

    bills = helpers.delivered(tables, MONTH)["readings"].sort_values("period_end")
    bill = bills.groupby("customer_id")[["kwh"]].last().reindex(stops["customer_id"])
    record = [pd.get_dummies(stops[["zone", "tariff"]]), stops[["latitude", "longitude"]]]
    given = [words_of(facts), numbers_of(facts), pd.get_dummies(stops["flags"])]
    all_told = telling(is_random, *record, *given, stops[["crew", "day", "stop"]])
    assert all_told < telling(is_random, *record, bill) + 0.05

    sheets = openpyxl.load_workbook(folder / "queue.xlsx")
    texts = [str(list(sheet.values)) for sheet in sheets]
    texts += [path.read_text() for path in [*folder.glob("crews/*"), *folder.glob("*.csv")]]
    assert not any("Informante" in text for text in texts)
    assert "Informante" in (folder / "report.html").read_text()


def test_a_crew_that_hides_frauds_is_flagged_and_another_repeats_its_visits(job, tables):
    job.settings = job.settings.changed({"queue": {"capacity": 90}, "field": FIELD})
    _, _, _, sent = published(job, MONTH)
    is_found = (sent["crew"] != "2") & (sent["stop"] <= 6)
    reports = sent[["customer_id"]].assign(
        inspected_on=pd.Timestamp("2025-06-10"),
        outcome=is_found.map({True: "fraud", False: "clean"}),
    )
    bills = helpers.delivered(tables, NEXT_MONTH, first=NEXT_MONTH)["readings"]
    helpers.ingest(job, {"readings": bills, "inspections": reports})

    manifest, folder, stops, office = published(job, NEXT_MONTH)
    (flag,) = (each.message for each in manifest.findings if each.code == "crew_finds_too_little")
    assert flag.startswith("One crew, 'Crew 2', lately found 0 frauds where")
    assert "another crew: 5." in flag
    its_own = sent.query("crew == '2' and source != 'recheck'")
    likeliest = its_own.nlargest(5, "probability")["customer_id"]
    orders = frames.orders(job.ledger, NEXT_MONTH).query("source == 'recheck'")
    orders = orders[orders["customer_id"].isin(sent["customer_id"])]
    assert set(orders["customer_id"]) == set(likeliest)
    assert "2" not in set(orders["crew"])
    is_recheck = office["customer_id"].isin(likeliest)
    assert office.loc[is_recheck, "reasons"].str.contains("other than 'Crew 2'").all()
    assert stops.loc[is_recheck, "reasons"].str.startswith("Latest real bill").all()

    # What it reported has no say in this queue's promises.
    believed = sent[(sent["crew"] != "2") & ~sent["source"].isin(["relapse", "recheck"])]
    assert len(frame_in(folder, TRACK_RECORD)) == len(believed)

    # Crew 2 corrects its reports, and the ledger no longer doubts it.
    before = helpers.contents(folder)
    helpers.ingest(job, {"inspections": reports.assign(outcome="fraud")})
    reproduce_queue(job, NEXT_MONTH)
    assert helpers.contents(folder) | {"manifest.json": ""} == before | {"manifest.json": ""}
