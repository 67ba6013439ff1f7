from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metersift.consumption.bills import ledger_of
from metersift.consumption.monthly import monthly_series

bill = st.tuples(
    st.sampled_from([0, 0, 0, 9]), st.integers(5, 130), st.integers(0, 5000), st.booleans()
)
meters = st.dictionaries(
    st.tuples(st.sampled_from("ABC"), st.sampled_from(["m1", "m2"])),
    st.lists(bill, min_size=1, max_size=7),
    min_size=1,
)


def readings_from(chains):
    rows = []
    for (customer, meter), bills in chains.items():
        end = date(2023, 1, 10)
        for gap, days, kwh, is_estimated in bills:
            start, end = end + timedelta(gap), end + timedelta(gap + days)
            rows.append(
                (customer, meter, pd.Timestamp(start), pd.Timestamp(end), kwh, is_estimated)
            )
    names = ["customer_id", "meter_id", "period_start", "period_end", "kwh", "is_estimated"]
    return pd.DataFrame(rows, columns=names)


def series_of(readings):
    return monthly_series(ledger_of(readings))


@given(meters)
def test_energy_is_conserved_for_every_customer(chains):
    readings = readings_from(chains)
    spread = series_of(readings).groupby("customer_id")["kwh"].sum()
    assert spread.to_dict() == pytest.approx(readings.groupby("customer_id")["kwh"].sum().to_dict())


@given(meters)
def test_a_month_is_listed_only_with_days_that_it_has(chains):
    series = series_of(readings_from(chains))
    assert series["days_covered"].between(1, pd.to_datetime(series["month"]).dt.days_in_month).all()


@given(meters, st.integers(0, 99))
def test_row_order_deliveries_and_repeats_do_not_matter(chains, seed):
    readings = readings_from(chains)
    scattered = pd.concat([readings, readings.sample(frac=0.3, random_state=seed)])
    scattered = scattered.sample(frac=1, random_state=seed).reset_index(drop=True)
    scattered["delivery"] = np.random.default_rng(seed).integers(3, size=len(scattered))
    pd.testing.assert_frame_equal(series_of(scattered), series_of(readings))


@given(st.lists(st.integers(200, 600), min_size=2, max_size=12), st.integers(96_000, 99_999))
def test_a_register_conserves_energy_across_a_rollover(uses, opening):
    readings = pd.DataFrame(
        {
            "customer_id": "A",
            "period_end": pd.date_range("2024-01-01", periods=len(uses) + 1, freq="MS"),
            "register_end": np.cumsum([opening, *uses]) % 100_000,
        }
    )
    assert series_of(readings)["kwh"].tolist() == pytest.approx(uses)
