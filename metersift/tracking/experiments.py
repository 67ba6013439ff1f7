"""How recipes, trials and trainings are laid out as runs, so that they compare in MLflow's UI."""

from collections.abc import Iterable, Mapping

import pandas as pd

from metersift.features import columns
from metersift.modelling.assessment import Assessment
from metersift.modelling.training import Training
from metersift.settings.recipes import Recipe
from metersift.svm.kernels import FAMILIES
from metersift.svm.machine import Candidate
from metersift.svm.tuning import Trial
from metersift.tracking.tracker import Run

_HELD_OUT_METRICS = ("roc_auc", "average_precision", "hit_rate_top_5pct")
_NOT_BASELINES = ("model", "located")


def recipe_params(recipe: Recipe) -> dict[str, object]:
    """The same keys for every recipe, so that a comparison lines them up."""
    return {
        "recipe": recipe.name,
        "groups": ", ".join(recipe.feature_groups) or "none",
        "representation": recipe.representation or "none",
        "normalisation": recipe.normalisation if recipe.representation else "rank",
        "indices": ", ".join(recipe.indices) or "none",
        "classes": recipe.classes if recipe.is_svm else 2,
        "class_weight": recipe.class_weight if recipe.is_svm else "none",
        "kernel": recipe.kernel.name if recipe.is_svm else "none",
        "solver": recipe.solver.name,
        "blend": recipe.blend,
        "search": recipe.search.name,
        "search_metric": recipe.search.metric,
        "folds": recipe.search.folds,
    }


def _candidate_params(recipe: Recipe, candidate: Candidate) -> dict[str, str]:
    if not recipe.is_svm:
        return {"C": "none", "gamma": "none"}
    gamma = f"{candidate.gamma:.6g}" if candidate.gamma else "auto"
    uses_gamma = FAMILIES[recipe.kernel.name].uses_gamma
    return {"C": f"{candidate.C:.6g}", "gamma": gamma if uses_gamma else "none"}


def _cv_metrics(recipe: Recipe, trial: Trial) -> dict[str, float]:
    names = ("roc_auc", "average_precision", recipe.search.metric)
    return {f"cv_{name}": trial.mean(name) for name in names}


def _held_out_metrics(figures: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    """MLflow sorts metrics by name, which puts the two that decide a promotion first."""
    means = {name: (f["roc_auc"] + f["average_precision"]) / 2 for name, f in figures.items()}
    baselines = [mean for name, mean in means.items() if name not in _NOT_BASELINES]
    metrics = {"auc_ap_mean": means["model"], "auc_ap_mean_of_best_baseline": max(baselines)}
    metrics |= {f"holdout_{name}": figures["model"][name] for name in _HELD_OUT_METRICS}
    if located := figures.get("located"):
        metrics["holdout_located_roc_auc"] = located["roc_auc"]
    return metrics


def _all_figures(training: Training, assessment: Assessment) -> dict[str, str]:
    cross_validated = {name: training.best.mean(name) for name in training.best.metrics}
    figures = pd.DataFrame(assessment.figures | {"model_cross_validated": cross_validated})
    by_fold = [
        pd.DataFrame(trial.metrics).assign(**trial.candidate._asdict(), row_share=trial.share)
        for trial in training.trials
    ]
    return {
        "figures.csv": figures.to_csv(index_label="metric"),
        "candidates.csv": pd.concat(by_fold).to_csv(index_label="fold"),
    }


def log_candidates(parent: Run, recipe: Recipe, trials: Iterable[Trial], best: Candidate) -> None:
    """A child run for each; of one tried on several shares of the rows, the largest."""
    furthest = {trial.candidate: trial for trial in sorted(trials, key=lambda each: each.share)}
    # Candidates are judged before any trees join them.
    shared = {"recipe": recipe.name, "kernel": recipe.kernel.name, "solver": recipe.solver.name}
    shared["blend"] = "0"
    for candidate, trial in furthest.items():
        params = _candidate_params(recipe, candidate)
        tags = {"kind": "candidate", "recipe": recipe.name, "is_best": candidate == best}
        with parent.child(f"C={params['C']} gamma={params['gamma']}", tags) as child:
            row_share = {"row_share": f"{trial.share:.3g}"}
            child.log(params | shared | row_share, _cv_metrics(recipe, trial))


def log_training(run: Run, training: Training, assessment: Assessment) -> None:
    """A few metrics, and the period that they hold for. Every figure is in the run's CSV files."""
    recipe, held_out = training.recipe, training.held_out
    data = {
        "window_months": columns.window_of(held_out.inputs),
        "examples": len(training.model.ranker.fitted_on),
        "holdout_rows": len(held_out),
        "holdout_from": f"{held_out.visits['inspected_on'].min():%Y-%m-%d}",
        "holdout_to": f"{held_out.visits['inspected_on'].max():%Y-%m-%d}",
    }
    metrics = _held_out_metrics(assessment.figures) | _cv_metrics(recipe, training.best)
    run.log(
        recipe_params(recipe) | _candidate_params(recipe, training.best.candidate) | data,
        {name: round(value, 4) for name, value in metrics.items()},
        {"notes": " ".join(training.notes), "leak_alarm": bool(assessment.leaks)},
    )
    run.attach(_all_figures(training, assessment))
    if recipe.is_svm:
        log_candidates(run, recipe, training.trials, training.best.candidate)
