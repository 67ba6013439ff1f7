import numpy as np
import pandas as pd
import pytest

from metersift.features import columns
from metersift.modelling.practice import AreaLosses, PracticeTheft, hidden_share

KNOWN, WINDOW, CUSTOMERS = 10, 24, 600


def inputs_of(use):
    """From customers by months, in a window that reaches back past their first bill."""
    series = np.pad(use, [(0, 0), (WINDOW - KNOWN, 0)], constant_values=np.nan)
    inputs = pd.DataFrame(series, columns=columns.lags(columns.USE, WINDOW))
    others = {"cutoff_month": 660.0, columns.EVENTS + "exports_last_year": 0.0}
    return inputs.assign(**dict.fromkeys(columns.lags(columns.PEER_USE, WINDOW), 20.0), **others)


@pytest.fixture(scope="module")
def practice():
    rng = np.random.default_rng(0)
    use = 20 * rng.lognormal(0, 0.5, (CUSTOMERS, 1)) * rng.lognormal(0, 0.1, (CUSTOMERS, KNOWN))
    lost = rng.normal(0, 1, (KNOWN, CUSTOMERS))
    return PracticeTheft().fit(inputs_of(use), AreaLosses(lost, np.full(lost.shape, 300.0)))


def test_a_fall_that_the_loss_mirrors_is_likelier_theft_and_is_sized(practice):
    hidden = np.repeat([0.0, 20], [6, 4])
    inputs = inputs_of(np.array([30 - hidden, 30 - hidden, 30 + 0 * hidden]))
    lost = np.array([hidden, 0 * hidden, np.nan * hidden]).T
    by_bills, by_area, kwh = practice.predict(inputs, AreaLosses(lost, np.full(lost.shape, 300.0)))
    assert by_bills[0] == by_bills[1] > by_bills[2] + 1
    assert by_area[0] > by_area[1] + 1
    assert by_area[2] == 0
    assert kwh[0] == pytest.approx(20 * 365, rel=0.4)


def test_practice_theft_hides_a_share_and_is_both_old_and_new():
    share = hidden_share(np.full((12, 2000), 10.0), np.random.default_rng(0))
    assert ((share >= 0) & (share <= 1)).all()
    assert 0.3 < (share[0] > 0).mean() < 0.6 < 0.9 < (share[-1] > 0).mean()
