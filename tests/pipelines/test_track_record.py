import pandas as pd

from metersift.pipelines.field.visits import visits_made
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from metersift.pipelines.queue.track_record import track_record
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

    published = publish_queue(job, NEXT_MONTH)
    promised = queue_of(workspace, NEXT_MONTH)["probability"].sum()
    assert promised < first["probability"].sum() / 3

    # Outcomes that come later change the track record, and not the queue that was made before.
    late = outcomes.assign(outcome="fraud")[:10]
    helpers.ingest(job, {"inspections": late})
    assert not track_record(job, visits_made(job), NEXT_MONTH, 1).equals(record)
    assert reproduce_queue(job, NEXT_MONTH).queue_sha256 == published.queue_sha256
