"""The comparisons of the thesis's chapter 4, as cells that each vary one base recipe."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, get_args

import numpy as np

from metersift.common.arrays import Array
from metersift.common.parallel import Mapper, in_turn
from metersift.evaluation.examples import Examples
from metersift.evaluation.metrics import fold_metrics
from metersift.features.profiles import LoadProfile, by_own_range
from metersift.features.series import aligned
from metersift.modelling.search import folds_of, search
from metersift.modelling.training import fit_ranker
from metersift.settings.recipes import Index, Normalisation, Recipe, Representation
from metersift.svm.trials import Trial

KERNELS = ("linear", "quadratic", "polynomial", "rbf")
TABLES = {
    "first": "First classification: each kernel on consumption (4.2)",
    "index_alone": "Each index alone, as an approximation of the label (4.3)",
    "index": "Each index appended to consumption (4.3)",
    "representation": "Representations, with index 3 on consumption or on themselves (4.4)",
    "normalisation": "Normalisation (4.5)",
    "grid": "The two grids (4.6)",
}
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
class Outcome:
    """Cross-validated and held-out figures, and the trials behind them."""

    figures: dict[str, float]
    trials: list[Trial]


def cells_of(base: Recipe) -> Iterator[Cell]:
    """Until the grids, C is 1 and γ is 1 / features, as in the thesis."""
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
) -> Outcome:
    recipe, trials, figures = cell.recipe, [], {}
    if cell.table == "index_alone":
        profile = LoadProfile("consumption", recipe.normalisation, recipe.indices)
        score = profile.fit(earlier.inputs, earlier.is_fraud).transform(held_out.inputs)[:, -1]
    else:
        bench = search(recipe, folds_of(recipe, earlier, run, seed), run, seed)
        ranker, _ = fit_ranker(recipe, bench.best.candidate, seed, earlier)
        score, trials = ranker.decision_function(held_out.inputs), bench.trials
        figures = {f"cv_{name}": bench.best.mean(name) for name in bench.best.metrics}
    held = {f"holdout_{name}": v for name, v in fold_metrics(held_out.is_fraud, score).items()}
    return Outcome(figures | held, trials)


def class_mean_profiles(examples: Examples) -> dict[str, tuple[Array, Array]]:
    """(clean, fraud) mean profiles, each customer scaled to [0, 1]: for all, by cycle, by type."""
    series = aligned(examples.inputs)
    profiles, is_fraud = by_own_range(series.kwh.T), examples.is_fraud
    is_bimonthly = examples.inputs["history_period_days"].between(45, 75).to_numpy()
    groups = {
        "All customers": np.ones(len(examples), bool),
        "Bimonthly, even cycle": is_bimonthly & (series.month[-1] % 2 == 1),
        "Bimonthly, odd cycle": is_bimonthly & (series.month[-1] % 2 == 0),
    }
    if (types := examples.inputs.get("attribute_property_type")) is not None:
        common = types[types != ""].value_counts().index[:3]
        groups |= {f"Type {kind}": (types == kind).to_numpy() for kind in common}
    return {
        name: (profiles[rows & ~is_fraud].mean(axis=0), profiles[rows & is_fraud].mean(axis=0))
        for name, rows in groups.items()
        if min((rows & is_fraud).sum(), (rows & ~is_fraud).sum()) >= 5
    }
