"""What a visit that found nothing says of a customer now."""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, ratio
from metersift.features.columns import INSPECTIONS
from metersift.features.falls import falls_in
from metersift.features.series import aligned
from metersift.modelling.day_one import net_of_season

# The share of the thefts that a crew misses, and the months in which its word loses half its force.
_MISSED, _HALF_LIFE_MONTHS = 0.1, 36
# A fall with lower odds of theft than these is no news.
_TELLING_ODDS = 0.02


def clean_visit_opinion(inputs: pd.DataFrame) -> Array:
    """Log-odds, and 0 for those never found clean, ever found stealing, or whose use fell since.

    The signs that sent a crew are still in the bills afterwards, and would send the next one too.
    """
    is_clean = (inputs[INSPECTIONS + "clean"] > 0) & (inputs[INSPECTIONS + "fraud"] == 0)
    clean, opinion = inputs[is_clean], np.zeros(len(inputs))
    months_ago = ratio(1, clean[INSPECTIONS + "recency"].to_numpy()).round()
    series = aligned(clean)
    falls = falls_in(net_of_season(series))
    is_later = falls.months_ago + series.months_since_read <= months_ago
    unseen = 1 - (1 - _MISSED) * 0.5 ** (months_ago / _HALF_LIFE_MONTHS)
    opinion[is_clean] = np.where(is_later & (falls.theft_odds > _TELLING_ODDS), 0, np.log(unseen))
    return opinion
