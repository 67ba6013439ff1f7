"""An erased customer's field work stays in the totals, and nothing in it leads to them."""

from contextlib import ExitStack
from datetime import date

import pandas as pd
import pytest
import sqlalchemy as sql

from metersift.cases import life
from metersift.fieldwork.records import Case, Subject
from metersift.ledger import frames
from metersift.ledger.schema import METADATA
from metersift.pipelines.erase.pipeline import erase
from metersift.pipelines.field.orders import order_visit
from metersift.pipelines.field.visits import record_visit
from metersift.pipelines.job import reading, writing
from metersift.pipelines.results.pipeline import gather_results
from metersift.store.erased import Erased
from tests import helpers
from tests.helpers import queue_of
from tests.pipelines.erase.support import files_naming
from tests.postgres import postgres

DAY = date(2025, 6, 4)
SAID = ("Quokka bit us", "Quokka was calm", "SEAL-4471", "REF-8820", "Quokka's bills", "Quokka's")


def work_on(job, customer_id):
    """A notified case with a payment, a draft, and an open order."""
    subject = Subject.of(customer_id)
    visit = {"customer_id": [customer_id], "inspected_on": DAY, "outcome": "fraud"}
    found = {"note": SAID[0], "seals": SAID[2], "meter_read": 918273.0, "recovered_kwh": 800.0}
    helpers.ingest(job, {"inspections": pd.DataFrame(visit | found)})
    record_visit(job, subject, DAY, note=SAID[1])
    with job.ledger.changing() as changes:
        for history in changes.histories([subject]):
            life.notify(history, history.all(Case)[-1], DAY, SAID[4], 500, 30)
    pay(job, customer_id, 120.0)
    record_visit(job, subject, date(2025, 6, 20), outcome="fault", billed_amount=40.0)
    order_visit(job, subject, SAID[5], None, None)


def pay(job, *first_payment):
    payments = pd.DataFrame([first_payment, ("00000001", 1.0)], columns=["customer_id", "amount"])
    return helpers.ingest(job, {"payments": payments.assign(paid_on=DAY, reference=[SAID[3], ""])})


def stored_bytes(ledger):
    """PostgreSQL's files of the ledger's tables and indexes, and its statistics of them."""
    with ledger.snapshot() as connection:
        connection.execute(sql.text("CHECKPOINT"))
        files = "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class "
        files += "WHERE relnamespace = 'public'::regnamespace"
        statistics = connection.execute(sql.text("SELECT s::text FROM pg_stats s")).all()
        return b"".join(connection.scalars(sql.text(files))) + str(statistics).encode()


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_their_records_lose_all_that_is_personal(workspace, database):
    customer_id = queue_of(workspace)["customer_id"][0]
    words = [customer_id, "Quokka", *SAID[2:4]]
    with ExitStack() as stack:
        overrides = []
        if database == "postgresql":
            port = stack.enter_context(postgres("chosen"))
            url = f"postgresql+psycopg2://metersift:chosen@127.0.0.1:{port}/postgres"
            overrides = [f"field.database_url={url}"]
        job = stack.enter_context(writing(workspace, overrides))

        def words_left():
            is_local = database == "sqlite"
            content = (
                (workspace / "field.db").read_bytes() if is_local else stored_bytes(job.ledger)
            )
            return [word for word in words if word.encode() in content]

        work_on(job, customer_id)
        assert words_left() == words
        visits = frames.visits(job.ledger)
        erase(job, customer_id, "asked")
        assert words_left() == []
        assert files_naming(workspace, *words) == []
        with job.ledger.snapshot() as connection:
            rows = [connection.execute(table.select()).all() for table in METADATA.sorted_tables]
        assert "918273" not in str(rows)

        counted = ["inspected_on", "outcome", "recovered_kwh", "queue", "owed_amount", "paid"]
        before, after = (
            v.set_index("visit_id").sort_index() for v in (visits, frames.visits(job.ledger))
        )
        pd.testing.assert_frame_equal(after[counted], before[counted])
        records = job.ledger.history(Subject("erased", "1")).records
        states = {each.state for each in records if hasattr(each, "state")}
        assert states == {"done", "cancelled", "notified", "dropped"}

        (later,) = pay(job, customer_id, 55.0)
        assert [f.count for f in later.findings if f.code == "erased_customer"] == [1]
        assert job.ledger.history(Subject("erased", "1")).records == records


def test_results_keep_their_totals(job):
    customer_id = queue_of(job.workspace)["customer_id"][0]
    work_on(job, customer_id)
    before = gather_results(job, None, None).tallies
    erase(job, customer_id, "asked")
    after = gather_results(job, None, None).tallies
    # Their open order is cancelled, and their zone, tariff and use are no longer known.
    totals = [
        rows.query("by not in ['zone', 'tariff']")
        .drop(columns=["ordered", "open", "regained_kwh", "regained_amount"])
        .reset_index(drop=True)
        for rows in (before, after)
    ]
    pd.testing.assert_frame_equal(*totals)


def test_an_open_case_needs_a_yes(workspace, metersift):
    customer_id = queue_of(workspace)["customer_id"][0]
    with writing(workspace) as job:
        work_on(job, customer_id)
    command = ("erase", customer_id, "--reason", "asked")
    assert "notified on 2025-06-04 is not closed" in metersift(workspace, *command, status=2)
    assert not Erased.of(reading(workspace).workspace).receipts
    assert "is not closed" in metersift(workspace, *command, "--yes")
    assert files_naming(workspace, customer_id) == []
