import numpy as np
import pandas as pd
import pytest

from metersift.features import columns
from metersift.features.series import aligned
from metersift.modelling.practice.copies import AreaLosses, copies_of, hidden_share
from metersift.modelling.practice.learning import PracticeTheft

KNOWN, WINDOW, CUSTOMERS = 10, 24, 1500


def inputs_of(use):
    """From customers by months, in a window that reaches back past their first bill."""
    series = np.pad(use, [(0, 0), (WINDOW - KNOWN, 0)], constant_values=np.nan)
    inputs = pd.DataFrame(series, columns=columns.lags(columns.USE, WINDOW))
    others = {"cutoff_month": 660.0, columns.EVENTS + "exports_last_year": 0.0}
    return inputs.assign(**dict.fromkeys(columns.lags(columns.PEER_USE, WINDOW), 20.0), **others)


def areas_losing(lost, load=300.0):
    return AreaLosses(lost, *(np.full(lost.shape, each) for each in (load, 1.0, 1.0)))


@pytest.fixture(scope="module")
def honest():
    rng = np.random.default_rng(0)
    use = 20 * rng.lognormal(0, 0.5, (CUSTOMERS, 1)) * rng.lognormal(0, 0.1, (CUSTOMERS, KNOWN))
    # Some fall for innocent reasons, so that bills alone cannot tell.
    use[:45, 6:] *= rng.uniform(0.2, 0.6, (45, 1))
    return inputs_of(use)


@pytest.fixture(scope="module")
def practice(honest):
    return PracticeTheft().fit(honest, areas_losing(np.zeros((KNOWN, CUSTOMERS))))


def test_a_fall_that_the_loss_mirrors_is_likelier_theft_and_is_sized(practice):
    use = 30 * np.random.default_rng(1).lognormal(0, 0.1, KNOWN)
    hidden = use * np.repeat([0, 2 / 3], [6, 4])
    inputs = inputs_of(use - np.array([hidden, hidden, 0 * hidden])).set_axis([7, 7, 7])
    lost = np.array([hidden, 0 * hidden, np.nan * hidden]).T
    by_bills, by_area, kwh = practice.predict(inputs, areas_losing(lost))
    assert by_bills[0] == by_bills[1] > by_bills[2] + 1
    assert by_area[0] > by_area[1] + 1
    assert by_area[2] == 0
    assert kwh[0] == pytest.approx(20 * 365, rel=0.4)
    assert kwh[1] == pytest.approx(2 * np.hypot(1, 1) * 365)


def test_practice_theft_hides_a_share_and_is_both_old_and_new():
    share = hidden_share(np.full((12, 2000), 10.0), np.random.default_rng(0))
    assert ((share >= 0) & (share <= 1)).all()
    assert 0.3 < (share[0] > 0).mean() < 0.6 < 0.9 < (share[-1] > 0).mean()


def test_a_real_loss_is_not_copied_for_its_thieves_would_pass_for_honest(honest):
    alone = areas_losing(np.full((KNOWN, CUSTOMERS), 500.0), load=0)
    copies = copies_of(aligned(honest), alone, 2000)
    error = copies.losses.lost - copies.hidden[-KNOWN:]
    assert np.nanmean(error) == pytest.approx(0, abs=0.1)
    assert np.nanstd(error) == pytest.approx(np.hypot(1, 1), rel=0.05)


def test_empty_homes_are_not_taken_for_thieves_who_hide_everything(honest):
    empty = inputs_of(np.zeros((150, KNOWN)))
    inputs = pd.concat([empty, honest], ignore_index=True)
    losses = areas_losing(np.zeros((KNOWN, len(inputs))))
    by_bills, by_area, _ = PracticeTheft().fit(inputs, losses).predict(inputs, losses)
    assert (by_bills + by_area)[:150].max() < 0


def test_a_lone_customer_can_be_judged():
    alone, losses = inputs_of(np.full((1, KNOWN), 10.0)), areas_losing(np.zeros((KNOWN, 1)))
    assert np.isfinite(PracticeTheft().fit(alone, losses).predict(alone, losses)).all()
