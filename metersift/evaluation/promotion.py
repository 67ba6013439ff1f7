"""Whether a challenger becomes champion. Where the comparison cannot be made, it does not.

Retraining is routine and a few hundred visits are noisy, so a champion keeps its place only on
evidence. Rankings are judged by `ranking`, the mean of ROC AUC and average precision.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from metersift.common.arrays import Array
from metersift.evaluation.baselines import TITLES
from metersift.evaluation.metrics import RESAMPLES, Ranking

FEWEST_FRAUDS = 5
# Every test is one-sided, at 5 %.
_STANDARD_ERRORS = 1.645
_RIVALS = ("drop_rule", "attributes_only")


@dataclass(frozen=True)
class Challenger:
    """Scores of the held-out visits, and the cross-validated AUC of the earlier ones."""

    is_fraud: Array
    score: Array
    baselines: Mapping[str, Array]
    earlier_is_fraud: Array
    earlier_auc: float
    alarms: Sequence[str] = ()


@dataclass(frozen=True)
class Contest:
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
    """A paired bootstrap: both are judged on the same resamples, so shared luck cancels out."""
    rankings, rows = [Ranking(is_fraud, own), Ranking(is_fraud, rival)], len(is_fraud)

    def figures(weight: Array) -> list[float]:
        metrics = (ranking.metrics(weight) for ranking in rankings)
        return [(each["roc_auc"] + each["average_precision"]) / 2 for each in metrics]

    rng = np.random.default_rng(0)
    weights = (np.bincount(rng.integers(rows, size=rows), minlength=rows) for _ in range(RESAMPLES))
    gaps = np.diff([figures(weight) for weight in weights])
    own_figure, rival_figure = figures(np.ones(rows))
    return Comparison(own_figure, rival_figure, float(np.nanstd(gaps)), rows)


def decide(challenger: Challenger, contest: Contest | None, tolerance: float) -> Decision:
    """`contest` is None while there is no champion."""
    if not can_compare(challenger.is_fraud):
        return Decision(False, f"The held-out inspections have under {FEWEST_FRAUDS} of a class.")
    baselines = {
        name: compared(challenger.is_fraud, challenger.score, challenger.baselines[name])
        for name in _RIVALS
    }
    figures = {name: each.rival for name, each in baselines.items()}
    figures["challenger"] = baselines[_RIVALS[0]].own
    objections = list(_near_chance(challenger))

    if contest is None:
        objections += _not_better(baselines)
        praise = "It beats the baselines."
    elif not can_compare(contest.is_fraud):
        rival = f"version {contest.champion_version}"
        reason = f"Too few recent inspections are new to both it and {rival} to compare them."
        return Decision(False, reason, figures)
    else:
        rival = f"version {contest.champion_version}"
        played = compared(contest.is_fraud, contest.challenger, contest.champion)
        figures |= {
            "contest_challenger": played.own,
            "contest_champion": played.rival,
            "contest_rows": played.rows,
            "contest_error": played.error,
        }
        rivals = {TITLES[name]: each for name, each in baselines.items()} | {rival: played}
        objections = [
            *_reversed_outcomes(contest),
            *objections,
            *_meaningless_outcomes(challenger, contest),
            *_clearly_worse(rivals, tolerance),
            *_new_alarms(challenger, contest),
        ]
        praise = f"It is no worse than the baselines or {rival}: {played}."
    return Decision(not objections, objections[0] if objections else praise, figures)


def _auc(is_fraud: Array, score: Array) -> float:
    return Ranking(is_fraud, score).metrics()["roc_auc"]


def _luck(is_fraud: Array) -> float:
    """How far from 0.5 a random ranking's AUC may stray, by the rank-sum test."""
    rows, frauds = len(is_fraud), int(is_fraud.sum())
    return _STANDARD_ERRORS * math.sqrt((rows + 1) / (12 * frauds * (rows - frauds)))


def _near_chance(challenger: Challenger) -> Iterator[str]:
    """Either test alone would pass one model in twenty that had learned nothing."""
    auc = _auc(challenger.is_fraud, challenger.score)
    if not auc > 0.5 + _luck(challenger.is_fraud):
        yield f"Its ROC AUC, {auc:.3f}, is not clearly above chance."
    auc = challenger.earlier_auc
    if not auc > 0.5 + _luck(challenger.earlier_is_fraud):
        yield f"Its cross-validated ROC AUC, {auc:.3f}, is not clearly above chance."


def _not_better(baselines: Mapping[str, Comparison]) -> Iterator[str]:
    for name, each in baselines.items():
        if not each.own > each.rival:
            figures = f"ranking {each.own:.3f} against {each.rival:.3f}"
            yield f"It does not beat {TITLES[name]}: {figures}."


def _clearly_worse(rivals: Mapping[str, Comparison], tolerance: float) -> Iterator[str]:
    for title, each in rivals.items():
        if each.is_clearly_worse(tolerance):
            yield f"It is worse than {title}: {each}."


def _reversed_outcomes(contest: Contest) -> Iterator[str]:
    """A model that has learned swapped outcomes wins every contest that is judged by them."""
    auc = _auc(contest.is_fraud, contest.champion)
    if auc < 0.5 - _luck(contest.is_fraud):
        yield (
            f"The latest outcomes run against all that version {contest.champion_version} learned "
            f"(ROC AUC {auc:.3f}). Check that fraud and clean are not swapped in the export."
        )


def _meaningless_outcomes(challenger: Challenger, contest: Contest) -> Iterator[str]:
    """Shuffled outcomes make any contest a tie, and sound ones beside them can hide that."""
    auc, luck = _auc(contest.is_fraud, contest.challenger), _luck(contest.is_fraud)
    half_its_skill = (0.5 + challenger.earlier_auc) / 2
    if auc - luck < 0.5 and auc + luck < half_its_skill:
        yield (
            f"It cannot predict the latest outcomes (ROC AUC {auc:.3f}, against "
            f"{challenger.earlier_auc:.3f} before). Check that they are on the right customers."
        )


def _new_alarms(challenger: Challenger, contest: Contest) -> Iterator[str]:
    if new := [name for name in challenger.alarms if name not in contest.champions_alarms]:
        yield (
            f"It raises a leak alarm that version {contest.champion_version} did not: "
            f"{', '.join(new)}. Exclude the leak, or accept it with 'metersift promote'."
        )
