"""An erased customer's use counts in their area exactly as if they had not been erased."""

import shutil

import pandas as pd

from metersift.balance.tables import by_month
from metersift.pipelines.erase.pipeline import erase
from metersift.pipelines.erase.use import erased_use
from metersift.pipelines.ingest.withdrawal import withdraw_delivery
from metersift.pipelines.job import writing
from metersift.pipelines.losses import balance_to
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.store.dataset import ALL_BUCKETS
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, queue_file
from tests.pipelines.erase.support import files_naming


def balance_of(job):
    return pd.concat(by_month(balance_to(job, NEXT_MONTH)))


def test_the_balance_follows_their_later_bills_corrections_and_moves(new_job, tmp_path):
    tables = helpers.simulated(400)
    network = {name: tables[name] for name in ("network", "supply")}
    helpers.ingest(new_job, helpers.delivered(tables, MONTH) | network)
    new = helpers.delivered(tables, NEXT_MONTH, first=NEXT_MONTH)["readings"]
    largest, second = new.sort_values("kwh")["customer_id"].iloc[-2:]
    is_theirs, customers = new["customer_id"] == largest, tables["customers"]
    record = customers[customers["customer_id"] == largest].tail(1)
    elsewhere = next(
        t for t in customers["transformer"].dropna() if t != record["transformer"].item()
    )
    old = helpers.delivered(tables, MONTH)["readings"].query("customer_id == @largest").tail(2)

    def delivering(**rows):
        return lambda job: helpers.ingest(job, rows)

    def withdrawing(job):
        withdraw_delivery(job, job.dataset.deliveries[-1].id, "wrong")

    news = {
        "next month": delivering(readings=new),
        "their bill alone, corrected": delivering(readings=new[is_theirs].assign(kwh=7.0)),
        "the month sent again": delivering(readings=new),
        "old bills reissued": delivering(readings=old.assign(kwh=9.0)),
        "the reissue withdrawn": withdrawing,
        "a move": delivering(customers=record.assign(transformer=elsewhere)),
        "all records again": delivering(customers=customers),
    }
    with writing(shutil.copytree(new_job.workspace.root, tmp_path / "twin")) as twin:
        for each in (largest, second):
            erase(new_job, each, "asked")
        expected = balance_of(twin)
        pd.testing.assert_frame_equal(balance_of(new_job), expected)
        for name, happen in news.items():
            happen(twin)
            happen(new_job)
            before, expected = expected, balance_of(twin)
            assert not expected.equals(before), name
            pd.testing.assert_frame_equal(balance_of(new_job), expected, obj=name)
            counts = [len(job.dataset.customers(ALL_BUCKETS)) for job in (new_job, twin)]
            assert counts[0] == counts[1] - 2, name
        publish_queue(twin, NEXT_MONTH)
        publish_queue(new_job, NEXT_MONTH)

    ours, theirs = (
        queue_file(j.workspace, "losses/balance.csv", NEXT_MONTH) for j in (new_job, twin)
    )
    assert ours.read_text() == theirs.read_text()
    scores = pd.read_parquet(queue_file(new_job.workspace, "scores.parquet", NEXT_MONTH))
    assert set(scores["customer_id"]) <= set(customers["customer_id"]) - {largest, second}
    assert files_naming(new_job.workspace.root, largest) == []
    kept = set(erased_use(new_job.dataset.deliveries).rows("customers"))
    assert kept.isdisjoint({"name", "address", "latitude", "zone", "tariff", "line"})
    meters = erased_use(new_job.dataset.deliveries).rows("readings")["meter_id"]
    assert set(meters).isdisjoint(new["meter_id"])


def test_their_bad_rows_are_neither_kept_nor_quarantined(new_job):
    rows = helpers.delivered(helpers.simulated(400), MONTH)["readings"]
    helpers.ingest(new_job, {"readings": rows})
    erase(new_job, rows["customer_id"].iloc[0], "asked")
    bills = len(erased_use(new_job.dataset.deliveries).rows("readings"))
    helpers.ingest(new_job, {"readings": pd.concat([rows.head(1).assign(kwh=1e12), rows.tail(50)])})
    assert len(erased_use(new_job.dataset.deliveries).rows("readings")) == bills
    assert not list((new_job.workspace / "quarantine").iterdir())
