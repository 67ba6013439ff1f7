"""Why a customer scores as it does: the facts whose removal lowers this model's score the most.

Each cause rewrites the inputs as if its fact were not so, and the model is asked again. That
works for any recipe, and a fact that the model ignores is never given as a reason.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, ratio
from metersift.dispatch.sentences import Phrasebook
from metersift.features import columns
from metersift.features.series import filled, weighted_steps
from metersift.modelling.model import TheftModel

MOST_REASONS = 3
# A lesser cause is left unsaid if it moved the score by under this share of the main one.
_NOTICEABLE = 0.1


@dataclass(frozen=True)
class Cause:
    applies: Array
    otherwise: dict[str, Array | float | str]
    sentence: Callable[[int], str]


class _Use:
    """The series that the sentences speak of: customers by calendar months."""

    def __init__(self, inputs: pd.DataFrame) -> None:
        self._inputs = inputs
        self.known = columns.series(inputs)
        self.own = np.nan_to_num(filled(self.known.T).T)
        self.peers = np.nan_to_num(filled(columns.series(inputs, columns.PEER_USE).T).T)
        self.window = self.own.shape[1]
        self.first_month = inputs["cutoff_month"].to_numpy(int) - self.window

    def mean(self, values: Array, months: Array | bool = True) -> Array:
        """Over the given months, counting only those that were read."""
        counted = months & ~np.isnan(self.known)
        return ratio((values * counted).sum(axis=1), counted.sum(axis=1))

    def replaced(self, use: Array) -> dict[str, Array | float | str]:
        """Inputs for another series, with the history's statistics moved to agree with it."""
        use = np.where(np.isnan(self.known), np.nan, np.nan_to_num(use))
        names = columns.lags(columns.USE, self.window)
        changed: dict[str, Array | float | str] = dict(zip(names, use.T, strict=True))
        old, new = (_history_like(each) for each in (self.own, np.nan_to_num(filled(use.T).T)))
        for name in old:
            changed[columns.HISTORY + name] = (
                self._inputs[columns.HISTORY + name].to_numpy() + new[name] - old[name]
            ).clip(0)
        return changed


def _history_like(use: Array) -> dict[str, Array]:
    level = columns.log_use(use)
    change = np.diff(level, axis=1)
    return {
        "level": level.mean(axis=1),
        "level_spread": level.std(axis=1),
        "highest": level.max(axis=1),
        "lowest": level.min(axis=1),
        "largest_fall": -change.min(axis=1),
        "largest_rise": change.max(axis=1),
        "mean_change": np.abs(change).mean(axis=1),
        "zero_share": (use == 0).mean(axis=1),
    }


def _step(use: _Use, say: Phrasebook, is_fall: bool) -> Cause:
    steps = weighted_steps(columns.log_use(use.own).T)
    at = 1 + (steps.argmin(axis=0) if is_fall else steps.argmax(axis=0))
    is_after = np.arange(use.window) >= at[:, None]
    before, after = (use.mean(use.own, side) for side in (~is_after, is_after))
    peer_change = ratio(use.mean(use.peers, is_after), use.mean(use.peers, ~is_after)) - 1
    peer_change = np.nan_to_num(peer_change)
    has_stayed = use.own[:, -1] < (before + after) / 2
    is_moved = is_after if is_fall else ~is_after
    lifted = use.own + is_moved * np.abs(before - after)[:, None]

    def sentence(row: int) -> str:
        month = use.first_month[row] + at[row]
        if is_fall:
            return say.fall(1 - after[row] / before[row], month, has_stayed[row], peer_change[row])
        return say.rise(before[row], after[row], month, peer_change[row])

    is_marked = after < 0.8 * before if is_fall else after > 1.4 * before + 0.2
    return Cause(is_marked, use.replaced(lifted), sentence)


def _series_causes(use: _Use, say: Phrasebook) -> Iterator[Cause]:
    yield _step(use, say, is_fall=True)
    yield _step(use, say, is_fall=False)

    own, peers = use.mean(use.own), use.mean(use.peers)
    is_unlike_peers = (own < 0.7 * peers) | (own > 1.5 * peers)
    at_peer_level = np.where(own[:, None] > 0, use.own * ratio(peers, own)[:, None], use.peers)
    yield Cause(is_unlike_peers, use.replaced(at_peer_level), lambda r: say.level(own[r], peers[r]))

    is_zero, months = use.known == 0, (~np.isnan(use.known)).sum(axis=1)
    when_used = np.where(own > 0, use.mean(use.own, ~is_zero), peers)
    yield Cause(
        is_zero.any(axis=1),
        use.replaced(np.where(is_zero, when_used[:, None], use.own)),
        lambda row: say("zeros", count=is_zero[row].sum(), months=months[row]),
    )

    level = columns.log_use(use.own)
    padded = np.pad(use.own, ((0, 0), (2, 2)), mode="edge")
    smooth = np.median(np.lib.stride_tricks.sliding_window_view(padded, 5, axis=1), axis=2)
    yield Cause(
        np.abs(level - columns.log_use(smooth)).mean(axis=1) > 0.1,
        use.replaced(smooth),
        lambda row: say.swings(use.own[row].min(), use.own[row].max()),
    )


def _record_causes(inputs: pd.DataFrame, model: TheftModel, say: Phrasebook) -> Iterator[Cause]:
    def counted(key: str, values: Array, row: int) -> str:
        return say(key, count=int(values[row]))

    for name in ("estimates", "meter_swaps", "backward_reads", "gaps", "odd_statuses"):
        column = columns.EVENTS + name
        count = inputs[column].to_numpy()
        yield Cause(
            count > 0, {column: 0.0, column + "_last_year": 0.0}, partial(counted, name, count)
        )

    never_visited = dict.fromkeys(columns.starting_with(inputs, columns.INSPECTIONS), 0.0)
    frauds = inputs[columns.INSPECTIONS + "fraud"].to_numpy()
    yield Cause(frauds > 0, dict(never_visited), partial(counted, "earlier_fraud", frauds))

    for place in ("zone", "transformer", "area"):
        column = f"{columns.NEIGHBOURHOOD}{place}_lift"
        lift = inputs[column].to_numpy()
        yield Cause(lift >= 1.15, {column: 1.0}, partial(say.neighbourhood, place, lift))

    rating, usual = inputs["payment_rating"].to_numpy(), model.typical["payment_rating"]
    yield Cause(
        rating < float(usual) - 0.3,
        {"payment_rating": usual},
        lambda row: say("rating", rating=say.decimal(rating[row]), usual=say.decimal(float(usual))),
    )

    for column in columns.starting_with(inputs, columns.ATTRIBUTE, columns.METER_CODE):
        values, typical = inputs[column].to_numpy(object), model.typical[column]
        name = column.partition("_")[2]
        yield Cause(values != typical, {column: typical}, partial(say.attribute, name, values))


def reasons_for(model: TheftModel, rows: pd.DataFrame, language: str) -> list[str]:
    """Up to three sentences a row, strongest first; or its plain use, if nothing stands out."""
    if rows.empty:
        return []
    inputs, say = model.conform(rows), Phrasebook(language)
    use = _Use(inputs)
    causes = [*_series_causes(use, say), *_record_causes(inputs, model, say)]
    score = model.decision_function(inputs)
    effect = np.zeros((len(inputs), len(causes)))
    for at, cause in enumerate(causes):
        if cause.applies.any():
            otherwise = model.decision_function(inputs.assign(**cause.otherwise)[cause.applies])
            effect[cause.applies, at] = score[cause.applies] - otherwise

    own, peers = use.mean(use.own), np.nan_to_num(use.mean(use.peers))
    reasons = []
    for row, effects in enumerate(effect):
        least = max(_NOTICEABLE * effects.max(), 1e-3)
        strongest = [at for at in np.argsort(-effects)[:MOST_REASONS] if effects[at] >= least]
        sentences = [causes[at].sentence(row) for at in strongest]
        reasons.append(" ".join(sentences or [say.level(own[row], peers[row])]))
    return reasons
