import pandas as pd
import pytest

from metersift.common.errors import MetersiftError
from metersift.features import columns
from metersift.pipelines.train.examples import build_examples
from metersift.store.deliveries import withdraw
from tests import helpers
from tests.helpers import MONTH

SMALL = helpers.delivered(helpers.simulated(400), MONTH)


def test_a_delivery_of_reissued_bills_changes_no_example_until_the_first_is_withdrawn(new_job):
    stored = {each.table: each for each in helpers.ingest(new_job, SMALL)}
    before = build_examples(new_job, None).inputs
    reissued = SMALL["readings"].assign(kwh=SMALL["readings"]["kwh"] * 2)
    amended = SMALL["customers"].assign(tariff="prepaid")
    helpers.ingest(new_job, {"readings": reissued, "customers": amended})
    pd.testing.assert_frame_equal(build_examples(new_job, None).inputs, before)

    withdraw(new_job.workspace, stored["readings"], "it was wrong")
    after = build_examples(new_job, None).inputs
    assert columns.series(after) == pytest.approx(2 * columns.series(before), nan_ok=True)


def test_events_become_inputs_from_the_month_after(new_job):
    visit = SMALL["inspections"].query("outcome == 'clean'").iloc[-1]
    month_start = visit["inspected_on"].replace(day=1)
    days = [month_start - pd.Timedelta(days=40), month_start - pd.Timedelta(days=1), month_start]
    events = pd.DataFrame(
        {
            "customer_id": visit["customer_id"],
            "occurred_on": days,
            "kind": ["Precinto rôto", "precinto_roto", "Precinto roto"],
        }
    )
    helpers.ingest(new_job, SMALL | {"events": events})
    examples = build_examples(new_job, None)
    signals = examples.inputs[["signal_precinto_roto", "signal_precinto_roto_recency"]]
    is_theirs = (examples.visits["customer_id"] == visit["customer_id"]).to_numpy()
    assert signals[is_theirs].iloc[-1].tolist() == [2, 1]
    assert not signals[~is_theirs].any(axis=None)


FUNCTIONS = """
import pandas as pd

def hindsight(known):
    last_read = known.bills.groupby("customer_id")["period_end"].max()
    return pd.DataFrame({
        "days_since_bill": (pd.Timestamp(known.cutoff) - last_read).dt.days,
        "visits": known.inspections.groupby("customer_id").size(),
    })

def words(known):
    return known.customers.set_index("customer_id")["zone"]

def broken(known):
    return 1 / 0
"""


def test_an_analysts_function_gets_only_what_was_known(new_job):
    helpers.ingest(new_job, SMALL)
    (new_job.workspace / "recipes").mkdir(exist_ok=True)
    (new_job.workspace / "recipes" / "our_features.py").write_text(FUNCTIONS)
    inputs = build_examples(new_job, None, ["our_features:hindsight"]).inputs
    assert 0 <= inputs["own_days_since_bill"].min() < 10
    earlier_visits = inputs[columns.starting_with(inputs, columns.INSPECTIONS)[:3]].sum(axis=1)
    assert inputs["own_visits"].fillna(0).tolist() == earlier_visits.tolist()
    for name, complaint in {
        "words": "did not return numbers",
        "broken": "ZeroDivisionError",
        "absent": "cannot be loaded",
    }.items():
        with pytest.raises(MetersiftError, match=complaint):
            build_examples(new_job, None, [f"our_features:{name}"])
