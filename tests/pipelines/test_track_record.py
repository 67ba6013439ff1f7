from dataclasses import replace

import pandas as pd
import pytest

from metersift.features import columns
from metersift.pipelines.field.visits import visits_made
from metersift.pipelines.queue.inputs import for_the_rest, gather_inputs
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from metersift.pipelines.queue.scoring import score_customers
from metersift.pipelines.queue.track_record import track_record
from metersift.ranking.selection import called_visits
from metersift.settings import load_settings
from metersift.store.queues import entries_in, folder_of
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, queue_of


def test_a_queue_that_found_little_lowers_the_next_ones_promise(job, workspace, tables):
    first = queue_of(workspace)
    export = helpers.delivered(tables, NEXT_MONTH, NEXT_MONTH)
    outcomes = first[["customer_id"]].assign(
        inspected_on=pd.Timestamp(NEXT_MONTH.first_day), outcome="clean"
    )
    helpers.ingest(job, {"readings": export["readings"], "inspections": outcomes})
    assert track_record(job, visits_made(job), MONTH, 1).empty
    record = track_record(job, visits_made(job), NEXT_MONTH, 1)
    assert len(record) > 0.7 * len(first)
    assert not record["has_taught"].any()
    assert track_record(job, visits_made(job), NEXT_MONTH, 2)["has_taught"].mean() > 0.9

    # The queue had no opinion of any event, so it could not foresee what such visits found.
    assert track_record(job, visits_made(job).assign(source="tip"), NEXT_MONTH, 1).empty

    published = publish_queue(job, NEXT_MONTH)
    promised = queue_of(workspace, NEXT_MONTH)["probability"].sum()
    assert promised < first["probability"].sum() / 3

    # Outcomes that come later change the track record, and not the queue that was made before.
    late = outcomes.assign(outcome="fraud")[:10]
    helpers.ingest(job, {"inspections": late})
    assert not track_record(job, visits_made(job), NEXT_MONTH, 1).equals(record)
    assert reproduce_queue(job, NEXT_MONTH).queue_sha256 == published.queue_sha256


def test_a_clean_visit_spares_all_but_the_still_likely_and_those_only_once(job, workspace):
    first = queue_of(workspace)
    day = pd.Timestamp(MONTH.shifted(-5).first_day)
    clean = first[["customer_id"]].assign(inspected_on=day, outcome="clean", crew="2")
    helpers.ingest(job, {"inspections": clean})
    entries = entries_in(folder_of(workspace, publish_queue(job, MONTH)))
    again = entries[entries["customer_id"].isin(first["customer_id"])]
    again = again[again["selected_as"] == "ranked"]
    assert 0 < len(again) < len(first) / 5
    assert (again["source"] == "recheck").all()
    assert (again["probability"] >= 0.3).all()
    assert again["reasons"].str.startswith("The visit of 1 ").all()
    assert again["reasons"].str.contains("a crew other than '2'").all()

    helpers.ingest(job, {"inspections": clean.assign(inspected_on=day + pd.Timedelta(days=40))})
    publish_queue(job, MONTH)
    assert not queue_of(workspace)["customer_id"].isin(first["customer_id"]).any()


def test_second_looks_that_were_made_leave_the_must_visits_their_share():
    settings = load_settings().changed({"queue": {"capacity": 100, "must_visit_share": 0.1}})
    made = pd.DataFrame({"customer_id": list("abcd"), "source": ["tip", *["recheck"] * 3]})
    rest = for_the_rest(settings, made, doubted=pd.Index(["b"])).queue
    assert (rest.capacity, called_visits(rest)) == (96, 8)


def test_a_champions_short_window_hides_no_months_from_the_other_opinions(job, tmp_path):
    champion = gather_inputs(job, MONTH, None)
    with_it, without = (
        pd.concat(score_customers(job, inputs, tmp_path).rows()).dropna(subset="score")
        for inputs in (champion, replace(champion, model_version=None))
    )
    assert columns.lags(columns.USE, 24)[0] not in job.load_model(1).typical
    assert with_it["by_day_one"].to_numpy() == pytest.approx(without["by_day_one"].to_numpy())
