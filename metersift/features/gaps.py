"""Missing months, for when the fact that they are missing must not count."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.features import columns
from metersift.features.series import filled

# The name by which `features.exclude` hides them from a model.
MISSING_MONTHS = "missing_months"
_TELLTALES = (
    columns.HISTORY + "months",
    columns.HISTORY + "bills",
    columns.EVENTS + "gaps",
    columns.EVENTS + "gaps_last_year",
)


def has_gaps(inputs: pd.DataFrame) -> Array:
    return np.isnan(columns.series(inputs).sum(axis=1))


def without_gaps(inputs: pd.DataFrame, typical: Mapping[str, float | str]) -> pd.DataFrame:
    """Missing months take their neighbours' use; counts that betray them take the usual value."""
    names = columns.lags(columns.USE, columns.window_of(inputs))
    use = dict(zip(names, filled(columns.series(inputs).T), strict=True))
    is_patched = has_gaps(inputs)
    return inputs.assign(**use, **{n: inputs[n].mask(is_patched, typical[n]) for n in _TELLTALES})
