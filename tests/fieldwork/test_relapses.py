import numpy as np
import pandas as pd
import pytest

from metersift.common.months import DAYS_A_MONTH, Month
from metersift.features import columns
from metersift.fieldwork.relapses import relapses, use_around_visits
from metersift.language import Language

STOLEN = [300] * 6 + [100] * 6
PEERS = np.full(24, 300.0)


def course_of(use, peer_use):
    return use_around_visits(use[None], peer_use[None], np.array([12]))["course"].item()


@pytest.mark.parametrize(
    ("after", "course"),
    [
        ([300] * 12, "recovered"),
        ([100] * 12, "never_recovered"),
        ([300] * 8 + [110] * 4, "fell_again"),
        ([300] * 11 + [110], "recovered"),
        ([100] * 4 + [np.nan] * 8, "unknown"),
    ],
)
def test_use_after_a_visit_takes_one_course(after, course):
    assert course_of(np.array(STOLEN + after, float), PEERS) == course


def test_a_small_home_whose_bills_were_reissued_is_no_relapse():
    assert course_of(np.full(24, 100.0), PEERS) == "unchanged"
    assert course_of(np.array([100.0] * 20 + [40] * 4), PEERS) == "fell_again"


def test_a_fall_that_similar_customers_share_is_no_relapse():
    season = np.array([1] * 20 + [0.35] * 4)
    assert course_of(np.array(STOLEN + [300] * 12) * season, PEERS * season) == "recovered"


def test_a_relapse_has_a_reason_until_the_next_visit_reaches_the_meter():
    use = np.array([STOLEN + [300] * 8 + [110] * 4, PEERS]).ravel() / DAYS_A_MONTH
    names = columns.lags(columns.USE, 24) + columns.lags(columns.PEER_USE, 24)
    ids = pd.Series(["again", "seen since", "locked", "faulty"], [5, 6, 8, 9])
    inputs = pd.DataFrame([use] * 4, ids.index, names).assign(cutoff_month=Month.parse("2025-07"))
    visits = pd.DataFrame(
        {
            "customer_id": [*ids, "seen since", "locked"],
            "inspected_on": pd.to_datetime(["2024-07-10"] * 4 + ["2025-06-10"] * 2),
            "outcome": ["fraud"] * 3 + ["fault", "clean", "no_access"],
        }
    )
    found = relapses(visits, ids, inputs, Language())
    assert found["customer_id"].to_dict() == {5: "again", 8: "locked"}
    assert found.loc[5, "reason"] == (
        "Fraud was found in July 2024. "
        "Use was 300 kWh a month after the visit, and has fallen again to 110."
    )
    assert relapses(visits[:0], ids, inputs, Language()).empty
