"""Deliveries that hold part of a record, a bill or a day, or that hold old bills again."""

import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metersift.common.arrays import day_number
from metersift.common.errors import DataRefusedError
from metersift.consumption.bills import ledger_of
from metersift.consumption.monthly import monthly_series
from metersift.features.as_of import known_days
from metersift.pipelines.erase.pipeline import erase
from metersift.pipelines.erase.use import erased_use
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.ingest.unchanged import _deliveries_repeated
from metersift.pipelines.partitions import past_partition_of
from metersift.pipelines.queue.bills import bill_source
from metersift.settings.sources import Upload
from metersift.store.dataset import ALL_BUCKETS, Dataset
from metersift.store.deliveries import MANIFEST, months_read, withdraw
from tests import helpers
from tests.pipelines.ingest.files import IDS, month

A, B = IDS[:2]
WHOLE = pd.DataFrame(
    {"customer_id": IDS, "name": "Ana", "tariff": "home", "transformer": "T1", "address": "Old St"}
)


def records(rows, *columns, of=A):
    rows = rows[rows["customer_id"] == of].reindex(columns=["valid_from", *columns])
    return [tuple(row) for row in rows.astype("str").fillna("").to_numpy()]


def correction(**columns):
    return pd.DataFrame({"customer_id": [A], **columns})


def in_force(operator, *columns, of=A):
    return records(operator.job.dataset.customers(ALL_BUCKETS), *columns, of=of)


def as_known(operator, *columns, of=A, days_apart=0):
    """As training sees them, had the deliveries come so many days apart from 1 May 2025."""
    first, gap = pd.Timestamp("2025-05-01", tz="UTC"), timedelta(days_apart)
    deliveries = [
        each.model_copy(update={"stored_at": first + at * gap})
        for at, each in enumerate(operator.job.dataset.deliveries)
    ]
    past = past_partition_of(Dataset(deliveries).of_customers([of]), ALL_BUCKETS)
    assert not [name for name in past.customers if name.startswith("_")]
    return records(past.customers, *columns, of=of)


def test_a_correction_changes_only_its_own_columns(newcomer):
    newcomer.send("customers", WHOLE)
    (moved,) = newcomer.send("customers", correction(address="New St", valid_from="2025-03-01"))
    assert "They keep their values" in " ".join(map(str, moved.findings))
    (retariffed,) = newcomer.send("customers", correction(tariff="shop", valid_from="2025-02-01"))
    columns = ("name", "transformer", "tariff", "address")
    expected = [
        ("", "Ana", "T1", "home", "Old St"),
        ("2025-02-01", "Ana", "T1", "shop", "Old St"),
        ("2025-03-01", "Ana", "T1", "shop", "New St"),
    ]
    assert in_force(newcomer, *columns) == as_known(newcomer, *columns) == expected
    assert in_force(newcomer, *columns, of=B) == expected[:1]

    withdraw(newcomer.job.workspace, moved, "wrong")
    assert in_force(newcomer, *columns) == as_known(newcomer, *columns) == expected[:2]
    withdraw(newcomer.job.workspace, retariffed, "wrong")
    assert in_force(newcomer, *columns) == expected[:1]


def test_an_undated_correction_keeps_the_history_of_other_columns_and_may_empty_its_own(newcomer):
    newcomer.send("customers", WHOLE)
    newcomer.send("customers", WHOLE[:1].assign(transformer="T2", valid_from="2025-03-01"))
    newcomer.send("customers", correction(address="New St", tariff=None))
    newcomer.send("customers", WHOLE[1:2])
    assert in_force(newcomer, "transformer", "address", "tariff") == [
        ("", "T1", "New St", ""),
        ("2025-03-01", "T2", "New St", ""),
    ]


def test_a_correction_that_an_earlier_release_stored_reads_whole(newcomer):
    newcomer.send("customers", WHOLE)
    (second,) = newcomer.send("customers", correction(address="New St"))
    # That release carried none of the record which the correction replaced.
    for path in second.folder.glob("_carried/*"):
        pd.read_parquet(path).query("customer_id != @A").to_parquet(path, index=False)
    manifest = json.loads((second.folder / MANIFEST).read_text())
    del manifest["carries_every_column"]
    (second.folder / MANIFEST).write_text(json.dumps(manifest))
    assert in_force(newcomer, "name", "address") == [("", "Ana", "New St")]


def test_an_assets_correction_changes_only_its_own_columns(newcomer):
    assets = {"asset_id": ["F1", "F2", "T1"], "kind": ["feeder", "feeder", "transformer"]}
    newcomer.send(
        "network", pd.DataFrame(assets).assign(parent_id=[None, None, "F1"], rated_kva=50)
    )
    moved = {"asset_id": ["T1"], "kind": "transformer", "valid_from": "2025-03-01"}
    newcomer.send("network", pd.DataFrame(moved).assign(parent_id="F2"))
    rows = newcomer.job.dataset.in_force("network").query("asset_id == 'T1'")
    assert rows[["parent_id", "rated_kva"]].to_numpy().tolist() == [["F1", 50], ["F2", 50]]


def test_an_undated_record_holds_from_its_delivery_unless_it_came_on_the_first_day(newcomer):
    newcomer.send("customers", WHOLE[1:])
    newcomer.send("customers", WHOLE.assign(tariff="prepaid"))
    assert as_known(newcomer, "tariff", days_apart=30) == [("2025-06-01", "prepaid")]
    assert as_known(newcomer, "tariff", days_apart=30, of=B) == [
        ("", "home"),
        ("2025-06-01", "prepaid"),
    ]
    assert as_known(newcomer, "tariff") == [("", "prepaid")]


def series(operator, of=A):
    months = monthly_series(ledger_of(operator.job.dataset.readings(ALL_BUCKETS)))
    return months.query("customer_id == @of").set_index("month")["kwh"].to_dict()


def history(last, corrected=None):
    rows = pd.concat([month(f"2025-{number:02d}") for number in range(1, last + 1)])
    rows.iloc[0, -1] = corrected or 300
    return rows


@pytest.mark.parametrize(
    ("withdrawn", "january", "months"),
    [
        ((), 111, 4),
        ((0,), 111, 4),
        ((1,), 111, 4),
        ((2,), 300, 3),
        ((0, 1), 111, 4),
        ((0, 2), 300, 3),
    ],
)
def test_a_history_sent_again_adds_only_its_changes_and_any_delivery_can_go(
    newcomer, withdrawn, january, months
):
    sent = [
        newcomer.send("readings", each)[0] for each in (history(2), history(3), history(4, 111))
    ]
    dataset = newcomer.job.dataset
    assert len(dataset.readings(ALL_BUCKETS)) == dataset.row_count("readings") == 4 * 60 + 1
    for at in withdrawn:
        withdraw(newcomer.job.workspace, sent[at], "wrong")
    assert list(series(newcomer).values()) == [january] + [300] * (months - 1)
    assert list(series(newcomer, of=B).values()) == [300] * months
    bills = [each.bills for each in months_read(newcomer.job.dataset.deliveries).values()]
    assert bills == [60] * months


def test_scoring_a_history_that_was_sent_again_reads_no_more_bills(new_job):
    tables, last = helpers.simulated(150, seed=2, months=72), helpers.NEXT_MONTH.shifted(-3)
    helpers.ingest(new_job, helpers.delivered(tables, last.shifted(-1)))
    bill_source(new_job, new_job.dataset, helpers.SPEC, last.shifted(-1))
    read = []
    for first in (last, None):
        rows = helpers.delivered(tables, last, first)["readings"]
        accepted = dict.fromkeys(("truncated_export", "missing_zone"), "a small utility")
        (delivery,) = helpers.ingest(new_job, {"readings": rows}, accepted)
        source = bill_source(new_job, new_job.dataset, helpers.SPEC, last)
        read.append(len(source.partition(ALL_BUCKETS).readings))
        withdraw(new_job.workspace, delivery, "to compare")
    assert read[0] == read[1] < 0.75 * len(rows)


def test_erasure_reaches_the_unchanged_rows(newcomer):
    (first,), (second,) = (newcomer.send("readings", history(last)) for last in (2, 3))
    erase(newcomer.job, A, "request 7")
    withdraw(newcomer.job.workspace, first, "wrong")
    assert (series(newcomer), len(series(newcomer, of=B))) == ({}, 3)
    assert second.repeats.rows == 120
    assert len(erased_use(newcomer.job.dataset.deliveries).readings(ALL_BUCKETS)) == 3


BILL = st.tuples(st.integers(0, 2), st.integers(1, 2), st.sampled_from([60, 90, -60]))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.lists(BILL, min_size=1, max_size=3), min_size=1, max_size=3), st.data())
def test_leaving_out_unchanged_rows_changes_no_month(deliveries, data):
    again = data.draw(st.sampled_from(deliveries)) + data.draw(st.lists(BILL, max_size=1))
    rows = pd.DataFrame(
        [(number, *bill) for number, bills in enumerate([*deliveries, again], 1) for bill in bills],
        columns=["delivery", "start", "months", "kwh"],
    )
    start = np.datetime64("2025-01") + rows.pop("start").to_numpy()
    end = start + rows.pop("months").to_numpy()
    rows = rows.assign(customer_id="A", line=1, bucket=0, period_start=start, period_end=end)
    is_unchanged = (_deliveries_repeated(rows, "customer_id") > 0) & (
        rows["delivery"] > len(deliveries)
    )
    whole, shortened = (monthly_series(ledger_of(each)) for each in (rows, rows[~is_unchanged]))
    pd.testing.assert_frame_equal(shortened, whole)


def test_a_file_cut_in_its_last_number_is_refused_if_its_source_ends_its_lines(operator):
    def upload(name, cut):
        text = month(name).to_csv(index=False)
        (path := operator.folder / f"{name}.csv").write_text(text[: len(text) - cut])
        return [Upload(path, "readings")]

    with pytest.raises(DataRefusedError, match="--override cut_last_row"):
        ingest_files(operator.job, upload("2025-03", cut=2))
    ingest_files(operator.job, upload("2025-03", cut=1), {"cut_last_row": "a new system"})
    ingest_files(operator.job, upload("2025-04", cut=1))
    assert list(series(operator, of=IDS[-1]).values()) == [300] * 4


MONTHS = [f"2025-{number:02d}" for number in range(1, 11)]


@pytest.mark.parametrize("shape", ["columns beside export", "columns and an empty total", "rows"])
@pytest.mark.parametrize("empty", [0, 9])
def test_a_bill_with_an_empty_band_is_missing_and_no_fall(newcomer, shape, empty):
    bills = pd.DataFrame(
        {"customer_id": A, "month": MONTHS, "peak kwh": 100, "off-peak kwh": 200.0}
    )
    single_rate = bills.assign(customer_id=B, **{"off-peak kwh": np.nan})
    new_tariff = bills.assign(customer_id="C", **{"off-peak kwh": [200] * 5 + [np.nan] * 5})
    bills.loc[empty, "off-peak kwh"] = np.nan
    rows = pd.concat([bills, single_rate, new_tariff], ignore_index=True)
    if shape == "rows":
        rows = rows.melt(["customer_id", "month"], var_name="band", value_name="kwh")
        rows["band"] = rows["band"].str.removesuffix(" kwh")
    elif "total" in shape:
        rows["total kwh"] = rows["peak kwh"] + rows["off-peak kwh"]
    else:
        rows["export kwh"] = 5
    (delivery,) = newcomer.send("readings", rows, accepted={"truncated_export": "three customers"})
    assert series(newcomer) == {name: 300 for name in MONTHS if name != MONTHS[empty]}
    assert list(series(newcomer, of=B).values()) == [100] * 10
    assert list(series(newcomer, of="C").values()) == [300] * 5 + [100] * 5
    assert [each.count for each in delivery.findings if each.code == "empty_band"] == [1]


@pytest.mark.parametrize("hour", [5, 12])
def test_the_rest_of_a_day_joins_its_start_and_is_no_correction(newcomer, hour):
    hours = pd.date_range("2025-02-01", "2025-03-01", freq="h", inclusive="left")
    rows = pd.concat(pd.DataFrame({"id": each, "start": hours, "kwh": 1}) for each in IDS[:12])
    is_early = rows["start"] < pd.Timestamp(2025, 2, 10, hour)
    (first,), _ = (newcomer.send("readings", rows[each]) for each in (is_early, ~is_early))
    assert [each.count for each in first.findings if each.code == "cut_day"] == [12]
    assert series(newcomer) == {"2025-02": 672}
    readings = newcomer.job.dataset.readings(ALL_BUCKETS)
    assert known_days(readings, {}).max() == day_number(pd.Timestamp("2025-03-01"))


def test_half_a_day_waits_for_its_rest_and_a_day_of_gaps_is_named(newcomer):
    def codes_of(hours):
        stamps = pd.Timestamp("2025-02-01") + pd.to_timedelta(list(hours), "h")
        rows = pd.DataFrame({"id": A, "start": stamps, "kwh": 1})
        return {each.code for each in newcomer.send("readings", rows)[0].findings}

    assert "cut_day" in codes_of(range(12))
    assert "incomplete_day" in codes_of([*range(12, 30), *range(40, 48)])
    assert "contained_stretch" in codes_of(range(20, 40))
    assert series(newcomer) == {"2025-02": 48}
