import pandas as pd

from metersift.simulation.population import CHANGES, THEFTS
from metersift.simulation.utility import Utility
from tests.helpers import MONTH, simulated


def test_a_seed_gives_one_utility():
    first, again, other = (simulated(200, seed)["readings"] for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert not first["kwh"].equals(other["kwh"])


def test_it_has_every_theft_and_look_alike_and_biased_inspections(tables):
    truth = tables["truth"].set_index("customer_id")
    assert set(truth["theft"]) == {"none", *THEFTS}
    assert set(truth["innocent_change"]) == set(CHANGES)
    inspected = truth.loc[tables["inspections"]["customer_id"]]
    assert (inspected["theft"] != "none").mean() > 1.2 * (truth["theft"] != "none").mean()


def test_a_visit_ends_theft_and_leaves_earlier_bills_alone():
    utility, month = Utility(500, MONTH.shifted(-20).through(MONTH), 0), MONTH.shifted(-5)
    before = utility.readings()
    assert (utility.visit(utility.customers["customer_id"], month)["outcome"] == "fraud").any()
    after, day = utility.readings(), pd.Timestamp(month.shifted(1).first_day)
    assert (
        before[before["period_end"] < day]["kwh"].tolist()
        == after[after["period_end"] < day]["kwh"].tolist()
    )
    assert after["kwh"].sum() > before["kwh"].sum()
