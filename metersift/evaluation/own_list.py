"""The utility's own list of whom to visit, as a rival ranking.

A list has `customer_id`, `month` and `rank`. `month` is when the list came into use for visits, and
it stands until a later month's replaces it. Rows without a month always stand. Rank 1 is visited
first, and rows without a rank come after those with one.
"""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, numbers


def is_listed(ids: pd.Series, own_list: pd.DataFrame) -> pd.Series:
    """Whether each id is on the list in any month, leading zeros apart."""
    return _bare(ids).isin(_bare(own_list["customer_id"]))


def places_on(own_list: pd.DataFrame, ids: pd.Series, month: int) -> Array:
    """Each id's place on the list for this month's visits: 1 is first, and NaN is not on it.

    Customers of one rank share a place.
    """
    months = numbers(own_list, "month")
    latest = months[months <= month].max(initial=-1)
    standing = own_list[np.isnan(months) | (months == latest)]
    rank = pd.Series(numbers(standing, "rank"), standing["customer_id"])
    place = rank.rank(method="dense", na_option="bottom").groupby(level=0).min()
    # A list kept in a spreadsheet loses its leading zeros. An exact match comes first.
    unmatched = place[~place.index.isin(ids)]
    without_zeros = unmatched.groupby(unmatched.index.str.lstrip("0")).min()
    return ids.map(place).fillna(_bare(ids).map(without_zeros)).to_numpy(float)


def scores_of(own_list: pd.DataFrame, ids: pd.Series, months: Array) -> Array:
    """The list as a score of each visit, in its month. Those not on the list all score 0."""
    scores = np.zeros(len(ids))
    for month in np.unique(months):
        rows = months == month
        scores[rows] = np.nan_to_num(1 / places_on(own_list, ids, month)[rows])
    return scores


def _bare(ids: pd.Series) -> pd.Series:
    return ids.str.lstrip("0")
