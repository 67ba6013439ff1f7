import numpy as np
import pandas as pd
import pytest

from metersift.results.budget import Prospects, Rates, budgets, deepest_visit, rates_of
from tests.helpers import MONTH

RATES = Rates(reached_share=0.9, cost_a_visit=30, collected_a_kwh=0.1, regained_a_kwh=0.2)


def budgets_of(probability, rates=RATES, random_share=0):
    best = pd.DataFrame({"probability": probability, "expected_kwh": 1000 * probability})
    usual = pd.Series({"probability": 0.01, "expected_kwh": 10})
    prospects = Prospects(MONTH, 100, random_share, best, usual, pd.DataFrame())
    return budgets(prospects, rates, 0.15).set_index("visits")


def test_extra_visits_go_deeper_each_month_and_fewer_keep_the_best():
    rows = budgets_of(np.repeat([0.6, 0.4, 0.2, 0.05], [50, 50, 100, deepest_visit(100)]))
    # The first 50, 100 and 200 customers promise 30, 50 and 70 frauds, and each later one 0.05.
    if_refilled = np.array([30, 50, 50 + (70 + 500 * 0.05 - 50) / 6])
    if_drained = (70 + np.array([100, 400, 1000]) * 0.05) / 6
    frauds = 0.9 * (if_refilled + if_drained) / 2
    assert rows["frauds"][[50, 100, 200]].tolist() == pytest.approx(frauds, abs=0.01)
    assert rows.loc[100, "net_amount"] == pytest.approx(1000 * frauds[1] * (0.1 + 0.2) - 3000)
    assert rows.loc[300, "marginal_return"] == pytest.approx(0.9 * 50 * 0.3 / 30)


def test_visits_past_the_last_customer_only_cost():
    rows = budgets_of(np.full(40, 0.5))
    assert rows["frauds"][[50, 300]].tolist() == pytest.approx([0.9 * (20 + 20 / 6) / 2] * 2)
    assert rows.loc[300, "marginal_return"] == 0


def test_random_visits_find_what_the_usual_customer_promises():
    rows = budgets_of(np.full(2000, 0.5), random_share=0.1)
    assert rows.loc[100, "frauds"] == pytest.approx(0.9 * (45 + 0.1))


def test_with_no_payment_on_record_the_kwh_count_at_their_price():
    visits = pd.DataFrame(
        {"recovered_kwh": [500, np.nan], "collected_amount": np.nan, "cost": [50, np.nan]}
    )
    rates = rates_of(visits.assign(is_reached=True), 30, np.nan)
    row = budgets_of(np.full(2000, 0.5), rates).loc[100]
    assert row[["collected_amount", "cost", "net_amount"]].tolist() == [7500, 4000, 3500]
    assert np.isnan(row["regained_amount"])
