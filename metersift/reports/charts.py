"""Charts as PNG bytes."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from metersift.common.arrays import Array
from metersift.svm.trials import Trial

TEAL, AMBER, GREY = "#0f766e", "#c2570c", "#64748b"
_COLOURS = (TEAL, "#b8c0cc", AMBER, "#7c3aed", "#2563eb")


def _figure(panels: int, height: float = 3.6, columns: int = 3) -> tuple[Figure, list[Axes]]:
    across, down = min(panels, columns), -(-panels // columns)
    width = 4.0 * across if panels > 1 else 7.5
    figure = Figure((width, height * down), dpi=130, layout="constrained")
    axes = [figure.add_subplot(down, across, at + 1) for at in range(panels)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()


def grid_heat_map(trials: Sequence[Trial], metric: str) -> bytes:
    rows = [(t.candidate.C, t.candidate.gamma or 0, t.share, t.mean(metric)) for t in trials]
    table = pd.DataFrame(rows, columns=["C", "gamma", "share", "value"]).sort_values("share")
    grid = table.pivot_table("value", "gamma", "C", aggfunc="last")
    figure, (axes,) = _figure(1, 4.6)
    figure.colorbar(axes.imshow(grid, cmap="viridis", origin="lower", aspect="auto"))
    axes.set_xticks(range(grid.shape[1]), [f"{C:.3g}" for C in grid.columns], rotation=45, size=8)
    axes.set_yticks(range(len(grid)), [f"{g:.3g}" if g else "auto" for g in grid.index], size=8)
    axes.set(xlabel="C", ylabel="gamma", title=f"Cross-validated {metric.replace('_', ' ')}")
    best = table.loc[table.loc[table["share"] == 1, "value"].idxmax()]
    column, row = grid.columns.get_loc(best["C"]), grid.index.get_loc(best["gamma"])
    axes.plot(column, row, "*", color="white", markeredgecolor="black", markersize=15)
    return _png(figure)


def ranking_curves(is_fraud: Array, scores: Mapping[str, Array], probability: Array) -> bytes:
    """ROC, precision against recall, and the first ranking's calibration."""
    figure, (roc, precision, calibration) = _figure(3)
    for (name, score), colour in zip(scores.items(), _COLOURS, strict=False):
        style: dict[str, Any] = {
            "color": colour,
            "label": name.replace("_", " "),
            "zorder": 3 if colour == TEAL else 2,
        }
        roc.plot(*roc_curve(is_fraud, score)[:2], **style)
        hit_rate, found, _ = precision_recall_curve(is_fraud, score)
        precision.plot(found[:-1], hit_rate[:-1], **style)
    roc.set(title="ROC", xlabel="Share of the others visited", ylabel="Share of frauds found")
    roc.legend(frameon=False, fontsize=8)
    precision.set(title="Precision", xlabel="Share of frauds found", ylabel="Hit rate", ylim=(0, 1))
    observed, predicted = calibration_curve(is_fraud, probability, n_bins=10, strategy="quantile")
    top = max(observed.max(), predicted.max())
    calibration.plot([0, top], [0, top], ":", color=GREY)
    calibration.plot(predicted, observed, "o-", color=TEAL)
    calibration.set(title="Calibration, by tenth", xlabel="Mean probability", ylabel="Fraud rate")
    return _png(figure)
