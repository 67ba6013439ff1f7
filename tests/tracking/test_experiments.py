import pandas as pd
import pytest

from metersift.modelling.assessment import assess
from metersift.modelling.training import train
from metersift.settings.recipes import load_recipe
from metersift.tracking.experiments import log_training
from metersift.tracking.tracker import STUDY


def logged(job, training):
    """The training's run, its children, and its held-out figures."""
    assessment = assess(training)
    with job.tracker.run(STUDY, "a training", {}) as run:
        log_training(run, training, assessment)
    children = job.tracker.find(STUDY, f"tags.mlflow.parentRunId = '{run.id}'")
    return job.tracker.client.get_run(run.id), children, assessment.figures


def test_a_training_logs_few_metrics_the_deciding_ones_first_and_the_rest_as_files(
    old_job, training
):
    run, children, figures = logged(old_job, training)
    metrics, model = run.data.metrics, figures["model"]
    assert len(metrics) < 10
    assert sorted(metrics)[:2] == ["auc_ap_mean", "auc_ap_mean_of_best_baseline"]
    assert metrics["auc_ap_mean"] == round((model["roc_auc"] + model["average_precision"]) / 2, 4)
    assert metrics["auc_ap_mean_of_best_baseline"] < metrics["auc_ap_mean"]
    (best,) = (child for child in children if child.data.tags["is_best"] == "True")
    assert best.data.params["C"] == run.data.params["C"]

    folder = old_job.workspace / "mlartifacts"
    table = pd.read_csv(next(folder.rglob("figures.csv")), index_col="metric")
    assert table["model"].dropna().to_dict() == pytest.approx(model)
    assert len(pd.read_csv(next(folder.rglob("candidates.csv")))) == 5 * len(children)


def test_boosting_is_logged_with_no_kernel_and_no_candidates(old_job, examples, settings):
    recipe = load_recipe("boosting").changed(groups=["changes"], search={"folds": 2})
    run, children, _ = logged(old_job, train(recipe, examples, settings))
    assert {run.data.params[name] for name in ("kernel", "C", "gamma")} == {"none"}
    assert children == []
