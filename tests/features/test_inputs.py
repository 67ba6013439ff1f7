import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from metersift.common.months import Month
from metersift.features import columns
from metersift.features.inputs import (
    InputSpec,
    build_inputs,
    context_of,
    context_share,
    why_unscorable,
)
from metersift.features.partition import Partition
from tests import helpers
from tests.helpers import SPEC, context_for, partition_of, readings_of

SMALL = helpers.simulated(150, seed=3)
OWN = {name: rows for name, rows in SMALL.items() if "customer_id" in rows}
NO_VISITS = SMALL["inspections"][:0]


def inputs_at(tables, cutoff, spec=SPEC):
    partition, ids = partition_of(tables), tables["customers"]["customer_id"].drop_duplicates()
    return build_inputs(partition, context_for(partition), ids, np.full(len(ids), cutoff), spec)


def as_registers(readings, seed):
    """The same meters as bare register reads, with rollovers and a few false zeros."""
    rows = readings[readings["direction"] == "import"].sort_values(["customer_id", "period_end"])
    register = (97_000 + rows["kwh"].clip(lower=0).groupby(rows["customer_id"]).cumsum()) % 100_000
    is_false = np.random.default_rng(seed).random(len(rows)) < 0.05
    return rows.drop(columns=["period_start", "kwh"]).assign(
        register_end=register.mask(is_false, 0)
    )


def with_reads_around(readings, day, rng):
    """Move the reads near a day onto it and the days beside it, where a boundary could slip."""
    is_near = (readings["period_end"] - day).abs() < pd.Timedelta(days=10)
    moved = day + pd.to_timedelta(rng.integers(-1, 2, len(readings)), "D")
    return readings.assign(
        period_end=readings["period_end"].mask(is_near, pd.Series(moved, readings.index))
    )


@hypothesis_settings(max_examples=12)
@given(st.integers(2, 26), st.integers(0, 99), st.booleans())
def test_nothing_later_can_change_an_earlier_months_inputs(months_back, seed, has_registers):
    cutoff = helpers.NEXT_MONTH.shifted(-months_back)
    day, rng = pd.Timestamp(cutoff.first_day), np.random.default_rng(seed)
    readings = with_reads_around(SMALL["readings"], day, rng)
    readings = as_registers(readings, seed) if has_registers else readings
    visits, customers = SMALL["inspections"], SMALL["customers"].assign(valid_from=pd.NaT)
    past = {
        "readings": readings[readings["period_end"] <= day],
        "inspections": visits[visits["inspected_on"] < day],
        "customers": customers,
    }
    later = readings[readings["period_end"] > day].copy()
    amount = "register_end" if has_registers else "kwh"
    later[amount] = rng.integers(0, 90_000, len(later)).astype(float)
    moved = customers.assign(zone="Moved", tariff="new", valid_from=day + pd.Timedelta(days=1))
    whole = {
        "readings": pd.concat([past["readings"], later]),
        "inspections": pd.concat([visits, visits.assign(inspected_on=day)], ignore_index=True),
        "customers": pd.concat([customers, moved], ignore_index=True),
    }
    pd.testing.assert_frame_equal(inputs_at(whole, cutoff), inputs_at(past, cutoff))


def test_training_and_scoring_see_the_same_inputs():
    examples = helpers.examples_from(SMALL)
    cutoff = examples.month[len(examples) // 2]
    trained = examples[examples.month == cutoff]
    scored = inputs_at(SMALL, cutoff).set_axis(SMALL["customers"]["customer_id"])
    expected = scored.loc[trained.visits["customer_id"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(trained.inputs.reset_index(drop=True), expected)


def test_inputs_do_not_depend_on_the_partitioning():
    months, cutoff = range(helpers.MONTH - 30, helpers.MONTH + 1), helpers.MONTH + 1
    parts = [
        partition_of({n: t[t["customer_id"].astype(int) % 3 == share] for n, t in OWN.items()})
        for share in range(3)
    ]
    context = context_of([context_share(part, months) for part in parts], months)
    pieces = [
        build_inputs(part, context, ids, np.full(len(ids), cutoff), SPEC)
        for part in parts
        for ids in [part.customers["customer_id"]]
    ]
    whole = inputs_at(SMALL, cutoff)
    pd.testing.assert_frame_equal(pd.concat(pieces).sort_index(), whole, check_exact=True)


def three_months(text):
    readings = readings_of(text)
    partition = Partition(readings, readings[["customer_id"]].drop_duplicates(), NO_VISITS)
    cutoff = np.array([Month.parse("2025-04")])
    return build_inputs(
        partition, context_for(partition), pd.Series(["A"]), cutoff, InputSpec(3, 60)
    )


def test_a_missing_month_and_an_open_estimate_are_not_zero():
    inputs = three_months("""customer_id,period_start,period_end,kwh,is_estimated
        A,2025-01-01,2025-02-01,310,False
        A,2025-03-01,2025-04-01,1,True""")
    np.testing.assert_array_equal(columns.series(inputs), [[10, np.nan, np.nan]])
    assert why_unscorable(inputs, 2, 3).tolist() == ["too_little_history"]
    assert why_unscorable(inputs, 1, 2).tolist() == ["no_recent_reading"]


def test_a_second_meter_that_awaits_its_read_is_not_a_fall():
    inputs = three_months("""customer_id,meter_id,period_start,period_end,kwh
        A,big,2025-01-01,2025-03-01,590
        A,small,2025-01-01,2025-04-01,90""")
    np.testing.assert_allclose(columns.series(inputs), [[11, 11, np.nan]])


def test_an_excluded_column_leaves_no_trace():
    def inputs_with(zone, hidden):
        tables = SMALL | {"customers": SMALL["customers"].assign(zone=zone)}
        partition = partition_of(tables).without(hidden)
        return inputs_at(vars(partition), helpers.MONTH)

    zones = SMALL["customers"]["zone"]
    pd.testing.assert_frame_equal(inputs_with(zones, ["zone"]), inputs_with("Same", ["zone"]))
    assert not inputs_with(zones, []).equals(inputs_with("Same", []))


def test_neighbourhood_rate_follows_its_definition():
    visits = pd.DataFrame(
        {"customer_id": list("ABCD"), "outcome": ["fraud", "fraud", "clean", "no_access"]}
    )
    visits["inspected_on"] = pd.Timestamp("2023-10-15")
    customers = pd.DataFrame({"customer_id": list("ABCD"), "zone": ["n", "N", "s", "s"]})
    tables = {"readings": SMALL["readings"], "customers": customers, "inspections": visits}
    lift = inputs_at(tables, Month.parse("2025-04"))["neighbourhood_zone_lift"]
    usual = (2 * 0.5 + 1) / (3 * 0.5 + 20)
    assert lift.tolist() == pytest.approx([(1 / usual + 20) / 21] * 2 + [20 / 20.5] * 2)
