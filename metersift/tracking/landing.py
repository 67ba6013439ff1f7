"""The analyst's first page in MLflow: a saved view of the trainings, with their results.

Left to itself the UI shows no metric, and one training's candidates fill its first page.
"""

import json

_VIEW = "trainings"
_COLUMNS = [
    "tags.`model_version`",
    "tags.`standing`",
    "metrics.`auc_ap_mean`",
    "metrics.`holdout_roc_auc`",
    "metrics.`holdout_average_precision`",
    "tags.`leak_alarm`",
]

EXPERIMENT_TAGS = {
    f"mlflow.sharedViewState.{_VIEW}": json.dumps(
        {"searchFilter": "tags.kind = 'training'", "selectedColumns": _COLUMNS}
    ),
    "mlflow.note.content": (
        "A run for each training. auc_ap_mean is the mean of ROC AUC and average precision on the "
        "latest inspections, which were held out. Promotion is decided by it."
    ),
}


def page(experiment_id: str) -> str:
    view = f"workflowType=machine_learning&viewStateShareKey={_VIEW}"
    return f"#/experiments/{experiment_id}/runs?{view}"
