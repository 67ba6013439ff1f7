"""History replayed month by month: each inspection is scored by a model fitted before its month."""

from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from metersift.common.arrays import numbers
from metersift.common.errors import TooFewLabelsError
from metersift.common.months import Month
from metersift.common.parallel import Mapper, in_turn
from metersift.evaluation.baselines import baseline_scores
from metersift.evaluation.examples import Examples
from metersift.evaluation.scorecard import Scorecard
from metersift.features import columns
from metersift.features.series import without_gaps
from metersift.modelling.fitting import fit_ranker
from metersift.modelling.training import train
from metersift.modelling.training_rows import trainable
from metersift.settings import Settings
from metersift.settings.recipes import Recipe, load_recipe
from metersift.svm.machine import Candidate

Refit = Literal["never", "quarterly", "monthly"]
_SHOWN = ["customer_id", "inspected_on", "outcome"]


@dataclass(frozen=True)
class Backtest:
    """What was replayed, and how it came out. `against` is the file name of the utility's list."""

    recipe: str
    first: Month
    last: Month
    refit: Refit
    against: str | None
    card: Scorecard


def default_period(examples: Examples) -> tuple[Month, Month]:
    """The last twelve months with outcomes, or fewer, so that half the outcomes come before."""
    last = int(examples.month.max())
    halfway = int(examples.month[len(examples) // 2])
    return Month(min(max(last - 11, halfway), last)), Month(last)


def replay(
    recipe: Recipe,
    examples: Examples,
    months: list[Month],
    refit: Refit,
    settings: Settings,
    run: Mapper = in_turn,
) -> pd.DataFrame:
    """The `predictions` for these months' inspections, refitting as often as `refit` says."""
    step = {"never": len(months), "quarterly": 3, "monthly": 1}[refit]
    spans = []
    for start in months[::step]:
        end = min(start + step, months[-1] + 1)
        test = examples[(examples.month >= start) & (examples.month < end)]
        if len(test):
            spans.append(predictions(recipe, examples[examples.month < start], test, settings, run))
    if not spans:
        raise TooFewLabelsError(
            f"There are no outcomes from {months[0]} to {months[-1]}.", "Choose other months."
        )
    return pd.concat(spans, ignore_index=True)


def predictions(
    recipe: Recipe, past: Examples, test: Examples, settings: Settings, run: Mapper = in_turn
) -> pd.DataFrame:
    """The model's and every baseline's score for the test rows, all fitted on `past`."""
    seed = settings.train.seed
    model = train(recipe, past, settings, run, with_cv_figures=False).model
    past, _ = trainable(past, settings)
    test = test.with_window(columns.window_of(past.inputs))
    if model.ignores_gaps:
        test = replace(test, inputs=without_gaps(test.inputs, model.typical))
    score = model.decision_function(test.inputs)
    boosted, _ = fit_ranker(load_recipe("boosting"), Candidate(1, None), seed, past)
    baselines = baseline_scores(past, test)
    baselines["boosting"] = boosted.decision_function(test.inputs)
    return test.visits[_SHOWN].assign(
        score=score,
        probability=model.probability(score),
        zone=test.visits["zone"],
        tariff=test.visits["tariff"],
        **{f"score_{name}": each for name, each in baselines.items()},
        recovered_kwh=numbers(test.visits, "recovered_kwh"),
    )
