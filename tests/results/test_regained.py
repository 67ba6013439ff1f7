import numpy as np
import pandas as pd
import pytest

from metersift.common.months import DAYS_A_MONTH, Month
from metersift.results.period import use_after
from metersift.results.regained import regained_by

SEASON = 1 + 0.4 * np.cos(np.arange(24) * np.pi / 6)
A_YEAR = 12 * DAYS_A_MONTH


def regained(use, outcome="fraud", month=6, customer_id=None, recovered_kwh=1000.0):
    """`use` is kWh a day before the season, a row for each visit. A kWh costs 1."""
    visits = pd.DataFrame({"customer_id": customer_id or range(len(use)), "month": month})
    visits = visits.assign(outcome=outcome, inspected_on=None, is_latest=True, is_confirmed=True)
    followed = use_after(visits, use * SEASON, np.tile(SEASON, (len(use), 1)), Month(0))
    return regained_by(followed.assign(price=1.0, recovered_kwh=recovered_kwh))


def step(before, after, month=6):
    return np.where(np.arange(24) <= month, before, after).astype(float)


def test_only_what_a_repair_adds_beyond_the_season_is_regained():
    use = np.array([step(4, 10), step(0, 5), step(4, 10), step(4, 10), step(7, 7)])
    found = regained(use, ["fraud", "fault", "clean", "overturned", "fraud"])
    assert (found.amount, found.measured) == (pytest.approx(11 * A_YEAR, rel=0.001), 3)


def test_a_customer_who_is_caught_twice_is_regained_once():
    use = np.array([[4.0] * 7 + [10] * 4 + [4] * 3 + [10] * 10] * 2)
    found = regained(use, month=[6, 13], customer_id=["a", "a"])
    assert found.measured == 1
    regained_a_day = ((use[0] - 4) * SEASON)[8:20].mean()
    assert found.amount == pytest.approx(regained_a_day * A_YEAR, rel=0.001)


def test_recent_repairs_are_projected_apart_from_the_measured():
    use, months = np.array([step(4, 10)] * 20 + [step(4, 10, 21)]), [6] * 20 + [21]
    found = regained(use, month=months, recovered_kwh=[1000] * 20 + [500])
    assert (found.measured, found.unmeasured) == (20, 1)
    assert (found.amount, found.awaited) == pytest.approx((120 * A_YEAR, 3 * A_YEAR), rel=0.001)
    without_figures = regained(use, "fault", months, recovered_kwh=np.nan)
    assert without_figures.awaited == pytest.approx(6 * A_YEAR, rel=0.001)
    assert np.isnan(regained(use[10:], month=months[10:]).awaited)
    assert np.isnan(regained(use[-1:], month=21).amount)


@pytest.mark.parametrize("wander", [0.1, 0.4])
def test_the_interval_follows_how_far_clean_customers_stray(wander):
    rng, is_fraud, covered, widths = np.random.default_rng(0), np.arange(200) < 40, [], []
    for _ in range(30):
        size = rng.lognormal(2, 0.7, (200, 1))
        later = size * rng.lognormal(-(wander**2) / 2, wander, size.shape)
        use = step(size * np.where(is_fraud, 0.4, 1)[:, None], later)
        found = regained(use, np.where(is_fraud, "fraud", "clean"))
        covered.append(found.low < 0.6 * later[is_fraud].sum() * A_YEAR < found.high)
        widths.append(found.high / found.amount - 1)
    assert np.mean(covered) >= 0.9
    assert wander / 2 < np.mean(widths) < 0.08 + wander / 1.5
