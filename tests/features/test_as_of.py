"""Nothing that becomes known after a cutoff changes an example at that cutoff."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from metersift.common.arrays import day_number
from metersift.common.months import Month
from metersift.evaluation.examples import examples_of
from metersift.features import columns
from metersift.features.as_of import as_first_issued, as_known
from metersift.features.inputs import InputSpec, build_inputs
from metersift.features.partition import Partition
from tests import helpers
from tests.helpers import SPEC, context_for, readings_of

NAMES = ("readings", "customers", "inspections", "events")
SMALL = {name: helpers.simulated(120, seed=5)[name].assign(delivery=1) for name in NAMES}
SMALL["events"] = pd.concat(
    [SMALL["events"], SMALL["events"][:1].assign(kind="tip")], ignore_index=True
)


def inputs_at(tables, cutoff, delivered_on):
    partition = as_known(Partition(**tables), delivered_on)
    ids = SMALL["customers"]["customer_id"]
    visits = pd.DataFrame({"customer_id": ids, "inspected_on": pd.Timestamp(cutoff.first_day)})
    return examples_of(partition, context_for(partition), visits, SPEC).inputs


def amended(rng):
    """Some rows of each table again, with other values, and some rows that are new."""

    def some(name):
        return SMALL[name].sample(frac=0.3, random_state=rng)

    bills, long_bills, visits = some("readings"), some("readings"), some("inspections")
    return {
        "readings": pd.concat(
            [
                bills.assign(kwh=bills["kwh"] * 3 + 50),
                bills[:40].assign(kwh=-bills["kwh"]),
                long_bills.assign(period_start=long_bills["period_start"] - pd.Timedelta(days=150)),
            ]
        ),
        "customers": some("customers").assign(tariff="prepaid", zone="Moved"),
        "inspections": visits.assign(outcome="fraud"),
        "events": some("events").assign(note="said again"),
    }


@hypothesis_settings(max_examples=14)
@given(
    months_back=st.integers(1, 20),
    days_later=st.sampled_from([0, 1, 45]),
    how=st.sampled_from(["later delivery", "dated in a later delivery", "dated in the same file"]),
    is_invoiced=st.booleans(),
    seed=st.integers(0, 99),
)
def test_nothing_known_later_changes_an_example(months_back, days_later, how, is_invoiced, seed):
    cutoff = helpers.NEXT_MONTH.shifted(-months_back)
    day = pd.Timestamp(cutoff.first_day) + pd.Timedelta(days=days_later)
    before, later = dict(SMALL), amended(np.random.default_rng(seed))
    if is_invoiced:
        bills = before["readings"]
        before["readings"] = bills.assign(known_on=bills["period_end"] + pd.Timedelta(days=3))
    if how == "later delivery":
        later = {name: rows.assign(delivery=2) for name, rows in later.items()}
    else:
        delivery = 1 if how == "dated in the same file" else 2
        later = {n: rows.assign(delivery=delivery, known_on=day) for n, rows in later.items()}
        bills, next_day = later["readings"], day + pd.Timedelta(days=1)
        # A reissue is posted after the bill that it replaces.
        later["readings"] = bills[bills["period_end"] < day - pd.Timedelta(days=3)]
        later["events"] = later["events"].assign(occurred_on=day - pd.Timedelta(days=70))
        later["inspections"]["inspected_on"] -= pd.Timedelta(days=1)
        later["customers"]["known_on"] = next_day
    after = {name: pd.concat([before[name], later[name]], ignore_index=True) for name in NAMES}
    delivered_on = {1: day_number(date(2026, 1, 1)), 2: day_number(day)}
    expected = inputs_at(before, cutoff, delivered_on)
    pd.testing.assert_frame_equal(inputs_at(after, cutoff, delivered_on), expected)
    next_year = cutoff.shifted(3)
    if next_year <= helpers.NEXT_MONTH:
        then, unchanged = (inputs_at(each, next_year, delivered_on) for each in (after, before))
        assert not then.equals(unchanged), "a later example does see the changes"


def january_as_seen_in(month, text, delivered_on=None, customers=None):
    readings = readings_of(text)
    if "known_on" in readings:
        readings["known_on"] = pd.to_datetime(readings["known_on"])
    customers = pd.DataFrame({"customer_id": ["A"]}) if customers is None else customers
    days = {number: day_number(day) for number, day in (delivered_on or {}).items()}
    partition = as_known(Partition(readings, customers, SMALL["inspections"][:0]), days)
    cutoff = Month.parse(month)
    spec = InputSpec(cutoff - Month.parse("2025-01"), 60)
    inputs = build_inputs(
        partition, context_for(partition), pd.Series(["A"]), np.array([cutoff]), spec
    )
    return inputs.assign(january_kwh=columns.series(inputs)[0, 0] * 31).iloc[0]


HEADER = "customer_id,period_start,period_end,kwh,delivery,known_on,is_cancelled\n"
JANUARY = "A,2025-01-01,2025-02-01"


@pytest.mark.parametrize(
    ("rows", "in_march", "in_may"),
    [
        pytest.param(["31,1,", "310,2,"], 31, 310, id="replaced by a later delivery"),
        pytest.param(["31,1,", "310,2,2025-02-20"], 310, 310, id="replaced, and dated"),
        pytest.param(["31,1,2025-02-03", "310,2,2025-02-03"], 31, 310, id="amended in place"),
        pytest.param(["31,1,2025-02-03", "310,1,2025-04-02"], 31, 310, id="reissued in one file"),
        pytest.param(["31,2,", "-31,2,", "310,2,"], 31, 310, id="cancelled and rebilled"),
        pytest.param(["31,2,,True", "310,2,,False"], 31, 310, id="marked as cancelled"),
        pytest.param(["310,2,"], 310, 310, id="an original, however late its delivery"),
        pytest.param(["310,1,2025-03-02"], np.nan, 310, id="invoiced late"),
    ],
)
def test_a_bill_counts_from_when_it_was_known(rows, in_march, in_may):
    text = HEADER + "".join(f"{JANUARY},{row}\n" for row in rows)
    delivered_on = {1: date(2025, 2, 5), 2: date(2025, 4, 10)}
    seen = [
        january_as_seen_in(m, text, delivered_on)["january_kwh"] for m in ("2025-03", "2025-05")
    ]
    assert seen == pytest.approx([in_march, in_may], nan_ok=True)


@pytest.mark.parametrize(
    ("valid_from", "known_on", "in_march", "in_may"),
    [
        (None, None, "old", "new"),
        ("2025-02-15", None, "new", "new"),
        ("2025-02-15", "2025-04-20", "old", "new"),
        (None, "2025-02-15", "new", "new"),
    ],
)
def test_a_record_counts_from_when_it_was_known(valid_from, known_on, in_march, in_may):
    customers = pd.DataFrame(
        {
            "customer_id": "A",
            "tariff": ["old", "new"],
            "delivery": [1, 2],
            "valid_from": pd.to_datetime([None, valid_from]),
            "known_on": pd.to_datetime([None, known_on]),
        }
    )
    text, delivered_on = f"{HEADER}{JANUARY},31,1,", {1: date(2025, 2, 5), 2: date(2025, 4, 10)}
    seen = [
        january_as_seen_in(month, text, delivered_on, customers)["attribute_tariff"]
        for month in ("2025-03", "2025-05")
    ]
    assert seen == [in_march, in_may]


def test_bills_as_first_issued_leave_out_the_back_billing():
    plain, back_billed = (helpers.simulated(600, back_billing=each) for each in (False, True))
    assert len(back_billed["readings"]) > len(plain["readings"])
    first_issued = as_first_issued(back_billed["readings"])
    assert first_issued["kwh"].sum() == as_first_issued(plain["readings"])["kwh"].sum()
