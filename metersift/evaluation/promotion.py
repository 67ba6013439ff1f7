"""Whether a challenger becomes champion. Where the comparison cannot be made, it does not."""

import math
from dataclasses import dataclass, field

from metersift.common.arrays import Array
from metersift.evaluation.baselines import TITLES
from metersift.evaluation.metrics import fold_metrics

FEWEST_FRAUDS = 5


@dataclass(frozen=True)
class Contest:
    """Both models' scores on inspections that neither was fitted on."""

    champion_version: int
    is_fraud: Array
    challenger: Array
    champion: Array


@dataclass(frozen=True)
class Decision:
    is_promoted: bool
    reason: str
    figures: dict[str, float] = field(default_factory=dict)


def can_compare(is_fraud: Array) -> bool:
    return bool(min(is_fraud.sum(), (~is_fraud).sum()) >= FEWEST_FRAUDS)


def _ranking(is_fraud: Array, score: Array) -> float:
    return fold_metrics(is_fraud, score)["ranking"]


def against_baselines(is_fraud: Array, score: Array, baselines: dict[str, Array]) -> Decision:
    """Judged by `ranking`, the mean of ROC AUC and average precision."""
    if not can_compare(is_fraud):
        return Decision(False, f"The held-out inspections have under {FEWEST_FRAUDS} of a class.")
    figures = {
        name: _ranking(is_fraud, each) for name, each in baselines.items() if name != "random"
    }
    own = _ranking(is_fraud, score)
    beaten_by = [name for name, figure in figures.items() if not own > figure]
    figures["challenger"] = own
    # One random ranking is mostly noise, so chance is met by a one-sided rank-sum test at 5 %.
    auc, frauds, rows = fold_metrics(is_fraud, score)["roc_auc"], is_fraud.sum(), len(is_fraud)
    if not auc > 0.5 + 1.645 * math.sqrt((rows + 1) / (12 * frauds * (rows - frauds))):
        return Decision(False, f"Its ROC AUC, {auc:.3f}, is not clearly above chance.", figures)
    if beaten_by:
        rival = beaten_by[0]
        reason = (
            f"It does not beat {TITLES[rival]}: ranking {own:.3f} against {figures[rival]:.3f}."
        )
        return Decision(False, reason, figures)
    return Decision(True, "It beats the baselines.", figures)


def against_champion(so_far: Decision, contest: Contest, tolerance: float) -> Decision:
    rival = f"version {contest.champion_version}"
    if not can_compare(contest.is_fraud):
        reason = f"Too few recent inspections are new to both it and {rival} to compare them."
        return Decision(False, reason, so_far.figures)
    own, theirs = (_ranking(contest.is_fraud, s) for s in (contest.challenger, contest.champion))
    rows = len(contest.is_fraud)
    figures = so_far.figures | {"contest_challenger": own, "contest_champion": theirs}
    verdict = "beats the baselines and is no worse" if own >= theirs - tolerance else "is worse"
    reason = f"It {verdict} than {rival}: ranking {own:.3f} against {theirs:.3f} on {rows:,} rows."
    return Decision(own >= theirs - tolerance, reason, figures | {"contest_rows": rows})
