"""Whether a challenger becomes champion. Where the comparison cannot be made, it does not.

Retraining is routine and a few hundred visits are noisy, so a champion keeps its place only on
evidence. Rankings are judged by `ranking`, the mean of ROC AUC and average precision.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.evaluation.baselines import TITLES
from metersift.evaluation.metrics import Ranking, ranking_figure, row_weights

FEWEST_FRAUDS = 5
# Every test is one-sided, at 5 %.
_STANDARD_ERRORS = 1.645
_RIVALS = ("drop_rule", "attributes_only")
_DAY_ONE = "the day-one score"


@dataclass(frozen=True)
class Challenger:
    """Scores of the held-out visits, and the cross-validated AUC of the earlier ones.

    `with_and_without` is how a queue would rank those visits with the model, and by the day-one
    score alone, which a first model would replace.
    """

    is_fraud: Array
    score: Array
    baselines: Mapping[str, Array]
    earlier_is_fraud: Array
    earlier_auc: float
    alarms: Sequence[str] = ()
    with_and_without: tuple[Array, Array] | None = None


@dataclass(frozen=True)
class HeadToHead:
    """Both models' scores on inspections that neither was fitted on."""

    champion_version: int
    is_fraud: Array
    challenger: Array
    champion: Array
    champions_alarms: Sequence[str] = ()


@dataclass(frozen=True)
class Decision:
    is_promoted: bool
    reason: str
    figures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Comparison:
    """Two rankings of the same visits, and the standard error of their difference."""

    own: float
    rival: float
    error: float
    rows: int

    def is_clearly_worse(self, tolerance: float) -> bool:
        return self.rival - self.own > tolerance + _STANDARD_ERRORS * self.error

    def __str__(self) -> str:
        return (
            f"ranking {self.own:.3f} against {self.rival:.3f} on {self.rows:,} rows, "
            f"where chance explains a gap of {_STANDARD_ERRORS * self.error:.3f}"
        )


def can_compare(is_fraud: Array) -> bool:
    return bool(min(is_fraud.sum(), (~is_fraud).sum()) >= FEWEST_FRAUDS)


def compared(is_fraud: Array, own: Array, rival: Array) -> Comparison:
    """Compare two scores of the same visits, by a paired bootstrap of the rows."""
    rankings, rows = [Ranking(is_fraud, own), Ranking(is_fraud, rival)], len(is_fraud)
    (own_figure, rival_figure), *resampled = (
        [ranking_figure(ranking.metrics(weight)) for ranking in rankings]
        for weight in row_weights(pd.Series(range(rows)), seed=0)
    )
    return Comparison(own_figure, rival_figure, float(np.nanstd(np.diff(resampled))), rows)


def decide(challenger: Challenger, pair: HeadToHead | None, tolerance: float) -> Decision:
    """Whether to promote the challenger, and why. `pair` is None while there is no champion."""
    if not can_compare(challenger.is_fraud):
        return Decision(False, f"The held-out inspections have under {FEWEST_FRAUDS} of a class.")
    baselines = {
        name: compared(challenger.is_fraud, challenger.score, challenger.baselines[name])
        for name in _RIVALS
    }
    figures = {name: each.rival for name, each in baselines.items()}
    figures["challenger"] = baselines[_RIVALS[0]].own
    objections = list(_near_chance(challenger))

    if pair is None:
        rivals = {TITLES[name]: each for name, each in baselines.items()}
        if challenger.with_and_without:
            rivals[_DAY_ONE] = compared(challenger.is_fraud, *challenger.with_and_without)
            figures |= {"with_day_one": rivals[_DAY_ONE].own, "day_one": rivals[_DAY_ONE].rival}
        objections += _not_better(rivals)
        praise = "It beats the baselines."
    elif not can_compare(pair.is_fraud):
        rival = f"version {pair.champion_version}"
        reason = f"Too few recent inspections are new to both it and {rival} to compare them."
        return Decision(False, reason, figures)
    else:
        rival = f"version {pair.champion_version}"
        comparison = compared(pair.is_fraud, pair.challenger, pair.champion)
        figures |= {
            "contest_challenger": comparison.own,
            "contest_champion": comparison.rival,
            "contest_rows": comparison.rows,
            "contest_error": comparison.error,
        }
        rivals = {TITLES[name]: each for name, each in baselines.items()} | {rival: comparison}
        objections = [
            *_reversed_outcomes(pair),
            *objections,
            *_meaningless_outcomes(challenger, pair),
            *_clearly_worse(rivals, tolerance),
            *_new_alarms(challenger, pair),
        ]
        praise = f"It is no worse than the baselines or {rival}: {comparison}."
    return Decision(not objections, objections[0] if objections else praise, figures)


def _auc(is_fraud: Array, score: Array) -> float:
    return Ranking(is_fraud, score).metrics()["roc_auc"]


def _chance_margin(is_fraud: Array) -> float:
    """How far from 0.5 a random ranking's AUC may stray, by the rank-sum test."""
    rows, frauds = len(is_fraud), int(is_fraud.sum())
    return _STANDARD_ERRORS * math.sqrt((rows + 1) / (12 * frauds * (rows - frauds)))


def _near_chance(challenger: Challenger) -> Iterator[str]:
    """An objection for each AUC that chance explains. One test alone passes 1 in 20 by luck."""
    auc = _auc(challenger.is_fraud, challenger.score)
    if not auc > 0.5 + _chance_margin(challenger.is_fraud):
        yield f"Its ROC AUC, {auc:.3f}, is not clearly above chance."
    auc = challenger.earlier_auc
    if not auc > 0.5 + _chance_margin(challenger.earlier_is_fraud):
        yield f"Its cross-validated ROC AUC, {auc:.3f}, is not clearly above chance."


def _not_better(rivals: Mapping[str, Comparison]) -> Iterator[str]:
    for title, each in rivals.items():
        if not each.own > each.rival:
            figures = f"ranking {each.own:.3f} against {each.rival:.3f}"
            yield f"It does not beat {title}: {figures}."


def _clearly_worse(rivals: Mapping[str, Comparison], tolerance: float) -> Iterator[str]:
    for title, each in rivals.items():
        if each.is_clearly_worse(tolerance):
            yield f"It is worse than {title}: {each}."


def _reversed_outcomes(pair: HeadToHead) -> Iterator[str]:
    """An objection if the champion ranks backwards: a model of swapped outcomes would beat it."""
    auc = _auc(pair.is_fraud, pair.champion)
    if auc < 0.5 - _chance_margin(pair.is_fraud):
        yield (
            f"The latest outcomes run against all that version {pair.champion_version} learned "
            f"(ROC AUC {auc:.3f}). Check that fraud and clean are not swapped in the export."
        )


def _meaningless_outcomes(challenger: Challenger, pair: HeadToHead) -> Iterator[str]:
    """An objection if the latest outcomes seem shuffled, which makes any comparison a tie."""
    auc, margin = _auc(pair.is_fraud, pair.challenger), _chance_margin(pair.is_fraud)
    half_its_skill = (0.5 + challenger.earlier_auc) / 2
    if auc - margin < 0.5 and auc + margin < half_its_skill:
        yield (
            f"It cannot predict the latest outcomes (ROC AUC {auc:.3f}, against "
            f"{challenger.earlier_auc:.3f} before). Check that they are on the right customers."
        )


def _new_alarms(challenger: Challenger, pair: HeadToHead) -> Iterator[str]:
    if new := [name for name in challenger.alarms if name not in pair.champions_alarms]:
        yield (
            f"It raises a leak alarm that version {pair.champion_version} did not: "
            f"{', '.join(new)}. Exclude the leak, or accept it with 'metersift promote'."
        )
