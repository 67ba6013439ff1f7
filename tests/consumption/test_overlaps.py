import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from metersift.consumption.overlaps import without_overlaps
from tests.helpers import kwh_by_month, readings_of

BILL = st.tuples(st.integers(0, 1), st.integers(1, 12), st.integers(1, 8), st.integers(0, 3))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(BILL, min_size=1, max_size=12, unique_by=lambda bill: bill[:2]))
def test_the_bills_that_stay_are_those_that_comparing_every_pair_leaves(bills):
    rows = pd.DataFrame(sorted(bills), columns=["meter", "end", "days", "version"])
    rows = rows.assign(start=rows["end"] - rows["days"], line=rows.index)
    nested = [
        (inner, outer)
        for inner in rows.itertuples()
        for outer in rows.itertuples()
        if inner.meter == outer.meter and outer.start <= inner.start and inner.end < outer.end
    ]
    replaced = {outer.line for inner, outer in nested if inner.version > outer.version}
    absorbed = {inner.line for inner, outer in nested if outer.line not in replaced}
    assert set(without_overlaps(rows)[0]["line"]) == set(rows["line"]) - replaced - absorbed


def test_a_bill_reissued_in_the_same_delivery_wins_by_its_date():
    readings = readings_of(
        """customer_id,period_start,period_end,kwh
        A,2025-01-01,2025-02-01,310
        A,2025-01-01,2025-02-01,900"""
    )
    assert kwh_by_month(readings) == {}
    dated = readings.assign(known_on=pd.to_datetime(["2025-03-05", None]))
    assert kwh_by_month(dated) == {"2025-01": 310}
