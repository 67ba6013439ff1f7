"""Missing months, for when the fact that they are missing must not count."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.features import columns
from metersift.features.series import filled

# The name by which `features.exclude` hides them from a model.
MISSING_MONTHS = "missing_months"
_RARE_GAPS = 0.05
_TELLTALES = (
    columns.HISTORY + "months",
    columns.HISTORY + "bills",
    columns.EVENTS + "gaps",
    columns.EVENTS + "gaps_last_year",
)


def has_gaps(inputs: pd.DataFrame) -> Array:
    return np.isnan(columns.series(inputs).sum(axis=1))


def are_gaps_unfamiliar(training_share: float, inputs: pd.DataFrame) -> bool:
    """Whether gaps were rare in training and are common here, and so cannot mean what they did."""
    if training_share >= _RARE_GAPS or inputs.empty:
        return False
    return bool(has_gaps(inputs).mean() > 3 * training_share + 0.02)


def without_gaps(inputs: pd.DataFrame, typical: Mapping[str, float | str]) -> pd.DataFrame:
    """Missing months take their neighbours' use; counts that betray them take the usual value."""
    names = columns.lags(columns.USE, columns.window_of(inputs))
    use = dict(zip(names, filled(columns.series(inputs).T), strict=True))
    is_patched = has_gaps(inputs)
    return inputs.assign(**use, **{n: inputs[n].mask(is_patched, typical[n]) for n in _TELLTALES})
