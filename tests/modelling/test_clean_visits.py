import numpy as np
import pytest

from metersift.features.columns import INSPECTIONS
from metersift.modelling.clean_visits import clean_visit_opinion
from tests.modelling.test_practice import KNOWN, inputs_of


def odds_after(fell_months_ago, visit_months_ago, clean=1, fraud=0):
    use = np.repeat([30.0, 10], [KNOWN - fell_months_ago, fell_months_ago])
    visits = {"clean": clean, "fraud": fraud, "recency": 1 / visit_months_ago}
    inputs = inputs_of(use[None]).assign(**{INSPECTIONS + k: v for k, v in visits.items()})
    return np.exp(clean_visit_opinion(inputs)).item()


def test_a_clean_visit_answers_the_fall_before_it_and_not_one_after():
    assert odds_after(fell_months_ago=6, visit_months_ago=3) == pytest.approx(0.15, abs=0.01)
    assert odds_after(fell_months_ago=3, visit_months_ago=6) == 1


def test_it_fades_and_says_nothing_of_the_unvisited_or_of_a_known_thief():
    assert odds_after(0, 3) < odds_after(0, 9) < odds_after(0, 120) < 1
    assert odds_after(6, 3, clean=0) == odds_after(6, 3, fraud=1) == 1
