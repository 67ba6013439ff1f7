"""How recipes, trials and trainings are laid out as runs, so that they compare in MLflow's UI."""

from collections.abc import Iterable
from typing import Any

from metersift.features import columns
from metersift.modelling.assessment import Assessment
from metersift.modelling.training import Training
from metersift.settings.recipes import Recipe
from metersift.svm.trials import Trial
from metersift.tracking.tracker import Run


def recipe_params(recipe: Recipe) -> dict[str, Any]:
    """The same keys for every recipe, so that a comparison lines them up."""
    return {
        "recipe": recipe.name,
        "groups": ", ".join(recipe.groups) or "none",
        "representation": recipe.representation or "none",
        "normalisation": recipe.normalisation if recipe.representation else "rank",
        "indices": ", ".join(recipe.indices) or "none",
        "classes": recipe.classes,
        "class_weight": recipe.class_weight,
        "kernel": recipe.kernel.name,
        "solver": recipe.solver.name,
        "blend": recipe.blend,
        "search": recipe.search.name,
        "search_metric": recipe.search.metric,
        "folds": recipe.search.folds,
    }


def _trial_params(trial: Trial) -> dict[str, str]:
    C, gamma = trial.candidate
    return {"C": f"{C:.6g}", "gamma": f"{gamma:.6g}" if gamma else "auto"}


def _cv_metrics(trial: Trial) -> dict[str, float]:
    return {f"cv_{name}": trial.mean(name) for name in trial.metrics}


def log_trials(parent: Run, recipe: Recipe, trials: Iterable[Trial], best: Trial) -> None:
    """A child run for each candidate; of one tried on several shares of the rows, the largest."""
    furthest = {trial.candidate: trial for trial in sorted(trials, key=lambda each: each.share)}
    for trial in furthest.values():
        params = _trial_params(trial)
        tags = {
            "kind": "candidate",
            "recipe": recipe.name,
            "is_best": trial.candidate == best.candidate,
        }
        with parent.child(f"C={params['C']} gamma={params['gamma']}", tags) as child:
            by_fold = {f"fold_{name}": values.tolist() for name, values in trial.metrics.items()}
            shared = {
                "recipe": recipe.name,
                "kernel": recipe.kernel.name,
                "solver": recipe.solver.name,
            }
            child.log(
                params | shared | {"row_share": f"{trial.share:.3g}"}, _cv_metrics(trial) | by_fold
            )


def log_training(run: Run, training: Training, assessment: Assessment) -> None:
    held_out = training.held_out
    data = {
        "window_months": columns.window_of(held_out.inputs),
        "examples": len(training.model.ranker.fitted_on),
        "holdout_rows": len(held_out),
        "holdout_from": f"{held_out.visits['inspected_on'].min():%Y-%m-%d}",
        "holdout_to": f"{held_out.visits['inspected_on'].max():%Y-%m-%d}",
    }
    metrics = _cv_metrics(training.best)
    for ranking, figures in assessment.figures.items():
        prefix = {"model": "holdout_", "located": "holdout_located_"}.get(
            ranking, f"versus/{ranking}_"
        )
        metrics |= {prefix + name: value for name, value in figures.items()}
    run.log(
        recipe_params(training.recipe) | _trial_params(training.best) | data,
        metrics,
        {"notes": " ".join(training.notes), "leak_alarm": bool(assessment.leaks)},
    )
    log_trials(run, training.recipe, training.trials, training.best)
