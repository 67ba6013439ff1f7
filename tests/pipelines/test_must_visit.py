import pandas as pd

from metersift.pipelines.queue.explain import explanation
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from metersift.pipelines.train.pipeline import train_and_register
from metersift.store.queues import published_queues
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, queue_file


def called(job, source):
    entries = published_queues(job.workspace)[-1].entries
    return entries[entries["source"] == source].set_index("customer_id")


def test_an_event_gets_one_visit_whatever_the_score_within_its_share(job, tables):
    scores = pd.read_parquet(queue_file(job.workspace.root, "scores.parquet"))
    by_standing = scores.sort_values("score").fillna({"excluded_because": "free"})
    ids = by_standing.groupby("excluded_because")["customer_id"].agg(list)
    unlikely, just_visited, unbilled = (
        ids["free"][:6],
        ids["recent_visit"][0],
        ids["no_readings"][0],
    )
    sealed = [*unlikely, just_visited, unbilled]
    events = pd.DataFrame(
        {
            "customer_id": [*sealed, ids["inactive"][0], ids["free"][7], ids["free"][8]],
            "occurred_on": pd.to_datetime(["2025-06-02"] * 10 + ["2023-01-01"]),
            "kind": ["Broken seal"] * 9 + ["meter painted", "broken seal"],
            "note": "=seen from the street",
        }
    )
    helpers.ingest(job, {"events": events})
    asked = {"must_visit": ["broken_seal"], "must_visit_share": 0.1, "revisit_relapses": False}
    job.settings = job.settings.changed({"queue": asked})
    manifest = publish_queue(job, MONTH)
    first = called(job, "broken_seal")
    assert (len(first), manifest.entries) == (6, 60)
    assert first["reasons"].str.startswith("Reported on 2 Jun 2025: Broken seal.").all()
    assert [f.count for f in manifest.findings if f.code == "must_visits_waiting"] == [2]

    turned_away = pd.DataFrame(
        {"customer_id": first.index[:1], "inspected_on": pd.Timestamp("2025-06-20")}
    ).assign(outcome="no_access")
    next_bills = helpers.delivered(tables, NEXT_MONTH, first=NEXT_MONTH)["readings"]
    helpers.ingest(job, {"readings": next_bills, "inspections": turned_away})
    publish_queue(job, NEXT_MONTH)
    second = called(job, "broken_seal")
    assert set(second.index) == set(sealed) - set(first.index[1:])
    assert "is in the queue" in explanation(job, unbilled, NEXT_MONTH)[0]


def test_the_kind_that_has_found_most_goes_first_and_is_said_once(job, tables):
    visits = helpers.delivered(tables, MONTH)["inspections"].drop_duplicates("customer_id")
    frauds, clean = (visits[visits["outcome"] == each].tail(60) for each in ("fraud", "clean"))
    past = pd.concat([frauds.assign(kind="broken seal"), clean.assign(kind="tip")])
    past = past.assign(occurred_on=past["inspected_on"] - pd.Timedelta(days=40))
    scores = pd.read_parquet(queue_file(job.workspace.root, "scores.parquet"))
    free = scores[scores["excluded_because"].isna() & ~scores["customer_id"].isin(past.customer_id)]
    ids = free.sort_values("score")["customer_id"].tolist()
    sealed = pd.DataFrame({"customer_id": ids[:6], "kind": "broken seal"})
    # The tips are later, on likelier customers, and on two of the same.
    tipped = pd.DataFrame({"customer_id": ids[4:6] + ids[-200:-180], "kind": "tip"})
    days = pd.to_datetime(["2025-05-02", "2025-05-20"])
    events = [past, sealed.assign(occurred_on=days[0]), tipped.assign(occurred_on=days[1])]
    helpers.ingest(job, {"events": pd.concat(events)[["customer_id", "occurred_on", "kind"]]})
    job.registry.promote(train_and_register(job, job.recipe(), MONTH).version)
    asked = {"must_visit": ["tip", "Broken seal"], "must_visit_share": 0.1, "random_share": 0}
    job.settings = job.settings.changed({"queue": asked})

    manifest = publish_queue(job, MONTH)
    assert manifest.settings["queue"]["must_visit"] == ["broken_seal", "relapse", "tip"]
    seals = called(job, "broken_seal")
    assert set(seals.index) == set(ids[:6])
    assert set(seals["reasons"].str.count("broken seal")) == {1}
    assert reproduce_queue(job, MONTH).queue_sha256 == manifest.queue_sha256


def test_a_relapse_returns_in_spite_of_the_recent_visit(job):
    job.settings = job.settings.changed({"queue": {"revisit_after_months": 24}})
    publish_queue(job, MONTH)
    relapsed = called(job, "relapse")
    assert len(relapsed)
    assert relapsed["reasons"].str.startswith("Fraud was found in").all()
    assert not relapsed["reasons"].str.contains("Earlier visits here|Use fell").any()

    job.settings = job.settings.changed({"queue": {"revisit_relapses": False}})
    publish_queue(job, MONTH)
    scores = pd.read_parquet(queue_file(job.workspace.root, "scores.parquet"))
    standing = scores.set_index("customer_id")["excluded_because"]
    assert set(standing[relapsed.index]) == {"recent_visit"}
