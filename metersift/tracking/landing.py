"""The analyst's first page in MLflow: a saved view of the trainings, with their results.

Left to itself the UI shows no metric, and one training's candidates fill its first page.
"""

import json

_VIEW = "trainings"
# No more than fit on a laptop's screen.
_COLUMNS = ["metrics.`auc_ap_mean`", "metrics.`holdout_roc_auc`", "tags.`standing`"]

EXPERIMENT_TAGS = {
    f"mlflow.sharedViewState.{_VIEW}": json.dumps(
        {"searchFilter": "tags.kind = 'training'", "selectedColumns": _COLUMNS}
    ),
    "mlflow.note.content": (
        "Promotion goes by auc_ap_mean: the mean of held-out ROC AUC and average precision."
    ),
}


def page(experiment_id: str) -> str:
    view = f"workflowType=machine_learning&viewStateShareKey={_VIEW}"
    return f"#/experiments/{experiment_id}/runs?{view}"
