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


def test_back_billed_months_do_not_pass_for_the_earlier_level():
    # The office billed the stolen energy too generously, and the repaired meter records less.
    assert course_of(np.array([500.0] * 12 + [300] * 12), PEERS) == "unchanged"


def test_a_fall_after_the_repair_is_judged_alike_whatever_was_reissued():
    after = [300.0] * 8 + [180] * 4
    for before in (STOLEN, [300] * 12, [600] * 12):
        assert course_of(np.array(before + after), PEERS) == "fell_again"


def test_months_too_old_to_be_back_billed_show_that_use_never_recovered():
    use = np.array([[300.0] * 18 + [100] * 6])
    assert use_around_visits(use, PEERS[None], np.array([18]))["course"].item() == "never_recovered"


def test_a_low_season_that_the_customer_had_last_year_too_is_no_relapse():
    year = [300.0] * 9 + [100] * 3

    def course(use):
        return use_around_visits(np.array([use]), PEERS[None], np.array([3]))["course"].item()

    assert course(year * 2) == "unchanged"
    assert course([300.0] * 12 + year) == "fell_again"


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
