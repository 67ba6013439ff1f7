from dataclasses import replace

import numpy as np
import pytest

from metersift.evaluation.promotion import Challenger, HeadToHead, decide

IS_FRAUD = np.arange(400) % 10 == 0


def scores(skill, seed=0):
    """Models of one utility err much alike, so most of their noise is shared."""
    shared, own = (np.random.default_rng(each).normal(size=400) for each in (1000, seed))
    return skill * IS_FRAUD + 0.9 * shared + 0.4 * own


GOOD, FAIR, NOISE = scores(2.5), scores(1), scores(-0.1)


def challenger(score, drop_rule=NOISE, earlier_auc=0.8, alarms=()):
    baselines = {"drop_rule": drop_rule, "attributes_only": -GOOD}
    return Challenger(IS_FRAUD, score, baselines, np.tile(IS_FRAUD, 4), earlier_auc, alarms)


def against(champion, score, tolerance=0.005, champions_alarms=(), **changes):
    played = HeadToHead(1, IS_FRAUD, score, champion, champions_alarms)
    return decide(challenger(score, **changes), played, tolerance)


@pytest.mark.parametrize(
    ("first", "words"),
    [
        (challenger(GOOD, FAIR), "It beats the baselines"),
        (challenger(FAIR, GOOD), "does not beat the consumption-drop rule"),
        (challenger(FAIR, FAIR), "does not beat the consumption-drop rule"),
        (replace(challenger(FAIR), with_and_without=(FAIR, GOOD)), "not beat the day-one score"),
        (replace(challenger(FAIR), with_and_without=(GOOD, FAIR)), "It beats the baselines"),
        (challenger(NOISE, -GOOD), "Its ROC AUC"),
        (challenger(GOOD, earlier_auc=0.52), "Its cross-validated ROC AUC"),
        (challenger(NOISE * np.nan), "Its ROC AUC"),
    ],
)
def test_a_first_model_must_beat_chance_and_the_baselines(first, words):
    decision = decide(first, None, 0.005)
    assert words in decision.reason
    assert decision.is_promoted == (words == "It beats the baselines")


def test_a_model_as_good_as_the_champion_is_seldom_refused():
    decisions = [against(scores(1.3, seed), scores(1.3, seed + 20)) for seed in range(20)]
    behind = [d.figures["contest_champion"] - d.figures["contest_challenger"] for d in decisions]
    assert sum(gap > 0.005 for gap in behind) >= 5, "a fixed tolerance would refuse these"
    assert sum(decision.is_promoted for decision in decisions) >= 18


def test_pairing_shows_a_small_but_steady_shortfall():
    assert "worse than version 1" in against(scores(1.3), scores(1.1)).reason


def test_the_tolerance_widens_what_counts_as_a_tie():
    assert not against(GOOD, FAIR).is_promoted
    assert against(GOOD, FAIR, tolerance=0.5).is_promoted


def test_beside_a_champion_a_baseline_refuses_only_on_evidence():
    assert against(FAIR, FAIR, drop_rule=FAIR).is_promoted
    assert "worse than the consumption-drop rule" in against(FAIR, FAIR, drop_rule=GOOD).reason


def test_winning_on_outcomes_that_contradict_the_champion_is_no_win():
    decision = against(-GOOD, GOOD)
    assert not decision.is_promoted
    assert "swapped" in decision.reason


def test_a_tie_on_outcomes_that_nobody_can_predict_is_no_pass():
    latest = np.random.default_rng(0).permutation(IS_FRAUD)
    decision = decide(challenger(GOOD), HeadToHead(1, latest, GOOD, GOOD), 0.005)
    assert not decision.is_promoted
    assert "cannot predict the latest outcomes" in decision.reason


def test_only_a_new_leak_alarm_holds_a_model_back():
    alarms = ["leak_missing_months", "leak_rare_value (tariff 'cut')"]
    held = against(FAIR, GOOD, alarms=alarms, champions_alarms=alarms[:1])
    assert not held.is_promoted
    assert ": leak_rare_value (tariff 'cut')." in held.reason
    assert against(FAIR, GOOD, alarms=alarms, champions_alarms=alarms).is_promoted
    assert decide(challenger(GOOD, alarms=alarms), None, 0.005).is_promoted


def test_too_few_visits_promote_nothing():
    played = HeadToHead(1, IS_FRAUD[:40], GOOD[:40], FAIR[:40])
    assert "Too few" in decide(challenger(GOOD), played, 0.005).reason
    few = replace(challenger(GOOD), is_fraud=np.arange(400) < 4)
    assert "under 5 of a class" in decide(few, None, 0.005).reason
