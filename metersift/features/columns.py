"""Names of the model's input columns. Registered models depend on them: add, never rename."""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.common.months import DAYS_A_MONTH

USE = "kwh_per_day_"
PEER_USE = "peer_kwh_per_day_"
HISTORY = "history_"
EVENTS = "events_"
INSPECTIONS = "inspections_"
NEIGHBOURHOOD = "neighbourhood_"
ATTRIBUTE = "attribute_"
METER_CODE = "code_"
SIGNAL = "signal_"
OWN = "own_"


def lags(prefix: str, window: int) -> list[str]:
    """Oldest first. The suffix counts months back from the cutoff."""
    return [f"{prefix}{lag:02d}" for lag in range(window, 0, -1)]


def starting_with(frame: pd.DataFrame, *prefixes: str) -> list[str]:
    return [name for name in frame.columns if name.startswith(prefixes)]


def window_of(frame: pd.DataFrame) -> int:
    return len(starting_with(frame, USE))


def series(frame: pd.DataFrame, prefix: str = USE) -> Array:
    return frame[lags(prefix, window_of(frame))].to_numpy(np.float64)


def log_use(kwh_per_day: Array) -> Array:
    """log(1 + kWh a month): the scale on which customers of every size compare."""
    return np.log1p(kwh_per_day * DAYS_A_MONTH)
