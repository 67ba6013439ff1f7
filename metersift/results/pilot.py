"""How many visits a pilot needs, and who won it.

People look at a pilot every month and stop when they like what they see, which makes an ordinary
test wrong far more often than it claims. This one holds however often it is looked at. It sums the
model's frauds above its fair share (Mantel and Haenszel's statistic, month by month), and compares
that with Robbins's normal-mixture boundary, which chance ever crosses at most 5 % of the time.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Literal

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.common.months import Month
from metersift.language import Language
from metersift.ranking.pilot import ARMS
from metersift.results.past_queues import (
    Returns,
    is_unconfirmed_fraud,
    rate_in_words,
    unconfirmed_in_words,
)

ERROR_RATE = 0.05
POWER = 0.8
# The boundary is tightest near eight times this variance, which is a few hundred visits.
_MIXING_VARIANCE = 2.0
_ROUND_VISITS = 10
_MOST_VISITS = 10**7

Winner = Literal["model", "list", "neither", "undecided"]


@dataclass(frozen=True)
class Arm:
    """One side's visits that reached the meter, with those that both sides picked."""

    visits: int
    frauds: int

    @property
    def hit_rate(self) -> float:
        return self.frauds / self.visits if self.visits else math.nan


@dataclass(frozen=True)
class Verdict:
    """`lead` is the model's hit rate less the list's.

    'neither' means that no side is `lift` times as good as the other. `more_visits` is None once
    there is a verdict, and while there is nothing to estimate it from. `queues` are the months
    whose queues count, and `is_over` says that a later queue has had no pilot.
    """

    winner: Winner
    model: Arm
    own_list: Arm
    shared_visits: int
    lift: float
    lead: float = math.nan
    more_visits: int | None = None
    returns: Returns = field(default_factory=Returns)
    unconfirmed_frauds: int = 0
    queues: tuple[Month, ...] = ()
    is_over: bool = False


def visits_needed(hit_rate: float, lift: float) -> int:
    """Visits, both arms together, that show this lift over the list's hit rate four times in five.

    It assumes that the two sides share no customer. Where they do, fewer are needed.
    """
    model_rate = min(hit_rate * lift, 1)
    pooled = (hit_rate + model_rate) / 2

    def is_enough(visits: float) -> bool:
        surplus = visits / 4 * (model_rate - hit_rate)
        variance = visits / 4 * pooled * (1 - pooled)
        return surplus - NormalDist().inv_cdf(POWER) * math.sqrt(variance) >= _boundary(variance)

    return _fewest(is_enough)


def verdict_of(orders: pd.DataFrame, visits: pd.DataFrame, lift: float) -> Verdict:
    """From the pilot's orders, and those of their visits that reached the meter."""
    month, months = pd.factorize(visits["queue"])
    arm = pd.Index(ARMS).get_indexer(visits["pilot_arm"])
    made, frauds = np.zeros((2, len(months), len(ARMS)))
    np.add.at(made, (month, arm), 1)
    np.add.at(frauds, (month, arm), visits["outcome"] == "fraud")
    return replace(
        verdict_from_counts(made, frauds, lift),
        returns=Returns.of(orders),
        unconfirmed_frauds=int(is_unconfirmed_fraud(visits).sum()),
    )


def verdict_from_counts(visits: Array, frauds: Array, lift: float) -> Verdict:
    """Both arrays have a row for each month, and a column for each of `ARMS`."""
    model_visits, list_visits, shared = map(int, visits.sum(axis=0))
    model_frauds, list_frauds, shared_frauds = map(int, frauds.sum(axis=0))
    model = Arm(model_visits + shared, model_frauds + shared_frauds)
    own_list = Arm(list_visits + shared, list_frauds + shared_frauds)
    surplus, variance, weight = _evidence(visits[:, :2], frauds[:, :2])
    if not variance:
        return Verdict("undecided", model, own_list, shared, lift)

    # Shared customers say nothing of who is better, but they narrow the gap in hit rates.
    unshared = (model_visits + list_visits) / (model.visits + own_list.visits)
    made = model_visits + list_visits + shared
    lead = unshared * surplus / weight
    worth_having = (lift - 1) * min(model.hit_rate, own_list.hit_rate)

    def winner_after(more_visits: float) -> Winner:
        growth = 1 + more_visits / made
        margin = unshared * _boundary(variance * growth) / (weight * growth)
        if abs(lead) > margin:
            return "model" if lead > 0 else "list"
        return "neither" if abs(lead) + margin < worth_having else "undecided"

    winner = winner_after(0)
    more = _fewest(lambda n: winner_after(n) != "undecided") if winner == "undecided" else None
    return Verdict(winner, model, own_list, shared, lift, lead, more)


def _evidence(visits: Array, frauds: Array) -> tuple[float, float, float]:
    """The model's frauds above its share, their variance, and the surplus a unit of lead gives."""
    has_both = visits.min(axis=1, initial=1) > 0
    by_model, by_list = visits[has_both].T
    made, found = by_model + by_list, frauds[has_both].sum(axis=1)
    surplus = frauds[has_both, 0] - found * by_model / made
    weight = by_model * by_list / made
    variance = weight * found * (made - found) / (made * (made - 1))
    return float(surplus.sum()), float(variance.sum()), float(weight.sum())


def _boundary(variance: float) -> float:
    spread = variance + _MIXING_VARIANCE
    return math.sqrt(spread * math.log(spread / (_MIXING_VARIANCE * ERROR_RATE**2)))


def _fewest(is_enough: Callable[[float], bool]) -> int:
    """In steps of about 2 %, since it is an estimate."""
    visits = _ROUND_VISITS
    while not is_enough(visits) and visits < _MOST_VISITS:
        visits += _ROUND_VISITS * (1 + visits // 500)
    return visits


def size_in_words(hit_rate: float, lift: float, visits_a_month: int, language: Language) -> str:
    visits = visits_needed(hit_rate, lift)
    size = language.say_count(
        "If your list finds fraud in {rate} of its visits, a pilot needs about {visits} visits to "
        "show that the model finds {lift} times as much: {count} month at {capacity} a month.",
        "If your list finds fraud in {rate} of its visits, a pilot needs about {visits} visits to "
        "show that the model finds {lift} times as much: {count} months at {capacity} a month.",
        math.ceil(visits / visits_a_month),
        rate=language.percent(hit_rate),
        visits=language.number(visits),
        lift=_factor(lift, language),
        capacity=language.number(visits_a_month),
    )
    larger = 2 * lift
    if hit_rate * larger >= 1:
        return size
    sooner = language.say(
        "If it finds {lift} times as much, about {visits} will do.",
        lift=_factor(larger, language),
        visits=language.number(visits_needed(hit_rate, larger)),
    )
    return f"{size} {sooner}"


def verdict_in_words(verdict: Verdict, language: Language) -> str:
    """One sentence that decides, then how much is back and the counts behind it."""
    counts = language.say(
        "The model found fraud in {model_frauds} of {model_visits} visits, {model_rate}, "
        "and your list in {list_frauds} of {list_visits}, {list_rate}.",
        model_frauds=language.number(verdict.model.frauds),
        model_visits=language.number(verdict.model.visits),
        model_rate=rate_in_words(verdict.model.frauds, verdict.model.visits, language),
        list_frauds=language.number(verdict.own_list.frauds),
        list_visits=language.number(verdict.own_list.visits),
        list_rate=rate_in_words(verdict.own_list.frauds, verdict.own_list.visits, language),
    )
    returns = verdict.returns.in_words(language)
    sentences = [
        _decision(verdict, language),
        returns and f"{returns}.",
        counts if verdict.model.visits or verdict.own_list.visits else "",
        unconfirmed_in_words(verdict.unconfirmed_frauds, language),
    ]
    return " ".join(filter(None, sentences))


def _decision(verdict: Verdict, language: Language) -> str:
    if verdict.winner == "model":
        return language.say("The model beats your list, beyond chance.")
    if verdict.winner == "list":
        return language.say("Your list beats the model, beyond chance.")
    if verdict.winner == "neither":
        return language.say(
            "It is a draw: neither finds {lift} times as much fraud as the other.",
            lift=_factor(verdict.lift, language),
        )
    if verdict.is_over:
        return language.say(
            "The pilot has ended. "
            "In the visits counted here, any gap between the two may be chance."
        )
    if verdict.more_visits is None:
        return language.say("No verdict yet: no outcome so far tells the two apart.")
    return language.say(
        "No verdict yet: about {visits} more visits are needed, if the hit rates hold.",
        visits=language.number(verdict.more_visits),
    )


def _factor(lift: float, language: Language) -> str:
    decimals = len(f"{lift:g}".partition(".")[2])
    return language.number(lift, decimals)
