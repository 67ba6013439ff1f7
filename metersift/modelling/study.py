"""The comparisons of the thesis's chapter 4, as cells that each vary one base recipe."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, product
from typing import Any, get_args

import numpy as np

from metersift.common.arrays import Array
from metersift.common.parallel import Mapper, in_turn
from metersift.evaluation.examples import Examples, customer_folds
from metersift.evaluation.metrics import AucLead, auc_lead, fold_metrics
from metersift.features.profiles import LoadProfile, by_own_range
from metersift.features.series import aligned
from metersift.language import Language
from metersift.modelling.fitting import fit_ranker
from metersift.modelling.search import folds_of, search
from metersift.settings.recipes import Index, Normalisation, Recipe, Representation
from metersift.svm.tuning import Trial

KERNELS = ("linear", "quadratic", "polynomial", "rbf")
_INDEX_FOLDS = 3
_FIXED = {"search": {"name": "none", "C": [1.0], "gamma": None}, "indices": []}


@dataclass(frozen=True)
class Cell:
    table: str
    row: str
    column: str
    recipe: Recipe

    @property
    def is_grid(self) -> bool:
        return self.table == "grid"

    @property
    def name(self) -> str:
        return f"{self.table}: {self.row}, {self.column}"


@dataclass(frozen=True)
class CellResult:
    """Cross-validated and held-out figures, and the trials and held-out scores behind them."""

    figures: dict[str, float]
    trials: list[Trial]
    scores: Array


@dataclass(frozen=True)
class StudyResults:
    """Every cell's result by its name, and the best cell's lead: overall, and in each table."""

    cells: list[Cell]
    outcomes: Mapping[str, CellResult]
    overall: AucLead | None
    by_table: Mapping[str, AucLead | None]


def cells_of(base: Recipe) -> Iterator[Cell]:
    """Every cell of the study. Until the grids, C is 1 and γ is 1 / features, as in the thesis."""
    plain = base.changed(**_FIXED, representation="consumption")

    def cell(table: str, row: str, column: str, **changes: Any) -> Cell:
        return Cell(table, row, column, plain.changed(**changes))

    for kernel in KERNELS:
        yield cell("first", "consumption", kernel, kernel=kernel)
    for index in get_args(Index):
        yield cell("index_alone", index, "alone", indices=[index])
    for index, kernel in product(get_args(Index), KERNELS):
        yield cell("index", index, kernel, indices=[index], kernel=kernel)
    for representation in get_args(Representation):
        yield cell("representation", representation, "no index", representation=representation)
        for judged in ("consumption", "representation"):
            changes = {"representation": representation, "changes_on": judged}
            yield cell(
                "representation",
                representation,
                f"index on {judged}",
                indices=["changes_6"],
                **changes,
            )
    for normalisation, kernel in product(get_args(Normalisation), KERNELS):
        yield cell(
            "normalisation", normalisation, kernel, normalisation=normalisation, kernel=kernel
        )
    for grid in ("grid", "training_set_grid"):
        yield Cell("grid", grid, base.kernel.name, base.changed(search=grid))


def run_cell(
    earlier: Examples, held_out: Examples, seed: int, cell: Cell, run: Mapper = in_turn
) -> CellResult:
    recipe, trials = cell.recipe, []
    if cell.table == "index_alone":
        score = _index_alone(recipe, earlier, held_out)
        figures = {"cv_roc_auc": _cross_validated_index(recipe, earlier)}
    else:
        found = search(recipe, folds_of(recipe, earlier, run, seed), run, seed)
        ranker, _ = fit_ranker(recipe, found.best.candidate, seed, earlier)
        score, trials = ranker.decision_function(held_out.inputs), found.trials
        figures = {f"cv_{name}": found.best.mean(name) for name in found.best.metrics}
    held = {f"holdout_{name}": v for name, v in fold_metrics(held_out.is_fraud, score).items()}
    return CellResult(figures | held, trials, score)


def _index_alone(recipe: Recipe, training: Examples, test: Examples) -> Array:
    profile = LoadProfile("consumption", recipe.normalisation, recipe.indices)
    return profile.fit(training.inputs, training.is_fraud).transform(test.inputs)[:, -1]


def _cross_validated_index(recipe: Recipe, examples: Examples) -> float:
    folds = recipe.search.folds if isinstance(recipe.search.folds, int) else _INDEX_FOLDS
    aucs = []
    for training, held in customer_folds(examples, folds):
        score = _index_alone(recipe, examples[training], examples[held])
        aucs.append(fold_metrics(examples[held].is_fraud, score)["roc_auc"])
    return float(np.mean(aucs))


def study_results(
    cells: list[Cell], results: Mapping[str, CellResult], held_out: Examples, seed: int
) -> StudyResults:
    by_table = {}
    for table, members in groupby(cells, lambda cell: cell.table):
        own = {cell.name: results[cell.name] for cell in members}
        by_table[table] = _best_against_next(own, held_out, seed)
    return StudyResults(cells, results, _best_against_next(results, held_out, seed), by_table)


def _best_against_next(
    results: Mapping[str, CellResult], held_out: Examples, seed: int
) -> AucLead | None:
    """The best of these cells against the next best, by name.

    They are chosen by cross-validation and compared on the held-out rows: of many cells, the best
    held-out one owes its place partly to luck.
    """
    first, *others = sorted(results, key=lambda name: -results[name].figures["cv_roc_auc"])
    scores = {name: result.scores for name, result in results.items()}
    # Several tables share the base recipe, which is no rival to itself.
    rivals = [name for name in others if not np.array_equal(scores[name], scores[first])]
    return auc_lead(first, (rivals or others)[0], scores, held_out.visits, seed)


def class_mean_profiles(examples: Examples, language: Language) -> dict[str, tuple[Array, Array]]:
    """(clean, fraud) mean profiles, each customer scaled to [0, 1]: for all, by cycle, by type."""
    series = aligned(examples.inputs)
    profiles, is_fraud = by_own_range(series.kwh.T), examples.is_fraud
    is_bimonthly = examples.inputs["history_period_days"].between(45, 75).to_numpy()
    groups = {
        language.say("All customers"): np.ones(len(examples), bool),
        language.say("Bimonthly, even cycle"): is_bimonthly & (series.month[-1] % 2 == 1),
        language.say("Bimonthly, odd cycle"): is_bimonthly & (series.month[-1] % 2 == 0),
    }
    if (types := examples.inputs.get("attribute_property_type")) is not None:
        for kind in types[types != ""].value_counts().index[:3]:
            groups[language.say("Type {kind}", kind=kind)] = (types == kind).to_numpy()
    return {
        name: (profiles[rows & ~is_fraud].mean(axis=0), profiles[rows & is_fraud].mean(axis=0))
        for name, rows in groups.items()
        if min((rows & is_fraud).sum(), (rows & ~is_fraud).sum()) >= 5
    }
