"""The charts that judge a model: how well it ranks, and how its search for C and gamma went."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from metersift.common.arrays import Array
from metersift.evaluation.metrics import Ranking
from metersift.evaluation.scorecard import OWN_LIST
from metersift.language import Language, message
from metersift.reports.drawing import Line, LineChart, line_chart
from metersift.reports.pages import render
from metersift.svm.tuning import Trial

# Each ranking's title, and the style of its line.
RANKINGS = {
    "model": (message("The model"), "teal"),
    "random": (message("Random visits"), "grey dashed"),
    "drop_rule": (message("The drop rule"), "amber"),
    "attributes_only": (message("Attributes alone"), "grey"),
    "boosting": (message("Gradient boosting"), "blue"),
    OWN_LIST: (message("Your list"), "red"),
}
_SHARES = np.linspace(0.02, 1, 50)
_TENTHS = 10


def ranking_charts(
    is_fraud: Array, scores: Mapping[str, Array], probability: Array, language: Language
) -> dict[str, LineChart]:
    """Each ranking's hit rate and ROC, and the probability's calibration, by their headings."""
    tops = {str(share): share for share in _SHARES}
    hit_rates, rocs = [], []
    for name, score in scores.items():
        title, style = RANKINGS[name]
        metrics = Ranking(is_fraud, score).metrics(tops=tops)
        hit_rates.append(Line(language.say(title), [metrics[top] for top in tops], style))
        others_visited, frauds_found, _ = roc_curve(is_fraud, score)
        found = np.interp(_SHARES, others_visited, frauds_found)
        rocs.append(Line(language.say(title), found, style))

    rows = pd.DataFrame({"probability": probability, "is_fraud": is_fraud})
    tenth = np.ceil(_TENTHS * rows["probability"].rank(method="first", pct=True))
    means = rows.groupby(tenth).mean()
    calibration = [
        Line(language.say("Promised"), means["probability"], "grey dashed"),
        Line(language.say("Found"), means["is_fraud"]),
    ]

    chart = partial(line_chart, y_label=language.percent, least_step=0.01)
    by_share = partial(chart, list(_SHARES), language.percent)
    by_tenth = partial(chart, list(means.index), language.number)
    return {
        language.say("Hit rate, by the share of customers visited"): by_share(hit_rates),
        language.say("ROC: frauds found, by the share of the others visited"): by_share(rocs),
        language.say("Fraud rate, by tenth of probability"): by_tenth(calibration),
    }


def ranking_curves(is_fraud: Array, scores: Mapping[str, Array], probability: Array) -> str:
    """The `ranking_charts` of the held-out inspections, as an HTML page in English."""
    return render("curves.html", charts=ranking_charts(is_fraud, scores, probability, Language()))


def grid_heat_map(trials: Sequence[Trial], metric: str) -> bytes:
    """An SVG file of each C and gamma's metric, from its trial on the most rows.

    The best of the trials on all the rows is outlined.
    """
    rows = [(t.candidate.C, t.candidate.gamma or 0, t.share, t.mean(metric)) for t in trials]
    table = pd.DataFrame(rows, columns=["C", "gamma", "share", "value"]).sort_values("share")
    grid = table.pivot_table("value", "gamma", "C", aggfunc="last").sort_index(ascending=False)
    best = table.loc[table.loc[table["share"] == 1, "value"].idxmax()]
    return render("heat_map.svg", grid=grid, best=best, metric=metric.replace("_", " ")).encode()
